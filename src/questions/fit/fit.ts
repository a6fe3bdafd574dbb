import { groupBy, largestOf, sumOf } from "../../base/arrays.js";
import { checkCount, checkKeys } from "../../base/checks.js";
import { unionFrom } from "../../base/range.js";
import { familyOf, resolveSettings, underChoices } from "../../families/families.js";
import { CHOICE_NAMES, type Settings } from "../../families/settings.js";
import type { ModeName, WayName, WaySetting } from "../../families/types.js";
import { caveats } from "../../model/caveats.js";
import { inMemory, upToLastFailure } from "../../model/edit.js";
import type { SettingChoices, Way } from "../../model/family.js";
import { checkReplayable, checkTrace, type Trace } from "../../model/trace.js";
import { type PeakDemand, peakDemand } from "../holders/peak.js";
import type { Holder } from "../holders/tally.js";
import { findLeaks, type LeakFinding } from "../leaks/leaks.js";
import { type Limits, type Search, searchLimits, worst } from "./search/search.js";

const HOLDERS_KEPT = 5;
const VARIED: string[] = ["limit", "deviceCapacity", "allowGrowth"];

/** The settings that a search holds fixed. */
export interface FitOptions extends Omit<SettingChoices, "limit" | "deviceCapacity" | WaySetting> {
  /** How many events each search may replay before it settles for bounds. Default: 150 million, and a few million for the smallest limit. */
  budget?: number;
}

/** The memory that a trace needs, in each mode of each way to run. */
export interface Fit extends LeakFinding, Record<ModeName, Limits> {
  /** Each way's safe limit, for whichever of its modes needs more. None is below `peakBeforeTrace`. */
  recommended: Record<WayName, number | null>;
  /** The ops that hold most at the peak of demand. */
  holders: Holder[];
  /** How many events the answer covers. */
  events: number;
  estimate: boolean;
  /** The most bytes in use before the trace began, where the recording states it. */
  peakBeforeTrace: number | null;
  notes: string[];
}

/** Finds the least limits at which a trace runs, with and without growth. */
export function findLimits(given: Trace, options: FitOptions = {}): Fit {
  checkKeys(options, [...CHOICE_NAMES.filter((name) => !VARIED.includes(name)), "budget"]);
  const [trace, { budget }] = [underChoices(checkTrace(given), options), options];
  const plan = new FitPlan(
    trace,
    trace,
    options,
    budget === undefined ? budget : checkCount("budget", budget),
  );
  return plan.fitFrom(plan.searches.map((search) => searchLimits(plan.trace, search)));
}

/** The searches that a fit needs. They do not depend on each other, so they may run side by side. */
export class FitPlan {
  /** The part of the whole trace that is searched. */
  readonly trace: Trace;
  readonly ways: Way[];
  /** Modes that come to the same settings share one search. */
  readonly searches: (Search & { modes: Way["modes"] })[];
  private readonly whole: Trace;
  private readonly peak: PeakDemand;

  /** The settings are those of `model`, so that one set of lines can hold for several traces. */
  constructor(whole: Trace, model: Trace, choices: SettingChoices, budget?: number) {
    const [family, { searched }] = [familyOf(model), resolveSettings(model, choices)];
    [this.whole, this.trace] = [checkReplayable(whole), inMemory(upToLastFailure(whole))];
    [this.ways, this.peak] = [family.ways(model, choices), peakDemand(this.trace)];
    const settingsOf = ({ changes }: Way["modes"][number]): Settings => ({
      ...searched,
      ...changes,
      deviceCapacity: null,
    });
    const alike = groupBy(
      this.ways.flatMap(({ modes }) => modes),
      (mode) => JSON.stringify(family.reconcile(settingsOf(mode))),
    );
    this.searches = Array.from(alike.values(), (modes) => ({
      modes,
      settings: settingsOf(modes[0]),
      lowerBound: this.peak.peakBytes,
      budget,
      reach: this.ways.find((way) => way.modes.includes(modes[0]))?.reach,
    }));
  }

  /** `found` has the result of each search. */
  fitFrom(found: readonly Limits[]): Fit {
    const { trace, peak } = this;
    const modes = Object.fromEntries(
      this.searches.flatMap(({ modes, settings }, at) => {
        const limit = found[at].smallestLimit;
        const limits = {
          ...found[at],
          breakdown: limit === null ? null : this.breakdownAt({ ...settings, limit }),
        };
        return modes.map(({ name }) => [name, limits]);
      }),
    ) as Record<ModeName, Limits>;
    const peakBeforeTrace = trace.start?.earlierPeak ?? null;
    return {
      ...modes,
      recommended: byWay(this.ways, (way) =>
        worst([...way.modes.map(({ name }) => modes[name].safeLimit), peakBeforeTrace ?? 0]),
      ),
      holders: peak.holders.slice(0, HOLDERS_KEPT),
      ...findLeaks(trace),
      events: trace.events,
      estimate: trace.start !== null,
      peakBeforeTrace,
      notes: caveats(this.whole),
    };
  }

  private breakdownAt(settings: Settings): Limits["breakdown"] {
    const { peakEvent, peakBytes, requestedBytes: requested } = this.peak;
    const replayer = familyOf(this.trace).start(this.trace, settings);
    replayer.run(peakEvent);
    // A request that really failed is freed again at once, and counts while it is served.
    const inUse =
      replayer.bytesInUse + (replayer.rescued?.event === peakEvent - 1 ? replayer.rescued.size : 0);
    return {
      requested,
      rounding: peakBytes - requested,
      padding: inUse - peakBytes,
      holes: settings.limit - inUse,
    };
  }
}

export function byWay<T>(ways: readonly Way[], figureOf: (way: Way) => T): Record<WayName, T> {
  return Object.fromEntries(ways.map((way) => [way.name, figureOf(way)])) as Record<WayName, T>;
}

/** Each run's order of events is one sample. This takes the worst of each figure. */
export function worstFit(fits: readonly Fit[], ways: readonly Way[]): Fit {
  const modes = ways
    .flatMap((way) => way.modes)
    .map(({ name }) => [name, worstLimits(fits.map((one) => one[name]))]);
  const { leaks, leakCheck } = fits.find((one) => one.leaks.length > 0) ?? fits[0];
  const demand = (one: Fit): number => one[ways[0].modes[0].name].lowerBound;
  return {
    ...(Object.fromEntries(modes) as Record<ModeName, Limits>),
    recommended: byWay(ways, ({ name }) => worst(fits.map((one) => one.recommended[name]))),
    holders: fits.reduce((a, b) => (demand(b) > demand(a) ? b : a)).holders,
    leaks,
    leakCheck,
    events: sumOf(fits, (one) => one.events),
    estimate: fits.some((one) => one.estimate),
    peakBeforeTrace: largestOf(fits, (one) => one.peakBeforeTrace ?? 0) || null,
    notes: [...new Set(fits.flatMap((one) => one.notes))],
  };
}

export function worstLimits(all: readonly Limits[]): Limits {
  const hardest = worst(all.map((limits) => limits.smallestLimit));
  const failingRanges = unionFrom(
    hardest ?? Infinity,
    all.flatMap((limits) => limits.failingRanges),
  );
  // One trace's smallest limit may lie in a range where another fails.
  const smallestLimit = failingRanges[0]?.[0] === hardest ? failingRanges.splice(0, 1)[0][1] + 1 : hardest;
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
}
