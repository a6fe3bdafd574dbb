import { binOf } from "../allocator/sizes.js";
import { formatBytes, formatCount, KiB } from "../base/units.js";
import type { ChunkView } from "../model/chunks.js";

const MOST_CHUNKS = 40;
const NEIGHBOURS = 3;
const SIZES_PER_BIN = 5;

/** The pool and its bins at one instant. Of a large pool, only the chunks around the focus. */
export interface Picture {
  chunks: ChunkView[];
  hiddenChunks: number;
  /** The address of the chunk that a decision is about. */
  focus: number | null;
  /** The bins that hold free chunks, each with its smallest few. Null for an allocator that has none. */
  bins: { bin: number; count: number; sizes: number[] }[] | null;
}

export function pictureOfChunks(all: ChunkView[], focus: number | null, mostChunks = MOST_CHUNKS): Picture {
  const free = all
    .filter((chunk) => !chunk.inUse && chunk.tag !== "central_gap")
    .sort((a, b) => a.size - b.size);
  const bins: NonNullable<Picture["bins"]> = [];
  for (const { size } of free) {
    if (bins.at(-1)?.bin !== binOf(size)) bins.push({ bin: binOf(size), count: 0, sizes: [] });
    const last = bins[bins.length - 1];
    if (last.count++ < SIZES_PER_BIN) last.sizes.push(size);
  }
  const centre = focus ?? free.at(-1)?.address ?? 0;
  const at = Math.max(
    0,
    all.findLastIndex((chunk) => chunk.address <= centre),
  );
  const chunks =
    all.length <= mostChunks ? all : all.slice(Math.max(0, at - NEIGHBOURS), at + NEIGHBOURS + 1);
  return { chunks, hiddenChunks: all.length - chunks.length, focus, bins };
}

/** Exact, so that a reader can follow the arithmetic: plain bytes, unless a large size is round. */
export function exactSize(bytes: number, unit = " bytes"): string {
  const short = formatBytes(bytes);
  const [, number, prefix] = /^([\d.]+) ([KMGTP])iB$/.exec(short) ?? [];
  const isRound = prefix !== undefined && Number(number) * KiB ** ("KMGTP".indexOf(prefix) + 1) === bytes;
  return isRound && bytes >= 64 * KiB
    ? short
    : formatCount(bytes) + (bytes === 1 ? unit.replace("s", "") : unit);
}
