import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { cli, corpus, example, fixture, hasCorpus, scratch } from "../support/files.js";

const MiB = 2 ** 20;
const run = (name) => fixture(`gpu/torch-${name}`);
const json = (...args) => cli([...args, "--json"]).json;
const mainOf = (...args) => {
  const { traces, main } = json(...args);
  return traces[main.trace];
};
const ids = (items) => items.map(({ id }) => id);
const smallest = ({ smallestLimit }) => smallestLimit / MiB;
const EXPANDABLE = "export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True";

test("fit gives the cards on which the real job just finished", () => {
  const { modes, recommendation } = json("fit", example("torch-oom"));
  expect(modes.map((mode) => [mode.allocConf, smallest(mode)])).toEqual([
    ["", 2436],
    ["", 2436],
    ["expandable_segments:True", 2114],
    ["max_split_size_mb:32", 2156],
    ["max_split_size_mb:32", 2178],
  ]);
  expect(recommendation).toMatchObject({ pytorch: [EXPANDABLE], tensorflow: [], jax: [] });
  expect(recommendation.notes.join()).toContain("CUDA context");
});

test.runIf(hasCorpus)("fit finds the larger cards on which the real job died", () => {
  const [first] = json(
    "fit",
    join(corpus, "torch/jobs/ragged-16.pickle.gz"),
    "--alloc-conf",
    "max_split_size_mb:128",
  ).modes;
  expect(first).toMatchObject({
    smallestLimit: 2198 * MiB,
    safeLimit: 2332 * MiB,
    failingRanges: [
      [2200 * MiB, 2220 * MiB - 1],
      [2224 * MiB, 2332 * MiB - 1],
    ],
  });
});

test.runIf(hasCorpus).each([
  ["ragged-16", 2436, 2114],
  ["steady-16", 870, 718],
  ["steady-32", 1328, 1218],
  ["conv-32", 380, 384],
  ["keeps-outputs-16", 1300, 1158],
  ["keeps-losses-16", 1314, 1242],
])("%s needs %i MiB, or %i with expandable segments", (name, plain, expandable) => {
  const { modes } = json("fit", join(corpus, `torch/jobs/${name}.pickle.gz`));
  expect([modes[0], modes[2]].map(smallest)).toEqual([plain, expandable]);
});

describe("a recorded death", () => {
  test("is one failure, of which the message and the snapshot both tell", () => {
    const { reports, traces } = json(example("torch-oom"));
    expect(reports).toMatchObject([
      { verdict: "fragmentation", complete: true, traceEvent: traces[0].outcome.failedEvent },
    ]);
    expect(traces[0].remedies.atSameLimit[0].pytorch).toEqual([EXPANDABLE]);
    expect(traces[0].remedies.higherLimit).toMatchObject({ changes: { limit: 2436 * MiB }, pytorch: [] });
  });

  test("under a cap leads with the cap, and lifts it", () => {
    const { outcome, remedies, settings } = mainOf(run("capped"));
    expect([ids(outcome.failure.leads), settings.memoryFraction]).toEqual([["cap"], 0.3]);
    expect(remedies.atSameLimit[0].pytorch.at(-1)).toBe("torch.cuda.set_per_process_memory_fraction(1.0)");
  });

  test("beside another process is told to free the GPU, with its log or without", () => {
    const csv = join(scratch(), "alone.csv");
    cli(["convert", run("taken"), csv]);
    for (const input of [run("taken"), csv]) {
      expect(ids(mainOf(input).outcome.failure.leads)).toEqual(["other-process"]);
      expect(cli([input]).prose).toContain("Fix: freeing the GPU, of which 3.516 GiB");
    }
  });

  test("under a limit of the user's blames no other process", () => {
    expect(mainOf(run("serving"), "--limit", "500MiB").outcome.failure.leads).toEqual([]);
  });
});

test("a failure that the job caught is no death, and hides none", () => {
  const csv = join(scratch(), "caught.csv");
  cli(["convert", run("caught"), csv]);
  for (const input of [run("caught"), csv]) {
    expect(mainOf(input)).toMatchObject({
      outcome: { reason: "caught" },
      peakDemandBytes: (30 + 4 * 24) * MiB,
    });
    expect(json("fit", input).modes[0].smallestLimit).toBe(126 * MiB);
  }
  expect(mainOf(run("caught-then-died")).outcome.failure.requestedBytes).toBe(2000 * MiB);
});

test("any trace runs under either family", () => {
  const rows = "event,id,bytes\nalloc,a,100\nalloc,b,2000000\n";
  const path = join(scratch({ "two.csv": rows }), "two.csv");
  expect(json("replay", path, "--preset", "torch")).toMatchObject({
    poolBytes: 22 * MiB,
    bytesInUse: 512 + 2000384,
  });
  expect(json("replay", run("caught"), "--preset", "jax", "--limit", "1GiB")).toMatchObject({
    poolBytes: 1024 * MiB,
  });
  expect(cli(["replay", path, "--preset", "torch", "--growth"]).stderr).toContain("is for BFC");
  expect(cli(["replay", path, "--preset", "jax", "--alloc-conf", "max_split_size_mb:32"]).status).toBe(2);
});

test("sweep and diff take snapshots", () => {
  const { rows } = json("sweep", example("torch-oom"), "--limit", "2434MiB,2436MiB");
  expect(
    rows
      .filter(({ allocConf }) => allocConf === "")
      .map(({ limit, fits }) => [limit / MiB, fits])
      .sort(),
  ).toEqual([
    [2434, false],
    [2436, true],
  ]);
  expect(json("diff", run("serving"), run("serving")).change).toBe(0);
});

test("two runs that died are compared by their traces", () =>
  expect(json("diff", run("capped"), run("taken")).kind).toBe("traces"));

test("a retry of the allocator's is not taken for a convolution's scratch", () =>
  expect(json("fit", run("capped")).cautions.join()).not.toContain("scratch"));

test("a fix is near the real need, though a quick search cannot prove the safe limit", () => {
  const flags = ["--alloc-conf", "max_split_size_mb:32", "--limit", "2100MiB"];
  const { limit } = mainOf(example("torch-oom"), ...flags).remedies.higherLimit.changes;
  // The real job finished on 2,156 MiB with that setting.
  expect(limit / MiB).toBeGreaterThanOrEqual(2156);
  expect(limit / MiB).toBeLessThan(1.1 * 2156);
});

test("a device's capacity does not change which max_split_size_mb is best", () => {
  const { modes } = json("fit", example("torch-oom"), "--device-capacity", "1GiB");
  expect(modes.at(-1).allocConf).toBe("max_split_size_mb:32");
});
