import { groupBy, largestOf, sumOf } from "../../base/arrays.js";
import { stepNumberOf } from "../../model/chunks.js";
import type { Lives } from "./lives.js";

export const ENOUGH_STEPS = 10;
/** A fall counts as a step if it is this share as deep as a typical step's. */
const STEP_DEPTH = 0.6;
/** One pass through a model makes fewer requests than this for each of its weights, and one layer fewer than that. */
const [REQUESTS_PER_PASS, REQUESTS_PER_LAYER] = [8, 2];
/** The same for a whole step that runs op by op, with its backward pass and any recomputing, and for one op of it. */
const [REQUESTS_PER_STEP, REQUESTS_PER_OP] = [32, 0.5];
/** In a loop, this share of the rounds make the same number of requests. */
const EVEN_SHARE = 0.75;

interface Fall {
  peak: number;
  depth: number;
  bytes: number;
}

/**
 * A moment in each step. The number of live allocations rises and falls in a step by the same amount,
 * whatever their sizes, so steps are its deep falls.
 */
export function stepsOf(lives: Lives): number[] {
  const falls = fallsOf(lives).sort((a, b) => b.depth - a.depth);
  // The typical depth is the one at which most bytes move. One fall alone, as when a model is dropped, is no rhythm.
  let [typical, most, moved] = [falls[0]?.depth, 0, 0];
  for (const { depth, bytes } of falls.slice(1)) {
    moved += bytes;
    if (moved * depth ** 2 > most) [typical, most] = [depth, moved * depth ** 2];
  }
  const peaks = falls.filter(({ depth }) => depth >= STEP_DEPTH * typical).map(({ peak }) => peak);
  return outerLoop(
    lives,
    peaks.sort((a, b) => a - b),
  );
}

/** From each peak of the count down to the lowest level before a higher peak, on the shallower side. */
function fallsOf({ liveCount, liveBytes, bytes, first, count }: Lives): Fall[] {
  const falls: Fall[] = [];
  const open: { peak: number; low: number }[] = [];
  const closeUpTo = (height: number): void => {
    while (open.length > 0 && liveCount[open[open.length - 1].peak] <= height) {
      const [{ peak, low }] = open.splice(-1);
      const outer = open.at(-1);
      const base = outer && liveCount[outer.low] > liveCount[low] ? outer.low : low;
      const moved = Math.max(0, liveBytes[peak] + bytes[peak] - liveBytes[base]);
      falls.push({ peak, depth: liveCount[peak] + 1 - liveCount[base], bytes: moved });
      if (outer && liveCount[low] < liveCount[outer.low]) outer.low = low;
    }
  };
  for (let at = first; at < count; at++) {
    if (liveCount[at + 1] > liveCount[at]) continue;
    closeUpTo(liveCount[at]);
    open.push({ peak: at, low: at + 1 });
  }
  closeUpTo(Infinity);
  return falls;
}

/** Without a backward pass each layer is a fall, and so is much of compiling. Names may then show a slower loop. */
function outerLoop({ all, bytes, made, trace }: Lives, peaks: number[]): number[] {
  const ops = [...groupBy(made, (at) => all.op[at]).values()];
  const [from, to] = [peaks[0], peaks[peaks.length - 1]];
  const even = ops.filter(
    (times) =>
      times.length >= ENOUGH_STEPS &&
      times.length <= peaks.length / 2 &&
      largestOf(gapsOf([from, ...times, to]), Number) < (1.5 * (to - from)) / times.length,
  );
  // Where calls have ids, there are no more steps than calls in which the heaviest op runs.
  const weights = ops.map((times) => sumOf(times, (at) => bytes[at]));
  const heaviest = ops[weights.indexOf(largestOf(weights, Number))] ?? [];
  const calls = groupBy(heaviest, (at) => trace.labels.step(all.step[at]) || null);
  const hasCalls = calls.size > Number(calls.has(null));
  const loops = hasCalls ? [...even, Array.from(calls.values(), ([at]) => at)] : even;
  return loops.reduce((slowest, times) => (times.length < slowest.length ? times : slowest), peaks);
}

/** Whether some moments could all be layers of one pass. Each layer has weights of its own, and uses only those. */
export function mayBeLayers(lives: Lives, times: readonly number[]): boolean {
  return (
    times.length <= lives.liveCount[times[0]] && isBrief(lives, times, REQUESTS_PER_PASS, REQUESTS_PER_LAYER)
  );
}

/** Whether some falls could be the ops of one step. A backward pass has a fall for each, and they come unevenly. */
export function mayBeOps(lives: Lives, times: readonly number[]): boolean {
  const even = largestOf(groupBy(gapsOf(times), Number).values(), ({ length }) => length);
  return even < EVEN_SHARE * (times.length - 1) && isBrief(lives, times, REQUESTS_PER_STEP, REQUESTS_PER_OP);
}

/** Whether there are fewer requests for each weight than `inAll`, and than `inEach` from one moment to the next. */
function isBrief(
  { liveCount, liveBytes, all, trace }: Lives,
  times: readonly number[],
  inAll: number,
  inEach: number,
): boolean {
  const [from, to] = [times[0], times[times.length - 1]];
  const floor = liveBytes[lowestOf(liveBytes, from, times[1])];
  // A trace may state its steps: by number, or by a program that takes all the weights.
  const numbers = new Set(times.map((at) => stepNumberOf(trace.labels.step(all.step[at]) ?? null)));
  if (numbers.size === times.length || trace.programs.some((each) => each.argumentBytes > floor / 2))
    return false;
  return to - from < Math.min(inAll, inEach * (times.length - 1)) * liveCount[from];
}

export function gapsOf(times: readonly number[]): number[] {
  return times.slice(1).map((at, index) => at - times[index]);
}

export function lowestOf(levels: ArrayLike<number>, from: number, to: number): number {
  let lowest = from;
  for (let at = from; at <= to; at++) if (levels[at] < levels[lowest]) lowest = at;
  return lowest;
}
