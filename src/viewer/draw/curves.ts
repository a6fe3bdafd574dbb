import type { Terms } from "../../model/family.js";
import type { Curves } from "../../questions/replay/history.js";
import type { RunPicture } from "../worker/run-picture.js";
import { drawAxes, drawMarks, type Plot, xOf, yOf } from "./axes.js";
import { OTHER } from "./palette.js";

/** In the order in which they are drawn, the last on top. */
export const CURVES: { name: keyof Curves; label(terms: Terms): string; colour: number }[] = [
  { name: "pool", label: ({ pool }) => pool, colour: OTHER },
  { name: "largestFree", label: ({ chunk }) => `largest free ${chunk}`, colour: 2 },
  { name: "requested", label: () => "requested", colour: 1 },
  { name: "inUse", label: ({ inUse }) => inUse, colour: 0 },
];

const BLOCK = 32;

/** The least and the greatest value of each block, so that a wide view need not visit every event. */
const summaries = new WeakMap<Float64Array, { least: Float64Array; most: Float64Array }>();

function summaryOf(values: Float64Array): { least: Float64Array; most: Float64Array } {
  let summary = summaries.get(values);
  if (summary) return summary;
  const blocks = Math.ceil(values.length / BLOCK);
  summary = { least: new Float64Array(blocks).fill(Infinity), most: new Float64Array(blocks) };
  for (let at = 0; at < values.length; at++) {
    const block = (at / BLOCK) | 0;
    if (values[at] < summary.least[block]) summary.least[block] = values[at];
    if (values[at] > summary.most[block]) summary.most[block] = values[at];
  }
  summaries.set(values, summary);
  return summary;
}

/** The least and the greatest of the values from `first` to `last`, both included. */
export function extremes(
  values: Float64Array,
  first = 0,
  last = values.length - 1,
): [least: number, most: number] {
  const summary = summaryOf(values);
  let least = Infinity;
  let most = 0;
  for (let at = first; at <= last; at++) {
    const isBlock = at % BLOCK === 0 && at + BLOCK <= last;
    const low = isBlock ? summary.least[at / BLOCK] : values[at];
    const high = isBlock ? summary.most[at / BLOCK] : low;
    if (low < least) least = low;
    if (high > most) most = high;
    if (isBlock) at += BLOCK - 1;
  }
  return [least, most];
}

/** Each column of pixels spans all the values that fall in it, so no peak is sampled away. */
export function drawCurves(plot: Plot, run: RunPicture): void {
  const { context, palette, left, top, width, height, time } = plot;
  context.fillStyle = palette.free;
  context.fillRect(left, top, width, height);
  const momentAt = (column: number): number =>
    Math.min(run.events, Math.floor(time[0] + (column / width) * (time[1] - time[0])));
  const columns = Math.min(width, Math.ceil(xOf(plot, run.events + 1) - left));
  context.save();
  context.clip(new Path2D(`M${left} ${top}h${width}v${height}h${-width}z`));
  for (const { name, colour } of CURVES) {
    const values = run.curves[name];
    if (!values) continue;
    const spans = Array.from({ length: columns }, (_, column) =>
      extremes(values, momentAt(column), momentAt(column + 1)).map((bytes) =>
        Math.min(bytes, 2 * plot.space[1]),
      ),
    );
    context.fillStyle = palette.fills[colour];
    // The body of a busy curve is faint, or it would bury those under it.
    context.globalAlpha = time[1] - time[0] > 2 * width ? 0.45 : 1;
    for (const [column, [least, most]] of spans.entries()) {
      if (most > least)
        context.fillRect(
          left + column,
          yOf(plot, most) | 0,
          1,
          Math.ceil(yOf(plot, least) - yOf(plot, most)),
        );
    }
    context.globalAlpha = 1;
    for (const [column, [, most]] of spans.entries())
      context.fillRect(left + column, Math.min(yOf(plot, most) - 1, top + height - 2) | 0, 1, 2);
  }
  context.restore();
  drawAxes(plot);
  drawMarks(plot, run);
}
