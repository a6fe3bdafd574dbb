import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bin, cli, root, scratch } from "../support/files.js";
import { jaxPython, python } from "./oracle.js";

const JOB = join(root, "test/oracle/job.py");
const record = (cwd, args, env = {}) =>
  cli(["record", "-o", "run", ...args], { cwd, env: { ...process.env, ...env } });

test("a job that dies leaves a folder with an exact replay and a verdict", () => {
  const cwd = scratch();
  const { status, stderr } = record(cwd, ["--cpu", "--", python(), JOB], {
    TF_CPU_BFC_MEM_LIMIT_IN_MB: "40",
  });
  expect(status).toBe(1);
  expect(stderr).toMatch(/ResourceExhaustedError.*bfc-sim:\n(Exhaustion|Fragmentation)/s);
  expect(readdirSync(join(cwd, "run/dumps"))).not.toEqual([]);
  const [report] = cli(["run/", "--json"], { cwd }).json.reports;
  const replayed = cli(["replay", "./run", "--stop-on-oom", "--json"], { cwd }).json;
  expect(replayed).toMatchObject({
    start: "fresh",
    failures: 1,
    bytesInUse: report.bytesInUse,
    fidelity: { firstMismatch: null },
  });
  expect(replayed.fidelity.compared).toBeGreaterThan(100);
  for (const args of [["fit"], ["sweep"], ["explain"], ["view"]])
    expect(cli([...args, "./run"], { cwd }).status).toBe(0);
});

test("a job that ends well is known to fit, and the user's own sitecustomize still runs", () => {
  const cwd = scratch({ "sitecustomize.py": "print('MINE')" });
  expect(record(cwd, ["--cpu", "--", python(), JOB], { PYTHONPATH: cwd })).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/MINE.*FINISHED/s),
  });
  expect(cli(["run/", "--json"], { cwd }).json.traces).toMatchObject([
    { outcome: { state: "fits" }, startsMidRun: false },
  ]);
});

test.each([
  [["--seconds", "1"], "time.sleep(3)", /time limit/],
  [
    [],
    "tf.profiler.experimental.start('own'); tf.ones(9); tf.profiler.experimental.stop()",
    /profiler of its own/,
  ],
])("a recording that stops early lets the job go on, and says why: %#", (flags, code, why) => {
  const cwd = scratch();
  const script = `import time, tensorflow as tf; tf.ones([99, 99]); ${code}; print('FINISHED')`;
  expect(record(cwd, ["--cpu", ...flags, "--", python(), "-c", script])).toMatchObject({
    status: 0,
    stdout: "FINISHED\n",
  });
  expect(cli(["run/", "--json"], { cwd }).json.traces).toMatchObject([
    { outcome: { state: "unknown" }, notes: [expect.stringMatching(why)] },
  ]);
});

/** Records a script, and sends a signal once it has printed. */
async function signalled(script, signal, { toGroup = false, launcher = [] } = {}) {
  const cwd = scratch({
    "job.py": `import os, signal, sys, time, tensorflow as tf\nkept = tf.ones([99, 99]) * 2\n${script}`,
  });
  const args = [bin, "record", "--cpu", "-o", "run", "--", ...launcher, python(), "-u", "job.py"];
  const child = spawn(process.execPath, args, { cwd, detached: true, stdio: ["ignore", "pipe", "ignore"] });
  await once(child.stdout, "data");
  process.kill(toGroup ? -child.pid : child.pid, signal);
  const [status] = await once(child, "exit");
  const { traces } = cli(["run/", "--json"], { cwd }).json;
  expect(traces).toMatchObject([{ outcome: { state: "unknown" } }]);
  expect(traces[0].peakDemandBytes).toBeGreaterThan(4 * 99 * 99);
  return status;
}

const WAIT = "print('up'); time.sleep(99)";

test.each([
  ["asleep", WAIT, "SIGTERM", {}, 143],
  [
    "deep in C code",
    "import ctypes; print('up')\nwhile True: ctypes.CDLL(None).system(b'sleep 9')",
    "SIGUSR1",
    {},
    138,
  ],
  [
    "under a shell that dies first",
    WAIT,
    "SIGTERM",
    { toGroup: true, launcher: ["sh", "-c", '"$@"; :', "sh"] },
    143,
  ],
  [
    "with a handler that calls the one before it",
    `def handle(*args):\n  if callable(before): before(*args)\n  sys.exit(7)\nbefore = signal.signal(signal.SIGTERM, handle)\n${WAIT}`,
    "SIGTERM",
    { toGroup: true },
    7,
  ],
  [
    "with a handler that sends it again",
    `def handle(number, _):\n  signal.signal(number, signal.SIG_DFL)\n  os.kill(os.getpid(), number)\nsignal.signal(signal.SIGTERM, handle)\n${WAIT}`,
    "SIGTERM",
    {},
    143,
  ],
])(
  "a job %s writes its profile at a signal, and ends as it would have",
  async (_, script, signal, how, status) => {
    expect(await signalled(script, signal, how)).toBe(status);
  },
);

test("a job that holds Python's lock does not outlive its signal", () => {
  const script = "import os, tensorflow; os.system(f'(sleep 1; kill {os.getpid()}) &'); sum(range(10**13))";
  expect(record(scratch(), ["--", python(), "-c", script]).status).toBe(137);
});

test("a forked child dies of its own signal, and its parent goes on", () => {
  const script = `
import multiprocessing, time, tensorflow as tf
tf.ones([99, 99])
for _ in range(20):
    child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[99])
    child.start(); child.terminate(); child.join()
    assert child.exitcode == -15
print("FINISHED")`;
  expect(record(scratch(), ["--cpu", "--", python(), "-c", script])).toMatchObject({
    status: 0,
    stdout: "FINISHED\n",
  });
});

test("a crash that a launcher hides is still noted", () => {
  const cwd = scratch();
  const script = "import tensorflow as tf; tf.ones([99, 99]); raise ValueError";
  expect(record(cwd, ["--cpu", "--", "sh", "-c", '"$@" | cat', "sh", python(), "-c", script]).status).toBe(0);
  expect(cli(["diff", "run", "run", "--fail-above", "5%"], { cwd })).toMatchObject({
    status: 1,
    prose: expect.stringContaining("raised ValueError"),
  });
});

// Blocks that are never touched count as the heap's, and take little real memory.
const SMALL_BLOCKS = "[ctypes.CDLL(None).malloc(100_000) for _ in range(34_000)]";
const room = "sys.modules['bfc_sim_recording'].bytes_left = lambda:";

test.each([
  ["large arrays are no events", `${room} 2**40; data = numpy.empty(2**32, 'uint8')`, "finished"],
  ["events stop short of 2 GB", `${room} 2**40; ${SMALL_BLOCKS}`, "too-large"],
  ["a host is not run short", `${room} 2**31; ${SMALL_BLOCKS}`, "short-of-memory"],
])("profiling stops for size: %s", (_, code, state) => {
  const cwd = scratch();
  // The heap is measured less often on a busy machine, so the job waits for the stop that is due.
  const script = `
import ctypes, sys, time, numpy, tensorflow as tf
tf.ones(9); ${code}
for _ in range(${state === "finished" ? 5 : 60}):
    if " ${state}" in open("run/progress.txt").read(): break
    time.sleep(1)`;
  expect(record(cwd, ["--cpu", "--", python(), "-c", script]).status).toBe(0);
  expect(readFileSync(join(cwd, "run/progress.txt"), "utf8")).toContain(` ${state}\njob exited 0`);
});

test("JAX can still be configured after its import, and its profile is written", () => {
  const cwd = scratch();
  const script =
    "import jax; jax.config.update('jax_num_cpu_devices', 3); print(jax.numpy.ones(9).sum(), len(jax.devices()))";
  const { status, stdout, stderr } = record(cwd, ["--", jaxPython(), "-c", script]);
  expect([status, stdout]).toEqual([0, "9.0 3\n"]);
  expect(stderr).toContain("no memory events");
  expect(readdirSync(join(cwd, "run/profiles"), { recursive: true }).join()).toContain(".xplane.pb");
});
