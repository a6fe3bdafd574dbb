import { compareRanks, present, sumOf } from "../../../base/arrays.js";
import type { Extent } from "../../../base/extents.js";
import { plural } from "../../../base/units.js";
import { type CardReadings, factsOf } from "../../../model/card.js";
import { FREE } from "../../../model/events.js";
import type { Trace } from "../../../model/trace.js";
import { goesWithoutSaying, type SettingName, type Settings } from "../../settings.js";
import type { RecordedDevice } from "../replayer/recorded-device.js";
import { Simulation } from "../replayer/simulation.js";
import { underRules } from "../settings/reconcile.js";
import { releaseHas } from "../settings/releases.js";
import { resolve } from "../settings/resolve.js";
import { fractionsFor, isBelowReading, withPoolAsTouched, withRefusals } from "./infer-device.js";
import { withTerms } from "./infer-terms.js";
import { inferStart } from "./layout/infer-start.js";
import { type Candidate, mayHaveEnds, twoEndedCandidates } from "./two-ended-candidates.js";

const CLASSIC_SWITCHES = ["allowGrowth", "garbageCollection", "joinRegions"] as const;
const RULE_SETTINGS = ["rules", "initialSize", "grain"] as const;

interface Attempt extends Candidate {
  /** How many events it reproduced before the first difference; Infinity for all of them. */
  reach: number;
  /** For each real failure that it explains only by blaming the device, the bytes that the device had given. */
  refusals: number[];
  /** The switches that never came into play, so that it would have gone the same way with them flipped. */
  idleSwitches: SettingName[];
  /** The regions that the device gave, if it refused any on the way; and the pool at the end. */
  backedOffRegions: Extent[] | null;
  poolBytes: number;
  peakPoolBytes: number;
}

/** Other terms can put a request almost anywhere, so they explain nothing if most requests need them. */
const MOST_SPECIAL = 0.75;

/**
 * Recordings do not state the rules, growth, collection or joining, so this tries each mix against the
 * recorded addresses. A setting is proved when every mix that reproduces the recording agrees on it.
 */
export function inferSettings(recorded: Trace): Trace {
  if (!recorded.hasAddresses) return recorded;
  const isClassic = recorded.release !== undefined && !releaseHas(recorded, "ends");
  const trace: Trace = isClassic
    ? { ...recorded, settings: { rules: "classic", ...recorded.settings } }
    : recorded;
  const isOpen = (name: SettingName): boolean => trace.settings[name] === undefined;
  const { settings: likeliest } = resolve(trace, {});
  const best = trace.start === null ? bestAttempts(trace, likeliest) : [];
  const chosen = best[0]?.settings ?? { ...likeliest, rules: "classic" };

  const settings = { ...trace.settings };
  const { rules, initialSize, grain, ...assumedSettings }: Partial<Settings> = trace.assumedSettings;
  const isExact = best[0]?.reach === Infinity;
  for (const name of [...CLASSIC_SWITCHES, ...(mayHaveEnds(trace) ? RULE_SETTINGS : [])].filter(isOpen)) {
    // Other sizes than the few that were tried may reproduce it too.
    const isSize = name === "initialSize" || name === "grain";
    if (isSize && goesWithoutSaying(name, chosen[name])) continue;
    // Other rules are not tried once the classic ones explain it all.
    const isGuess = isSize || (name === "rules" && chosen.rules === "classic");
    const isProved = isExact && !isGuess && best.every((other) => other.settings[name] === chosen[name]);
    Object.assign(isProved ? settings : assumedSettings, { [name]: chosen[name] });
  }
  if (chosen.fragmentationFraction !== likeliest.fragmentationFraction)
    assumedSettings.fragmentationFraction = chosen.fragmentationFraction;
  const { card, capacity } = isExact ? deviceShownBy(best[0]) : { card: trace.card, capacity: undefined };
  if (capacity !== undefined && settings.limit !== undefined) assumedSettings.deviceCapacity ??= capacity;
  const special = best[0]?.special ?? 0;
  const notes = present([
    ...trace.notes,
    special > 0 &&
      `The recording has no ends and no alignments. To explain its addresses, ${plural(special, "request")} had to be taken as collective or aligned. Others may have been so too.`,
  ]);
  const informed = {
    ...(best[0]?.trace ?? trace),
    card,
    recordedRegions: (isExact && best[0].backedOffRegions) || (best[0]?.trace ?? trace).recordedRegions,
    settings,
    assumedSettings,
    notes,
  };
  return trace.start ? inferStart(informed) : informed;
}

/** A device that refused is known to give only what it had given, unless the driver was asked what it had left. */
function deviceShownBy({ trace, refusals, backedOffRegions, poolBytes }: Attempt): {
  card: CardReadings;
  capacity?: number;
} {
  const { freeAtEnd, deviceBytes = Infinity } = trace.card;
  const freeForPool =
    freeAtEnd === undefined ? trace.card.freeForPool : Math.min(deviceBytes, poolBytes + freeAtEnd);
  const given = refusals[0] ?? (backedOffRegions ? poolBytes : undefined);
  return { card: { ...trace.card, ...factsOf({ freeForPool }) }, capacity: given };
}

function classicMixes(trace: Trace, likeliest: Settings): Settings[] {
  if ((trace.settings.rules ?? "classic") !== "classic") return [];
  return CLASSIC_SWITCHES.filter((name) => trace.settings[name] === undefined).reduce(
    (all, name) => all.flatMap((settings) => [settings, { ...settings, [name]: !settings[name] }]),
    [underRules({ ...likeliest, rules: "classic" })],
  );
}

/** Those that get furthest, and of them the ones that take least for granted. */
function bestAttempts(trace: Trace, likeliest: Settings): Attempt[] {
  const mixes = classicMixes(trace, likeliest);
  const attempts = classicAttempts(trace, mixes);
  const isExplained = (): boolean => attempts.some(({ reach }) => reach === Infinity);
  const addExact = (candidates: Candidate[]): number =>
    attempts.push(...candidates.map(attempt).filter(({ reach }) => reach === Infinity));
  // A chunk that was left whole at the top of the pool shows where the pool ends.
  if (!isExplained())
    addExact(mixes.filter((mix) => !mix.allowGrowth).map((mix) => plainly(withPoolAsTouched(trace), mix)));
  // JAX has used both ends by default for as long as it has had them.
  const prefersEnds = releaseHas(trace, "ends") === true;
  if (
    mayHaveEnds(trace) &&
    (prefersEnds || !attempts.some(({ reach, refusals }) => reach === Infinity && refusals.length === 0))
  )
    attempts[prefersEnds ? "unshift" : "push"](
      ...twoEndedCandidates(trace, likeliest).filter(isTelling).map(attempt),
    );
  if (!isExplained() && trace.framework !== "jax" && trace.settings.fragmentationFraction === undefined) {
    for (const fragmentationFraction of fractionsFor(trace, likeliest.limit))
      if (!isExplained()) addExact(mixes.map((mix) => plainly(trace, { ...mix, fragmentationFraction })));
  }
  if (!isExplained() && releaseHas(trace, "alignment") !== false)
    addExact(
      mixes
        .map((settings) => ({ settings, ...withTerms(withRefusals(trace, settings), settings) }))
        .filter(isTelling),
    );
  // Other rules that explain only a part of the recording are no better a guess than the classic ones.
  const plausible = attempts.filter(
    ({ reach, settings }) => reach === Infinity || settings.rules === "classic" || mixes.length === 0,
  );
  const merits = ({ reach, refusals, special, peakPoolBytes, trace: { card } }: Attempt): number[] => [
    Math.min(reach, trace.events + 1),
    -Number(isBelowReading(peakPoolBytes, trace)),
    -refusals.length - Number(card.refusedSizes !== trace.card.refusedSizes),
    -special,
  ];
  plausible.sort((a, b) => compareRanks(merits(b), merits(a)));
  return plausible.filter((other) => compareRanks(merits(other), merits(plausible[0])) === 0);
}

/** A mix is not replayed if it differs from an earlier one only in switches that were idle there. */
function classicAttempts(trace: Trace, mixes: readonly Settings[]): Attempt[] {
  const attempts: Attempt[] = [];
  for (const settings of mixes) {
    const twin = attempts.find((earlier) =>
      CLASSIC_SWITCHES.every(
        (name) => earlier.settings[name] === settings[name] || earlier.idleSwitches.includes(name),
      ),
    );
    attempts.push(twin ? { ...twin, settings } : attempt(plainly(trace, settings)));
  }
  return attempts;
}

function plainly(trace: Trace, settings: Settings): Candidate {
  return { trace: withRefusals(trace, settings), settings, special: 0 };
}

function isTelling({ trace, special }: Candidate): boolean {
  return (
    special === 0 ||
    special <=
      MOST_SPECIAL *
        sumOf(
          [...trace.batches()],
          ({ kind, length }) => kind.subarray(0, length).filter((each) => each !== FREE).length,
        )
  );
}

function attempt(candidate: Candidate): Attempt {
  const simulation = new Simulation(candidate.trace, candidate.settings, { followsRecording: true });
  const reach = simulation.run(Infinity, "difference") ? simulation.events : Infinity;
  const { refusals, hasMetOlderRegion, hasUnmapped, hasBackedOff, given } =
    simulation.recordedDevice as RecordedDevice;
  const idleSwitches = present<SettingName>([
    !hasMetOlderRegion && "joinRegions",
    !hasUnmapped && simulation.failureCount === 0 && "garbageCollection",
  ]);
  const backedOffRegions = hasBackedOff ? given : null;
  return {
    ...candidate,
    reach,
    refusals,
    idleSwitches,
    backedOffRegions,
    poolBytes: simulation.pool.bytes,
    peakPoolBytes: simulation.pool.peakBytes,
  };
}
