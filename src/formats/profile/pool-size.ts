import { roundDown } from "../../allocator/sizes.js";
import type { MidRunStart } from "../../model/trace.js";

/** What each memory event states of the pool after it. */
export interface Reading {
  bytesInUse: number;
  /** The share of the free bytes that lies outside the largest free chunk, to six digits. */
  fragmentation: number;
}

type PoolFigures = Pick<MidRunStart, "poolBytes" | "largestFreeChunk">;

/** The pool may grow, so only the first events tell of its start. */
export const READINGS_USED = 400;
/** A smaller relative change of the fragmentation is lost in its rounding. */
const LEAST_CHANGE = 0.002;
const AGREEMENT = 0.004;
const VOTES_NEEDED = 5;

/**
 * The size of the pool at its first readings, and its largest free chunk. Most events change either
 * that chunk or the other free bytes, and each such event gives one equation for the pool's size.
 */
export function poolFigures(readings: readonly Reading[], limit: number): PoolFigures {
  const votes: { pool: number; change: number }[] = [];
  for (let at = 1; at < readings.length; at++) {
    const [before, after] = [readings[at - 1], readings[at]];
    const rise = after.fragmentation - before.fragmentation;
    if (!(Math.abs(rise) > LEAST_CHANGE * before.fragmentation)) continue;
    const change = after.bytesInUse - before.bytesInUse;
    // Taking from the largest chunk raises the fragmentation, and taking from another lowers it.
    const constantShare = rise * change > 0 ? before.fragmentation : 1 - before.fragmentation;
    const pool = after.bytesInUse + constantShare * Math.abs(change / rise);
    // An allocation and its free give the same equation, so only events of different sizes count.
    const agreeing = votes.filter((vote) => Math.abs(vote.pool - pool) < AGREEMENT * pool);
    if (agreeing.some((vote) => vote.change === Math.abs(change)) || pool > limit * (1 + AGREEMENT)) continue;
    votes.push({ pool, change: Math.abs(change) });
    if (agreeing.length + 1 === VOTES_NEEDED) return figuresOf(pool, readings[0], limit);
  }
  // A short trace may give fewer equations, which count if none contradicts another.
  const isUnanimous = votes.every(({ pool }) => Math.abs(pool - votes[0].pool) < AGREEMENT * pool);
  return votes.length > 0 && isUnanimous ? figuresOf(votes[0].pool, readings[0], limit) : {};
}

function figuresOf(pool: number, { bytesInUse, fragmentation }: Reading, limit: number): PoolFigures {
  const poolBytes = roundDown(pool > limit * (1 - AGREEMENT) ? limit : pool);
  const largestFreeChunk = roundDown((1 - fragmentation) * (poolBytes - bytesInUse));
  return largestFreeChunk >= 0 ? { poolBytes, largestFreeChunk } : {};
}
