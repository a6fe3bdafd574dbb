import { binOf, roundUp } from "../../allocator/sizes.js";
import { sumOf } from "../../base/arrays.js";
import { holds, type Range } from "../../base/range.js";
import { formatAddress } from "../../base/units.js";
import type { RuleName } from "../../dump/consistency.js";
import { binTotals } from "../../dump/state.js";
import { type ChunkView, countBySize } from "../../model/chunks.js";
import { liveBytes, type Problem, rangeOf, type SizeCount, type Snapshot } from "../../model/snapshot.js";

/** What a report lists, beside the totals that it states. */
export interface Listed {
  chunks: readonly ChunkView[];
  bins: readonly { start: number; chunks: number; chunksInUse: number }[];
  sizes: readonly SizeCount[];
  regionBytes: number;
}

/**
 * Each way in which a report contradicts itself, under the names of a dump's rules. A paste may have
 * lost lines, so too few chunks is a fault only where those listed fill the pool.
 */
export function logProblems(stated: Snapshot, { chunks, bins, sizes, regionBytes }: Listed): Problem[] {
  const [limit, poolBytes, bytesInUse, peakBytesInUse, largestAllocSize] = (
    ["limit", "poolBytes", "bytesInUse", "peakBytesInUse", "largestAllocSize"] as const
  ).map((total) => rangeOf(stated, total));
  const isAbove = (figure: Range | null, bound: Range | null): boolean =>
    figure !== null && bound !== null && figure[0] > bound[1];
  const isWhole =
    chunks.length > 0 &&
    sumOf(chunks, (chunk) => chunk.size) ===
      (stated.poolBytes ?? (holds(poolBytes, regionBytes) ? regionBytes : null));
  const live = liveBytes(chunks);
  const overlapping = chunks.find(
    (chunk, at) => at > 0 && chunk.address < chunks[at - 1].address + chunks[at - 1].size,
  );
  const totals = isWhole ? binTotals(chunks) : [];
  // The oldest versions count only free chunks in their bin lines, and say that none is in use.
  const wrongBin = bins.find(
    ({ start, chunksInUse }) =>
      isWhole && chunksInUse > 0 && chunksInUse !== totals[binOf(start)].chunksInUse,
  );
  const counts = new Map(countBySize(isWhole ? chunks : []).map(({ size, count }) => [size, count]));
  const wrongSize = sizes.find(({ size, count }) => isWhole && counts.get(size) !== count);
  const faults: [RuleName | "limit" | "size-totals", string | false | undefined][] = [
    ["overlap", overlapping && `the chunk at ${formatAddress(overlapping.address)} starts inside another`],
    [
      "bytes-in-use",
      (isAbove([live, live], bytesInUse) || (isWhole && isAbove(bytesInUse, [live, live]))) &&
        `InUse is not what the live chunks add up to, ${live}`,
    ],
    ["bytes-in-use", isAbove(bytesInUse, poolBytes) && "InUse is above the size of the pool"],
    ["peak", isAbove(bytesInUse, peakBytesInUse) && "MaxInUse is below InUse"],
    ["peak", isAbove(largestAllocSize, peakBytesInUse) && "MaxInUse is below MaxAllocSize"],
    [
      "limit",
      [poolBytes, bytesInUse, peakBytesInUse].some((bytes) =>
        isAbove(bytes, limit && [limit[0], roundUp(limit[1])]),
      ) && "the pool, InUse or MaxInUse is above the limit",
    ],
    ["bin-totals", wrongBin && `the totals of bin ${binOf(wrongBin.start)} are not those of its chunks`],
    ["size-totals", wrongSize && `the count of chunks of size ${wrongSize.size} is not that of the list`],
  ];
  return faults.flatMap(([rule, message]) => (message ? { rule, message } : []));
}
