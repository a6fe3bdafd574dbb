import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createTrace, inspect, traceEvents, workload } from "bfc-sim";
import { describe, expect, test } from "vitest";
import { cli, corpus, example, fixture, hasCorpus, job } from "../support/files.js";
import { recordings } from "../support/recordings.js";

const [KiB, MiB] = [2 ** 10, 2 ** 20];
const HEAD = "sequential_1/head_1/BiasAdd";
const tracesIn = async (path) => (await inspect(readFileSync(path))).traces;
// Recorded by test/oracle/piles.py, whose loops give the true counts.
const pile = async (kind) => (await tracesIn(fixture(`piles/${kind}.xplane.pb.gz`)))[0];

test("a job that keeps 1 MiB in each of 40 steps is named first, and gets no limit", async () => {
  const path = example("leak.xplane.pb.gz");
  expect((await tracesIn(path))[0].leaks).toMatchObject([{ op: HEAD, chunks: 40, bytes: 40 * MiB }]);
  expect(cli([path]).prose).toMatch(/keeps 1 MiB more each step: 40 MiB in 40 chunks.*If this is not meant/);
  expect(cli(["fit", path, "--json"]).json).toMatchObject({
    headline: expect.stringMatching(/keeps growing.* need \d+ MiB/),
    recommendation: null,
    leaks: [{ op: HEAD }],
  });
});

test("so is the same job as it dies, in place of a higher limit", () => {
  const { json } = cli([job("leak/oom.xplane.pb.gz"), job("leak/oom.log.gz"), "--json"]);
  expect(json.traces[0]).toMatchObject({
    leaks: [{ op: HEAD, chunks: 21 }],
    remedies: { atSameLimit: [], higherLimit: null },
  });
  expect(json.reports[0].leads[0].id).toBe("leak");
});

test.each([
  ["leak-sizes", { op: HEAD, chunks: 24 }],
  ["leak-mid-run", { op: HEAD, chunks: 12, bytes: 12 * 64 * KiB }],
  ["leak-eager", { op: "BiasAdd", chunks: 24, bytes: 24 * 64 * KiB }],
  ["leak-models", { rounds: 5 }],
])("%s leaks", async (kind, leak) => expect((await pile(kind)).leaks[0]).toMatchObject(leak));

test.each([
  ["leak-concat", "64 KiB a step, mostly from `ConcatV2`"],
  ["leak-concat-mid-run", "64 KiB a step, mostly from `ConcatV2`"],
  ["growing-batch", `8 KiB a step, mostly from \`${HEAD}\``],
])("%s has one tensor that grows, which is measured and not judged", async (kind, text) =>
  expect((await pile(kind)).leakCheck).toMatchObject({
    state: "unknown",
    text: expect.stringContaining(text),
  }),
);

test.each(["window", "window-mid-run", "cache", "epochs"])("%s does not", async (kind) =>
  expect(await pile(kind)).toMatchObject({ leaks: [], leakCheck: { state: "none" } }),
);

test("models kept in a loop are counted", async () => {
  const { leaks } = await pile("leak-keras-models");
  expect(leaks[0]).toMatchObject({ chunks: 5, bytes: 5 * 256 * KiB });
});

test("a list of scalar losses is too small to be blamed, and is not cleared", async () =>
  expect((await pile("losses")).leakCheck).toMatchObject({ state: "unknown", hasSuspect: false }));

test("two steps of a deep model are too few to tell", async () =>
  expect(await pile("deep-model")).toMatchObject({
    leaks: [],
    leakCheck: { state: "unknown", text: expect.stringContaining("Too few steps") },
  }));

test.each(recordings.filter(({ has }) => has("profile.xplane.pb.gz")))(
  "the recording $name has no leak",
  async ({ path }) =>
    expect((await tracesIn(path("profile.xplane.pb.gz"))).flatMap(({ leaks }) => leaks)).toEqual([]),
);

test.each(["leak", "mlp", "transformer", "training", "serving"])(
  "of the workloads, only leak leaks: %s",
  async (name) => {
    const { traces } = await inspect(workload(name, { events: 20_000 }));
    expect(traces[0].leaks.length > 0).toBe(name === "leak");
  },
);

/** A made-up job with two weights. Each step has a temporary, and then does `more`. */
async function madeUp(steps, more, isNamed = true, settings = {}) {
  const alloc = (id, mebibytes, op) => ({
    event: "alloc",
    id,
    bytes: mebibytes * MiB,
    op: isNamed ? `net/${op}` : undefined,
  });
  const free = (id) => ({ event: "free", id });
  const rows = Array.from({ length: steps }, (_, step) => [
    alloc("x", 3, "x"),
    alloc("y", 5, "y"),
    ...more(step, alloc, free),
    free("x"),
    free("y"),
  ]);
  return (await inspect(createTrace([alloc("v", 1, "v"), alloc("w", 2, "w"), ...rows.flat()], settings)))
    .traces[0];
}

test("a leak with no names is found by its size", async () =>
  expect((await madeUp(100, (step, alloc) => [alloc(step, 1)], false)).leaks).toMatchObject([{ op: null }]));

test("a cache that stopped growing five steps ago does not", async () => {
  const cache = await madeUp(30, (step, alloc, free) => [
    alloc(step, 1, "k"),
    ...(step >= 25 ? [free(step)] : []),
  ]);
  expect(cache.leaks).toEqual([]);
});

const keptAt = (steps) => (step, alloc, free) => [
  alloc(step, 1, "k"),
  ...(steps.includes(step) ? [] : [free(step)]),
];

test("a pile that grows at random steps leaks, though its last pause is its longest", async () => {
  const steps = [
    2, 4, 6, 10, 14, 15, 19, 21, 24, 27, 29, 30, 31, 35, 38, 41, 43, 46, 47, 50, 53, 56, 57, 59, 68, 69,
  ];
  expect((await madeUp(70, keptAt(steps))).leaks).toMatchObject([{ op: "net/k" }]);
});

test("one that fills ever more slowly is named, and not blamed", async () =>
  expect(await madeUp(30, keptAt([0, 1, 2, 4, 9, 20]))).toMatchObject({
    leaks: [],
    leakCheck: { state: "unknown", text: expect.stringContaining("net/k") },
  }));

test.each([1, 2, 3, 4, 5, 8])("a leak of %i steps is never called none", async (steps) =>
  expect((await madeUp(steps, (step, alloc) => [alloc(step, 1, "k")])).leakCheck.state).not.toBe("none"),
);

test("a burst does not make the steady leak after it a cache", async () => {
  const burst = (step, alloc) =>
    Array.from({ length: step < 10 ? 4 : 1 }, (_, copy) => alloc(`${step}.${copy}`, 1, "k"));
  expect((await madeUp(40, burst)).leaks).toMatchObject([{ op: "net/k" }]);
});

test("the limit lasts as long as arithmetic says", async () => {
  // The peak is 1 + 2 + 3 + 5 MiB and the 20 that were kept.
  const { leakCheck } = await madeUp(20, (step, alloc) => [alloc(step, 1, "k")], true, { limit: 100 * MiB });
  expect(leakCheck).toMatchObject({ steps: 20, roundsToLimit: 69 });
});

test.each([
  ["keeps-each-epoch.csv.gz", "leaks", "keeps 100 MiB more each time"],
  ["growing-tensor.csv.gz", "unknown", "4 MiB a step"],
  ["train-then-predict.csv.gz", "none", "let go"],
  ["curriculum.csv.gz", "unknown", "16 KiB a step"],
  ["decode.csv.gz", "none", "let go"],
  ["replay-buffer.csv.gz", "none", "level"],
  ["simclr-16.csv.gz", "unknown", "Too few steps"],
  ["died-building.csv.gz", "unknown", "1.002 MiB"],
  ["died-in-first-pass.csv.gz", "unknown", "only the layers of one pass"],
  ["died-in-first-torch-pass.csv.gz", "unknown", "Too few steps"],
])("the awkward job %s is %s", async (name, state, text) =>
  expect((await tracesIn(job(`awkward/${name}`)))[0].leakCheck).toMatchObject({
    state,
    text: expect.stringContaining(text),
  }),
);

describe.runIf(hasCorpus)("recordings with known answers", () => {
  const firstOf = async (path) => (await tracesIn(join(corpus, path)))[0];
  test.each(["", "-default-1100"])("PyTorch's leaks%s", async (ending) => {
    const [outputs, losses] = await Promise.all(
      ["outputs", "losses"].map((name) => firstOf(`torch/jobs/keeps-${name}-16${ending}.pickle.gz`)),
    );
    expect(outputs.leaks).toMatchObject([{ source: "job.py:34", bytesPerRound: 65_536_000 }]);
    expect(losses.leakCheck).toMatchObject({ state: "leaks", text: expect.stringContaining("train:52") });
  });

  test.each([
    ["recordings/transformer/profile.xplane.pb.gz", 12],
    ["torch/jobs/ragged-16.pickle.gz", 24],
  ])("%s has %i steps of varying length", async (path, steps) =>
    expect((await firstOf(path)).leakCheck).toMatchObject({ state: "none", steps }),
  );
});

test.each([4, 22])("no part of one step of %i layers is taken for many steps", async (depth) => {
  const rows = [...traceEvents(workload("llm", { depth, steps: 1 }))].map(({ step, ...row }) => row);
  for (const share of [0.15, 0.25, 0.45, 0.6, 0.8]) {
    const { traces } = await inspect(createTrace(rows.slice(0, share * rows.length)));
    expect([share, traces[0].leakCheck]).toMatchObject([
      share,
      { state: "unknown", hasSuspect: false, text: expect.stringMatching(/^Too few steps|only the layers/) },
    ]);
  }
});

test.each([
  [0, "none", /level, over 50 steps/],
  [8 * MiB, "unknown", /8 MiB a step, mostly from `concat`/],
])(
  "short steps beside many weights are steps, with a tensor that grows by %i",
  async (growth, state, text) => {
    const alloc = (id, bytes, op) => ({ event: "alloc", id, bytes, op });
    const rows = Array.from({ length: 100 }, (_, at) => alloc(`w${at}`, MiB, "weights"));
    for (let step = 0; step < 50; step++) {
      const ids = Array.from({ length: 20 }, (_, at) => at);
      rows.push(
        ...ids.map((id) => alloc(id, MiB, `layer_${id}`)),
        alloc(`t${step}`, MiB + step * growth, "concat"),
      );
      rows.push(...[...ids, ...(step > 0 ? [`t${step - 1}`] : [])].map((id) => ({ event: "free", id })));
    }
    expect((await inspect(createTrace(rows))).traces[0].leakCheck).toMatchObject({
      state,
      text: expect.stringMatching(text),
    });
  },
);
