import type { Tag } from "../families/types.js";

/** What a region is for, in an allocator that keeps size classes, streams and pools apart. Pool 0 is the shared one. */
export interface RegionUse {
  isSmall: boolean;
  isExpandable: boolean;
  stream: number;
  pool: number;
}

/** A chunk as plain data, from an allocator, a dump or a log. What the source does not tell is null. */
export interface ChunkView extends Partial<RegionUse> {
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
  /** Whether it was freed while another stream still uses it. */
  isPending?: boolean;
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
  return stepOrder && stepNumberOf(id) === null ? `#${stepOrder}` : String(id);
}

/** A step's id if it counts the steps; null if it is random. */
export function stepNumberOf(id: bigint | null): bigint | null {
  return id !== null && id >= 0n && id < 1_000_000_000n ? id : null;
}

export type SizedChunk = Pick<ChunkView, "size" | "inUse" | "tag">;

export interface BinTotals {
  bin: number;
  /** The least size in it. */
  start: number;
  chunks: number;
  chunksInUse: number;
  bytes: number;
  bytesInUse: number;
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
