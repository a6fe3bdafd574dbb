import { readFileSync } from "node:fs";
import { createTrace, inspect, workload } from "bfc-sim";
import { expect, test } from "vitest";
import { cli, example, fixture, job } from "../support/files.js";
import { recordings } from "../support/recordings.js";

const [KiB, MiB] = [2 ** 10, 2 ** 20];
const HEAD = "sequential_1/head_1/BiasAdd";
const tracesIn = async (path) => (await inspect(readFileSync(path))).traces;
// Recorded by test/oracle/piles.py, whose loops give the true counts.
const pile = async (kind) => (await tracesIn(fixture(`piles/${kind}.xplane.pb.gz`)))[0];

test("a job that keeps 1 MiB in each of 40 steps is named first, and gets no limit", async () => {
  const path = example("leak.xplane.pb.gz");
  expect((await tracesIn(path))[0].leaks).toMatchObject([{ op: HEAD, chunks: 40, bytes: 40 * MiB }]);
  expect(cli([path]).prose).toMatch(/^A leak.* keeps 1 MiB more each step: 40 chunks.*No limit is enough/);
  expect(cli(["fit", path, "--json"]).json).toMatchObject({ recommendation: null, leaks: [{ op: HEAD }] });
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
  ["leak-concat", { op: "ConcatV2", bytesPerRound: 64 * KiB }],
  ["leak-concat-mid-run", { op: "ConcatV2", bytesPerRound: 64 * KiB }],
])("%s leaks", async (kind, leak) => expect((await pile(kind)).leaks[0]).toMatchObject(leak));

test.each(["window", "window-mid-run", "cache", "growing-batch", "epochs"])("%s does not", async (kind) =>
  expect(await pile(kind)).toMatchObject({ leaks: [], leakCheck: { state: "none" } }),
);

test("models kept in a loop are counted with their optimizers, whose names change", async () => {
  const { leaks } = await pile("leak-keras-models");
  expect(leaks[0]).toMatchObject({ chunks: 5, bytes: 5 * 256 * KiB });
  expect(leaks[1].op).toMatch(/^adam_\*\//);
});

test("a list of scalar losses is too small to be blamed", async () =>
  expect((await pile("losses")).leaks).toEqual([]));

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
async function madeUp(steps, more, isNamed = true) {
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
  return (await inspect(createTrace([alloc("v", 1, "v"), alloc("w", 2, "w"), ...rows.flat()]))).traces[0];
}

test("a leak with no names is found by its size", async () =>
  expect((await madeUp(100, (step, alloc) => [alloc(step, 1)], false)).leaks).toMatchObject([{ op: null }]));

test("a tensor that is concatenated onto itself leaks, and so does a queue that falls behind", async () => {
  const concatenated = await madeUp(30, (step, alloc, free) => [
    alloc(step, step + 1, "k"),
    ...(step > 0 ? [free(step - 1)] : []),
  ]);
  expect(concatenated.leaks).toMatchObject([{ op: "net/k", chunks: 1, bytesPerRound: MiB }]);
  const queue = await madeUp(60, (step, alloc, free) => [
    alloc(step, 1, "k"),
    ...(step % 2 ? [free(step >> 1)] : []),
  ]);
  expect(queue.leaks).toMatchObject([{ op: "net/k" }]);
});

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
    leakCheck: { state: "unknown", hasSuspect: true, text: expect.stringContaining("cache") },
  }));

test.each([1, 2, 3, 4, 5, 8])("a leak of %i steps is never called none", async (steps) =>
  expect((await madeUp(steps, (step, alloc) => [alloc(step, 1, "k")])).leakCheck.state).not.toBe("none"),
);

test("a burst does not make the steady leak after it a cache", async () => {
  const burst = (step, alloc) =>
    Array.from({ length: step < 10 ? 4 : 1 }, (_, copy) => alloc(`${step}.${copy}`, 1, "k"));
  expect((await madeUp(40, burst)).leaks).toMatchObject([{ op: "net/k" }]);
});

test("a pile that grew at random, and has rested for a while, is named", async () =>
  expect((await madeUp(50, keptAt([1, 4, 6, 11, 14, 16, 19, 21, 22, 24, 27, 28]))).leakCheck).toMatchObject({
    state: "unknown",
    hasSuspect: true,
  }));

test("a concatenated tensor leaks though the op that reads it grows too", async () => {
  const { leaks } = await madeUp(30, (step, alloc, free) => [
    { ...alloc(step, step + 1), op: "ConcatV2" },
    ...(step > 0 ? [free(step - 1)] : []),
    alloc("read", step + 1, "square"),
    free("read"),
  ]);
  expect(leaks).toMatchObject([{ op: "ConcatV2" }]);
});
