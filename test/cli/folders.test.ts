import { readFileSync } from "node:fs";
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { cli, example, fixture, scratch, shell } from "../support/files.js";
import { viewed } from "../support/session.js";

const [died, whole, small, large] = ["unet-oom", "unet", "autoencoder-16", "autoencoder-32"].map((name) =>
  gunzipSync(readFileSync(example(`${name}.xplane.pb.gz`))),
);
const log = readFileSync(example("unet-oom.log"), "utf8");
const QUIET = "Profiler session started.\n";
const LATE_FAILURE = `${QUIET}OOM when allocating tensor with shape[1024,1024,1024] and type float\n`;

/** The files that `record` leaves, with a process for each profile. */
function recorded(
  name,
  profiles,
  { state = "finished", end = "job exited 0", stderr = QUIET, pid = 1 } = {},
) {
  const processes = profiles.map((_, at) => `tensorflow-${pid + at}`);
  return {
    [`${name}/stderr.log`]: stderr,
    [`${name}/progress.txt`]: `${processes.map((each) => `${each} ${state}\n`).join("")}${end}\n`,
    ...Object.fromEntries(
      processes.map((each, at) => [`${name}/profiles/${each}/host.xplane.pb`, profiles[at]]),
    ),
  };
}

describe("the user's files are the ones that are read", () => {
  test("a path wins over a workload or a lesson of its name, except in run", () => {
    const cwd = scratch({
      ...recorded("leak", [whole]),
      ...recorded("best-fit", [whole]),
      "training/a.py": "",
    });
    const { events } = cli(["replay", example("unet.xplane.pb.gz"), "--json"]).json;
    expect(cli(["leak", "--json"], { cwd }).json.traces).toMatchObject([{ events }]);
    for (const command of ["replay", "fit", "sweep"])
      expect(cli([command, "leak", "--json"], { cwd }).json.events).toBe(events);
    expect(cli(["explain", "best-fit"], { cwd }).stdout).toContain("Event 0");
    expect(cli(["run", "leak", "--events", "50", "--json"], { cwd }).json.events).toBe(50);
    expect(cli(["fit", "training"], { cwd })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("hides"),
    });
  });

  test.each([
    ["profiles/tensorflow-2/empty.xplane.pb", ""],
    ["profiles/tensorflow-1/cut.xplane.pb", died.subarray(0, 99_999)],
    ["profiles/tensorflow-1/._host.xplane.pb", "\0\x05\x16\x07"],
    ["stdout.log", "Epoch 1/3"],
    ["stderr.log.gz", gzipSync(log)],
  ])("%s is named, and the rest of the folder is read", (file, content) => {
    const cwd = scratch({ ...recorded("r", [died], { stderr: log }), [`r/${file}`]: content });
    const { json } = cli(["r", "--json"], { cwd });
    expect(json.passedOver).toMatchObject([{ file }]);
    expect(json.traces).toMatchObject([{ failures: 2, outcome: { failure: { verdict: "fragmentation" } } }]);
    expect(cli(["r"], { cwd }).stdout).toContain(file);
    expect(cli(["replay", "r"], { cwd })).toMatchObject({ status: 0, stderr: expect.stringContaining(file) });
  });

  test("a folder whose only profile is cut still has its log explained", () => {
    const cwd = scratch({ ...recorded("r", [""], { stderr: log }), "p/a.xplane.pb": "", "p/job.out": log });
    for (const folder of ["r", "p"])
      expect(cli([folder, "--json"], { cwd }).json.reports[0].verdict).toBe("fragmentation");
  });

  test("a useless file beside a good one is named; alone, misspelt or under --check it is refused", () => {
    const cwd = scratch({
      "stdout.log": "Epoch 1/3",
      "stderr.log": log,
      "cut.xplane.pb": died.subarray(0, 999),
    });
    expect(cli(["stdout.log", "stderr.log", "cut.xplane.pb", "--json"], { cwd }).json).toMatchObject({
      reports: [{ input: 1, verdict: "fragmentation" }, {}],
      passedOver: [{ file: "stdout.log" }, { file: "cut.xplane.pb" }],
    });
    for (const args of [
      ["stdout.log"],
      ["stderr.log", "stdot.log"],
      ["stderr.log", "cut.xplane.pb", "--check"],
    ])
      expect(cli(args, { cwd }).status).toBe(2);
  });

  test("a folder whose files were all gzipped reads as before", () => {
    const files = {
      ...recorded("died", [died], { stderr: log, end: "job exited 1" }),
      ...recorded("well", [whole]),
    };
    const packed = Object.entries(files).map(([name, content]) => [`${name}.gz`, gzipSync(content)]);
    const [plain, gzipped] = [scratch(files), scratch(Object.fromEntries(packed))];
    for (const [name, state] of [
      ["died", "fails"],
      ["well", "fits"],
    ]) {
      const { json } = cli([name, "--json"], { cwd: gzipped });
      expect(json.traces[0].outcome.state).toBe(state);
      expect(json).toEqual(cli([name, "--json"], { cwd: plain }).json);
    }
  });

  test("a log in a profiler's folder is read, unless it is another run's", () => {
    const cwd = scratch({
      "one/plugins/profile/1/h.xplane.pb": died,
      "one/logs/job.log": log,
      "two/a/plugins/profile/1/h.xplane.pb": died,
      "two/a/job.log": log,
      "two/b/plugins/profile/2/h.xplane.pb": whole,
    });
    expect(cli(["one", "--json"], { cwd }).json.traces).toMatchObject([{ failures: 2 }]);
    expect(cli(["two", "--json"], { cwd }).json).toMatchObject({
      reports: [],
      passedOver: [{ file: "a/job.log" }],
    });
  });

  test("a folder that the last release wrote still opens", () => {
    const { traces, passedOver } = cli([fixture("recorded-folder"), "--json"]).json;
    expect(traces).toMatchObject([{ outcome: { state: "fits" }, startsMidRun: false }]);
    expect(passedOver).toEqual([]);
    // Its job holds one tensor of 256 by 256 floats, and a product of that size.
    expect(traces[0].peakDemandBytes).toBeGreaterThanOrEqual(2 * 4 * 256 * 256);
  });
});

const ENDINGS = [
  [{ end: "job exited 1" }, "exited with 1"],
  [{ state: "raised ValueError" }, "raised ValueError"],
  [{ state: "signalled SIGTERM" }, "stopped by SIGTERM"],
  [{ end: "tensorflow-9 started\njob exited 0" }, "tensorflow-9 did not finish"],
  [{ state: "timed-out", end: "job killed SIGKILL" }, "killed by SIGKILL"],
  [{ state: "timed-out" }, "time limit"],
  [{ state: "too-large" }, "too large"],
  [{ end: "signal SIGTERM\njob exited 0" }, "told to stop"],
  [{ end: "job started" }, "end was not recorded"],
];

describe("a run that did not finish", () => {
  test.each(ENDINGS)("is not green, and fails a guard, even once converted: %j", (ending, reason) => {
    const cwd = scratch({ ...recorded("good", [large]), ...recorded("bad/inner", [small], ending) });
    expect(cli(["bad", "--json"], { cwd }).json.traces[0].outcome.state).toBe("unknown");
    expect(cli(["fit", "bad", "--json"], { cwd }).json).toMatchObject({
      headline: expect.stringContaining(reason),
      recommendation: { title: expect.stringMatching(/^To run the recorded part/) },
    });
    cli(["convert", "bad", "bad.csv"], { cwd });
    for (const later of ["bad", "bad.csv"])
      expect(cli(["diff", "good", later, "--fail-above", "5%"], { cwd })).toMatchObject({
        status: 1,
        prose: expect.stringContaining(reason),
      });
  });

  test("and died after profiling stopped is said to have died", () => {
    const cwd = scratch({
      ...recorded("alive", [whole], { state: "timed-out" }),
      ...recorded("dead", [whole], { state: "timed-out", end: "job exited 1", stderr: LATE_FAILURE }),
    });
    expect(cli(["fit", "dead", "--json"], { cwd }).json).toMatchObject({
      headline: expect.stringMatching(/^dead died/),
      recommendation: null,
    });
    expect(["alive", "dead"].map((run) => cli(["replay", run, "--fail-on-oom"], { cwd }).status)).toEqual([
      0, 1,
    ]);
  });
});

test("a guard covers every device, whatever the hosts and processes are called", () => {
  const hosts = (run, profiles) =>
    Object.fromEntries(Object.entries(profiles).map(([host, bytes]) => [`${run}/${host}.xplane.pb`, bytes]));
  const cwd = scratch({
    ...hosts("base", { a: whole, b: small }),
    ...hosts("rose", { a: whole, b: large }),
    ...hosts("renamed", { x: small, y: whole }),
    ...hosts("lost", { a: whole }),
    ...hosts("cut", { a: whole, b: small, c: "" }),
    ...recorded("other-pids", [small, whole], { pid: 70 }),
    ...recorded("other-pids-rose", [large, whole], { pid: 70 }),
  });
  const statusOf = (later) => cli(["diff", "base", later, "--fail-above", "5%"], { cwd }).status;
  expect(["base", "renamed", "other-pids"].map(statusOf)).toEqual([0, 0, 0]);
  expect(["rose", "lost", "cut", "other-pids-rose"].map(statusOf)).toEqual([1, 1, 1, 1]);
});

test("a page holds what was read from a log, and no other line of it", async () => {
  const chatter = "API_KEY=hunter2\n";
  const cwd = scratch({
    "job.log": chatter + log.replaceAll("\n", ` ${chatter}`),
    "job.log.gz": gzipSync(chatter + log),
    "bad.csv": `event,id,bytes\nalloc,1,${chatter}`,
    ...recorded("none", [], { stderr: chatter + log }),
    ...recorded("quiet", [], { stderr: chatter }),
  });
  for (const args of [["job.log"], ["job.log.gz"], ["none"], ["quiet"], ["job.log", "bad.csv"]]) {
    const { stdout } = cli(["view", ...args, "-o", "-"], { cwd });
    const { files } = JSON.parse(
      stdout.slice(stdout.lastIndexOf('{"source":{')).split("</script>")[0],
    ).source;
    expect(
      [stdout, ...files.map(({ bytes }) => gunzipSync(Buffer.from(bytes, "base64")))].join(),
    ).not.toContain("hunter2");
  }
  expect((await viewed([`${cwd}/none`])).diagnosis.reports[0].verdict).toBe("fragmentation");
  expect((await viewed([`${cwd}/quiet`])).diagnosis.remark).toContain("No profile was recorded");
});

test.each([
  `${example("unet-oom.log")} --details`,
  `${example("unet-oom.log")} --json`,
  `convert ${example("unet-oom.log")} -`,
  "convert training - --events 200",
  "fit --help",
])("output that a full disk cuts short is an error: %s", (args) => {
  expect(shell(`ulimit -f 1; bfc-sim ${args} > f`)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/too large/),
  });
});

test("flags may come before the files, and a list of seeds is refused", () => {
  expect(cli(["--json", example("unet-oom.log")]).json.reports).toHaveLength(2);
  expect(cli(["--json", "fit", "training"]).stderr).toContain("command comes first");
  for (const seeds of [["1,2"], ["1..3"], ["1", "--seed", "2"]])
    expect(cli(["sweep", "training", "--seed", ...seeds]).status).toBe(2);
});

describe("a failure that no trace holds", () => {
  const other =
    "OOM when allocating tensor with shape[64,64] and type float on /device:GPU:3 by allocator GPU_3_bfc\n";
  const files = { "good/a.xplane.pb": whole, "bad/a.xplane.pb": whole, "bad/job.log": other };

  test("ends the run, even if it is another allocator's", () => {
    const cwd = scratch(files);
    expect(cli(["diff", "good", "good", "--fail-above", "5%"], { cwd }).status).toBe(0);
    expect(cli(["diff", "good", "bad", "--fail-above", "5%"], { cwd }).status).toBe(1);
    expect(cli(["replay", "bad", "--fail-on-oom"], { cwd }).status).toBe(1);
    expect(cli(["fit", "bad", "--json"], { cwd }).json).toMatchObject({ reason: "died-unrecorded" });
    expect(cli(["bad", "--json"], { cwd }).json.traces[0].outcome.reason).toBe("died-unrecorded");
  });

  test("is suspected from a dump that comes without its log", () => {
    const { cautions } = cli([
      "fit",
      example("unet-oom.xplane.pb.gz"),
      example("unet-oom.dump.pb"),
      "--json",
    ]).json;
    expect(cautions.join()).toContain("may have died");
  });

  test("may be in a file that a folder does not read, which is named", () => {
    const cwd = scratch({
      "run/a.xplane.pb": whole,
      "run/oom.pb": readFileSync(example("unet-oom.dump.pb")),
    });
    expect(cli(["fit", "run", "--json"], { cwd }).json.passedOver).toMatchObject([{ file: "oom.pb" }]);
  });
});
