import { type Chunk, NONE } from "../allocator/chunks.js";
import type { AllocatorState } from "../allocator/engine.js";
import { BIN_COUNT, binOf } from "../allocator/sizes.js";
import { viewOf } from "../allocator/view.js";
import type { Tag } from "../allocator/xla/ends.js";

/** A chunk as plain data, from an allocator, a dump or a log. What the source does not tell is null. */
export interface ChunkView {
  address: number;
  size: number;
  inUse: boolean;
  /** Whether a region is known to start here. Regions that touch can look like one. */
  startsRegion: boolean;
  requestedSize: number | null;
  op: string | null;
  step: bigint | null;
  /** From a trace: 1 for its first step id, 2 for the second, and so on. */
  stepOrder?: number;
  actionCount: number | null;
  freedAtCount: number | null;
  /** In a pool with two ends: the end that it belongs to, or the gap between them. */
  tag?: Tag;
  /** Only a trace has these. */
  shape?: string | null;
  dataType?: string | null;
}

/** A chunk that survives JSON: its step, which has 64 bits, is text. */
export type PlainChunk = Omit<ChunkView, "step"> & { step: string | null };

export function plainChunk(chunk: ChunkView): PlainChunk {
  return { ...chunk, step: chunk.step?.toString() ?? null };
}

/** TensorFlow draws a random id for each call of a function. Its order says more than its 19 digits. */
export function stepText({ step, stepOrder }: { step: bigint | string | null; stepOrder?: number }): string {
  if (step === null) return "";
  const id = BigInt.asIntN(64, BigInt(step));
  return stepOrder && (id < 0n || id >= 1_000_000_000n) ? `#${stepOrder}` : String(id);
}

export type SizedChunk = Pick<ChunkView, "size" | "inUse" | "tag">;

export interface BinTotals {
  bin: number;
  chunks: number;
  chunksInUse: number;
  bytes: number;
  bytesInUse: number;
}

export function chunkView(state: AllocatorState, chunk: Chunk): ChunkView {
  const { pool, labels, options, ends } = viewOf(state);
  const { chunks } = pool;
  const view: ChunkView = {
    address: chunks.address(chunk),
    size: chunks.size(chunk),
    inUse: chunks.isInUse(chunk),
    startsRegion: chunks.previous(chunk) === NONE,
    requestedSize: chunks.requestedSize(chunk),
    op: labels.text(chunks.op(chunk)) ?? null,
    step: labels.step(chunks.step(chunk)) ?? null,
    stepOrder: chunks.step(chunk),
    actionCount: chunks.actionCount(chunk),
    freedAtCount: options.timingCounter ? chunks.stamp(chunk) : null,
  };
  if (ends) view.tag = ends.tagOf(view.address);
  return view;
}

/** Every chunk of an allocator, by address. */
export function chunkViews(state: AllocatorState): ChunkView[] {
  return [...eachChunkView(state)];
}

export function* eachChunkView(state: AllocatorState): Generator<ChunkView> {
  const { pool } = viewOf(state);
  for (const region of pool.regions) {
    for (const chunk of pool.chunksOf(region)) yield chunkView(state, chunk);
  }
}

/** TensorFlow's bin table, which counts a chunk under its size whether it is free or not. It leaves out the gap. */
export function binTotals(chunks: Iterable<SizedChunk>): BinTotals[] {
  const bins = Array.from(
    { length: BIN_COUNT },
    (_, bin): BinTotals => ({ bin, chunks: 0, chunksInUse: 0, bytes: 0, bytesInUse: 0 }),
  );
  for (const { size, inUse, tag } of chunks) {
    if (tag === "central_gap") continue;
    const totals = bins[binOf(size)];
    totals.chunks++;
    totals.bytes += size;
    if (inUse) {
      totals.chunksInUse++;
      totals.bytesInUse += size;
    }
  }
  return bins;
}

/** The bin that a dump or a report gives a chunk: -1 for one in use, and for the gap. */
export function statedBin({ size, inUse, tag }: SizedChunk): number {
  return inUse || tag === "central_gap" ? -1 : binOf(size);
}

export function largestFreeChunk(chunks: readonly SizedChunk[]): number {
  return chunks.reduce((largest, { inUse, size }) => (inUse ? largest : Math.max(largest, size)), 0);
}

/** How many live chunks there are of each size, smallest first. */
export function countBySize(chunks: readonly SizedChunk[]): { size: number; count: number }[] {
  const counts = new Map<number, number>();
  for (const { inUse, size } of chunks) if (inUse) counts.set(size, (counts.get(size) ?? 0) + 1);
  return Array.from(counts, ([size, count]) => ({ size, count })).sort((a, b) => a.size - b.size);
}

export function splitIntoRegions(chunks: readonly ChunkView[]): ChunkView[][] {
  const regions: ChunkView[][] = [];
  for (const chunk of chunks) {
    if (chunk.startsRegion || regions.length === 0) regions.push([]);
    regions[regions.length - 1].push(chunk);
  }
  return regions;
}
