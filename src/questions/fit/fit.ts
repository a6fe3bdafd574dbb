import { viewOf } from "../../allocator/view.js";
import { present, sumOf } from "../../base/arrays.js";
import { checkCount, checkKeys } from "../../base/checks.js";
import { unionFrom } from "../../base/range.js";
import { Simulation } from "../../families/bfc/replayer/simulation.js";
import {
  CHOICE_NAMES,
  type ResolvedSettings,
  resolveSettings,
  type SettingChoices,
} from "../../families/bfc/settings/resolve.js";
import type { Settings } from "../../families/bfc/settings/table.js";
import { inMemory, upToLastFailure } from "../../model/edit.js";
import { checkTrace, type Trace } from "../../model/trace.js";
import { type PeakDemand, peakDemand } from "../holders/peak.js";
import type { Holder } from "../holders/tally.js";
import { findLeaks, type LeakFinding } from "../leaks/leaks.js";
import { caveats } from "../run/caveats.js";
import { DEFAULT_BUDGET, type Limits, type Search, searchLimits, worst } from "./search/search.js";

const SEARCHED_SETTINGS = ["limit", "allowGrowth", "deviceCapacity"] as const;

/** The settings that a search holds fixed. */
export interface FitOptions extends Omit<SettingChoices, (typeof SEARCHED_SETTINGS)[number]> {
  /** How many events each search may replay before it settles for bounds. Default: 150 million. */
  budget?: number;
}

/** The smallest limit, split up as it is at the peak of demand. The four add up to it. */
export interface Breakdown {
  requested: number;
  rounding: number;
  padding: number;
  holes: number;
}

export interface ModeFit extends Limits {
  breakdown: Breakdown | null;
}

/** The memory that a trace needs. */
export interface Fit extends LeakFinding {
  preallocated: ModeFit;
  /** With growth, and regions in the direction of the settings. */
  growth: ModeFit;
  growthOtherDirection: ModeFit;
  /** The safe limits, with growth's for whichever direction needs more. Neither is below `peakBeforeTrace`. */
  recommended: { preallocated: number | null; growth: number | null };
  /** The ops that hold most at the peak of demand. */
  holders: Holder[];
  /** How many events the answer covers. */
  events: number;
  estimate: boolean;
  /** The most bytes in use before the trace began, where the recording states it. */
  peakBeforeTrace: number | null;
  notes: string[];
}

const OPTION_NAMES = [
  ...CHOICE_NAMES.filter((name) => !SEARCHED_SETTINGS.some((searched) => searched === name)),
  "budget",
];

/** Finds the least limits at which a trace runs, with and without growth. */
export function findLimits(trace: Trace, options: FitOptions = {}): Fit {
  checkKeys(options, OPTION_NAMES);
  const budget = checkCount("budget", options.budget ?? DEFAULT_BUDGET);
  const plan = planFit(trace, searchedSettings(resolveSettings(checkTrace(trace), options)), budget);
  return fitFrom(
    plan,
    plan.searches.map((search) => searchLimits(plan.trace, search)),
  );
}

/** The settings from which a search varies the limit and growth. */
export function searchedSettings({ settings, sources }: ResolvedSettings): Settings {
  return {
    ...settings,
    // An initial size that was only worked out from addresses belongs to the recorded limit, and not to others.
    initialSize: sources.initialSize === "assumed" ? null : settings.initialSize,
  };
}

/** The searches that a fit needs. They do not depend on each other, so they may run side by side. */
export interface FitPlan {
  whole: Trace;
  /** The part of the whole that is searched. */
  trace: Trace;
  peak: PeakDemand;
  searches: Search[];
}

export function planFit(whole: Trace, settings: Settings, budget?: number): FitPlan {
  const trace = inMemory(upToLastFailure(whole));
  const peak = peakDemand(trace);
  const modes = present<Partial<Settings>>([
    { allowGrowth: false, regions: "up" },
    { allowGrowth: true },
    // A swapped pool grows within one range of addresses.
    settings.rules !== "two-ended-swapped" && {
      allowGrowth: true,
      regions: settings.regions === "up" ? "down" : "up",
    },
  ]);
  const searches = modes.map((mode) => ({
    settings: { ...settings, ...mode, deviceCapacity: null },
    lowerBound: peak.peakBytes,
    budget,
  }));
  return { whole, trace, peak, searches };
}

/** `found` has the result of each of the plan's searches. */
export function fitFrom({ whole, trace, peak, searches }: FitPlan, found: readonly Limits[]): Fit {
  const [preallocated, growth, growthOtherDirection = growth] = found.map((limits, at): ModeFit => {
    const limit = limits.smallestLimit;
    const { settings } = searches[at];
    return { ...limits, breakdown: limit === null ? null : breakdownAt(trace, { ...settings, limit }, peak) };
  });
  const peakBeforeTrace = trace.start?.earlierPeak ?? null;
  return {
    preallocated,
    growth,
    growthOtherDirection,
    recommended: {
      preallocated: worst([preallocated.safeLimit, peakBeforeTrace ?? 0]),
      growth: worst([growth.safeLimit, growthOtherDirection.safeLimit, peakBeforeTrace ?? 0]),
    },
    holders: peak.holders.slice(0, 5),
    ...findLeaks(trace),
    events: trace.events,
    estimate: trace.start !== null,
    peakBeforeTrace,
    notes: caveats(whole),
  };
}

/** Each run's order of events is one sample. This takes the worst of each figure. */
export function worstFit(fits: readonly Fit[]): Fit {
  const mode = (name: "preallocated" | "growth" | "growthOtherDirection"): ModeFit => {
    const all = fits.map((one) => one[name]);
    const hardest = worst(all.map((limits) => limits.smallestLimit));
    const failingRanges = unionFrom(
      hardest ?? Infinity,
      all.flatMap((limits) => limits.failingRanges),
    );
    // One trace's smallest limit may lie in a range where another fails.
    const smallestLimit =
      failingRanges[0]?.[0] === hardest ? Number(failingRanges.shift()?.[1]) + 1 : hardest;
    const unchecked = all.flatMap((limits) => limits.checkedUpTo ?? []);
    // The smallest limit of several traces rests on all their failing ranges.
    const knowsRanges = all.length === 1 || unchecked.length === 0;
    return {
      lowerBound: Math.max(...all.map((limits) => limits.lowerBound)),
      smallestLimit,
      safeLimit: worst(all.map((limits) => limits.safeLimit)),
      failingRanges,
      exact: knowsRanges && all.every((limits) => limits.exact),
      isSmallestExact: knowsRanges && all.every((limits) => limits.isSmallestExact),
      isSafeExact: all.every((limits) => limits.isSafeExact),
      checkedUpTo: unchecked.length > 0 ? Math.min(...unchecked) : null,
      replays: sumOf(all, (limits) => limits.replays),
      breakdown: all.find((limits) => limits.smallestLimit === smallestLimit)?.breakdown ?? null,
    };
  };
  const leakiest = fits.find(({ leaks }) => leaks.length > 0) ?? fits[0];
  const hungriest = fits.reduce((a, b) => (b.preallocated.lowerBound > a.preallocated.lowerBound ? b : a));
  return {
    preallocated: mode("preallocated"),
    growth: mode("growth"),
    growthOtherDirection: mode("growthOtherDirection"),
    recommended: {
      preallocated: worst(fits.map((one) => one.recommended.preallocated)),
      growth: worst(fits.map((one) => one.recommended.growth)),
    },
    holders: hungriest.holders,
    leaks: leakiest.leaks,
    leakCheck: leakiest.leakCheck,
    events: sumOf(fits, (one) => one.events),
    estimate: fits.some((one) => one.estimate),
    peakBeforeTrace: Math.max(...fits.map((one) => one.peakBeforeTrace ?? 0)) || null,
    notes: [...new Set(fits.flatMap((one) => one.notes))],
  };
}

function breakdownAt(
  trace: Trace,
  settings: Settings,
  { peakEvent: events, peakBytes: roundedBytes, requestedBytes }: PeakDemand,
): Breakdown {
  // Taken as the request is served, since one that really failed is freed again at once.
  let latestSize = 0;
  const onAllocate = (_address: number, size: number): void => {
    latestSize = size;
  };
  const simulation = new Simulation(trace, settings, { observer: { onAllocate } });
  simulation.run(events - 1);
  const before = viewOf(simulation).bytesInUse;
  simulation.run(events);
  const inUse = events === 0 ? before : before + latestSize;
  return {
    requested: requestedBytes,
    rounding: roundedBytes - requestedBytes,
    padding: inUse - roundedBytes,
    holes: settings.limit - inUse,
  };
}
