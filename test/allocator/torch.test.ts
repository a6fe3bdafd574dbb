import { BfcError, CachingAllocator, checkDump, decodeDump, encodeDump } from "bfc-sim";
import fc from "fast-check";
import { expect, test } from "vitest";
import { blockViews } from "../../src/dump/cache-state.js";
import { NaiveCache } from "../support/naive-cache.js";
import { answerOf, linesOf, scripts } from "../support/torch-scripts.js";

const MiB = 2 ** 20;

test.each(scripts.map(({ script, answer }) => [script.split("\n")[0], script, answer]))(
  "agrees with PyTorch on %s",
  (_, script, answer) => {
    expect(answerOf(script)).toEqual(linesOf(answer));
  },
);

const sizes = fc.oneof(
  fc.integer({ min: 1, max: 2 * MiB }),
  fc.integer({ min: 1, max: 70 }).map((count) => count * MiB),
  fc.integer({ min: MiB, max: 70 * MiB }),
);
const steps = fc.array(
  fc.oneof(
    { weight: 10, arbitrary: fc.record({ bytes: sizes, stream: fc.constantFrom(0, 0, 0, 1) }) },
    { weight: 8, arbitrary: fc.record({ free: fc.nat() }) },
    { weight: 1, arbitrary: fc.constant({}) },
  ),
  { minLength: 30, maxLength: 150, size: "max" },
);
const cards = fc.integer({ min: 40, max: 400 }).map((count) => count * MiB);

/** Plays some steps, and returns what is live. `also` gets each too. */
function play(allocator, script, also = null) {
  const live = [];
  for (const { bytes, stream, free } of script) {
    if (bytes) {
      const address = allocator.allocate(bytes, { stream });
      if (also) expect(address).toBe(also.allocate(bytes, stream));
      if (address !== null) live.push({ address, bytes });
    } else if (free === undefined) {
      for (const each of [allocator, also]) each?.emptyCache();
    } else if (live.length > 0) {
      const [{ address }] = live.splice(free % live.length, 1);
      for (const each of [allocator, also]) each?.free(address);
    }
    if (also) expect(allocator.stats.reserved).toBe(also.reserved);
  }
  return live;
}

test("agrees with the naive model", () => {
  fc.assert(
    fc.property(cards, fc.constantFrom(Infinity, 20, 32, 48), steps, (limit, split, script) => {
      const allocConf = split < Infinity ? `max_split_size_mb:${split}` : "";
      play(
        new CachingAllocator({ limit, allocConf }),
        script,
        new NaiveCache({ capacity: limit, maxSplit: split * MiB }),
      );
    }),
  );
});

test("keeps its invariants under every setting, and gives everything back", () => {
  const confs = fc.subarray([
    "expandable_segments:True",
    "max_split_size_mb:32",
    "roundup_power2_divisions:4",
    "garbage_collection_threshold:0.5",
  ]);
  fc.assert(
    fc.property(cards, confs, fc.constantFrom(1, 0.7), steps, (limit, conf, memoryFraction, script) => {
      const allocator = new CachingAllocator({ limit, allocConf: conf.join(), memoryFraction });
      const live = play(allocator, script).sort((a, b) => a.address - b.address);
      const blocks = blockViews(allocator);
      const total = (some) => some.reduce((sum, { size }) => sum + size, 0);
      const used = blocks.filter(({ inUse }) => inUse);
      expect(used.map(({ address, requestedSize: bytes }) => ({ address, bytes }))).toEqual(live);
      expect(allocator.stats).toMatchObject({ allocated: total(used), reserved: total(blocks) });
      expect(allocator.stats.peakReserved).toBeLessThanOrEqual(limit);
      blocks.slice(1).forEach((block, at) => {
        if (block.startsRegion) return;
        expect(block.address).toBe(blocks[at].address + blocks[at].size);
        expect(block.inUse || blocks[at].inUse).toBe(true);
      });
      expect(checkDump(decodeDump(encodeDump(allocator)))).toEqual([]);
      for (const { address } of live) allocator.free(address);
      allocator.emptyCache();
      expect(allocator.stats).toMatchObject({ allocated: 0, reserved: 0 });
    }),
  );
});

test.each([
  "expandable_segments:true",
  "max_split_size_mb:19",
  "max_split_size_mb=128",
  "garbage_collection_threshold:1",
  "roundup_power2_divisions:3",
  "backend:cudaMallocAsync",
  "no_such_key:1",
])("%s is refused", (allocConf) => {
  expect(() => new CachingAllocator({ limit: MiB, allocConf })).toThrow(BfcError);
});

test("a double free is refused, and changes nothing", () => {
  const allocator = new CachingAllocator({ limit: 64 * MiB });
  const address = allocator.allocate(100);
  allocator.free(address);
  const before = allocator.stats;
  expect(() => allocator.free(address)).toThrow(BfcError);
  expect(allocator.stats).toEqual(before);
});
