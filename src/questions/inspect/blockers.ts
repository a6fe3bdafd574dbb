import { sumOf } from "../../base/arrays.js";
import { type ChunkView, type PlainChunk, plainChunk, splitIntoRegions } from "../../model/chunks.js";
import { liveBytes } from "../../model/snapshot.js";

/** A stretch of the pool, and the live chunks in it. */
export interface Stretch {
  address: number;
  size: number;
  liveBytes: number;
  chunks: PlainChunk[];
}

/** A region counts as pinned when no more than this share of it is live. */
const PINNED_SHARE = 0.1;

/** The place for `request` bytes that would take the fewest live bytes to clear. Null if no region is that large. */
export function cheapestWindow(chunks: readonly ChunkView[], request: number): Stretch | null {
  let best: { first: number; last: number; live: number } | null = null;
  let first = 0;
  let span = 0;
  let live = 0;
  for (const [last, chunk] of chunks.entries()) {
    if (chunk.startsRegion) [first, span, live] = [last, 0, 0];
    span += chunk.size;
    if (chunk.inUse) live += chunk.size;
    for (; first < last && span - chunks[first].size >= request; first++) {
      span -= chunks[first].size;
      if (chunks[first].inUse) live -= chunks[first].size;
    }
    if (span >= request && live < (best?.live ?? Infinity)) best = { first, last, live };
  }
  return best && { ...stretchOf(chunks.slice(best.first, best.last + 1)), size: request };
}

/** The regions that only a few small chunks keep from being given back. Largest first. */
export function pinnedRegions(chunks: readonly ChunkView[]): Stretch[] {
  const regions = splitIntoRegions(chunks).map(stretchOf);
  if (regions.length < 2) return [];
  return regions
    .filter((region) => region.liveBytes > 0 && region.liveBytes <= region.size * PINNED_SHARE)
    .sort((a, b) => b.size - a.size);
}

function stretchOf(chunks: ChunkView[]): Stretch {
  return {
    address: chunks[0].address,
    size: sumOf(chunks, (chunk) => chunk.size),
    liveBytes: liveBytes(chunks),
    chunks: chunks.filter((chunk) => chunk.inUse).map(plainChunk),
  };
}
