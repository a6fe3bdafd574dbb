import { readFileSync } from "node:fs";
import { BfcAllocator, encodeDump, readTraces } from "bfc-sim";
import fc from "fast-check";
import { expect, test } from "vitest";
import { snapshotOfState } from "../../src/dump/state.js";
import { compareSnapshots } from "../../src/questions/diff/moments.js";
import { cheapestWindow } from "../../src/questions/inspect/blockers.js";
import { reportOf } from "../../src/questions/inspect/report.js";
import { MomentFinder } from "../../src/questions/run/moment-finder.js";
import { example, traceOf } from "../support/files.js";
import { wholeRecordings } from "../support/recordings.js";
import { allocatorFor, play, scenario } from "../support/scenarios.js";
import { poolOf, snapshotsOf } from "../support/snapshots.js";

const KiB = 1024;
const MiB = KiB ** 2;
const failing = (state, requestedBytes, more = {}) =>
  reportOf({ ...snapshotOfState(state, { requestedBytes, op: null }), ...more });

test.each([
  [2 * KiB, { hasFailed: false }, "fits"],
  [2 * KiB + 1, {}, "fragmentation"],
  [3 * KiB, {}, "fragmentation"],
  [3 * KiB + 1, {}, "exhaustion"],
  [3 * KiB, { limit: 10 * KiB }, "growth-refused"],
  [3 * KiB, { limit: 10 * KiB - 1 }, "fragmentation"],
  [3 * KiB, { limit: null }, "unknown"],
  [3 * KiB, { request: [3 * KiB, 4 * KiB] }, "unknown"],
])("asking %i bytes of the pool aa.b..c with %o: %s", (bytes, more, verdict) => {
  expect(failing(poolOf("aa.b..c"), bytes, more).verdict).toBe(verdict);
});

test("exhaustion says by how much, whether padding decided it, and who holds most", () => {
  const allocator = new BfcAllocator({ limit: 4 * KiB, allowGrowth: false });
  allocator.allocate(KiB, { opName: "small" });
  allocator.allocate(2 * KiB, { opName: "padded" });
  expect(failing(allocator, KiB)).toMatchObject({
    shortBy: KiB,
    paddingBytes: KiB,
    paddingMadeTheDifference: true,
    holders: [{ op: "padded", bytes: 3 * KiB }, { op: "small" }],
  });
  expect(failing(allocator, KiB + 1).paddingMadeTheDifference).toBe(false);
});

test("the window holds the fewest live bytes of any run of chunks that is long enough", () => {
  fc.assert(
    fc.property(scenario, fc.integer({ min: 1, max: 50 }), ({ options, steps }, percent) => {
      const allocator = allocatorFor(options);
      play(allocator, steps);
      const { chunks } = snapshotOfState(allocator);
      const request = Math.ceil((options.limit * percent) / 100);
      const costs = chunks.flatMap((_, first) => {
        let [span, live] = [0, 0];
        for (const chunk of chunks.slice(first)) {
          if (span > 0 && chunk.startsRegion) break;
          span += chunk.size;
          live += chunk.inUse ? chunk.size : 0;
          if (span >= request) return live;
        }
        return [];
      });
      expect(cheapestWindow(chunks, request)?.liveBytes ?? Infinity).toBe(Math.min(...costs));
    }),
  );
});

function grownPool() {
  const allocator = new BfcAllocator({ limit: 6 * MiB });
  const filler = allocator.allocate(2 * MiB);
  allocator.allocate(256, { opName: "pin" });
  allocator.free(filler);
  return allocator;
}

test("a small chunk that pins a region is named", () => {
  expect(failing(grownPool(), 5 * MiB)).toMatchObject({
    verdict: "fragmentation",
    window: null,
    pinnedRegions: [{ size: 4 * MiB, chunks: [{ op: "pin" }] }],
  });
});

test("advice names only settings that can help", () => {
  const advice = (state, bytes, more) =>
    failing(state, bytes, more)
      .tips.map(({ text }) => text)
      .join("\n");
  expect(advice(grownPool(), 5 * MiB, { framework: "jax" })).toContain("XLA_PYTHON_CLIENT_PREALLOCATE=true");
  expect(advice(grownPool(), 5 * MiB, { framework: "jax" })).not.toContain("TF_");
  expect(advice(grownPool(), 5 * MiB, { framework: "tensorflow" })).not.toMatch(/XLA_|GARBAGE/);
  expect(advice(grownPool(), 5 * MiB, { allocator: "mklcpu" })).not.toContain("GPU");
  expect(advice(poolOf("aa.b..c"), 3 * KiB, {})).not.toMatch(/GROWTH|GARBAGE|PREALLOCATE/);
  expect(advice(poolOf("aa.b..c"), 4 * KiB, {})).not.toContain("cuda_malloc_async");
});

test.each(wholeRecordings.filter(({ expected }) => expected.dumps.length > 0))(
  "each dump of $name is found at its moment of the profile",
  async ({ expected, read }) => {
    const finder = new MomentFinder((await readTraces(read("profile.xplane.pb.gz")))[0]);
    for (const { file, after_events } of expected.dumps) {
      const [snapshot] = await snapshotsOf(read(file));
      expect(finder.find(snapshot)).toBe(
        after_events - expected.failures.filter(({ event }) => event < after_events).length,
      );
    }
  },
);

test("a mid-run trace is matched by live addresses, and another run is not matched", async () => {
  const [snapshot] = await snapshotsOf(encodeDump(poolOf("aa.b..c"), { debugFields: false }));
  const finder = new MomentFinder(
    await traceOf(`# unknown_bytes_at_start=2048\nevent,id,bytes,op,shape,address,chunk_bytes
      alloc,1,1000,b,[250],0x100c00,1024\nalloc,2,1024,decoy,,0x101000,1024\nfree,2,,,,,\nalloc,3,1024,c,,0x101800,1024\nfree,1,,,,,\n`),
  );
  expect(finder.find(snapshot)).toBe(4);
  expect(finder.withNames(snapshot, 4).chunks.filter((chunk) => chunk.inUse)).toMatchObject([
    { op: "(memory older than the trace)" },
    { op: "b", shape: "[250]", actionCount: 1 },
    { op: "c", actionCount: 4 },
  ]);
  expect(finder.find((await snapshotsOf(readFileSync(example("unet-oom.dump.pb"))))[0])).toBeNull();
});

test("a difference says what appeared, went and grew", () => {
  const difference = compareSnapshots(
    snapshotOfState(poolOf("aa.b..c.")),
    snapshotOfState(poolOf("aa.bbd..")),
  );
  expect(difference.byOp.map(({ op, change }) => `${op} ${change}`).sort()).toEqual([
    "b grew",
    "c went",
    "d appeared",
  ]);
  expect(difference).toMatchObject({
    appeared: { chunks: 2, bytes: 3 * KiB },
    went: { chunks: 2, bytes: 2 * KiB },
    before: { fragmentation: 1 / 2 },
    after: { fragmentation: 1 / 3 },
    bySize: [
      { size: 2 * KiB, chunksAfter: 2 },
      { size: KiB, chunksAfter: 1 },
    ],
  });
});
