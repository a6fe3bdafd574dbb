import { present } from "../../../base/arrays.js";
import { type Range, unionFrom } from "../../../base/range.js";
import { roundDownTo, roundUpTo } from "../../../base/units.js";
import { familyOf } from "../../../families/families.js";
import type { Settings } from "../../../families/settings.js";
import type { Trace } from "../../../model/trace.js";
import { Coverage, MAX_LIMIT } from "./coverage.js";

/** How many events one search may replay, before it settles for bounds. */
export const DEFAULT_BUDGET = 150_000_000;
const BOUND_PRECISION = 1 / 1024;
/** The smallest limit, and then the failing ranges above it, are only of interest. Each gets this many replays, or events if that is more. */
const [SHORT_REPLAYS, SHORT_EVENTS] = [120, 3_000_000];
/** A band of limits is split once it has cost this many whole replays. */
const BAND_REPLAYS = 4;
/** The share of the budget that the safe limit gets, however hopeless it looks. */
const LEAST_SHARE = 1 / 24;
const PACE_MEMORY = 0.75;

/** The memory that a trace needs under one mix of settings. A limit is null if there is none. */
export interface Limits {
  /** The peak of live rounded requests, which no allocator can beat. */
  lowerBound: number;
  /** The least limit at which nothing fails. */
  smallestLimit: number | null;
  /** The least limit from which every larger one works too. */
  safeLimit: number | null;
  /** The limits between those two that fail, both ends included. */
  failingRanges: Range[];
  /** Whether both limits are proved. If not, they still were replayed and work. */
  exact: boolean;
  isSmallestExact: boolean;
  isSafeExact: boolean;
  /** Null if every limit was covered. Otherwise those below this were, and `failingRanges` may lack some above it. */
  checkedUpTo: number | null;
  replays: number;
  /** The smallest limit, split up as it is at the peak of demand. The four add up to it. Only `fit` works it out. */
  breakdown: Record<"requested" | "rounding" | "padding" | "holes", number> | null;
}

/** One search, as plain data that another thread can take. */
export interface Search {
  settings: Settings;
  lowerBound: number;
  /** If it is given, the smallest limit may take all of it too. */
  budget?: number;
  /** Limits are tried only up to so many times the highest that fails, unless the budget was raised. */
  reach?: number;
}

/**
 * More memory can fail where less succeeded, so bisection would be wrong. This goes from each limit to the
 * next that behaves differently: up from the lower bound, and then, if that is too slow, down from the top.
 */
export function searchLimits(trace: Trace, search: Search, onProbe?: () => void): Limits {
  const { settings, lowerBound, budget = DEFAULT_BUDGET } = search;
  const [{ grain }, prober] = [familyOf(trace), familyOf(trace).prober(trace, settings)];
  const cover = new Coverage(prober, onProbe);
  const [least, { neverSettles }] = [Math.max(lowerBound, prober.leastLimit), prober];
  const reach = neverSettles ? 2 : budget > DEFAULT_BUDGET ? undefined : search.reach;
  const works = (limit: number): boolean => cover.probe(limit).fits;

  const shortWalk = (): (() => boolean) => {
    const { replays, cost } = cover;
    return () => cover.replays - replays < SHORT_REPLAYS || cover.cost - cost < SHORT_EVENTS;
  };

  const wantsSmallest = search.budget !== undefined || reach ? () => true : shortWalk();
  let reached = cover.walk(
    least,
    MAX_LIMIT,
    () => cover.leastFit === null && cover.events < budget && wantsSmallest(),
  );
  const proved = cover.leastFit;
  const wantsRanges = budget > DEFAULT_BUDGET ? () => true : shortWalk();
  if (proved !== null)
    reached = cover.walk(
      reached,
      MAX_LIMIT,
      (limit) =>
        cover.events < budget && (reach ? limit <= reach * Math.max(cover.failsBelow, least) : wantsRanges()),
    );

  const isFinished = reached >= MAX_LIMIT;
  // The failures that this meets also spare the search from the top a part of its way.
  const found = isFinished || proved !== null ? proved : bisect(reached, grain, works);
  let safeLimit: number | null = Math.max(cover.failsBelow, least);
  let isSafeExact = isFinished;
  if (isFinished) safeLimit = safeLimit < MAX_LIMIT ? safeLimit : null;
  else if (reach) safeLimit = safeLimit < reached ? safeLimit : bisect(reached, grain, works);
  else
    ({ safeLimit, isSafeExact } = searchFromTop(
      cover,
      reached,
      Math.max(budget - cover.cost, budget / 4),
      trace,
    ));
  const smallestLimit = found === null ? safeLimit : Math.min(found, cover.leastFit ?? Infinity);
  const isSmallestExact = isFinished || proved !== null;
  return {
    lowerBound,
    smallestLimit,
    safeLimit,
    failingRanges: smallestLimit === null ? [] : unionFrom(smallestLimit, cover.failing),
    exact: isSmallestExact && isSafeExact && !neverSettles,
    isSmallestExact,
    isSafeExact: isSafeExact && !neverSettles,
    checkedUpTo: isFinished ? null : reached,
    replays: cover.replays,
    breakdown: null,
  };
}

/** Finds a limit from which nothing depends on the limit, and covers bands downward until one holds a failure. */
function searchFromTop(
  cover: Coverage,
  floor: number,
  budget: number,
  trace: Trace,
): Pick<Limits, "safeLimit" | "isSafeExact"> {
  const [{ events }, { grain }] = [trace, familyOf(trace)];
  const start = cover.cost;
  const spent = (): number => cover.cost - start;
  const top = bisect(
    floor,
    grain,
    (limit) => {
      const { fits, slack, period } = cover.probe(limit);
      return fits && (slack === Infinity || period !== null);
    },
    BOUND_PRECISION / 64,
  );
  if (top === null || cover.walk(top, MAX_LIMIT, (limit) => limit === top || spent() < budget) < MAX_LIMIT)
    return { safeLimit: null, isSafeExact: false };

  // The bands that are still to be covered, highest last. Every limit above the last is known to fit, or to lie below a failure.
  const bands: Range[] = [[floor, top]];
  // One band's pace is a matter of chance, so the last few count.
  let [lateCost, lateBytes] = [0, 1];
  for (let band = bands.pop(); band; band = bands.pop()) {
    const [low, high] = [Math.max(band[0], cover.failsBelow), band[1]];
    if (low >= high) continue;
    // The more that the rest would cost at the latest pace, the sooner it is given up.
    const share = Math.min(
      1,
      Math.max(LEAST_SHARE, budget / ((lateCost / lateBytes) * (high - Math.max(floor, cover.failsBelow)))),
    );
    if (spent() >= budget * share) return { safeLimit: high, isSafeExact: false };
    const before = cover.cost;
    const reached = cover.walk(
      low,
      high,
      (limit) => limit === low || (cover.failsBelow < limit && cover.cost - before < BAND_REPLAYS * events),
    );
    lateCost = lateCost * PACE_MEMORY + cover.cost - before;
    lateBytes = lateBytes * PACE_MEMORY + Math.min(reached, high) - low;
    const middle = roundDownTo((reached + high) / 2, grain);
    if (reached < high) bands.push([reached, middle], [middle, high]);
  }
  return {
    safeLimit: Math.max(cover.failsBelow, Math.min(floor, cover.leastFit ?? floor)),
    isSafeExact: true,
  };
}

/** A limit from `low` up that passes the test, near one that does not. */
function bisect(
  from: number,
  grain: number,
  passes: (limit: number) => boolean,
  precision = BOUND_PRECISION,
): number | null {
  let [low, high] = [from, from];
  while (!passes(high)) {
    [low, high] = [high, roundUpTo(high * 1.5, grain) + grain];
    if (high > MAX_LIMIT) return null;
  }
  while (high - low > Math.max(grain, high * precision)) {
    const middle = roundDownTo((low + high) / 2, grain);
    if (passes(middle)) high = middle;
    else low = middle;
  }
  return high;
}

/** The limit that is enough for all; null if any of them has none. */
export function worst(limits: (number | null)[]): number | null {
  return limits.includes(null) ? null : Math.max(...present(limits));
}
