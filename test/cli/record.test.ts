import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bin, cli, scratch, shell } from "../support/files.js";

const job = (code) => [
  "record",
  "-o",
  "out",
  "--",
  process.execPath,
  "-e",
  code,
  "--",
  "--json",
  "--by_size=true",
];

test("a job's arguments, input, output and status pass through, and its standard error is kept", () => {
  const cwd = scratch();
  const code =
    "console.log(process.argv.slice(1).join(), fs.readFileSync(0, 'utf8')); console.error('oops'); process.exitCode = 7";
  expect(cli(job(code), { cwd, input: "typed" })).toMatchObject({
    status: 7,
    stdout: "--json,--by_size=true typed\n",
    stderr: expect.stringMatching(/^oops\n.*never imported TensorFlow/s),
  });
  expect(readFileSync(join(cwd, "out/stderr.log"), "utf8")).toBe("oops\n");
  expect(cli(job(""), { cwd })).toMatchObject({ status: 2, stderr: expect.stringContaining("not empty") });
});

test("a job with no profile still has its error explained", () => {
  const cwd = scratch();
  cli(job("console.error('Out of memory while trying to allocate 4096 bytes.')"), { cwd });
  expect(cli(["out", "--json"], { cwd }).json.reports).toMatchObject([{ requestedBytes: 4096 }]);
  expect(cli(["view", "out"], { cwd }).status).toBe(0);
});

test("a command that does not exist leaves nothing behind", () => {
  const cwd = scratch();
  expect(cli(["record", "-o", "out", "--", "no-such-program"], { cwd })).toMatchObject({
    status: 127,
    stderr: expect.stringContaining("cannot run"),
  });
  expect(readdirSync(join(cwd, "out"))).toEqual([]);
});

test("a job can open /dev/stderr", () => {
  const { stderr, cwd } = shell(
    'bfc-sim record -o out -- sh -c "echo one >&2; echo two >/dev/stderr; echo three >&2"',
  );
  expect(stderr).toMatch(/^one\ntwo\nthree\n/);
  expect(readFileSync(join(cwd, "out/stderr.log"), "utf8")).toBe("one\ntwo\nthree\n");
});

test("a job gets its other descriptors, and none of Node's", () => {
  const { stdout, cwd } = shell(
    `bfc-sim record -o out -- bash -c 'echo three >&3; cat <&7; cat "$0"; for n in 4 5 6 8 9; do : >&$n && echo $n; done' <(echo piped) 3>three 7<<<seven`,
  );
  expect(stdout).toBe("seven\npiped\n");
  expect(readFileSync(join(cwd, "three"), "utf8")).toBe("three\n");
});

test("a job's environment keeps names that a shell would drop", () => {
  const env = { ...process.env, "a.b": "kept" };
  expect(cli(job("console.log(process.env['a.b'])"), { cwd: scratch(), env }).stdout).toBe("kept\n");
});

test("a child that outlives the job and the recorder is still heard", () => {
  const { stderr, cwd } = shell(
    `bfc-sim record -o out -- sh -c '(until [ -e go ]; do sleep 0.05; done; echo late >&2; echo finished) &'; touch go`,
  );
  expect(stderr).toMatch(/Kept in out.*\nlate\n$/s);
  expect(readFileSync(join(cwd, "out/stderr.log"), "utf8")).toBe("late\n");
});

test("a job outlives the reader of its standard error, and its log is whole", () => {
  const { cwd } = shell(`bfc-sim record -o out -- sh -c 'seq 100000 >&2; echo $? >status' 2>&1 | head -1`);
  expect(readFileSync(join(cwd, "status"), "utf8")).toBe("0\n");
  expect(readFileSync(join(cwd, "out/stderr.log"), "utf8")).toMatch(/\n99999\n100000\n$/);
});

/** Starts the recorder in a process group of its own, and waits for the job's first line. */
async function started(context, ...command) {
  const cwd = scratch({}, context.onTestFinished);
  const child = spawn(process.execPath, [bin, "record", "-o", "out", "--", ...command], {
    cwd,
    detached: true,
  });
  let stdout = "";
  child.stdout.on("data", (piece) => (stdout += piece));
  child.stderr.resume();
  await once(child.stdout, "data");
  const ended = once(child, "close").then(([status]) => ({ status, stdout }));
  return { pid: child.pid, cwd, ended };
}

const counting = (signal) => `
  let count = 0;
  const waiting = setInterval(() => {}, 1000);
  process.on("${signal}", () => ++count === 1 && setTimeout(() => (console.log(count), clearInterval(waiting)), 1500));
  console.log("up");`;

test.concurrent.for([
  ["SIGTERM", -1],
  ["SIGTERM", 1],
  ["SIGINT", -1],
  ["SIGUSR2", -1],
  ["SIGHUP", 1],
])("%s, sent to the group (-1) or the recorder (1), arrives once: %i", async ([signal, sign], context) => {
  const { pid, ended } = await started(context, process.execPath, "-e", counting(signal));
  process.kill(sign * pid, signal);
  expect(await ended).toEqual({ status: 0, stdout: "up\n1\n" });
});

test.for([-1, 1])("with no terminal, as under nohup, a job survives a hangup: %i", async (sign, context) => {
  const { pid, ended } = await started(context, "sh", "-c", "echo up; sleep 1; echo survived");
  process.kill(sign * pid, "SIGHUP");
  expect(await ended).toEqual({ status: 0, stdout: "up\nsurvived\n" });
});

test("a job that has left the process group still hears a signal to it", async (context) => {
  const { pid, ended } = await started(context, "timeout", "100", "sh", "-c", "echo up; exec sleep 100");
  process.kill(-pid, "SIGTERM");
  expect((await ended).status).toBe(143);
});

test("a job outlives a recorder that is killed", async (context) => {
  const { pid, ended } = await started(
    context,
    "sh",
    "-c",
    "echo up; sleep 1; echo heard >&2; echo survived",
  );
  process.kill(pid, "SIGKILL");
  expect((await ended).stdout).toBe("up\nsurvived\n");
});

test("a job that stops politely at SIGTERM is not taken for one that finished", async (context) => {
  const { pid, ended, cwd } = await started(context, process.execPath, "-e", counting("SIGTERM"));
  process.kill(pid, "SIGTERM");
  await ended;
  expect(cli(["out"], { cwd }).prose).toContain("told to stop by SIGTERM");
});

test("a log that cannot be written to its end marks the folder as incomplete, and costs the job nothing", () => {
  const { status, stderr, cwd } = shell(
    `ulimit -f 8; bfc-sim record -o out -- sh -c 'seq 20000 >&2; exit 3'`,
  );
  expect([status, stderr]).toEqual([3, expect.stringContaining("\n20000\n")]);
  const { prose } = cli(["out"], { cwd });
  expect(prose).toContain("The recording is incomplete");
  expect(prose).not.toContain("has no out-of-memory error");
});

test("a job that dies of Ctrl-C ends the recorder likewise, so that a script stops", () => {
  const args = [bin, "record", "-o", "out", "--", "sh", "-c", "kill -INT $$"];
  expect(spawnSync(process.execPath, args, { cwd: scratch() }).signal).toBe("SIGINT");
});

test("a job that deletes the folder keeps its status", () => {
  expect(shell("bfc-sim record -o out -- sh -c 'rm -r out; exit 5'").status).toBe(5);
});
