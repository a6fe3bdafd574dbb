import { BfcError } from "../../base/errors.js";
import { formatCount } from "../../base/units.js";
import { givingWay, underRules } from "../../families/bfc/settings/reconcile.js";
import { pickSettings, type Settings } from "../../families/bfc/settings/table.js";
import type { Trace } from "../../model/trace.js";
import { replay } from "../replay/replay.js";

const MAX_GRID = 10_000;
export const SWEPT_SETTINGS = ["limit", "allowGrowth", "garbageCollection", "fragmentationFraction"] as const;

/** The values to try for each setting that a sweep varies. */
export type Axes = { [Name in (typeof SWEPT_SETTINGS)[number]]: Settings[Name][] };

/** One mix of settings, and its replay up to the first failure. */
export interface SweepRow extends Pick<Settings, keyof Axes> {
  fits: boolean;
  firstFailure: { event: number; requestedBytes: number } | null;
  peakBytesInUse: number;
  peakPoolBytes: number;
  /** These two describe the pool where the replay stopped. */
  regions: number;
  fragmentation: number | null;
  rules: Settings["rules"];
}

export function checkGridSize(size: number): void {
  if (size > MAX_GRID) {
    throw new BfcError(
      "limit-exceeded",
      `that is ${formatCount(size)} settings; a sweep can have ${formatCount(MAX_GRID)} at most`,
    );
  }
}

export function gridOf(base: Settings, axes: Axes): Settings[] {
  checkGridSize(Object.values(axes).reduce((size, values) => size * values.length, 1));
  const mixes = Object.entries(axes).reduce(
    (grid, [name, values]) =>
      grid.flatMap((settings) => values.map((value) => ({ ...settings, [name]: value }))),
    [base],
  );
  // Mixes that differ only in a setting that their rules ignore are one.
  return [...new Map(mixes.map((mix) => [JSON.stringify(underRules(mix)), mix])).values()];
}

/** A mix that JAX does not have runs as JAX would run it, and its row shows that. */
export function sweepRow(trace: Trace, mix: Settings): SweepRow {
  const settings = givingWay(mix);
  const {
    firstFailures: [failure],
    peakBytesInUse,
    peakPoolBytes,
    regions,
    fragmentation,
  } = replay(trace, { ...settings, stopOnOom: true });
  const firstFailure = failure ? { event: failure.event, requestedBytes: failure.requestedBytes } : null;
  return {
    ...(pickSettings(settings, SWEPT_SETTINGS) as Pick<Settings, keyof Axes>),
    fits: !failure,
    firstFailure,
    peakBytesInUse,
    peakPoolBytes,
    regions,
    fragmentation,
    rules: settings.rules,
  };
}

/** Those that fit come first, by least memory; then the others, by how far they got. */
export function ranked(rows: readonly SweepRow[]): SweepRow[] {
  const reach = (row: SweepRow): number => row.firstFailure?.event ?? Number.MAX_SAFE_INTEGER;
  return rows.toSorted(
    (a, b) =>
      reach(b) - reach(a) ||
      a.limit - b.limit ||
      a.peakPoolBytes - b.peakPoolBytes ||
      a.peakBytesInUse - b.peakBytesInUse,
  );
}
