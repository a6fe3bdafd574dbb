import { backedOff, firstRegionSize } from "../../../allocator/growth.js";
import { roundUp } from "../../../allocator/sizes.js";
import { wasteCapOf } from "../../../allocator/split-rule.js";
import { roundUpTo } from "../../../base/units.js";
import { ALLOC } from "../../../model/events.js";
import type { Trace } from "../../../model/trace.js";
import type { Settings } from "../../settings.js";
import { pageOf } from "../replayer/recorded-device.js";

/** A profile gives the size of its pool to about this share. */
const READING_ERROR = 0.005;

/**
 * With no log to list the driver's refusals, a preallocated pool that is smaller than its limit shows them,
 * but only if its size is one that backing off leads to.
 */
export function withRefusals(trace: Trace, settings: Settings): Trace {
  const { poolBytes, refusedSizes } = trace.card;
  if (refusedSizes || !poolBytes || settings.allowGrowth) return trace;
  const [page, refused] = [pageOf(trace, settings), [] as number[]];
  let size = firstRegionSize(settings.limit, false);
  for (; size > poolBytes * (1 + READING_ERROR); size = backedOff(size)) refused.push(size);
  return refused.length > 0 && roundUpTo(size, page) > poolBytes * (1 - READING_ERROR)
    ? { ...trace, card: { ...trace.card, refusedSizes: refused } }
    : trace;
}

export function isBelowReading(poolBytes: number, { card }: Trace): boolean {
  return poolBytes < (card.poolBytes ?? 0) * (1 - READING_ERROR);
}

/** The trace, read as if its pool ended with its outermost chunks. */
export function withPoolAsTouched(trace: Trace): Trace {
  let [lowest, highest] = [Infinity, 0];
  for (const { address, chunkBytes, length } of trace.batches()) {
    for (let index = 0; address && chunkBytes && index < length; index++) {
      if (address[index] < lowest) lowest = address[index];
      if (address[index] + chunkBytes[index] > highest) highest = address[index] + chunkBytes[index];
    }
  }
  return { ...trace, card: { ...trace.card, poolBytes: Math.max(0, highest - lowest) } };
}

/**
 * The roundest fraction that lets every recorded chunk waste what it did. No split that the true fraction left
 * undone is forced by one that is between the two.
 */
export function fractionsFor(trace: Trace, limit: number): number[] {
  let waste = 0;
  for (const { kind, bytes, chunkBytes, length } of trace.batches()) {
    for (let index = 0; chunkBytes && index < length; index++)
      if (kind[index] === ALLOC) waste = Math.max(waste, chunkBytes[index] - roundUp(bytes[index]) || 0);
  }
  const least = (waste + 1) / limit;
  const power = 10 ** Math.floor(Math.log10(least));
  return [10 * power, power, power / 10, power / 100]
    .map((step) => Number((Math.ceil(least / step) * step).toPrecision(4)))
    .filter((fraction) => fraction < 1 && wasteCapOf(fraction, limit) > waste);
}
