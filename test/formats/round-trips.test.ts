import { readFileSync } from "node:fs";
import { gunzipSync, gzipSync } from "node:zlib";
import { BfcError, encodeDump, formatOomLog, replay, workload } from "bfc-sim";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readContents } from "../../src/formats/read.js";
import { writeTrace } from "../../src/formats/write.js";
import { TraceBuilder } from "../../src/model/builder.js";
import { reportOf } from "../../src/questions/inspect/report.js";
import { eventsOf } from "../support/events.js";
import { bytesOf, fixture, traceOf } from "../support/files.js";
import { poolOf } from "../support/snapshots.js";

const textOf = (trace, format, choices?) => [...writeTrace(trace, format, choices)].join("");
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined });
const name = fc.oneof(
  fc.string({ unit: "grapheme" }),
  fc.constantFrom("=SUM(A1)", "'=x", "-1", " a ", "a,b;c", 'q"q', "two\nlines", "#1", "alloc", "\t@x"),
);
const count = fc.maxSafeNat();

const anyTrace = fc
  .record({
    facts: fc.record({
      allocator: fc.option(name.filter((text) => text !== "")),
      settings: fc.record(
        { limit: count, allowGrowth: fc.boolean(), fragmentationFraction: fc.constantFrom(0.125, 1e-9) },
        { requiredKeys: [] },
      ),
      assumedSettings: fc.record({ garbageCollection: fc.boolean() }, { requiredKeys: [] }),
      recordedRegions: fc.array(fc.record({ address: count, size: count }), { maxLength: 2 }),
      omitsFailures: fc.boolean(),
      notes: fc.array(name, { maxLength: 2 }),
    }),
    older: fc.option(fc.array(fc.nat(), { maxLength: 3 })),
    steps: fc.array(
      fc.record({
        kind: fc.constantFrom("alloc", "alloc", "free", "free", "failed", "frontier", "clear"),
        number: fc.nat(2 ** 30),
        op: name,
        step: maybe(fc.bigInt({ min: 0n, max: 2n ** 64n - 1n })),
        numbers: fc.record(
          { address: count, chunkBytes: fc.nat(), freedBefore: fc.nat() },
          { requiredKeys: [] },
        ),
        time: maybe(fc.nat().map((n) => n / 1000)),
      }),
      { maxLength: 30 },
    ),
  })
  .map(({ facts, older, steps }) => {
    const out = new TraceBuilder();
    const blocks = older?.map((bytes) => ({
      slot: out.newSlot(),
      bytes,
      chunkBytes: bytes + 9,
      address: bytes % 2 ? bytes : null,
    }));
    const live = blocks?.map(({ slot }) => slot) ?? [];
    for (const { kind, number, op, step, numbers, time } of steps) {
      const labels = [out.labels.internText(op), step === undefined ? 0 : out.labels.internStep(step)];
      if (kind === "free" && live.length === 0) continue;
      if (kind === "free") out.free(live.splice(number % live.length, 1)[0]);
      if (kind === "failed") out.failedRequest(number, ...labels);
      if (kind === "frontier") out.frontier(number);
      if (kind === "clear") out.clearStats();
      if (kind === "alloc") {
        live.push(out.allocate(number, ...labels));
        for (const [column, value] of Object.entries(numbers)) out.setNumber(column, value);
        out.setLabel("shape", labels[0]);
      }
      if (time !== undefined) out.setNumber("time", time);
    }
    return out.build({ ...facts, start: blocks ? { blocks, unknownBytes: 512 } : null });
  });

test.each(["csv", "jsonl"])("%s says all that a trace can hold", async (format) => {
  await fc.assert(
    fc.asyncProperty(anyTrace, async (trace) => {
      const read = await traceOf(textOf(trace, format));
      expect(eventsOf(read)).toEqual(eventsOf(trace));
      const { allocator, settings, recordedRegions, omitsFailures, notes, start } = trace;
      expect(read).toMatchObject({ allocator, settings, recordedRegions, omitsFailures, notes, start });
    }),
  );
});

test("no cell of a CSV starts as a formula does", async () => {
  const { default: Papa } = await import("papaparse");
  fc.assert(
    fc.property(anyTrace, (trace) =>
      Papa.parse(textOf(trace, "csv"), { delimiter: "," })
        .data.flat()
        .every((cell) => !/^[=+\-@\t\r]/.test(cell)),
    ),
  );
});

test("lifetimes keep sizes and order, and free at the end what is still live", async () => {
  await fc.assert(
    fc.asyncProperty(fc.nat(), fc.nat(300), async (seed, events) => {
      const trace = workload("random", { seed, events, live: 10 });
      const original = eventsOf(trace).map(({ op, ...event }) => event);
      const read = eventsOf(await traceOf(textOf(trace, "lifetimes")));
      expect(read.slice(0, events)).toEqual(original);
      expect(read).toHaveLength(2 * original.filter(({ kind }) => kind === "alloc").length);
    }),
  );
});

test("a Chrome trace has a slice for each allocation, and counters", async () => {
  const trace = await traceOf(
    "event,id,bytes,op\nalloc,a,1000,conv\nalloc,b,300,\nalloc,c,9000,\nfree,a,,\n",
  );
  const { traceEvents } = JSON.parse(textOf(trace, "chrome", { limit: 4096 }));
  const values = (counter) =>
    traceEvents.filter(({ name }) => name === counter).map(({ args }) => args.bytes);
  expect(traceEvents.filter(({ ph }) => ph === "X")).toMatchObject([
    { name: "conv", ts: 1, dur: 3 },
    { ts: 2, dur: 3 },
  ]);
  expect(["bytes in use", "pool", "largest free chunk", "out of memory"].map(values)).toEqual([
    [1024, 1536, 512],
    [4096],
    [3072, 2560],
    [9000],
  ]);
});

const small = workload("training", { events: 60, depth: 4 });
const unpacked = (name) => gunzipSync(readFileSync(fixture(name)));
const SAMPLES = {
  profile: unpacked("recordings/oom-mlp-mkl/profile.xplane.pb.gz"),
  gzip: gzipSync(textOf(small, "csv")),
  csv: bytesOf(textOf(small, "csv")),
  jsonl: bytesOf(textOf(small, "jsonl")),
  lifetimes: bytesOf(textOf(small, "lifetimes")),
  rep: bytesOf("100\n2\n5\n1\na 0 512\na 1 128\nr 0 640\nf 1\nf 0\n"),
  "verbose log": unpacked("mlp-level4-start.log.gz").subarray(0, 20_000),
  report: bytesOf(formatOomLog(poolOf("aa.b..c"), 3000)),
  dump: encodeDump(poolOf("aa.b..c")),
  "JSON dump": encodeDump(poolOf("aa.b..c"), { encoding: "json" }),
  "text dump": encodeDump(poolOf("aa.b..c"), { encoding: "text" }),
};

test.each(Object.entries(SAMPLES))("a mutated %s gives a result or a typed error", async (_, sample) => {
  const place = fc.nat({ max: sample.length - 1 });
  const mutations = fc.array(
    fc.tuple(fc.constantFrom("cut", "flip", "splice"), fc.noBias(place), fc.noBias(place)),
    { minLength: 1, maxLength: 3 },
  );
  const property = fc.asyncProperty(mutations, async (changes) => {
    let bytes = Buffer.from(sample);
    for (const [kind, at, other] of changes) {
      if (kind === "cut") bytes = bytes.subarray(0, at);
      if (kind === "flip") bytes[at] ^= 1 << (other % 8);
      if (kind === "splice") bytes = Buffer.concat([bytes.subarray(0, at), bytes.subarray(other)]);
    }
    const use = async () => {
      const { traces } = await readContents(bytes, { onSnapshot: reportOf });
      for (const trace of traces) replay(trace);
    };
    expect(
      await use().then(
        () => true,
        (error) => error instanceof BfcError || error,
      ),
    ).toBe(true);
  });
  await fc.assert(property, { numRuns: 150 });
});
