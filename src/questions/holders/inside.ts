import { groupBy, sumOf } from "../../base/arrays.js";
import { formatBytes } from "../../base/units.js";
import type { Origins } from "../../model/origin.js";
import { type Pass, type Program, temporariesOf } from "../../model/program.js";
import type { Holder, Tally } from "./tally.js";

/** The values in a program's temporary buffer, as holders. */
export function insideOf({ values }: Program): Holder[] {
  return values.map(({ op, source, pass, shape, count, bytes }) => ({
    op,
    size: null,
    source,
    chunks: count,
    bytes,
    shapes: [shape],
    pass,
  }));
}

/** Adds those values to a tally, or with -1 takes them away, under scopes of their buffer. Returns their bytes. */
export function tallyInside(
  tally: Tally,
  origins: Origins,
  { name, values }: Program,
  sign: 1 | -1 = 1,
): number {
  for (const { scope, count, bytes } of values)
    tally.add(
      origins.ofName(`${temporariesOf(name)}/${scope ?? "(no name)"}`),
      0,
      sign * count,
      sign * bytes,
    );
  return sumOf(values, ({ bytes }) => bytes);
}

/** The layers of a deep model share their lines. Each row has the op and the shape of its largest value. */
export function byLine(inside: readonly Holder[]): Holder[] {
  return Array.from(
    groupBy(inside, ({ op, source, pass }) => `${pass} ${source ?? op}`).values(),
    (alike) => ({
      ...alike.reduce((a, b) => (b.bytes / b.chunks > a.bytes / a.chunks ? b : a)),
      chunks: sumOf(alike, ({ chunks }) => chunks),
      bytes: sumOf(alike, ({ bytes }) => bytes),
    }),
  ).sort((a, b) => b.bytes - a.bytes);
}

export function bytesOfPass(inside: readonly Pick<Holder, "pass" | "bytes">[], pass: Pass): number {
  return sumOf(inside, (each) => (each.pass === pass ? each.bytes : 0));
}

/** What a buffer holds, in a sentence. */
export function insideTitle({ op, inside = [] }: Pick<Holder, "op" | "inside">): string {
  const total = sumOf(inside, ({ bytes }) => bytes);
  const unnamed = sumOf(inside, (each) => ((each.op ?? each.source) === null ? each.bytes : 0));
  const passes = (["forward", "backward"] as const)
    .filter((pass) => bytesOfPass(inside, pass) > 0)
    .map((pass) => `${formatBytes(bytesOfPass(inside, pass))} ${pass}`);
  const parts = [...passes, `${unnamed > 0 ? formatBytes(unnamed) : "none"} unnamed`];
  return `Inside ${op} (${formatBytes(total)} at its own peak: ${parts.join(", ")})`;
}

/** A smaller buffer is no part of the answer. */
const SHARE_OPENED = 0.05;

/** The largest temporary buffer among some holders, by line. */
export function insideWorthShowing(
  holders: readonly Holder[],
  total: number,
): { title: string; rows: Holder[] } | null {
  const holder = holders.find(({ inside, bytes }) => inside?.length && bytes >= SHARE_OPENED * total);
  if (!holder?.inside) return null;
  return {
    title: insideTitle(holder),
    rows: byLine(holder.inside).filter(({ bytes }) => bytes >= holder.bytes / 1000),
  };
}
