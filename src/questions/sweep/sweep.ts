import { BfcError } from "../../base/errors.js";
import { formatCount, roundUpTo } from "../../base/units.js";
import { familyOf, resolveSettings } from "../../families/families.js";
import {
  namesIn,
  pickSettings,
  SETTING_NAMES,
  SETTINGS,
  type SettingName,
  type Settings,
} from "../../families/settings.js";
import type { SettingChoices } from "../../model/family.js";
import type { Trace } from "../../model/trace.js";
import { checkReplayable } from "../../model/trace.js";
import { demandOf } from "../holders/demand.js";
import { type ReplayResult, replay } from "../replay/replay.js";

const MAX_GRID = 10_000;
/** With no limits given, these multiples of the lower bound are tried. */
const DEFAULT_HEADROOM = [1, 1.05, 1.1, 1.2, 1.35, 1.5, 2];
export const SWEPT_SETTINGS = SETTING_NAMES.filter((name) => SETTINGS[name].inSweep === "varied");
export const SHOWN_SETTINGS = SETTING_NAMES.filter((name) => SETTINGS[name].inSweep === "shown");

/** The values to try for each setting that a sweep varies. */
export type Axes = { [Name in SettingName]?: Settings[Name][] };

/** One mix of settings, and its replay up to the first failure. The last two figures are of the pool where it stopped. */
export interface SweepRow
  extends Omit<Partial<Settings>, "regions">,
    Pick<ReplayResult, "peakBytesInUse" | "peakPoolBytes" | "regions" | "fragmentation"> {
  limit: number;
  fits: boolean;
  firstFailure: { event: number; requestedBytes: number } | null;
}

export function checkGridSize(axes: readonly { length: number }[]): void {
  const size = axes.reduce((product, { length }) => product * length, 1);
  if (size <= MAX_GRID) return;
  throw new BfcError(
    "limit-exceeded",
    `that is ${formatCount(size)} settings; a sweep can have ${formatCount(MAX_GRID)} at most`,
  );
}

/** Every way to run is tried, unless an axis or a preset says which. */
export function gridOf(trace: Trace, choices: SettingChoices, given: Axes): Settings[] {
  const family = familyOf(checkReplayable(trace));
  const all = family.ways(trace, choices);
  const ways =
    choices.preset && all.some(({ standing }) => standing === "asked")
      ? []
      : all.map(({ changes }) => changes);
  const lowerBound = given.limit ? 0 : demandOf(trace).peakBytes;
  const axes: Axes = {
    limit: DEFAULT_HEADROOM.map((factor) => roundUpTo(lowerBound * factor, family.grain)),
    ...Object.fromEntries(namesIn(ways[0] ?? {}).map((name) => [name, ways.map((way) => way[name])])),
    ...given,
  };
  checkGridSize(Object.values(axes));
  const mixes = SWEPT_SETTINGS.reduce(
    (grid, name) => grid.flatMap((mix) => axes[name]?.map((value) => ({ ...mix, [name]: value })) ?? mix),
    [resolveSettings(trace, choices).searched],
  );
  // A mix that the framework does not have runs as the framework would run it, and may then equal another.
  return [...new Map(mixes.map(family.reconcile).map((mix) => [JSON.stringify(mix), mix])).values()];
}

export function sweepRow(trace: Trace, settings: Settings): SweepRow {
  const result = replay(trace, { ...settings, stopOnOom: true });
  const [{ peakBytesInUse, peakPoolBytes, regions, fragmentation }, [failure]] = [
    result,
    result.firstFailures,
  ];
  const firstFailure = failure ? { event: failure.event, requestedBytes: failure.requestedBytes } : null;
  const figures = { fits: !failure, firstFailure, peakBytesInUse, peakPoolBytes, regions, fragmentation };
  return {
    ...pickSettings(
      settings,
      namesIn(settings).filter((name) => SWEPT_SETTINGS.includes(name)),
    ),
    ...figures,
    ...pickSettings(
      settings,
      namesIn(settings).filter((name) => SHOWN_SETTINGS.includes(name)),
    ),
  } as SweepRow;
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
