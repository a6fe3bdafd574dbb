import { blocksOf, type Recipe } from "../../model/family.js";
import { endOfPath } from "../../model/origin.js";
import type { Holder } from "../../questions/holders/tally.js";
import { colour, wrapped } from "../terminal.js";
import { holderTable } from "./chunk-tables.js";

const SCREEN_LINES = 40;
const HOLDERS_SHOWN = 5;
const VALUES_SHOWN = 4;
const PATH_SHOWN = 44;
/** A longer word, such as an op's name, loses its middle. */
const LONGEST_WORD = 90;

/** A part of the first screen: a heading, and items that are each shown whole or not at all. */
export interface Part {
  /** Parts get their room in this order, whatever their place. */
  rank: number;
  /** The most lines that it may take. */
  most: number;
  head?: string[];
  items: string[][];
}

/** The parts, with an empty line between them, cut to fit one screen. */
export function firstScreen(parts: Part[]): string[] {
  const shown = new Map<Part, string[]>();
  let room = SCREEN_LINES + 1;
  for (const part of parts.toSorted((a, b) => a.rank - b.rank)) {
    const lines = ["", ...(part.head ?? [])];
    for (const item of part.items) {
      if (lines.length + item.length > Math.min(room, part.most + 1)) break;
      lines.push(...item);
      shown.set(part, lines);
    }
    room -= shown.get(part)?.length ?? 0;
  }
  return parts.flatMap((part) => shown.get(part) ?? []).slice(1);
}

function shortened(word: string, most: number): string {
  return word.length > most
    ? `${word.slice(0, most / 4)}…${word.slice(1 - Math.ceil((3 * most) / 4))}`
    : word;
}

/** A paragraph in so many lines at most. */
export function brief(text: string, most: number, lead = ""): string[] {
  const lines = wrapped(
    text
      .split(" ")
      .map((word) => shortened(word, LONGEST_WORD))
      .join(" "),
    lead,
  );
  return lines.length > most ? [...lines.slice(0, most - 1), `${lines[most - 1]}…`] : lines;
}

/** The lines are neither wrapped nor indented, so that they run as they are copied. */
export function fixItem(fix: Recipe & { title: string }): string[] {
  const cautions = fix.cautions.flatMap((text) => brief(text, 2, "- "));
  return [...brief(fix.title, 2).map(colour.bold), ...blocksOf(fix).flat(), ...cautions];
}

export function holdersPart(title: string, all: readonly Holder[], total: number | null, rank: number): Part {
  const rows = all.slice(0, HOLDERS_SHOWN).map((holder) => ({
    ...holder,
    op:
      holder.op &&
      (all.some(({ source }) => source) ? endOfPath(holder.op, PATH_SHOWN) : shortened(holder.op, 48)),
  }));
  const [head, ...lines] = holderTable(rows, total);
  return {
    rank,
    most: HOLDERS_SHOWN + 3,
    head: [...brief(title, 2).map(colour.bold), head],
    items: lines.map((line) => [line]),
  };
}

export function insidePart(inside: { title: string; rows: Holder[] } | null, rank: number): Part {
  return inside
    ? holdersPart(inside.title, inside.rows.slice(0, VALUES_SHOWN), null, rank)
    : { rank, most: 0, items: [] };
}
