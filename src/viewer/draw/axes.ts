import { formatBytes, formatCount } from "../../base/units.js";
import type { Palette } from "./palette.js";

export type Span = readonly [from: number, to: number];

/** A canvas in CSS pixels, and the rectangle of it that holds data. */
export interface Plot {
  context: CanvasRenderingContext2D;
  palette: Palette;
  left: number;
  top: number;
  width: number;
  height: number;
  /** The events and the bytes that the rectangle spans. Bytes rise upward. */
  time: Span;
  space: Span;
}

const MARGIN = { left: 66, right: 10, top: 16, bottom: 22 };

export function plotOf(
  context: CanvasRenderingContext2D,
  size: { width: number; height: number },
  rest: Pick<Plot, "palette" | "time" | "space">,
): Plot {
  const { left, right, top, bottom } = MARGIN;
  return {
    context,
    left,
    top,
    width: Math.max(1, size.width - left - right),
    height: Math.max(1, size.height - top - bottom),
    ...rest,
  };
}

export function xOf({ left, width, time: [from, to] }: Plot, events: number): number {
  return left + ((events - from) / (to - from)) * width;
}

export function yOf({ top, height, space: [from, to] }: Plot, bytes: number): number {
  return top + height - ((bytes - from) / (to - from)) * height;
}

function ticks([from, to]: Span, step: number): number[] {
  const first = Math.ceil(from / step);
  return Array.from(
    { length: Math.max(0, Math.floor(to / step) - first + 1) },
    (_, index) => (first + index) * step,
  );
}

export function drawAxes(plot: Plot): void {
  const { context, palette, left, top, width, height, time, space } = plot;
  Object.assign(context, {
    font: "11px system-ui, sans-serif",
    fillStyle: palette.text,
    strokeStyle: palette.grid,
    lineWidth: 1,
  });
  context.strokeRect(left - 0.5, top - 0.5, width + 1, height + 1);

  const rough = Math.max(1, ((time[1] - time[0]) / width) * 80);
  const decade = 10 ** Math.floor(Math.log10(rough));
  Object.assign(context, { textAlign: "center", textBaseline: "top" });
  for (const tick of ticks(time, decade * Number([1, 2, 5, 10].find((factor) => decade * factor >= rough)))) {
    const x = xOf(plot, tick);
    context.fillRect(x - 0.5, top + height + 1, 1, 4);
    if (x < left + width - 18) context.fillText(formatCount(tick), x, top + height + 7);
  }
  context.textAlign = "left";
  context.fillText("events", 2, top + height + 7);

  const step = 2 ** Math.ceil(Math.log2(Math.max(256, ((space[1] - space[0]) / height) * 30)));
  // Four digits cannot tell ticks apart when zoomed far in, so they are then given from the lowest.
  const all = ticks(space, step);
  const base = space[1] / step > 900 ? all[0] : 0;
  Object.assign(context, { textAlign: "right", textBaseline: "middle" });
  for (const tick of all) {
    const y = yOf(plot, tick);
    context.fillRect(left - 5, y - 0.5, 4, 1);
    context.fillText(
      base > 0 && tick > base ? `+${formatBytes(tick - base)}` : formatBytes(tick),
      left - 8,
      y,
    );
  }
}

/** Every failure in view has a line, however many share a pixel, and so has the peak. */
export function drawMarks(
  plot: Plot,
  { failuresAt, peakAt }: { failuresAt: number[]; peakAt: number },
): void {
  const { context, palette, left, top, width, height } = plot;
  const isInView = (x: number): boolean => x >= left - 1 && x <= left + width + 1;
  const flag = (x: number, hasLine: boolean): void => {
    if (hasLine) context.fillRect(x - 0.75, top, 1.5, height);
    context.fill(new Path2D(`M${x - 5} ${top - 9}h10l-5 9z`));
  };
  context.fillStyle = palette.text;
  if (isInView(xOf(plot, peakAt))) flag(xOf(plot, peakAt), false);
  context.fillStyle = palette.failure;
  let [lastFlag, lastLine] = [-Infinity, -Infinity];
  for (const at of failuresAt) {
    const x = xOf(plot, at);
    if (!isInView(x) || x - lastFlag < 1) continue;
    // Thousands of lines would hide the picture, so crowded failures keep only their flags.
    const hasLine = x - lastLine > 40;
    flag(x, hasLine);
    lastFlag = x;
    if (hasLine) lastLine = x;
  }
}
