import type { Range } from "../../base/range.js";
import { MiB, roundDownTo, roundUpTo } from "../../base/units.js";
import { type Conf, DIVISION_ENTRIES, USUAL_LARGE_SEGMENT } from "./conf.js";

/** Every request is rounded up to a multiple of this. */
export const MIN_BLOCK_SIZE = 512;
/** Requests up to this size are small, and have segments of their own. */
export const SMALL_LIMIT = MiB;
/** The size of a small segment and of a small page, and what large segments are rounded to. */
export const SMALL_SEGMENT_SIZE = 2 * MiB;
/** From this size on, a request gets a segment of its own size. */
const OWN_SEGMENT_FROM = 10 * MiB;

export function roundRequest(bytes: number, { divisions }: Conf): number {
  if (divisions === null) return Math.ceil(bytes / MIN_BLOCK_SIZE) * MIN_BLOCK_SIZE;
  let power = Math.floor(Math.log2(bytes));
  // Just below a large power of two, the logarithm rounds up.
  if (2 ** power > bytes) power--;
  const steps = divisions[Math.max(0, Math.min(DIVISION_ENTRIES - 1, power - 20))];
  return roundUpTo(bytes, steps > 1 && bytes > MIN_BLOCK_SIZE * steps ? 2 ** power / steps : MIN_BLOCK_SIZE);
}

export function segmentSizeFor(rounded: number, { largeSegmentSize }: Conf): number {
  if (rounded <= SMALL_LIMIT) return SMALL_SEGMENT_SIZE;
  return rounded < OWN_SEGMENT_FROM ? largeSegmentSize : roundUpTo(rounded, SMALL_SEGMENT_SIZE);
}

/** The rounded requests that a segment within these sizes may be for. Its size is all that an error tells. */
export function requestsFor([least, most]: Range): Range {
  const [first, last] = [roundUpTo(least, SMALL_SEGMENT_SIZE), roundDownTo(most, SMALL_SEGMENT_SIZE)];
  if (last === SMALL_SEGMENT_SIZE) return [MIN_BLOCK_SIZE, SMALL_LIMIT];
  // Any other size than a multiple of 2 MiB is from a release that prints the request itself.
  if (first > last || last === 0) return [least, most];
  const isShared = first <= USUAL_LARGE_SEGMENT && USUAL_LARGE_SEGMENT <= last;
  const smallest = Math.max(first - SMALL_SEGMENT_SIZE + MIN_BLOCK_SIZE, Math.min(first, OWN_SEGMENT_FROM));
  return [isShared ? SMALL_LIMIT + MIN_BLOCK_SIZE : smallest, last];
}

/** Whether a block that is `rest` bytes too large is cut. Otherwise the caller gets it all, and the excess is slack. */
export function shouldSplit(rounded: number, rest: number, { isExpandable, maxSplitSize }: Conf): boolean {
  if (rounded <= SMALL_LIMIT || isExpandable) return rest >= MIN_BLOCK_SIZE;
  return rest > SMALL_LIMIT && rounded < maxSplitSize;
}

/** Whether a block that is large enough may serve a request. An oversize one is kept for requests of nearly its size. */
export function maySpend(size: number, rounded: number, { maxSplitSize, maxWaste }: Conf): boolean {
  return rounded < maxSplitSize ? size < maxSplitSize : size < rounded + maxWaste;
}
