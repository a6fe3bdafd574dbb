import type { AllocatorState } from "../../allocator/engine.js";
import { roundUp } from "../../allocator/sizes.js";
import { type AllocatorView, viewOf } from "../../allocator/view.js";
import type { Ends } from "../../allocator/xla/ends.js";
import type { PoolEnd } from "../../allocator/xla/rules.js";
import { chunkViews } from "../../dump/state.js";
import { type ChunkView, largestFreeChunk } from "../../model/chunks.js";
import { occupancyBar } from "../../model/occupancy.js";
import { humanSize } from "./human-size.js";
import { type Entry, entry, poolEntries, prefixed } from "./pool-entries.js";

const ADVICE =
  "\nIf this is caused by memory fragmentation, the environment variable 'TF_GPU_ALLOCATOR=cuda_malloc_async' " +
  "may improve the situation.\nCurrent allocation summary follows.";
const LABEL_WIDTH = 18;
const VALUE_WIDTH = 20;

/** The report of JAX 0.11. Its chunks have no debug fields, and are named by annotations in their stead. */
export function formatTwoEndedLog(
  state: AllocatorState,
  bytes: number,
  { opName, debugFields, end }: { opName?: string | null; debugFields: boolean; end: PoolEnd },
): string {
  const { name } = viewOf(state).options;
  const [rounded, chunks] = [roundUp(bytes), chunkViews(state)];
  const request = `${humanSize(bytes)} (rounded to ${rounded}) from the ${end} end requested by op ${opName ?? ""}${ADVICE}`;
  return [
    entry(501, `Allocator (${name}) ran out of memory trying to allocate ${request}`, "W"),
    entry(1058, `BFCAllocator dump for ${name}`),
    ...poolEntries(state, chunks, rounded, debugFields),
    ...summaryLines(viewOf(state), chunks, rounded, end),
    entry(1133, `Stats: \n${statistics(viewOf(state))}`),
    entry(512, occupancyBar(chunks), "W"),
  ]
    .map(prefixed("external/xla"))
    .join("");
}

function* summaryLines(
  { options, pool, bytesInUse, growth, ends }: AllocatorView,
  chunks: ChunkView[],
  rounded: number,
  end: PoolEnd,
): Generator<Entry> {
  const { gapBytes, lowerEnd, fence } = ends as Ends;
  const own = largestFreeChunk(chunks.filter(({ tag }) => tag === end));
  const usable = Math.max(own, end === "lower" ? Math.min(gapBytes, fence - lowerEnd) : gapBytes);
  yield entry(
    1128,
    `Allocator memory summary: rounded request ${humanSize(rounded)}, total free in pool ${humanSize(pool.bytes - bytesInUse)}, ` +
      `largest free chunk usable by ${end} end ${humanSize(usable)}, unallocated bytes ${humanSize(options.limit - pool.bytes)}, ` +
      `pool size ${humanSize(pool.bytes)}, pool limit ${humanSize(options.limit)}`,
  );
  if (gapBytes > 0) {
    const anyHole = largestFreeChunk(chunks.filter(({ tag }) => tag !== "central_gap"));
    yield entry(
      1129,
      `Spatial partitioning summary for ${end} end: central gap ${humanSize(gapBytes)}, largest same-end binned free chunk ${humanSize(own)}, ` +
        `largest binned free chunk from any end ${humanSize(anyHole)}. The central gap is shared by lower/upper allocations and is not inserted into a bin.`,
    );
  }
  const growing = options.allowGrowth ? "enabled" : "disabled; fixed-size pool; not an attempted allocation";
  yield entry(
    1130,
    `Allocator region growth hint: next region allocation target ${humanSize(growth.nextRegionSize)} (growth ${growing}).`,
  );
}

function statistics(allocator: AllocatorView): string {
  const { limit, rules } = allocator.options;
  const { bytesInUse, peakBytesInUse, numAllocs, largestAllocSize } = allocator.stats();
  return Object.entries({
    "Limit:": humanSize(limit),
    "InUse:": humanSize(bytesInUse),
    "MaxInUse:": humanSize(peakBytesInUse),
    "NumAllocs:": String(numAllocs),
    "MaxAllocSize:": humanSize(largestAllocSize),
    "Reserved:": humanSize(0),
    "PeakReserved:": humanSize(0),
    "PeakAllocated:        ": humanSize(rules === "two-ended" ? 0 : peakBytesInUse),
    "LargestFreeBlock:": humanSize(allocator.pool.bins.largestSize()),
  })
    .map(([label, value]) => `${label.padEnd(LABEL_WIDTH)}${value.padStart(VALUE_WIDTH)}\n`)
    .join("");
}
