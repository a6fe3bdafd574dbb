import { firstIndexWhere } from "../../base/arrays.js";
import { formatBytes } from "../../base/units.js";
import { CHUNK_KIND, type PoolPicture } from "../worker/pool-picture.js";
import type { Palette } from "./palette.js";
import { DIMMED, OTHER, UNKNOWN } from "./palette.js";

export const POOL_ROW_HEIGHT = 24;
const GAP = 5;
const LEFT = 66;
/** The palette's fill for the kinds of chunk that are not drawn as plainly in use. */
export const FILLS: Record<number, number> = {
  [CHUNK_KIND.unknown]: UNKNOWN,
  [CHUNK_KIND.upperEnd]: 2,
  [CHUNK_KIND.gap]: DIMMED,
  [CHUNK_KIND.pending]: 1,
  [CHUNK_KIND.hole]: OTHER,
};

/** The pool as one long strip, folded into rows like a page of text. */
export function drawPool(
  context: CanvasRenderingContext2D,
  canvasWidth: number,
  picture: PoolPicture,
  palette: Palette,
): void {
  const { rows, offset, requested, kind, regionOffsets } = picture;
  const width = canvasWidth - LEFT - 1;
  const total = offset[kind.length];
  const scale = (width * rows) / total;
  const strip = (from: number, to: number, colour: string, inset = 0): void => {
    context.fillStyle = colour;
    for (let row = Math.floor(from / width); row < rows && row * width < to; row++) {
      const x = Math.max(0, from - row * width);
      context.fillRect(
        LEFT + x,
        row * POOL_ROW_HEIGHT + 3 + inset,
        Math.min(width, to - row * width) - x,
        POOL_ROW_HEIGHT - GAP - 2 * inset,
      );
    }
  };
  Object.assign(context, {
    font: "11px system-ui, sans-serif",
    textAlign: "right",
    textBaseline: "middle",
    strokeStyle: palette.grid,
    lineWidth: 1,
  });
  strip(0, width * rows, palette.free);
  for (let row = 0; row < rows; row++) {
    context.fillStyle = palette.text;
    context.fillText(formatBytes(Math.round((total * row) / rows)), LEFT - 8, (row + 0.5) * POOL_ROW_HEIGHT);
    context.strokeRect(LEFT - 0.5, row * POOL_ROW_HEIGHT + 2.5, width + 1, POOL_ROW_HEIGHT - GAP + 1);
  }

  let paintedTo = 0;
  for (let at = 0; at < kind.length; at++) {
    const [from, to] = [offset[at] * scale, offset[at + 1] * scale];
    if (kind[at] === CHUNK_KIND.free || to <= paintedTo) continue;
    paintedTo = Math.max(to, from + 1);
    // A hairline parts wide chunks from their neighbours.
    const end = to - from > 4 ? to - 1 : paintedTo;
    const paddingFrom = from + requested[at] * scale;
    const isPadded = end - paddingFrom >= 1 && to - from > 2;
    strip(from, isPadded ? paddingFrom : end, palette.fills[FILLS[kind[at]] ?? 0]);
    if (isPadded) strip(paddingFrom, end, palette.fills[4], 5);
  }
  for (let at = kind.indexOf(CHUNK_KIND.inTheWay); at >= 0; at = kind.indexOf(CHUNK_KIND.inTheWay, at + 1)) {
    strip(offset[at] * scale, Math.max(offset[at + 1] * scale, offset[at] * scale + 2), palette.failure, -2);
  }
  for (const start of regionOffsets) strip(start * scale - 1, start * scale + 1, palette.text, -3);
}

/** The index of the chunk under a point; -1 if there is none. */
export function chunkAt(
  canvasWidth: number,
  { rows, offset, kind }: PoolPicture,
  x: number,
  y: number,
): number {
  const width = canvasWidth - LEFT - 1;
  if (x < LEFT || x > LEFT + width) return -1;
  const bytes = ((Math.floor(y / POOL_ROW_HEIGHT) + (x - LEFT) / width) / rows) * offset[kind.length];
  const index = firstIndexWhere(kind.length, (at) => offset[at + 1] > bytes);
  return index < kind.length ? index : -1;
}

/** The middle of a chunk. */
export function pointOf(
  canvasWidth: number,
  { rows, offset, kind }: PoolPicture,
  index: number,
): { x: number; y: number } {
  const row = (rows * (offset[index] + offset[index + 1])) / 2 / offset[kind.length];
  return { x: LEFT + (row % 1) * (canvasWidth - LEFT - 1), y: (Math.floor(row) + 0.5) * POOL_ROW_HEIGHT };
}
