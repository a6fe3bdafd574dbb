import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { checkInvariants, findLimits, readTraces, replay } from "bfc-sim";
import fc from "fast-check";
import seedrandom from "seedrandom";
import { expect, test } from "vitest";
import { BYTES_IN_USE, FRAGMENTATION } from "../../src/formats/profile/memory-events.js";
import { poolFigures } from "../../src/formats/profile/pool-size.js";
import { readMemoryEvents } from "../../src/formats/profile/xspace.js";
import { summarizeTrace } from "../../src/questions/run/trace-summary.js";
import { cutText, peakFrom, rowsOf } from "../support/cuts.js";
import { cli, corpus, hasCorpus, readJson, scratch, traceOf } from "../support/files.js";
import { recording, wholeRecordings } from "../support/recordings.js";
import { allocatorFor, play, scenario } from "../support/scenarios.js";

function expectExplained(trace, peak) {
  const result = replay(trace);
  expect(result).toMatchObject({
    start: "inferred",
    estimate: false,
    peakBytesInUse: peak,
    fidelity: { matched: result.fidelity?.compared, firstMismatch: null },
  });
  expect(checkInvariants(result)).toEqual([]);
}

test.runIf(hasCorpus)(
  "every allocator of the public GPU profiles replays with its addresses and its peak",
  async () => {
    const folder = join(corpus, "public/profiles");
    for (const [name, allocators] of Object.entries(readJson(join(folder, "expected.json")))) {
      const traces = await readTraces(readFileSync(join(folder, name)));
      for (const { allocator, allocations, peakBytesInUse } of allocators) {
        const result = replay(traces.find((trace) => trace.allocator === allocator));
        expect(result).toMatchObject({
          peakBytesInUse,
          fidelity: { compared: allocations, matched: allocations },
        });
      }
    }
  },
);

test.runIf(hasCorpus)("so does a recording whose profiler started late", async () => {
  const [trace] = await readTraces(recording("transformer-mid").read("profile.xplane.pb.gz"));
  expectExplained(trace, summarizeTrace(trace).peakBytesInUse);
});

test.each(wholeRecordings)(
  "$name, cut anywhere, replays with its addresses and its peak",
  async ({ name, read }) => {
    const [whole] = await readTraces(read("profile.xplane.pb.gz"));
    const rows = rowsOf(whole);
    const random = seedrandom(name);
    for (let cuts = 3; cuts > 0; cuts--) {
      const from = 1 + Math.floor(random() * rows.findLastIndex(({ event }) => event === "alloc"));
      expectExplained(
        await traceOf(cutText(rows, { limit: whole.settings.limit }, from)),
        peakFrom(rows, from),
      );
    }
  },
);

/** The rows that a recorder would write of a scenario. */
function recorded({ options, steps }) {
  const allocator = allocatorFor({ ...options, timingCounter: false });
  const [rows, ids] = [[], new Map()];
  const recorder = {
    allocate(bytes) {
      const address = allocator.allocate(bytes);
      if (address === null && bytes > 0) rows.push({ event: "alloc", bytes, failed: true });
      if (address === null) return null;
      ids.set(address, rows.length);
      rows.push({
        event: "alloc",
        id: rows.length,
        bytes,
        address,
        chunk_bytes: allocator.allocatedSize(address),
      });
      return address;
    },
    free(address) {
      allocator.free(address);
      rows.push({ event: "free", id: ids.get(address) });
    },
  };
  play(
    recorder,
    steps.filter((step) => "bytes" in step || "free" in step),
  );
  return rows;
}

test("a random run, cut anywhere, has a layout that reproduces the rest", async () => {
  const property = fc.asyncProperty(scenario, fc.nat(1000), fc.boolean(), async (run, share, statesAll) => {
    const rows = recorded(run);
    const from = Math.floor((rows.length * share) / 1500);
    fc.pre(rows.slice(from).some(({ address }) => address));
    const { limit, fragmentationFraction, allowGrowth, garbageCollection, device } = run.options;
    const more = { growth: allowGrowth, gc: garbageCollection, join_regions: device.coalesce };
    const header = { limit, fragmentation_fraction: fragmentationFraction, ...(statesAll && more) };
    expectExplained(await traceOf(cutText(rows, header, from)), peakFrom(rows, from));
  });
  await fc.assert(property);
});

test("addresses from first fit are reported as unexplained, and the replay is an estimate", async () => {
  const random = seedrandom("first fit");
  const [rows, live] = [[], []];
  while (rows.length < 2000) {
    if (live.length > 40 || (live.length > 0 && random() < 0.45)) {
      rows.push({ event: "free", id: live.splice(Math.floor(random() * live.length), 1)[0].id });
      continue;
    }
    const bytes = 256 * Math.ceil(random() * 64);
    const ends = [4096, ...live.map((row) => row.address + row.bytes)];
    const at = ends.findIndex((end, index) => end + bytes <= (live[index]?.address ?? Infinity));
    rows.push({ event: "alloc", id: rows.length, bytes, address: ends[at], chunk_bytes: bytes });
    live.splice(at, 0, rows.at(-1));
  }
  const input = cutText(rows, { limit: 2 ** 30 }, 500);
  expect(replay(await traceOf(input))).toMatchObject({
    start: "guessed",
    estimate: true,
    fidelity: null,
    unexplainedEvent: expect.any(Number),
  });
  expect(cli(["replay", "-"], { input }).prose).toMatch(
    /an estimate.*no first layout was found that explains event \d/,
  );
});

test("the profile's fragmentation gives the size of the pool", async () => {
  const { read } = recording("oom-unet-single-region");
  const [trace] = await readTraces(read("profile.xplane.pb.gz"));
  const events = readMemoryEvents(gunzipSync(read("profile.xplane.pb.gz")));
  const [rows] = events.byAllocator();
  for (const from of [0.3, 0.6, 0.9].map((share) => Math.floor(share * rows.length))) {
    const readings = rows.slice(from, from + 400).map((row) => ({
      bytesInUse: events.get(row, BYTES_IN_USE),
      fragmentation: events.get(row, FRAGMENTATION),
    }));
    const truth = replay(trace, { until: from + 1 });
    const { poolBytes, largestFreeChunk } = poolFigures(readings, 2 ** 40);
    expect(poolBytes / truth.poolBytes).toBeCloseTo(1, 2);
    expect(largestFreeChunk / truth.largestFreeChunk).toBeCloseTo(1, 2);
  }
});

test.each(wholeRecordings.filter(({ has, expected }) => has("oom.log") && expected.event_count > 1000))(
  "$name, cut and given its report, has the report's own pool, and keeps it in a CSV",
  async ({ path, read }) => {
    const [whole] = await readTraces(read("profile.xplane.pb.gz"));
    const [report] = cli([path("profile.xplane.pb.gz"), path("oom.log"), "--json"]).json.reports;
    const text = cutText(rowsOf(whole), { limit: whole.settings.limit }, Math.ceil(report.traceEvent * 0.9));
    const cwd = scratch({ "cut.jsonl": text });
    cli(["convert", "cut.jsonl", "--oom", path("oom.log"), "kept.csv"], { cwd });
    for (const input of [["cut.jsonl", "--oom", path("oom.log")], ["kept.csv"]]) {
      const { bytesInUse, poolBytes, largestFreeChunk, regions } = report;
      expect(cli(["replay", ...input, "--stop-on-oom", "--no-advice", "--json"], { cwd }).json).toMatchObject(
        { start: "inferred", failures: 1, bytesInUse, poolBytes, largestFreeChunk, regions },
      );
    }
  },
);

test("a dump of an inferred layout is sound, and marks what is unknown", async () => {
  const [whole] = await readTraces(recording("unet-coalescing").read("profile.xplane.pb.gz"));
  const cwd = scratch({ "cut.jsonl": cutText(rowsOf(whole), {}, whole.events - 500) });
  cli(["replay", "cut.jsonl", "--until", "200", "--dump", "dump.json"], { cwd });
  expect(cli(["dump.json", "--check"], { cwd }).stdout).toBe("No contradictions.\n");
  expect(readFileSync(join(cwd, "dump.json"), "utf8")).toContain("(unknown");
});

test("under another limit a preallocated pool keeps its layout, and fit agrees with trying every limit", async () => {
  const small = scenario.filter(({ options }) => options.limit < 2 ** 16);
  const property = fc.asyncProperty(small, async ({ options, steps }) => {
    const rows = recorded({
      options: { limit: 2 ** 16, allowGrowth: false, device: { base: options.device.base } },
      steps,
    });
    const from = rows.length >> 1;
    fc.pre(rows.slice(from).some(({ address }) => address) && !rows.some(({ failed }) => failed));
    const trace = await traceOf(cutText(rows, { limit: 2 ** 16, growth: false }, from));
    expect(replay(trace, { limit: 2 ** 17 })).toMatchObject({
      start: "inferred",
      estimate: true,
      poolBytes: 2 ** 17,
      fidelity: null,
    });
    const limits = Array.from({ length: 256 }, (_, at) => 256 * (at + 1));
    const lastFailing = limits.findLast((limit) => replay(trace, { limit }).failures > 0) ?? 0;
    expect(findLimits(trace).preallocated.safeLimit).toBe(lastFailing + 256);
  });
  await fc.assert(property, { numRuns: 25 });
});
