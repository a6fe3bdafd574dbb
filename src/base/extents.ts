import { firstIndexWhere } from "./arrays.js";

/** A stretch of addresses. */
export interface Extent {
  readonly address: number;
  readonly size: number;
}

export function endOf({ address, size }: Extent): number {
  return address + size;
}

/** Joins extents that are `largestGap` bytes apart at most. They must be in order of address. */
export function joinExtents(extents: readonly Extent[], largestGap = 0): Extent[] {
  const joined: { address: number; size: number }[] = [];
  for (const { address, size } of extents) {
    const last = joined.at(-1);
    if (last && address - endOf(last) <= largestGap)
      last.size = Math.max(last.size, address + size - last.address);
    else joined.push({ address, size });
  }
  return joined;
}

/**
 * The chunks of a region, given its live ones in order of address. Free neighbours always merge, so
 * each gap is one free chunk. That does not hold with the timing counter, which delays merging.
 */
export function* tileRegion<Live extends Extent>(
  region: Extent,
  live: readonly Live[],
): Generator<Extent & { live: Live | null }> {
  const end = region.address + region.size;
  let cursor = region.address;
  let next = firstIndexWhere(live.length, (at) => live[at].address >= cursor);
  while (cursor < end) {
    const nextLive = Math.min(end, live[next]?.address ?? end);
    const chunk = nextLive === cursor ? live[next++] : null;
    const size = chunk?.size ?? nextLive - cursor;
    yield { address: cursor, size, live: chunk };
    cursor += size;
  }
}

/** The share of free memory that lies outside the largest free chunk. NaN when nothing is free. */
export function fragmentationOf(freeBytes: number, largestFreeChunk: number): number {
  return (freeBytes - largestFreeChunk) / freeBytes;
}
