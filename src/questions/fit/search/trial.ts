import { DIRECTIONS } from "../../../allocator/device.js";
import { MiB } from "../../../base/units.js";
import { Simulation } from "../../../families/bfc/replayer/simulation.js";
import { growsAtOneEnd } from "../../../families/bfc/settings/reconcile.js";
import type { Settings } from "../../../families/bfc/settings/table.js";
import type { Trace } from "../../../model/trace.js";

/** Past this many whole mebibytes above the safe limit, the device is what fails. */
const LIMITS_TRIED = 8;

/** A real device may place regions either way, so an answer with growth must hold for both. */
export function bothDirections(settings: Settings): Settings[] {
  return settings.allowGrowth && !growsAtOneEnd(settings)
    ? DIRECTIONS.map((regions) => ({ ...settings, regions }))
    : [settings];
}

export function fitsUnder(trace: Trace, settings: Settings): boolean {
  const simulation = new Simulation(trace, settings);
  return simulation.failureCount === 0 && !simulation.run(Infinity, "failure");
}

export function alwaysFits(trace: Trace, settings: Settings): boolean {
  return bothDirections(settings).every((variant) => fitsUnder(trace, variant));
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
