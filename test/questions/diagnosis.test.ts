import { readFileSync } from "node:fs";
import { join } from "node:path";
import { formatOomLog } from "bfc-sim";
import { expect, test } from "vitest";
import { addressesInTheWay, blockagesOf } from "../../src/questions/inspect/wording/report.js";
import { cli, corpus, example, fixture, hasCorpus, scratch } from "../support/files.js";
import { dropped } from "../support/session.js";
import { poolOf } from "../support/snapshots.js";

const MiB = 2 ** 20;
const [profile, log, dump] = ["unet-oom.xplane.pb.gz", "unet-oom.log", "unet-oom.dump.pb"].map(example);
const mlp = (name) => fixture(`recordings/oom-mlp-fragmentation/${name}`);
const recorded = (path) => join(corpus, "recordings", path);
const report = (picture, bytes, options?) => formatOomLog(poolOf(picture, options), bytes);

test.each([
  [["vlog3.log.gz"]],
  [["vlog3.log.gz", "profile.xplane.pb.gz"]],
  [["profile.xplane.pb.gz", "oom.log.gz", "vlog3.log.gz", "dumps/000.pb"]],
])("%j opens on the log's verdict, and counts its failure once", async (names) => {
  const { main, diagnosis } = await dropped(names.map(mlp));
  expect(main).toMatchObject({
    failures: 1,
    outcome: { state: "fails", failure: { verdict: "fragmentation" } },
  });
  expect(diagnosis.reports.map(({ verdict, repeats }) => [verdict, repeats])).toEqual(
    diagnosis.reports.map(() => ["fragmentation", 0]),
  );
});

test("a profile alone is never green", async () => {
  expect((await dropped([profile])).main.outcome.state).toBe("unknown");
  expect((await dropped([profile], { limit: 2 ** 30 })).main.outcome.state).toBe("unknown");
});

test("beside its trace, a limit leaves the report as it happened; alone, it blames no device", () => {
  const { reports, traces } = cli([log, profile, "--limit", "200MiB", "--json"]).json;
  expect([reports[0].verdict, reports[0].remedies, traces[0].outcome.headline]).toEqual([
    "fragmentation",
    undefined,
    "It gets past the recorded failure",
  ]);
  expect(cli([log, "--limit", "200MiB", "--json"]).json.reports[0]).toMatchObject({
    headline: expect.stringContaining("could have grown"),
    tips: [],
  });
});

test("a mid-run trace takes its log's verdict, whether or not the moment is found", async () => {
  const trace = (address) =>
    `# omits_failures=true\n# unknown_bytes_at_start=3072\nevent,id,bytes,address,chunk_bytes\nalloc,c,1024,${address},1024\n`;
  for (const [address, traceEvent] of [
    ["0x101800", 1],
    ["0x900000", null],
  ]) {
    const { main, diagnosis } = await dropped([
      ["t.csv", trace(address)],
      ["log", report("aa.b..c", 3072)],
    ]);
    expect([main.outcome.failure.verdict, diagnosis.reports[0].traceEvent]).toEqual([
      "fragmentation",
      traceEvent,
    ]);
  }
});

test("the allocator that fails comes first, however small", async () => {
  const csv = (name, limit, bytes) => [
    name,
    `# allocator=${name}\n# limit=${limit}\nevent,id,bytes\nalloc,a,${bytes}\n`,
  ];
  const [large, small] = [csv("GPU_0_bfc", "1GiB", "900MiB"), csv("GPU_1_bfc", "1MiB", "2MiB")];
  expect((await dropped([large, small])).main.allocator).toBe("GPU_1_bfc");
  expect(
    (await dropped([large, ["log", report("aa.b..c", 3072, { name: "gpu_host_bfc" })]])).diagnosis.main,
  ).toEqual({ report: 1 });
});

test("retries are folded, and no later failure is lost", async () => {
  const others = Array.from({ length: 220 }, (_, extra) => report("aa.b..c", 4096 + 256 * extra)).join("");
  const { reports } = (await dropped([["log", report("aa.b..c", 3072).repeat(200) + others]])).diagnosis;
  expect(reports.map(({ verdict }) => verdict)).toEqual(["fragmentation", ...Array(220).fill("exhaustion")]);
  expect(reports[0].repeats).toBe(199);
});

test("a dump takes its figures from the log of the same moment", () => {
  expect(cli([dump, log, "--json"]).json.reports[0]).toMatchObject({
    source: "dump",
    verdict: "fragmentation",
    requestedBytes: 36 * MiB,
    limit: 156 * MiB,
  });
});

test.runIf(hasCorpus)("the window and every pinned region are in the way", async () => {
  const { diagnosis } = await dropped([recorded("oom-unet-fragmentation/dumps/001.pb")], {
    request: 36 * MiB,
    limit: 156 * MiB,
  });
  expect(addressesInTheWay(diagnosis.reports[0]).size).toBe(16);
  expect(blockagesOf(diagnosis.reports[0]).at(-1).sentence).toContain("is pinned");
});

test("the holders at the peak of demand are those that fit names", async () => {
  const unet = example("unet.xplane.pb.gz");
  expect((await dropped([unet])).main.holders.slice(0, 5)).toEqual(cli(["fit", unet, "--json"]).json.holders);
});

test("a what-if's peak counts the request that it rescues", async () => {
  const { session } = await dropped([
    ["t.csv", "event,id,bytes,failed\nalloc,a,1024,\nalloc,,4096,true\nfree,a,,\n"],
  ]);
  const { curves, peakAt, rescuesAt } = session.run("whatIf", { limit: MiB }, "simulated");
  expect([curves.inUse[peakAt], rescuesAt]).toEqual([5120, [2]]);
});

test("a safe limit gives a run that fits, or the reason why there is none", async () => {
  const { session } = await dropped([profile, log]);
  const [preallocated, ...growing] = (await session.limits(0, {})).modes;
  expect(preallocated).toMatchObject({
    safeSettings: null,
    obstacle: expect.stringContaining("always grows"),
  });
  for (const { safeSettings } of growing) {
    session.run("whatIf", safeSettings, "simulated");
    expect(session.outcome("whatIf").headline).toBe("It gets past the recorded failure");
  }
  expect((await session.limits(0, { deviceCapacity: 100 * MiB })).modes.slice(1)).toMatchObject(
    Array(2).fill({ safeSettings: null, obstacle: expect.stringContaining("device's 100 MiB") }),
  );
});

test("memory from before the trace that does not fit is called that", async () => {
  const { main } = await dropped(
    [["t.csv", "# unknown_bytes_at_start=3GiB\nevent,id,bytes\nalloc,a,256\n"]],
    { limit: 2 ** 31 },
  );
  expect(main.outcome).toMatchObject({
    state: "fails",
    headline: "The 3 GiB in use at the start does not fit",
    failure: null,
  });
});

test.each([
  ["peak", /(MaxInUse: +)\d+/, "$10"],
  ["bytes-in-use", /(\nInUse: +)\d+/, "$1256"],
  ["bytes-in-use", /(\nInUse: +)\d+/, "$15120"],
  ["limit", /memory_limit_: \d+/, "memory_limit_: 1024"],
  ["bin-totals", "Chunks in use: 2", "Chunks in use: 9"],
  ["size-totals", "2 Chunks of size", "3 Chunks of size"],
])("--check finds that a log breaks the rule %s", (rule, from, to) => {
  const check = (input, ...flags) => cli(["inspect", "-", "--check", ...flags], { input });
  const sound = report("aa.b..c", 3072);
  expect(check(sound).status).toBe(0);
  expect(check(sound.replace(from, to))).toMatchObject({
    status: 1,
    stdout: expect.stringContaining(`${rule}:`),
  });
  expect(check(sound.replace(from, to), "--json").status).toBe(1);
});

test("a trace's lists are of its peak of demand", () => {
  const input = "event,id,bytes,op\nalloc,a,256,conv\nalloc,b,512,relu\nalloc,c,1024,conv\nfree,a,,\n";
  const [{ chunks }] = cli(["-", "--by-size", "--op", "conv", "--chunk-type", "U", "--json"], { input }).json
    .traces;
  expect(chunks.map(({ size }) => size)).toEqual([1024, 256]);
});

test.each([
  ["inspect t.csv --check", "--check needs"],
  ["inspect t.csv --check --json", "--check needs"],
  ["inspect header.log --check", "--check needs"],
  ["inspect t.csv --request 1M", "a request is for"],
  ["inspect t.csv --report 1", "no report"],
  ["inspect oom.log --growth", "needs a trace"],
  ["view oom.log --no-gc", "needs a trace"],
  ["view oom.log --limit 1M", "below the pool"],
  ["view --limit 1G", "needs a file"],
  ["run stack --save-trace t.pb", "a trace goes to"],
  ["replay t.csv --dump d.csv", "a dump goes to"],
  ["convert oom.log d.pb --until 5", "--until is for a trace"],
  ["convert t.csv t.jsonl --report 2", "--report is for a dump"],
  ["explain a=1 --seed 2", "--seed is not for"],
  ["quiz --json --markdown", "choose one"],
])("bfc-sim %s refuses what would have no effect", (args, message) => {
  const text = readFileSync(log, "utf8");
  const cwd = scratch({
    "t.csv": "event,id,bytes\nalloc,a,256\n",
    "oom.log": text,
    "header.log": text.split("\n")[0],
  });
  expect(cli(args.split(" "), { cwd })).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});
