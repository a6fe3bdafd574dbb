import { roundDown } from "../../allocator/sizes.js";
import { present } from "../../base/arrays.js";
import { formatBytes, formatLimit, plural } from "../../base/units.js";
import { growsAtOneEnd } from "../../families/bfc/settings/reconcile.js";
import type { SettingChoices } from "../../families/bfc/settings/resolve.js";
import { namesIn, phraseOf, type Settings } from "../../families/bfc/settings/table.js";
import { hasLines, type Recipe, recipeFor, type Setup, setupOf } from "../../families/bfc/wording/recipe.js";
import { firstEvents, inMemory, upToLastFailure } from "../../model/edit.js";
import type { Trace } from "../../model/trace.js";
import { limitToTry, searchLimits, worst } from "../fit/search/search.js";
import { alwaysFits, bothDirections, workingLimit } from "../fit/search/trial.js";
import { peakDemand } from "../holders/peak.js";
import type { Holder } from "../holders/tally.js";
import { findLeaks, type Leak, type LeakFinding } from "../leaks/leaks.js";
import { missesPeak } from "../run/trace-summary.js";

// Advice comes unasked, so it must be quick: it looks this far into a trace, and settles for bounds early.
const MAX_ADVICE_EVENTS = 500_000;
const SEARCH_BUDGET = 3_000_000;
/** A pool that is taken all at once must leave some of the GPU to its driver. */
const FIXED_POOL_SHARE = 0.95;
const FRACTIONS = [0.01, 0.001, 0.0001, 0];

/** A change of settings that was replayed with no failure, and the lines that make it. */
export interface Remedy extends Recipe {
  summary: string;
  /** The remedy as a sentence. */
  title: string;
  changes: Partial<Settings>;
}

export interface Remedies {
  /** How many events each remedy was replayed on. */
  events: number;
  /** Most convenient first. */
  atSameLimit: Remedy[];
  higherLimit: Remedy | null;
  /** If nothing works at this limit: the bytes that must go, and who holds most at the peak of demand. */
  mustGo: { atLeast: number; about: number | null } | null;
  holders: Holder[];
  /** What piles up. A setting would only put the failure off, so then none is tried. */
  leaks: Leak[];
  /** Why nothing is offered at the same limit; null if something is. */
  obstacle: string | null;
  /** How far the remedies can be trusted. */
  notes: string[];
}

/**
 * Tries the settings that the user's target has on a trace that fails. A change counts as a remedy
 * only if the unchanged settings fail in the same simulation. It must work for the trace's peers too.
 */
export function findRemedies(
  whole: Trace,
  choices: SettingChoices,
  failedEvent: number,
  peers: readonly Trace[] = [],
  knownLeaks?: LeakFinding,
): Remedies {
  if (failedEvent >= MAX_ADVICE_EVENTS) {
    return noRemedies(
      0,
      "The failure comes too late for quick advice. A search for the limit covers the whole trace.",
    );
  }
  const { leaks, leakCheck } = knownLeaks ?? findLeaks(firstEvents(whole, MAX_ADVICE_EVENTS));
  if (leaks.length > 0) return { ...noRemedies(0, leakCheck.text), leaks };
  const untilFailure = upToLastFailure(firstEvents(whole, MAX_ADVICE_EVENTS));
  const trace = inMemory(
    untilFailure.events > failedEvent ? untilFailure : firstEvents(whole, failedEvent + 1),
  );
  const setup = setupOf(whole, choices);
  const { settings } = setup;
  if (alwaysFits(trace, settings)) {
    return noRemedies(
      trace.events,
      "These settings do not fail in a simulation, so it cannot tell which others would help.",
    );
  }

  const peak = peakDemand(trace);
  const all = [
    trace,
    ...peers.map((peer) => inMemory(upToLastFailure(firstEvents(peer, MAX_ADVICE_EVENTS)))),
  ];
  const floors = all.map((each) => peakDemand(each).peakBytes);
  const floor = Math.max(...floors, ...all.map((each) => each.start?.earlierPeak ?? 0));
  const atSameLimit = floor > settings.limit ? [] : remediesAtSameLimit(all, setup);
  const budget = SEARCH_BUDGET / all.length;
  const safeLimit = worst(
    all.flatMap((each, at) =>
      bothDirections(settings).map((variant) =>
        limitToTry(searchLimits(each, { settings: variant, lowerBound: floors[at], budget })),
      ),
    ),
  );
  const needed = safeLimit && Math.max(safeLimit, floor);
  const limit =
    needed && needed > settings.limit && !missesPeak(whole) ? workingLimit(all, settings, needed) : null;

  const higher = limit === null ? null : remedyOf(setup, { limit });
  const room = Math.min(settings.limit, settings.deviceCapacity ?? Infinity);
  const mustGo =
    atSameLimit.length > 0
      ? null
      : { atLeast: Math.max(0, floor - room), about: needed && Math.max(0, needed - room) };
  return {
    events: trace.events,
    atSameLimit,
    higherLimit: higher && hasLines(higher) ? higher : null,
    mustGo,
    holders: mustGo ? peak.holders.slice(0, 5) : [],
    leaks,
    obstacle: mustGo && obstacleText(mustGo, settings, limit !== null),
    notes: [
      ...(higher && !hasLines(higher) ? higher.notes : []),
      ...(atSameLimit.length > 0 || higher ? reachOf(trace, whole) : []),
    ],
  };
}

function noRemedies(events: number, obstacle: string): Remedies {
  return {
    events,
    atSameLimit: [],
    higherLimit: null,
    mustGo: null,
    holders: [],
    leaks: [],
    obstacle,
    notes: [],
  };
}

/** The changes that touch fewest settings, and then one fraction, which few programs can set. */
function remediesAtSameLimit(traces: Trace[], setup: Setup): Remedy[] {
  const { settings } = setup;
  const usable = (changes: Partial<Settings>): boolean =>
    hasLines(recipeFor(setup, changes)) &&
    traces.every((trace) => alwaysFits(trace, { ...settings, ...changes }));
  if (growsAtOneEnd(settings)) {
    // Such a pool grows only for one end. A fixed one lets both ends use all that it has.
    const fixed = { allowGrowth: false, limit: roundDown(FIXED_POOL_SHARE * settings.limit) };
    const mixes: Partial<Settings>[] = [fixed, { ...fixed, rules: "classic" }];
    const changes = mixes.find(usable);
    const summary = `a fixed pool of ${formatLimit(fixed.limit)}${changes?.rules ? " that is filled from one end" : ""}`;
    return changes
      ? [{ ...remedyOf(setup, changes), summary, title: `The same GPU works with ${summary}` }]
      : [];
  }
  if (settings.rules !== "classic") {
    const others: Partial<Settings>[] = [
      { rules: "classic" },
      ...(settings.rules === "two-ended" ? [{ allowGrowth: true }] : []),
    ];
    return others.filter(usable).map((changes) => remedyOf(setup, changes));
  }
  const growth = { allowGrowth: !settings.allowGrowth };
  const collection = { garbageCollection: !settings.garbageCollection };
  const single = (settings.allowGrowth ? [growth, collection] : [growth]).filter(usable);
  const switches =
    single.length > 0 || settings.allowGrowth ? single : [{ ...growth, ...collection }].filter(usable);
  const fraction = (switches.length > 0 ? [{}] : [{}, growth])
    .flatMap((base) => FRACTIONS.map((fragmentationFraction) => ({ ...base, fragmentationFraction })))
    .find((changes) => changes.fragmentationFraction !== settings.fragmentationFraction && usable(changes));
  return present([...switches, fraction]).map((changes) => remedyOf(setup, changes));
}

function remedyOf(setup: Setup, changes: Partial<Settings>): Remedy {
  const { limit } = changes;
  const summary =
    limit === undefined
      ? namesIn(changes)
          .map((name) => phraseOf(name, changes))
          .join(" and ")
      : `${growsAtOneEnd(setup.settings) ? "a GPU that has" : "a limit of"} ${formatLimit(limit)}`;
  const title = `The same ${limit === undefined ? "limit works" : "settings work"} with ${summary}`;
  return { summary, title, changes, ...recipeFor(setup, changes) };
}

function obstacleText(
  { atLeast, about }: NonNullable<Remedies["mustGo"]>,
  { limit, deviceCapacity }: Settings,
  hasHigherLimit: boolean,
): string {
  const isDeviceShort = deviceCapacity !== null && deviceCapacity < limit && !hasHigherLimit;
  return present([
    isDeviceShort
      ? `No setting helps: the device gives only ${formatBytes(deviceCapacity)}, whatever the limit.`
      : "No setting gets past it at this limit.",
    about !== null &&
      about > atLeast &&
      `With padding and holes, the requests need about ${formatBytes(about)} more.`,
    atLeast > 0 && `Even a perfect allocator would be ${formatBytes(atLeast)} short.`,
  ]).join(" ");
}

function reachOf(tried: Trace, whole: Trace): string[] {
  return present([
    tried.firstFailure !== null
      ? "The run died here, so a remedy is only known to get that far. The rest of the job may need more."
      : tried.events < whole.events &&
        `The trace has ${plural(whole.events, "event")}, and the rest may need more.`,
    whole.start !== null && "The trace starts in mid-run, so these are estimates.",
  ]);
}
