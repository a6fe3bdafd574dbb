import { firstIndexWhere, sumOf } from "../base/arrays.js";
import type { ChunkView } from "./chunks.js";

export const BAR_WIDTH = 100;
export const BAR_LEGEND = "* requested   x padding   _ free";
export const EMPTY_POOL_BAR = "<allocator contains no memory>";

/**
 * TensorFlow's picture of the pool: `*` for requested bytes, `x` for padding and `_` for free ones.
 * One used byte marks its whole cell, so the bar looks fuller than the pool is. Chunks that can be gone through only once need their `total`.
 */
export function occupancyBar(
  chunks: Iterable<ChunkView>,
  total = sumOf(chunks, (chunk) => chunk.size),
): string {
  if (total <= 0) return EMPTY_POOL_BAR;
  const cells = new Array<string>(BAR_WIDTH).fill("_");
  // In bigints, because an offset times 100 can pass 2^53.
  const cellStarts = cells.map((_, cell) => Number((BigInt(cell) * BigInt(total) + 99n) / BigInt(BAR_WIDTH)));
  const cellOf = (offset: number): number =>
    firstIndexWhere(BAR_WIDTH, (cell) => cellStarts[cell] > offset) - 1;
  const paint = (mark: string, start: number, end: number): void => {
    if (end > start) cells.fill(mark, cellOf(start), cellOf(end - 1) + 1);
  };
  let offset = 0;
  for (const { size, inUse, requestedSize } of chunks) {
    if (inUse) {
      const paddingStart = offset + Math.max(0, Math.min(size, requestedSize ?? size));
      paint("x", paddingStart, offset + size);
      paint("*", offset, paddingStart);
    }
    offset += size;
  }
  return cells.join("");
}
