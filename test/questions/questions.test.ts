import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { batch, batchTrace, createTrace, diff, inspect, replay, traceEvents } from "bfc-sim";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { cli, corpus, example, hasCorpus, job, scratch } from "../support/files.js";

const KiB = 1024;
const alloc = (id, bytes, op?) => ({ event: "alloc", id, bytes, op });
const free = (id) => ({ event: "free", id });
const [narrow, wider, doubled] = ["16", "16-wider", "32"].map((name) =>
  example(`autoencoder-${name}.xplane.pb.gz`),
);

describe("what holds the memory", () => {
  const rows = [
    { ...alloc("a", 4 * KiB, "net/enc/a"), shape: [1024], dtype: "float32" },
    alloc("b", 2 * KiB, "net/enc/b"),
    alloc("c", KiB, "net/dec/c"),
    free("a"),
    alloc("d", 1, "loss"),
  ];

  test("a small tensor's shape does not stand for a larger request that has none", async () => {
    const { traces } = await inspect(createTrace([rows[0], alloc("big", 64 * KiB, "net/enc/a")]));
    expect(traces[0].holders[0].shapes).toEqual([]);
  });

  test("holders and scopes are added up at the peak", async () => {
    const [trace] = (await inspect(createTrace(rows))).traces;
    expect(trace).toMatchObject({ peakDemandBytes: 7 * KiB, peakDemandEvent: 3 });
    expect(trace.holders[0]).toMatchObject({ op: "net/enc/a", shapes: ["float32[1024]"] });
    expect(trace.scopes).toMatchObject([
      {
        scope: "net",
        bytes: 7 * KiB,
        children: [
          { scope: "net/enc", chunks: 2, bytes: 6 * KiB },
          { scope: "net/dec/c", bytes: KiB },
        ],
      },
    ]);
  });

  test("requests with no names are grouped by size", async () => {
    const [{ holders }] = (await inspect(createTrace([alloc(1, 500), alloc(2, 512), alloc(3, 1)]))).traces;
    expect(holders).toMatchObject([
      { size: 512, chunks: 2 },
      { size: 256, chunks: 1 },
    ]);
  });

  test("--until peak stops there", () => {
    const cwd = scratch({ "t.jsonl": rows.map((row) => JSON.stringify(row)).join("\n") });
    const run = (...args) => cli([...args, "--until", "peak"], { cwd });
    expect(run("replay", "t.jsonl", "--json").json).toMatchObject({ events: 3, bytesInUse: 7 * KiB });
    expect(run("fit", "t.jsonl", "--json").json.events).toBe(3);
    expect(run("convert", "t.jsonl", "-", "--to", "csv").stdout).not.toContain("free");
    expect(run("explain", "t.jsonl").stdout).toContain("Event 2: Allocate 1,024 bytes");
  });
});

describe("what changed", () => {
  test("each op is compared at its own peak, in requested bytes", async () => {
    const run = (bytes) => createTrace([alloc(1, bytes, "a/x"), free(1), alloc(2, 1000, "b/y")]);
    expect(await diff(run(100), run(1100), { failAbove: "9%" })).toMatchObject({
      change: 100,
      byOp: [{ op: "a/x", bytesBefore: 100, bytesAfter: 1100 }],
      byScope: [{ scope: "a" }],
      guard: { allowedBytes: 90, passes: false },
    });
    expect((await diff(run(100), run(1100), { failAbove: 100 })).guard.passes).toBe(true);
  });

  test("a wider layer is blamed, and the layers before it are not", () => {
    const { byOp } = cli(["diff", narrow, wider, "--json"]).json;
    // 16 images of 64 by 64 floats, with 32 more channels.
    expect(byOp.find(({ op }) => op === "sequential_1/dec1_1/Relu")).toMatchObject({
      bytesBefore: 16 * 64 * 64 * 16 * 4,
      bytesAfter: 16 * 64 * 64 * 48 * 4,
    });
    expect(byOp.filter(({ op }) => /\/enc[12]_|__inference_.*\d$/.test(op))).toEqual([]);
  });

  test("the guard sets the exit status", () => {
    expect(
      [narrow, doubled].map((later) => cli(["diff", narrow, later, "--fail-above", "5%"]).status),
    ).toEqual([0, 1]);
  });
});

describe("what batch fits", () => {
  const step = (size) => [
    alloc("w", 8 * KiB, "weights"),
    alloc("x", size * KiB, "input"),
    alloc("s", size * size * 256, "scores"),
    free("x"),
    free("s"),
  ];
  const runs = (...sizes) => sizes.map((size) => ({ batch: size, trace: createTrace(step(size)) }));

  test("constant, proportional and square sizes are each followed", async () => {
    const sizes = [...traceEvents(await batchTrace(runs(2, 3), 10))].slice(0, 3).map(({ bytes }) => bytes);
    expect(sizes).toEqual([8 * KiB, 10 * KiB, 25 * KiB]);
    expect(await batch(runs(2, 3, 5), { at: 10 })).toMatchObject({
      at: { lowerBound: 43 * KiB },
      check: { batch: 5, predictedBytes: 19.25 * KiB, recordedBytes: 19.25 * KiB },
    });
  });

  test("the largest batch is one before the first that fails", async () => {
    // A batch of n takes 8 + n + n * n / 4 KiB: 37.25 at 9, and 43 at 10.
    expect(await batch(runs(2, 3, 4), { limit: 43 * KiB })).toMatchObject({
      largestBatch: 10,
      cautiousBatch: 9,
      nextBatch: null,
    });
  });

  test("scratch that only the larger batch takes is not paired with a tensor", async () => {
    const run = (size, scratch) => ({
      batch: size,
      trace: createTrace(
        [0, 1, 2].flatMap((layer) => [
          alloc(`bias${layer}`, 256, "backward"),
          ...scratch.map((bytes) => alloc(bytes, bytes, "backward")),
          ...scratch.map(free),
          alloc(`input${layer}`, size * KiB, "backward"),
          alloc(`weights${layer}`, 2 * KiB, "backward"),
        ]),
      ),
    });
    // The scratch is less than the two tensors that follow it, so the peak is at the end.
    const { at } = await batch([run(2, []), run(4, [4 * KiB, 16])], { at: 100 });
    expect(at.lowerBoundRange).toEqual(Array(2).fill(3 * (256 + 102 * KiB)));
  });

  test("a rerun of one batch under another number is refused, though a few sizes differ", async () => {
    const fixed = Array.from({ length: 2000 }, (_, id) => alloc(id, 4096, "same"));
    const run = (size) => ({
      batch: size,
      trace: createTrace([...fixed, alloc("noise", 256 * size, "noise")]),
    });
    await expect(batch([run(2), run(4)], { at: 9 })).rejects.toThrow("no size differs");
  });

  test("runs that cannot show it are refused", async () => {
    const other = { batch: 3, trace: createTrace([alloc(1, 7777, "else")]) };
    await expect(batch([...runs(2), other], { at: 9 })).rejects.toThrow("not the same program");
    await expect(batch(runs(2, 2), { at: 9 })).rejects.toThrow("two different batch sizes");
    await expect(batch([...runs(2), { ...runs(2)[0], batch: 3 }], { at: 9 })).rejects.toThrow(
      "no size differs",
    );
  });

  test("two runs vouch for twice the larger, and say which to record next", async () =>
    expect(await batch(runs(2, 3), { limit: 43 * KiB })).toMatchObject({
      largestBatch: 10,
      cautiousBatch: 6,
      nextBatch: 6,
    }));

  test("the cautious batch fits, whatever cubics the sizes follow", async () => {
    const coefficient = (most) => fc.oneof(fc.constant(0), fc.nat(most));
    const polynomial = fc.tuple(...[2 ** 20, 2 ** 16, 2 ** 10, 16].map(coefficient));
    const given = fc.uniqueArray(fc.integer({ min: 1, max: 32 }), { minLength: 2, maxLength: 3 });
    await fc.assert(
      fc.asyncProperty(
        fc.array(polynomial, { maxLength: 6 }),
        given,
        fc.boolean(),
        async (more, sizes, isNamed) => {
          const traceAt = (size) => {
            const step = [[0, 4096, 0, 0], ...more].map((terms, id) =>
              alloc(
                id,
                terms.reduce((sum, term, power) => sum + term * size ** power, 1),
                isNamed ? `op${id}` : undefined,
              ),
            );
            const frees = step.map(({ id }) => free(id));
            return createTrace([alloc("w", 2 ** 20), ...step, ...frees, ...step, ...frees]);
          };
          const choices = { limit: 2 ** 25, preset: "tf-gpu" };
          const { cautiousBatch } = await batch(
            sizes.map((size) => ({ batch: size, trace: traceAt(size) })),
            choices,
          );
          expect(replay(traceAt(cautiousBatch), choices).failures).toBe(0);
        },
      ),
      { numRuns: Number(process.env.FC_RUNS ?? 25) },
    );
  });

  const awkward = (name, sizes) =>
    sizes.map((size) => ({ batch: size, trace: readFileSync(job(`awkward/${name}-${size}.csv.gz`)) }));
  test.each([
    ["cubic", 2 ** 30, 520, "loss/triplet"],
    ["per-example", 2 ** 30, 380, "map/while/grad"],
    ["simclr", 2 ** 26, 900, "faster than the batch"],
  ])("%s is predicted, and what grows oddly is named", async (name, limit, truth, text) => {
    const { largestBatch, cautiousBatch, notes } = await batch(awkward(name, [16, 32]), {
      limit,
      preset: "tf-gpu",
    });
    expect(Math.abs(largestBatch / truth - 1)).toBeLessThan(name === "simclr" ? 0.3 : 0.03);
    expect(cautiousBatch).toBeGreaterThanOrEqual(64);
    expect(cautiousBatch).toBeLessThan(truth);
    expect(notes.join()).toContain(text);
  });

  test("JAX's answer is a least one, since XLA recomputes: the job finishes at 68", async () => {
    const { headline, largestBatch } = await batch(awkward("jax-plain", [8, 16]), { limit: 768 * 2 ** 20 });
    expect(headline).toContain("at least");
    expect(largestBatch).toBeGreaterThan(32);
    expect(largestBatch).toBeLessThanOrEqual(68);
  });

  test.runIf(hasCorpus)("PyTorch's smallest card for a batch of 64 is 2,284 MiB", async () => {
    const given = [16, 32].map((size) => ({
      batch: size,
      trace: readFileSync(join(corpus, `torch/jobs/steady-${size}.pickle.gz`)),
    }));
    expect(Math.abs((await batch(given, { at: 64 })).at.limit / 2 ** 20 / 2284 - 1)).toBeLessThan(0.05);
  });

  const folder = join(corpus, "jobs/batches");
  test.skipIf(!existsSync(folder)).each([
    ["unet", [2, 3], 13, 306_070_784, 317_531_136],
    ["transformer", [2, 3], 37, 412_414_464, 473_370_880],
    ["mlp", [32, 48], 5000, 53_635_584, 63_365_120],
  ])("%s is predicted closely", async (model, small, large, lowerBound, limit) => {
    const given = small.map((size) => ({
      batch: size,
      trace: readFileSync(join(folder, `${model}-${size}.xplane.pb.gz`)),
    }));
    const { at } = await batch(given, { at: large });
    expect(Math.abs(at.lowerBound / lowerBound - 1)).toBeLessThan(0.03);
    expect(Math.abs(at.limit / limit - 1)).toBeLessThan(0.1);
  });
});

test("one request more in the larger run makes only the cautious batch smaller", async () => {
  const runOf = (size, copies) => {
    const rows = [64 * 1024, ...Array(copies).fill(1024)].map((each, id) => ({
      event: "alloc",
      id,
      bytes: each * size,
      op: id ? "copy" : "body",
    }));
    return { batch: size, trace: createTrace(rows) };
  };
  const { at } = await batch([runOf(16, 1), runOf(24, 2)], { at: 1024 });
  // The mean of the two runs' own counts.
  expect(at).toMatchObject({ lowerBound: (64 + 1.5) * 2 ** 20, cautiousLimit: null });
});
