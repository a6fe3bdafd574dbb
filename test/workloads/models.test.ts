import { replay, workload } from "bfc-sim";
import { expect, test } from "vitest";
import { summarizeTrace } from "../../src/questions/run/trace-summary.js";
import { eventsOf } from "../support/events.js";

const peakOf = (name, options) => summarizeTrace(workload(name, options)).peakRequestedBytes;
const liveAtEnd = (events) =>
  events.filter((event, at) => event.kind === "alloc" && !events.some(({ of }) => of === at));

// The peaks of requested bytes in profiles of real TensorFlow training these models.
test.each([
  ["mlp", 10_986_172],
  ["transformer", 261_394_396],
])("%s peaks within a quarter of its recording", (name, recorded) => {
  expect(Math.abs(peakOf(name) / recorded - 1)).toBeLessThan(0.25);
});

test.each(["mlp", "cnn", "transformer"])(
  "%s runs whole steps, and keeps only weights and optimizer state",
  (name) => {
    const events = eventsOf(workload(name, { steps: 3, depth: 1 }));
    expect(new Set(events.flatMap(({ step }) => step ?? []))).toEqual(new Set([0n, 1n, 2n, 3n]));
    expect(liveAtEnd(events)).toEqual(events.filter(({ step }) => step === 0n));
  },
);

test("an MLP's state is three times its parameters", () => {
  const parameters = 784 * 512 + 512 + 512 * 256 + 256 + 256 * 10 + 10;
  expect(
    liveAtEnd(eventsOf(workload("mlp", { steps: 1, dtype: "float16" }))).reduce(
      (sum, { bytes }) => sum + bytes,
      0,
    ),
  ).toBe(3 * 2 * parameters);
});

test("activations are freed in reverse", () => {
  const events = eventsOf(workload("mlp", { steps: 1, depth: 3 }));
  const freed = events.flatMap(({ of }) => events[of]?.op.match(/^dense_\d/) ?? []);
  expect(freed).toEqual(["dense_2", "dense_1", "dense_0"]);
});

test("a transformer's sequences vary in length", () => {
  const shapes = eventsOf(workload("transformer"))
    .filter(({ op }) => op === "input/tokens")
    .map(({ shape }) => shape);
  expect([new Set(shapes).size > 6, shapes.at(-1)]).toEqual([true, "[8,352]"]);
});

test("a served request's cache grows by 16 tokens at a time", () => {
  const caches = eventsOf(workload("serving", { batch: 1, depth: 1, width: 8, events: 200 })).filter(
    ({ op }) => op === "layer_0/kv_cache",
  );
  expect(caches[1].bytes - caches[0].bytes).toBe(2 * 16 * 8 * 4);
});

test("a leak keeps one tensor a step", () => {
  expect(replay(workload("leak", { depth: 1, leak: 256, events: 30 })).bytesInUse).toBe(10 * 256);
});

test("streams pass over chunks that were freed too late", () => {
  let skips = 0;
  replay(workload("streams", { events: 3000 }), { observer: { onSkip: () => skips++ } });
  expect(skips).toBeGreaterThan(0);
});
