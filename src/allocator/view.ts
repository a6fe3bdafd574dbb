import type { Bins } from "./bins.js";
import type { Chunks } from "./chunks.js";
import { type AllocatorState, engineOf } from "./engine.js";
import type { Growth } from "./growth.js";
import type { Pool, Region } from "./pool.js";
import type { TimingCounter } from "./timing-counter.js";
import type { AlignedEngine } from "./xla/aligned-engine.js";
import type { Ends } from "./xla/ends.js";

type ChunkReaders = "address" | "size" | "isInUse" | "previous" | "next" | "stamp";
type OwnerReaders = "requestedSize" | "op" | "step" | "actionCount";

/** A pool, without the methods that change it. */
export interface PoolView extends Readonly<Pick<Pool, "bytes" | "peakBytes" | "chunksOf" | "emptyRegions">> {
  readonly regions: readonly Readonly<Region>[];
  readonly chunks: Pick<Chunks, ChunkReaders | OwnerReaders>;
  readonly bins: Pick<Bins, "bestFit" | "after" | "runnerUp" | "largestSize">;
}

/** What code outside the allocator may see of one. It is live, and follows the allocator as it runs. */
export interface AllocatorView
  extends AllocatorState,
    Readonly<
      Pick<
        AlignedEngine,
        | "terms"
        | "runnerUp"
        | "preview"
        | "options"
        | "labels"
        | "wasteCap"
        | "actionCount"
        | "bytesInUse"
        | "stats"
      >
    > {
  readonly pool: PoolView;
  readonly ends: Readonly<Ends> | null;
  readonly growth: Readonly<Pick<Growth, "nextRegionSize" | "roomWithout">>;
  readonly timing: Pick<TimingCounter, "mustWait"> | null;
  readonly history: ArrayLike<number>;
}

export function viewOf(state: AllocatorState): AllocatorView {
  // Every engine comes from `createEngine`.
  return engineOf(state) as AlignedEngine;
}
