import { formatBytes, formatCount, formatLimit, formatPercent, plural } from "../../base/units.js";
import { settingsLine } from "../../families/bfc/wording/settings-line.js";
import type { Sizing } from "../../questions/fit/advice.js";
import type { Breakdown, ModeFit } from "../../questions/fit/fit.js";
import { colour, paragraphs, section, table, wrapped } from "../terminal.js";
import { holderTable } from "./chunk-tables.js";
import { recipeView } from "./remedies-view.js";

const RANGES_SHOWN = 8;

const bytes = (value: number | null): string => (value === null ? "none" : formatLimit(value));

export function* fitView(fit: Sizing): Generator<string> {
  const { traces: each, settings, settingSources, recommendation } = fit;
  const modes = fit.modes.map(({ name, title }): [string, ModeFit] => [title, fit[name]]);
  yield* wrapped(fit.headline).map(colour.bold);
  yield "";
  yield* table(modes, [
    { title: "", left: true, cell: ([name]) => name },
    { title: "Lower bound", cell: ([, mode]) => formatBytes(mode.lowerBound) },
    { title: "Smallest limit", cell: ([, mode]) => bytes(mode.smallestLimit) },
    { title: "Safe limit", cell: ([, mode]) => bytes(mode.safeLimit) },
    { title: "In bytes", cell: ([, mode]) => (mode.safeLimit === null ? "" : formatCount(mode.safeLimit)) },
    { title: "Replays", cell: ([, mode]) => formatCount(mode.replays) },
  ]);
  yield* wrapped(settingsLine(settings, settingSources), "With ");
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
  const split = modes
    .slice(0, 2)
    .flatMap(([name, { breakdown, smallestLimit }]) =>
      breakdown ? { name, breakdown, limit: Number(smallestLimit) } : [],
    );
  if (split.length > 0)
    yield* section("Where the smallest limit goes, at the peak of demand", breakdownTable(split));
  if (fit.holders.length > 0) {
    yield* section(
      "Largest holders at the peak of demand",
      holderTable(fit.holders, fit.preallocated.lowerBound),
    );
  }

  if (recommendation) yield* section(recommendation.title, recipeView(recommendation));
  yield* paragraphs(fit.notes);
}

function* doubts(
  name: string,
  { failingRanges, exact, isSmallestExact, isSafeExact, checkedUpTo, safeLimit }: ModeFit,
  fraction: number,
): Generator<string> {
  if (failingRanges.length > 0) {
    yield* [
      "",
      `${name}: more memory fails where less fits, in ${checkedUpTo === null ? "" : "at least "}${plural(failingRanges.length, "range")} of limits.`,
    ];
    for (const [from, to] of failingRanges.slice(-RANGES_SHOWN)) {
      yield `  ${formatCount(from)} to ${formatCount(to)} (${formatBytes(to + 1 - from)} wide, from ${formatBytes(from)})`;
    }
    if (failingRanges.length > RANGES_SHOWN) yield "  These are the highest; --json lists all.";
  }
  if (exact) return;
  const why =
    fraction > 0
      ? "A fraction ties the most that a chunk may waste to the limit"
      : "A larger --budget may settle that";
  const bounds =
    isSmallestExact && !isSafeExact
      ? "the safe limit is a bound"
      : isSafeExact
        ? "the smallest limit is a bound"
        : "both limits are bounds";
  const trust = safeLimit === null ? "No safe limit was found" : "Both limits were replayed and work";
  const reach = checkedUpTo === null ? "" : ` below ${formatBytes(checkedUpTo)}`;
  yield "";
  yield* wrapped(
    `${name}: ${bounds}, not exact. ${why}. ${trust}, and every multiple of 256${reach} is covered.`,
  );
}

function breakdownTable(rows: { name: string; breakdown: Breakdown; limit: number }[]): Iterable<string> {
  const parts = ["requested", "rounding", "padding", "holes"] as const;
  return table(rows, [
    { title: "", left: true, cell: ({ name }) => name },
    ...parts.map((part) => ({
      title: part[0].toUpperCase() + part.slice(1),
      cell: ({ breakdown, limit }: (typeof rows)[number]) =>
        `${formatBytes(breakdown[part])} ${formatPercent(breakdown[part], limit).padStart(5)}`,
    })),
  ]);
}
