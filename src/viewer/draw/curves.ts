import type { RunPicture } from "../worker/run.js";
import type { Curves } from "../worker/run-data.js";
import { drawAxes, drawMarks, type Plot, xOf, yOf } from "./axes.js";
import { OTHER } from "./palette.js";

/** In the order in which they are drawn, the last on top. */
export const CURVES: { name: keyof Curves; label: string; colour: number }[] = [
  { name: "pool", label: "pool", colour: OTHER },
  { name: "largestFree", label: "largest free chunk", colour: 2 },
  { name: "requested", label: "requested", colour: 1 },
  { name: "inUse", label: "in use", colour: 0 },
];

const BLOCK = 64;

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
  let [least, most] = [Infinity, 0];
  for (let at = first; at <= last; ) {
    const isBlock = at % BLOCK === 0 && at + BLOCK <= last;
    least = Math.min(least, isBlock ? summary.least[at / BLOCK] : values[at]);
    most = Math.max(most, isBlock ? summary.most[at / BLOCK] : values[at]);
    at += isBlock ? BLOCK : 1;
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
  for (const { name, colour } of CURVES) {
    const values = run.curves[name];
    context.fillStyle = palette.fills[colour];
    for (let column = 0; values && column < width && left + column < xOf(plot, run.events + 1); column++) {
      const [least, most] = extremes(values, momentAt(column), momentAt(column + 1));
      // The lower edge of a busy curve is drawn faintly, or it would bury those under it.
      const [upper, lower] = [yOf(plot, most), yOf(plot, least)];
      context.globalAlpha = momentAt(column + 1) - momentAt(column) > 2 ? 0.45 : 1;
      context.fillRect(left + column, upper, 1, lower - upper);
      context.globalAlpha = 1;
      context.fillRect(left + column, Math.min(upper - 0.75, top + height - 1.5), 1, 1.5);
    }
  }
  drawAxes(plot);
  drawMarks(plot, run);
}
