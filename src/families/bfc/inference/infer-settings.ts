import { compareRanks, present } from "../../../base/arrays.js";
import { plural } from "../../../base/units.js";
import type { Trace } from "../../../model/trace.js";
import { goesWithoutSaying, type SettingName, type Settings } from "../../settings.js";
import type { RecordedDevice } from "../replayer/recorded-device.js";
import { Simulation } from "../replayer/simulation.js";
import { underRules } from "../settings/reconcile.js";
import { resolve } from "../settings/resolve.js";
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
}

/**
 * Recordings do not state the rules, growth, collection or joining, so this tries each mix against the
 * recorded addresses. A setting is proved when every mix that reproduces the recording agrees on it.
 */
export function inferSettings(trace: Trace): Trace {
  if (!trace.hasAddresses) return trace;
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
    const isProved = isExact && !isSize && best.every((other) => other.settings[name] === chosen[name]);
    Object.assign(isProved ? settings : assumedSettings, { [name]: chosen[name] });
  }
  // All that such a device is known to give is what it had given.
  if (isExact && best[0].refusals.length > 0 && settings.limit !== undefined)
    assumedSettings.deviceCapacity ??= best[0].refusals[0];
  const special = best[0]?.special ?? 0;
  const notes = present([
    ...trace.notes,
    special > 0 &&
      `The recording has no ends and no alignments. To explain its addresses, ${plural(special, "request")} had to be taken as collective or aligned. Others may have been so too.`,
  ]);
  const informed = { ...(best[0]?.trace ?? trace), settings, assumedSettings, notes };
  return trace.start ? inferStart(informed) : informed;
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
  if (mayHaveEnds(trace)) attempts.push(...twoEndedCandidates(trace, likeliest).map(attempt));
  if (trace.framework !== "tensorflow" && attempts.every(({ reach }) => reach < Infinity)) {
    const aligned = mixes.map((settings) => attempt({ settings, ...withTerms(trace, settings) }));
    attempts.push(...aligned.filter(({ reach }) => reach === Infinity));
  }
  // Other rules that explain only a part of the recording are no better a guess than the classic ones.
  const plausible = attempts.filter(
    ({ reach, settings }) => reach === Infinity || settings.rules === "classic" || mixes.length === 0,
  );
  const merits = ({ reach, refusals, special }: Attempt): number[] => [
    Math.min(reach, trace.events + 1),
    -refusals.length,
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
    attempts.push(twin ? { ...twin, settings } : attempt({ trace, settings, special: 0 }));
  }
  return attempts;
}

function attempt(candidate: Candidate): Attempt {
  const simulation = new Simulation(candidate.trace, candidate.settings, { followsRecording: true });
  const reach = simulation.run(Infinity, "difference") ? simulation.events : Infinity;
  const { refusals, hasMetOlderRegion, hasUnmapped } = simulation.recordedDevice as RecordedDevice;
  const idleSwitches = present<SettingName>([
    !hasMetOlderRegion && "joinRegions",
    !hasUnmapped && simulation.failureCount === 0 && "garbageCollection",
  ]);
  return { ...candidate, reach, refusals, idleSwitches };
}
