import { largestOf, sumOf } from "../../base/arrays.js";
import { KiB } from "../../base/units.js";
import { resolveSettings } from "../../families/families.js";
import { firstEvents, upToLastFailure } from "../../model/edit.js";
import type { SettingChoices } from "../../model/family.js";
import type { Trace } from "../../model/trace.js";
import { riseOf, riserOf } from "./floor.js";
import type { Leak } from "./leak.js";
import { Lives } from "./lives.js";
import { findPiles, LEAST_ROUNDS, type Pile } from "./piles.js";
import { ENOUGH_STEPS, mayBeLayers, mayBeOps, stepsOf } from "./steps.js";
import { type Finding, findingText } from "./wording.js";

/** Whether a trace leaks. It is "none" only where the floor is level over enough steps. */
export interface LeakCheck {
  state: "leaks" | "none" | "unknown";
  text: string;
  /** Whether memory rises that may be a leak, which puts any limit in doubt. */
  hasSuspect: boolean;
  /** The steps that were found. */
  steps: number;
  /** How many more rounds of the largest leak the limit holds at most; null without a leak or a known limit. */
  roundsToLimit: number | null;
}

export interface LeakFinding {
  /** Largest first. */
  leaks: Leak[];
  leakCheck: LeakCheck;
}

/** The search keeps some 100 bytes for each allocation. */
const MAX_EVENTS = 20_000_000;
/** A rise matters if it holds this share of the memory already, or would match all of it within so many rounds. */
const [SHARE_THAT_MATTERS, ROUNDS_THAT_MATTER] = [0.05, 100_000];
/** A rise of this share, once or twice, is a few new constants. */
const NEGLIGIBLE = 0.001;

export function findLeaks(whole: Trace, choices: SettingChoices = {}): LeakFinding {
  const lives = new Lives(firstEvents(upToLastFailure(whole), MAX_EVENTS));
  const steps = stepsOf(lives);
  const inUse = lives.liveBytes[Math.max(0, lives.count - 1)];
  const matters = (bytes: number, perRound: number): boolean =>
    bytes >= SHARE_THAT_MATTERS * inUse || (perRound > KiB && perRound * ROUNDS_THAT_MATTER >= inUse);
  const found = (state: LeakCheck["state"], finding: Finding, hasSuspect = false): LeakFinding => ({
    leaks: finding.kind === "leaks" ? finding.leaks : [],
    leakCheck: {
      state,
      text: findingText(finding, steps.length, whole.events > MAX_EVENTS ? MAX_EVENTS : null),
      hasSuspect,
      steps: steps.length,
      roundsToLimit: finding.kind === "leaks" ? finding.roundsToLimit : null,
    },
  });
  const isEachStep = (pile: Pile): boolean => Math.abs(pile.steps - pile.rounds) <= 1 + pile.rounds / 8;

  const piles = findPiles(lives, steps)
    .map((pile) => ({ ...pile, leak: leakOf(lives, pile) }))
    .filter(({ leak }) => matters(leak.rounds * leak.bytesPerRound, leak.bytesPerRound))
    .sort((a, b) => b.leak.bytes - a.leak.bytes);
  const growing = piles.filter(({ hasEnded }) => !hasEnded);
  if (growing.length > 0) {
    const perRound =
      growing[0].period * sumOf(growing, ({ bytesPerRound, period }) => bytesPerRound / period);
    const { settings, sources } = resolveSettings(whole, choices);
    const peak = largestOf(
      lives.liveBytes.map((live, at) => live + (lives.bytes[at] ?? 0)),
      Number,
    );
    const diedAtLimit = whole.firstFailure !== null && sources.limit !== "flag";
    const room = diedAtLimit ? 0 : Math.max(0, settings.limit - peak);
    return found("leaks", {
      kind: "leaks",
      leaks: growing.map(({ leak }) => leak),
      isEachStep: isEachStep(growing[0]),
      bytesPerRound: Math.round(perRound),
      limit: settings.limit,
      roundsToLimit: sources.limit === "default" ? null : Math.floor(room / perRound),
      isPastLimit: !diedAtLimit && peak > settings.limit,
    });
  }
  const ended = piles.find((pile) => pile.steps >= ENOUGH_STEPS / 2);
  if (ended)
    return found("unknown", { kind: "ended", leak: ended.leak, isEachStep: isEachStep(ended) }, true);

  if (steps.length < 2 || mayBeOps(lives, steps)) return found("unknown", { kind: "too-short" });
  const rise = riseOf(lives, steps);
  const areLayers = mayBeLayers(lives, steps);
  const isLongEnough = steps.length >= ENOUGH_STEPS && !areLayers;
  const isLarge = rise !== null && matters(rise.bytes, rise.bytes / rise.steps);
  const isSteady = rise !== null && rise.heights >= LEAST_ROUNDS;
  if (!isLongEnough && !(isLarge && isSteady)) return found("unknown", { kind: "too-short" });
  if (!rise || !(isSteady || rise.bytes > NEGLIGIBLE * inUse)) return found("none", { kind: "level" });
  const finding = {
    kind: "rise",
    rise,
    riser: holderOf(lives, riserOf(lives, rise)),
    isLongEnough,
    areLayers,
  } as const;
  return isLongEnough && rise.ending !== "rises"
    ? found("none", finding)
    : found("unknown", finding, isLongEnough && isLarge && isSteady);
}

function holderOf({ all, trace: { labels } }: Lives, at: number): Pick<Leak, "op" | "source" | "shapes"> {
  const { path: op = null, source = null } = labels.origin(all.op[at]) ?? {};
  const [type = "", shape] = [all.dataType, all.shape].map((column) => labels.text(column[at]));
  return { op, source, shapes: shape ? [type + shape] : [] };
}

function leakOf(lives: Lives, { members, rounds, bytesPerRound }: Pile): Leak {
  const later = members.slice(members.length >> 1, -1).concat(members[members.length >> 1]);
  return {
    ...holderOf(
      lives,
      later.reduce((a, b) => (lives.bytes[b] > lives.bytes[a] ? b : a)),
    ),
    chunks: members.length,
    bytes: sumOf(members, (at) => lives.bytes[at]),
    rounds,
    bytesPerRound: Math.round(bytesPerRound),
  };
}
