import { largestOf } from "../../base/arrays.js";
import { MiB, roundUpTo } from "../../base/units.js";
import { familyOf, resolveSettings } from "../../families/families.js";
import type { Settings } from "../../families/settings.js";
import { asRecorded, firstEvents, inMemory, upToLastFailure } from "../../model/edit.js";
import { hasLines, type Recipe, type SettingChoices } from "../../model/family.js";
import type { Trace } from "../../model/trace.js";
import { cardObstacle, offerOf, roomOn, scrapsObstacle } from "../fit/offer.js";
import { searchLimits, worst } from "../fit/search/search.js";
import { alwaysFits, workingLimit } from "../fit/search/trial.js";
import { demandOf } from "../holders/demand.js";
import { peakDemand } from "../holders/peak.js";
import type { Holder } from "../holders/tally.js";
import type { Leak } from "../leaks/leak.js";
import { findLeaks, type LeakFinding } from "../leaks/leaks.js";
import { missesPeak } from "../run/trace-summary.js";
import { type CodeCure, codeCures } from "./code-cures.js";
import {
  codeCureText,
  freeingWords,
  higherLimitWords,
  OBSTACLES,
  reachOf,
  roomLeftText,
  sameLimitWords,
  shortfallText,
  UNREPLAYABLE,
} from "./wording/remedies.js";

// Advice comes unasked, so it must be quick: it looks this far into a trace, and settles for bounds early.
const MAX_ADVICE_EVENTS = 500_000;
const SEARCH_BUDGET = 3_000_000;
const NEXT_TRY = 1.05;
const HOLDERS_KEPT = 5;

/** A change of settings that was replayed with no failure, and the lines that make it. */
export interface Remedy extends Recipe {
  summary: string;
  /** The remedy as a sentence. */
  title: string;
  changes: Partial<Settings>;
  /** For a higher limit: the one that the lines set, which has a margin above that of `changes`. */
  limitSet?: number;
}

/** Why nothing is offered at the same limit. */
export type Obstacle = "too-late" | "leak" | "not-reproduced" | "device-too-small" | "limit-too-low";

export interface Remedies {
  /** How many events each remedy was replayed on. */
  events: number;
  /** Most convenient first. */
  atSameLimit: Remedy[];
  higherLimit: Remedy | null;
  /** Changes to the program that could close the gap, each with its `text`. They were not replayed. */
  inCode: (CodeCure & { text: string })[];
  /** Whether the replays went on to the end of the step that died. */
  coversStep: boolean;
  /** If nothing works at this limit: the bytes that must go, and who holds most at the peak of demand. */
  mustGo: { atLeast: number; about: number | null } | null;
  holders: Holder[];
  /** What piles up. A setting would only put the failure off, so then none is tried. */
  leaks: Leak[];
  /** Why nothing is offered at the same limit, as an id and in words; null if something is. */
  reason: Obstacle | null;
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
  const none = (reason: Obstacle, events = 0, leak?: LeakFinding): Remedies => ({
    events,
    atSameLimit: [],
    higherLimit: null,
    inCode: [],
    coversStep: false,
    mustGo: null,
    holders: [],
    leaks: leak?.leaks ?? [],
    reason,
    obstacle: leak?.leakCheck.text ?? OBSTACLES[reason],
    notes: [],
  });
  if (whole.unreplayable) return { ...none("not-reproduced"), obstacle: UNREPLAYABLE };
  if (failedEvent >= MAX_ADVICE_EVENTS) return none("too-late");
  const leak = knownLeaks ?? findLeaks(firstEvents(whole, MAX_ADVICE_EVENTS), choices);
  if (leak.leaks.length > 0) return none("leak", 0, leak);
  const cut = (each: Trace): Trace => upToLastFailure(firstEvents(each, MAX_ADVICE_EVENTS));
  const trace = inMemory(cut(whole).events > failedEvent ? cut(whole) : firstEvents(whole, failedEvent + 1));
  const [family, { settings, sources }] = [familyOf(whole), resolveSettings(whole, choices)];
  if (alwaysFits(trace, settings)) return none("not-reproduced", trace.events);

  const all = [trace, ...peers.map((peer) => inMemory(cut(peer)))];
  const floor = largestOf(all, (each) => Math.max(demandOf(each).peakBytes, each.start?.earlierPeak ?? 0));
  const card = family.cardOf(whole, choices);
  const isCard = family.isLimitTheCard(settings);
  // A limit that the card cannot give only makes the pool back off, so no remedy keeps it.
  const { most, usual } = roomOn(card.isGuess || isCard ? {} : card);
  const capped =
    settings.limit > most && card.deviceBytes !== undefined
      ? { limit: Math.min(most, roundUpTo((usual + most) / 2, 2 * MiB)) }
      : {};
  // A capacity that was only assumed is what the card happened to give, and its own figures say what it can give.
  const open = sources.deviceCapacity === "assumed" ? { ...settings, deviceCapacity: null } : settings;
  const base = capped.limit ? { ...open, ...capped } : settings;
  const room = Math.min(settings.limit, settings.deviceCapacity ?? Infinity);
  const recipeOf = (changes: Partial<Settings>): Recipe => family.recipe(whole, choices, changes);
  const works = (changes: Partial<Settings>): boolean =>
    hasLines(recipeOf({ ...capped, ...changes })) &&
    all.every((each) => alwaysFits(each, { ...base, ...changes }));
  const isCapCure = capped.limit !== undefined && works({});
  const atSameLimit = (floor > base.limit || isCapCure ? [] : family.remedies(base, works)).map(
    ({ changes, summary }): Remedy => {
      const recipe = recipeOf({ ...capped, ...changes });
      // No limit can be raised here, so how little room is left decides whether the job will last.
      const doubts = isCard && whole.firstFailure !== null ? [roomLeftText(room - floor)] : [];
      return {
        ...sameLimitWords(summary, isCard, capped.limit),
        changes: { ...capped, ...changes },
        ...recipe,
        cautions: [...recipe.cautions, ...doubts],
        notes: [...recipe.notes, ...doubts],
      };
    },
  );

  const safeLimit = limitToAdvise(all, settings, room);
  const needed = safeLimit && Math.max(safeLimit, floor);
  const shortfall =
    needed && !isCard
      ? (cardObstacle(needed, card) ?? (whole.firstFailure === null ? null : scrapsObstacle(room, card)))
      : null;
  const limit =
    needed && needed > room && !shortfall && !missesPeak(whole) ? workingLimit(all, open, needed) : null;
  const higher =
    limit === null
      ? null
      : {
          ...higherLimitWords(limit, isCard),
          changes: { limit },
          ...offerOf([whole, all], choices, open, { limit }),
          ...(isCard && freeingWords(whole.card, room, limit)),
        };
  const mustGo =
    atSameLimit.length > 0
      ? null
      : { atLeast: Math.max(0, floor - room), about: needed && Math.max(0, needed - room) };
  const reason =
    mustGo && (shortfall || (room < settings.limit && !higher) ? "device-too-small" : "limit-too-low");
  const peak = mustGo || trace.programs.length > 0 ? peakDemand(trace) : null;
  // Where no limit is enough, a cure may count on the highest that the card allows.
  const roomiest = higher || most === Infinity ? room : Math.max(room, usual);
  const gap = (floor > roomiest ? floor : (needed ?? floor)) - roomiest;
  const cures = peak?.program && whole.framework === "jax" ? codeCures(peak.program, gap) : [];
  const inCode = cures.map((cure) => ({
    ...cure,
    text: codeCureText(cure, !cure.needsOther && floor - cure.upToBytes > room),
  }));
  const coversStep = trace.events > asRecorded(trace, trace.events);
  return {
    events: asRecorded(trace, trace.events),
    inCode,
    coversStep,
    atSameLimit,
    higherLimit: higher && (isCard || hasLines(higher)) ? higher : null,
    mustGo,
    holders: mustGo && peak ? peak.holders.slice(0, HOLDERS_KEPT) : [],
    leaks: [],
    reason,
    obstacle:
      mustGo &&
      (shortfall
        ? `No setting helps. ${shortfall}`
        : shortfallText(mustGo, reason === "device-too-small" ? room : null)),
    notes: [
      ...(higher && !isCard && !hasLines(higher) ? higher.notes : []),
      ...(atSameLimit.length > 0 || higher ? reachOf(trace, whole, coversStep) : []),
    ],
  };
}

/** The safe limit. An unproved one can be several times too high, so then it is one that works, just above every failure seen. */
function limitToAdvise(traces: readonly Trace[], settings: Settings, failingLimit: number): number | null {
  const budget = SEARCH_BUDGET / traces.length;
  const found = traces.flatMap((trace) =>
    familyOf(trace)
      .variants(settings)
      .map((variant) =>
        searchLimits(trace, { settings: variant, lowerBound: demandOf(trace).peakBytes, budget }),
      ),
  );
  const safeLimit = worst(found.map((each) => each.safeLimit));
  if (found.every(({ isSafeExact }) => isSafeExact)) return safeLimit;
  const seen = largestOf(
    found,
    ({ failingRanges, smallestLimit }) => failingRanges.at(-1)?.[1] ?? (smallestLimit ?? 0) - 1,
  );
  const ample = { ...settings, deviceCapacity: null };
  for (let limit = Math.max(seen, failingLimit) + 1; limit < (safeLimit ?? 2 * seen); limit *= NEXT_TRY) {
    const working = workingLimit(traces, ample, limit);
    if (working !== null) return working;
  }
  return safeLimit;
}
