import { findLimits, replay, workload } from "bfc-sim";
import { expect, test } from "vitest";
import { summarizeTrace } from "../../src/questions/run/trace-summary.js";
import { eventsOf } from "../support/events.js";
import { cli } from "../support/files.js";
import { LLM_CASES, llmFlags } from "../support/llm-cases.js";

const peakOf = (name, options) => summarizeTrace(workload(name, options)).peakRequestedBytes;
const liveAtEnd = (events) =>
  events.filter((event, at) => event.kind === "alloc" && !events.some(({ of }) => of === at));

// The peaks of requested bytes in profiles of real TensorFlow training these models.
test.each([
  ["mlp", 5, 10_986_172],
  ["transformer", 12, 261_394_396],
])(
  "%s peaks on both sides of its recording, as the seed varies, and never a tenth away",
  (name, steps, recorded) => {
    const ratios = Array.from(
      { length: 20 },
      (_, seed) => peakOf(name, { steps, seed: seed + 1 }) / recorded,
    );
    expect([Math.min(...ratios) < 1, Math.max(...ratios) > 1]).toEqual([true, true]);
    expect(ratios.filter((ratio) => Math.abs(ratio - 1) > 0.1)).toEqual([]);
  },
);

test.each(["mlp", "cnn", "transformer"])(
  "%s runs whole steps, and keeps only weights and optimizer state",
  (name) => {
    const events = eventsOf(workload(name, { steps: 3, depth: 1 }));
    expect(new Set(events.flatMap(({ step }) => step ?? []))).toEqual(new Set([0n, 1n, 2n, 3n]));
    const owners = liveAtEnd(events).map(({ op }) => /^(?:variables|adam\/moments)\//.exec(op)?.[0]);
    const weights = new Set(events.flatMap(({ op }) => (op?.startsWith("variables/") ? op : []))).size;
    expect(owners.sort()).toEqual([
      ...Array(2 * weights).fill("adam/moments/"),
      ...Array(weights).fill("variables/"),
    ]);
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

test("the seed varies the order of the ops, and so the holes", () => {
  const pools = [1, 2, 3, 4].map(
    (seed) => findLimits(workload("mlp", { seed, steps: 2 })).preallocated.safeLimit,
  );
  expect(new Set(pools).size).toBeGreaterThan(2);
});

// test/stacks/llm.test.ts holds the real job to these figures.
test.each(LLM_CASES)("llm $name needs what the real job does", ({ options, peak, card }) => {
  const offBy = (bytes, mebibytes) => Math.abs(bytes / 2 ** 20 / mebibytes - 1);
  expect(offBy(replay(workload("llm", options), { limit: 2 ** 38 }).peakBytesInUse, peak)).toBeLessThan(0.01);
  const [asItRan] = cli(["fit", "llm", ...llmFlags(options), "--budget", "3000000", "--json"]).json.modes;
  expect(offBy(asItRan.smallestLimit, card)).toBeLessThan(0.1);
});

test("llm's 7b has 6.7 billion weights, and keeps 12 bytes for each between steps", () => {
  const [width, hidden, vocabulary] = [4096, 11_008, 32_000];
  const weights = 32 * (4 * width ** 2 + 3 * width * hidden + 2 * width) + 2 * vocabulary * width + width;
  const { bytesInUse } = replay(workload("llm", { size: "7b", steps: 1 }), {
    preset: "tf-gpu",
    limit: 2 ** 38,
  });
  expect(bytesInUse / (12 * weights)).toBeCloseTo(1, 1);
});

test.each([
  [{ width: 1000 }, "heads"],
  [{ kvHeads: 5 }, "multiple"],
  [{ shortest: 4096 }, "shortest"],
])("llm refuses %j", (options, word) => {
  expect(() => workload("llm", options)).toThrow(word);
});

test("the card that is advised for llm has a tenth to spare", () => {
  const { recommended, recommendation } = cli(["fit", "llm", "--size", "125m", "--json"]).json;
  expect(recommendation.changes.limit / Math.min(...Object.values(recommended))).toBeCloseTo(1.1, 2);
});

test("a run that is too short to reach its usual peak says so", () => {
  const isWarned = (options) =>
    workload("llm", { size: "125m", ...options })
      .notes.join()
      .includes("second step");
  expect([{ steps: 1 }, { events: 1000 }, { steps: 2 }, {}].map(isWarned)).toEqual([
    true,
    true,
    false,
    false,
  ]);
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
