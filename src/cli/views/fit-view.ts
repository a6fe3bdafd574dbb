import type { Fit, ModeFit } from "../../analysis/fit.js";
import { linesFor } from "../../analysis/remedies.js";
import { formatBytes, formatCount, formatLimit, formatPercent, MiB, plural } from "../../base/units.js";
import type { ResolvedSettings } from "../../replay/settings.js";
import { settingsLine } from "../../replay/settings-line.js";
import { asText, colour, section, table, wrapped } from "../terminal.js";
import { holderTable } from "./chunk-tables.js";
import { linesToPaste } from "./remedies-view.js";

const RANGES_SHOWN = 8;

const bytes = (value: number | null): string => (value === null ? "none" : formatLimit(value));
/** Rounded up, since a recommendation that is rounded down fails. */
const recommended = (limit: number | null): string =>
  limit === null
    ? "no limit"
    : limit < 10 * MiB
      ? `${formatCount(limit)} bytes`
      : `${formatCount(Math.ceil(limit / MiB))} MiB`;

export function* fitView(
  fit: Fit,
  each: (Fit & { trace: string })[],
  allocator: string | null,
  { settings, sources }: ResolvedSettings,
  growthChosen?: boolean,
): Generator<string> {
  const { preallocated, growth } = fit.recommended;
  const modes: [string, ModeFit][] = [
    ["Preallocated", fit.preallocated],
    [`Growth, regions ${settings.regions}`, fit.growth],
    [`Growth, regions ${settings.regions === "up" ? "down" : "up"}`, fit.growthOtherDirection],
  ];
  const subject = each.length > 1 ? `The worst of ${each.length} traces` : each[0].trace;
  const about = fit.estimate ? "about " : modes.every(([, mode]) => mode.exact) ? "" : "at most ";
  yield colour.bold(
    asText(
      `${subject} needs ${about}${recommended(preallocated)} preallocated, or ${recommended(growth)} with growth`,
    ),
  );
  yield "";
  yield* table(modes, [
    { title: "", left: true, cell: ([name]) => name },
    { title: "Lower bound", cell: ([, mode]) => formatBytes(mode.lowerBound) },
    { title: "Smallest limit", cell: ([, mode]) => bytes(mode.smallestLimit) },
    { title: "Safe limit", cell: ([, mode]) => bytes(mode.safeLimit) },
    { title: "In bytes", cell: ([, mode]) => (mode.safeLimit === null ? "" : formatCount(mode.safeLimit)) },
    { title: "Replays", cell: ([, mode]) => formatCount(mode.replays) },
  ]);
  yield* wrapped(settingsLine(settings, sources, ["limit", "allowGrowth", "deviceCapacity"]), "With ");
  for (const [name, mode] of modes) yield* doubts(name, mode, settings.fragmentationFraction);
  if (each.length > 1) {
    yield* section(
      "Safe limits of each trace",
      table(each, [
        { title: "Preallocated", cell: (one) => bytes(one.recommended.preallocated) },
        { title: "Growth", cell: (one) => bytes(one.recommended.growth) },
        { title: "Trace", left: true, cell: (one) => one.trace },
      ]),
    );
  }
  yield* section("Where the smallest limit goes, at the peak", breakdownTable(modes.slice(0, 2)));
  if (fit.holders.some((holder) => holder.op !== null)) {
    yield* section("Largest holders at the peak", holderTable(fit.holders, fit.preallocated.lowerBound));
  }

  const allowGrowth = growthChosen ?? (growth ?? Infinity) < (preallocated ?? Infinity);
  const limit = allowGrowth ? growth : preallocated;
  if (limit && limit > (settings.deviceCapacity ?? Infinity)) {
    yield* ["", `That is more than the device's ${bytes(settings.deviceCapacity)}.`];
  } else if (limit) {
    const lines = linesFor({ allowGrowth, limit }, allocator, settings.deviceCapacity);
    const suitsJax = settings.fragmentationFraction === 0 && !(allowGrowth && settings.garbageCollection);
    const jax = suitsJax
      ? lines.jax
      : ["# JAX has no collection and no fraction: run fit again with --preset jax-growth"];
    yield* section(`To run in ${recommended(limit)}`, linesToPaste({ ...lines, jax }));
  }
  for (const note of fit.notes) yield* ["", ...wrapped(note)];
}

function* doubts(
  name: string,
  { failingRanges, exact, checkedUpTo }: ModeFit,
  fraction: number,
): Generator<string> {
  if (failingRanges.length > 0) {
    yield* [
      "",
      `${name}: more memory fails where less fits, in ${plural(failingRanges.length, "range")} of limits.`,
    ];
    for (const [from, to] of failingRanges.slice(-RANGES_SHOWN)) {
      yield `  ${formatCount(from)} to ${formatCount(to)} (${formatBytes(to + 1 - from)} wide, from ${formatBytes(from)})`;
    }
    if (failingRanges.length > RANGES_SHOWN) yield "  These are the highest; --json lists all.";
  }
  if (exact) return;
  const reach = checkedUpTo === null ? "" : ` below ${formatBytes(checkedUpTo)}`;
  const why = fraction > 0 ? "A fraction ties the waste cap to the limit" : "The search passed its --budget";
  yield "";
  yield* wrapped(
    `${name}: bounds, not exact. ${why}. Both limits were replayed and work, and every multiple of 256${reach} is covered.`,
  );
}

function breakdownTable(modes: [string, ModeFit][]): Iterable<string> {
  const parts = ["requested", "rounding", "padding", "holes"] as const;
  return table(modes, [
    { title: "", left: true, cell: ([name]) => name },
    ...parts.map((part) => ({
      title: part[0].toUpperCase() + part.slice(1),
      cell: ([, { breakdown, smallestLimit }]: [string, ModeFit]) =>
        breakdown
          ? `${formatBytes(breakdown[part])} ${formatPercent(breakdown[part], Number(smallestLimit)).padStart(5)}`
          : "",
    })),
  ]);
}
