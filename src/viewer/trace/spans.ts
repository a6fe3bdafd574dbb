import type { Span } from "../draw/axes.js";

/** Zoom stops at this many events, and this many bytes. */
const NARROWEST = { time: 8, space: 4096 };
export type Axis = keyof typeof NARROWEST;

export function spanOfText(text: string | undefined, axis: Axis, total: number, usual: Span): Span {
  const [from, to] = (text ?? "").split("_").map(Number);
  return Number.isFinite(from) && to > from ? clamped([from, to], axis, total) : clamped(usual, axis, total);
}

export function spanText(span: Span, axis: Axis, total: number): string {
  return clamped(span, axis, total)
    .map((end) => Number(end.toFixed(2)))
    .join("_");
}

/** Zooms in by `factor`, keeping still the point that lies `share` of the way along. */
export function zoomed([from, to]: Span, axis: Axis, factor: number, share: number): Span {
  const length = Math.max(NARROWEST[axis], (to - from) / factor);
  const start = from + (to - from - length) * share;
  return [start, start + length];
}

export function panned([from, to]: Span, share: number): Span {
  return [from + (to - from) * share, to + (to - from) * share];
}

function clamped([from, to]: Span, axis: Axis, total: number): Span {
  const length = Math.min(total, Math.max(NARROWEST[axis], to - from));
  const start = Math.max(0, Math.min(total - length, from));
  return [start, start + length];
}
