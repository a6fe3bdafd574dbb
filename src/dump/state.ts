import { type Chunk, NONE } from "../allocator/chunks.js";
import type { AllocatorState } from "../allocator/engine.js";
import { BIN_COUNT, binOf, binStart, roundUp } from "../allocator/sizes.js";
import { viewOf } from "../allocator/view.js";
import { tagAt } from "../allocator/xla/ends.js";
import { endFor } from "../allocator/xla/rules.js";
import type { Range } from "../base/range.js";
import type { BinTotals, ChunkView, SizedChunk } from "../model/chunks.js";
import { fromChunks, type Snapshot } from "../model/snapshot.js";
import { blockViews, isCachingState } from "./cache-state.js";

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
  if (isCachingState(state)) return yield* blockViews(state);
  const { pool } = viewOf(state);
  for (const region of pool.regions) {
    for (const chunk of pool.chunksOf(region)) yield chunkView(state, chunk);
  }
}

/** TensorFlow's bin table, which counts a chunk under its size whether it is free or not. It leaves out the gap. */
export function binTotals(chunks: Iterable<SizedChunk>): BinTotals[] {
  const bins = Array.from(
    { length: BIN_COUNT },
    (_, bin): BinTotals => ({
      bin,
      start: binStart(bin),
      chunks: 0,
      chunksInUse: 0,
      bytes: 0,
      bytesInUse: 0,
    }),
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

export function exactRequest(bytes: number): Range {
  return [roundUp(bytes), roundUp(bytes)];
}

export function snapshotOfState(
  state: AllocatorState,
  failure?: { requestedBytes: number; op: string | null; collective?: boolean },
): Snapshot {
  const allocator = viewOf(state);
  const { name, limit, allowGrowth, garbageCollection, rules, timingCounter } = allocator.options;
  const { peakBytesInUse, numAllocs, largestAllocSize } = allocator.stats();
  return {
    ...fromChunks(chunkViews(state)),
    source: "simulation",
    allocator: name,
    request: failure ? exactRequest(failure.requestedBytes) : null,
    op: failure?.op ?? null,
    hasFailed: failure !== undefined && !timingCounter,
    isTwoEnded: rules !== "classic",
    requestEnd: failure && rules !== "classic" ? endFor(rules, failure.collective ?? false) : null,
    limit,
    settings: { allowGrowth, garbageCollection },
    peakBytesInUse,
    numAllocs,
    largestAllocSize,
    lastAction: allocator.actionCount,
  };
}

/** Gives each chunk of a pool with two ends its end, by where the gap lies. */
export function tagEnds(chunks: ChunkView[], lowerEnd: number, upperStart: number): void {
  for (const chunk of chunks) chunk.tag = tagAt({ base: 0, lowerEnd, upperStart }, chunk.address);
}
