import { MiB } from "../../../base/units.js";
import { familyOf } from "../../../families/families.js";
import type { Settings } from "../../../families/settings.js";
import type { Trace } from "../../../model/trace.js";

/** Past this many whole mebibytes above the safe limit, the device is what fails. */
const LIMITS_TRIED = 8;

export function fitsUnder(trace: Trace, settings: Settings): boolean {
  const replayer = familyOf(trace).start(trace, settings);
  return replayer.failureCount === 0 && !replayer.run(Infinity, "failure");
}

export function alwaysFits(trace: Trace, settings: Settings): boolean {
  return familyOf(trace)
    .variants(settings)
    .every((variant) => fitsUnder(trace, variant));
}

/**
 * The first limit from `least` up that users can set and that was replayed with no failure. Most
 * settings take whole mebibytes, and a bound says nothing of the limits just above it.
 */
export function workingLimit(traces: readonly Trace[], settings: Settings, least: number): number | null {
  const first = Math.max(1, Math.ceil(least / MiB));
  const limits = Array.from({ length: LIMITS_TRIED }, (_, extra) => (first + extra) * MiB);
  return limits.find((limit) => traces.every((trace) => alwaysFits(trace, { ...settings, limit }))) ?? null;
}
