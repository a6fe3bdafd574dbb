import { sumOf } from "../../base/arrays.js";
import { plural } from "../../base/units.js";
import { type ChunkView, splitIntoRegions } from "../../model/chunks.js";
import { shortName, UNKNOWN_STRETCH } from "../../model/origin.js";
import type { Step } from "../../teach/narrate.js";
import { exactSize, type Picture } from "../../teach/picture.js";
import { asText, colour, wrapped } from "../terminal.js";
import type { Markup } from "./markup.js";

export const PICTURE_LEGEND =
  "Pictures show # for requested, x for padding and . for free, over each size and @address.";

const WIDTH = 88;
const LEAD = 8;
const LONGEST_NAME = 20;

type Where = (address: number) => string;

/** The pool with its bins below. A chunk is as wide as its share, or as its labels if that is more. */
export function* pictureView(
  label: string,
  { chunks, hiddenChunks, bins }: Picture,
  where: Where,
): Generator<string> {
  const total = sumOf(chunks, (chunk) => chunk.size);
  const lead = (text: string): string => colour.dim(text.padEnd(LEAD));
  if (chunks.length === 0) yield `${lead(label)}(no pool yet)`;
  for (const [region, own] of splitIntoRegions(chunks).entries()) {
    const lines = rowsOf(own.map((chunk) => boxOf(chunk, (chunk.size / total) * WIDTH * 0.7, where)));
    const title = region === 0 ? label : "+region";
    yield* lines.map((line, index) => (lead(index === 0 ? title : "") + line).trimEnd());
  }
  if (hiddenChunks > 0) yield `${lead("")}(and ${plural(hiddenChunks, "other chunk")})`;
  if (!bins) return;
  const filed = bins.map(({ bin, count, sizes }) => {
    const listed =
      hiddenChunks > 0
        ? plural(count, "chunk")
        : sizes.map((size) => exactSize(size, "")).join(" and ") + (count > sizes.length ? " and more" : "");
    return `bin ${bin}: ${listed}`;
  });
  if (chunks.length > 0) yield* wrapped(filed.join("; ") || "all bins are empty", " ".repeat(LEAD));
}

export function* stepView(
  step: Step,
  where: Where,
  markup: Markup,
  options: { showsBefore: boolean; number?: string },
): Generator<string> {
  yield* ["", markup.heading(2, `${options.number ?? ""}${step.title}`)];
  if (options.showsBefore) yield* markup.block(pictureView("Before", step.before, where));
  for (const { text } of step.decisions) yield* markup.item(text);
  yield* markup.block(pictureView("After", step.after, where));
}

function boxOf(
  { address, size, inUse, requestedSize, op, freedAtCount, tag }: ChunkView,
  share: number,
  where: Where,
): string[] {
  const name = inUse
    ? asText(op === UNKNOWN_STRETCH ? "unknown" : shortName(op ?? "")).slice(0, LONGEST_NAME)
    : freedAtCount
      ? `stamp ${freedAtCount}`
      : tag === "central_gap"
        ? "gap"
        : "";
  const labels = [exactSize(size, ""), `@${where(address)}`];
  const width = Math.max(Math.round(share), name.length + 3, ...labels.map((text) => text.length + 1));
  const padding = inUse
    ? Math.ceil(((width - 2 - name.length) * (size - (requestedSize ?? size))) / size)
    : 0;
  const inside = name.padEnd(width - 2 - padding, inUse ? "#" : ".") + "x".repeat(padding);
  return [`[${inside}]`, ...labels.map((text) => text.padEnd(width))];
}

function rowsOf(boxes: string[][]): string[] {
  const rows: string[][] = [];
  for (const box of boxes) {
    const last = rows.at(-1);
    if (last && last[0].length + box[0].length <= WIDTH)
      rows[rows.length - 1] = last.map((line, at) => line + box[at]);
    else rows.push(box);
  }
  return rows.flat();
}
