import { sumOf } from "../../base/arrays.js";
import {
  capitalized,
  formatBytes,
  formatCount,
  formatLimit,
  formatPercent,
  plural,
} from "../../base/units.js";
import type { WayName } from "../../families/types.js";
import type { FitAdvice, Mode } from "../../questions/fit/advice.js";
import type { Fit } from "../../questions/fit/fit.js";
import { DEFAULT_BUDGET, type Limits } from "../../questions/fit/search/search.js";
import { insideWorthShowing } from "../../questions/holders/inside.js";
import { colour, paragraphs, section, type TableColumn, table, wrapped } from "../terminal.js";
import { holderTable } from "./chunk-tables.js";
import { brief, firstScreen, fixItem, holdersPart, insidePart } from "./first-screen.js";
import { recipeView } from "./remedies-view.js";

const RANGES_SHOWN = 8;
const PARTS = ["requested", "rounding", "padding", "holes"] as const;

const TABLE_KEY =
  "These requests never fit in less than the lower bound. They always do from the safe limit up.";
const DOUBT_KEY =
  "A limit with ~ works, but is not proved to be the least. --details says how far it was checked.";
const bytes = (value: number | null): string => (value === null ? "none" : formatLimit(value));
const isBound = (limit: number | null, isExact: boolean): boolean => !isExact && limit !== null;
const marked = (limit: number | null, isExact: boolean): string =>
  (isBound(limit, isExact) ? "~" : "") + bytes(limit);
const hasBound = (limits: Limits): boolean =>
  isBound(limits.smallestLimit, limits.isSmallestExact) || isBound(limits.safeLimit, limits.isSafeExact);

function limitsTable(fit: Fit & FitAdvice, isWhole: boolean): string[] {
  const columns: TableColumn<Mode>[] = [
    { title: "", left: true, cell: ({ title }) => title },
    { title: "Lower bound", cell: ({ name }) => formatBytes(fit[name].lowerBound) },
    {
      title: "Smallest limit",
      cell: ({ name }) => marked(fit[name].smallestLimit, fit[name].isSmallestExact),
    },
    {
      title: "Safe limit",
      cell: ({ name }) => marked(fit[name].safeLimit, fit[name].isSafeExact),
    },
    {
      title: "In bytes",
      cell: ({ name }) => (fit[name].safeLimit === null ? "" : formatCount(fit[name].safeLimit)),
    },
    { title: "Replays", cell: ({ name }) => formatCount(fit[name].replays) },
  ];
  return [...table(fit.modes, isWhole ? columns : columns.slice(0, 4))];
}

/** The need, the lines to paste and the holders, on one screen. */
export function fitView(fit: Fit & FitAdvice): string[] {
  const { lowerBound } = fit[fit.modes[0].name];
  const cautions = fit.cautions.map((text) => brief(text, 4));
  const key = fit.modes.some(({ name }) => hasBound(fit[name])) ? [TABLE_KEY, DOUBT_KEY] : [TABLE_KEY];
  return firstScreen([
    { rank: 0, most: Infinity, items: [brief(fit.headline, 6).map(colour.bold)] },
    { rank: 1, most: 20, items: fit.recommendation ? [fixItem(fit.recommendation)] : cautions.splice(0, 1) },
    { rank: 4, most: Infinity, items: [[...limitsTable(fit, false), ...key.map(colour.dim)]] },
    holdersPart(`Holding the memory (${formatBytes(lowerBound)} at the peak)`, fit.holders, lowerBound, 5),
    insidePart(insideWorthShowing(fit.holders, lowerBound), 6),
    { rank: 3, most: 9, items: cautions },
    {
      rank: 2,
      most: 2,
      items: [brief("--details shows where the limit goes, the limits that fail, and the settings.", 2)],
    },
  ]);
}

export function* fitDetails(fit: Fit & FitAdvice): Generator<string> {
  const { traces: each, modes, recommendation } = fit;
  yield* [
    ...wrapped(fit.headline).map(colour.bold),
    "",
    ...limitsTable(fit, true),
    ...(fit.settingsLine ? wrapped(fit.settingsLine, "With ") : []),
  ];
  for (const { name, title } of modes) yield* doubts(title, fit[name]);
  if (each.length > 1) {
    const ways = modes.filter(({ name }) => name in fit.recommended).map(({ name }) => name as WayName);
    const columns = ways.map(
      (way): TableColumn<(typeof each)[number]> => ({
        title: capitalized(way),
        cell: (one) => bytes(one.recommended[way]),
      }),
    );
    yield* section(
      "Safe limits of each trace",
      table(each, [...columns, { title: "Trace", left: true, cell: (one) => one.trace }]),
    );
  }
  const split = modes
    .slice(0, 2)
    .flatMap(({ name, title }) => (fit[name].breakdown ? { title, ...fit[name].breakdown } : []));
  if (split.length > 0) {
    const columns = PARTS.map(
      (part): TableColumn<(typeof split)[number]> => ({
        title: capitalized(part),
        cell: (row) =>
          `${formatBytes(row[part])} ${formatPercent(
            row[part],
            sumOf(PARTS, (one) => row[one]),
          ).padStart(5)}`,
      }),
    );
    yield* section(
      "Where the smallest limit goes, at the peak of demand",
      table(split, [{ title: "", left: true, cell: ({ title }) => title }, ...columns]),
    );
  }
  if (fit.holders.length > 0)
    yield* section(
      "Largest holders at the peak of demand",
      holderTable(fit.holders, fit[modes[0].name].lowerBound),
    );
  if (recommendation) yield* section(recommendation.title, recipeView(recommendation));
  yield* paragraphs(fit.notes);
}

function* doubts(
  name: string,
  { failingRanges, exact, isSmallestExact, isSafeExact, checkedUpTo, safeLimit }: Limits,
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
    `${name}: ${bounds}, not exact. ${isSafeExact ? `--budget ${DEFAULT_BUDGET / 1e6}e6` : "A larger --budget"} may settle that, unless a fraction is set. ${trust}, and every limit${reach} is covered.`,
  );
}
