import { HOLE, PENDING } from "../allocator/torch/cache.js";
import { CACHING_ENGINE, type CachingState } from "../allocator/torch/engine.js";
import { roundRequest } from "../allocator/torch/sizes.js";
import type { ChunkView } from "../model/chunks.js";
import { fromChunks, type Snapshot } from "../model/snapshot.js";

export function isCachingState(state: object): state is CachingState {
  return CACHING_ENGINE in Object(state);
}

/** Every block that has memory, by address. Each mapped run of an expandable segment is a region. */
export function blockViews({ [CACHING_ENGINE]: { cache, options } }: CachingState): ChunkView[] {
  const { blocks } = cache;
  const views: ChunkView[] = [];
  for (const segment of cache.segments) {
    const { stream, isSmall, pool } = segment.list;
    let startsRegion = true;
    for (const block of cache.blocksOf(segment)) {
      const [state, inUse] = [blocks.state(block), !blocks.isBinned(block)];
      if (state !== HOLE)
        views.push({
          address: blocks.address(block),
          size: blocks.size(block),
          inUse,
          startsRegion,
          requestedSize: inUse ? blocks.requestedSize(block) : null,
          op: (inUse && options.labels.text(blocks.op(block))) || null,
          step: null,
          actionCount: null,
          freedAtCount: null,
          stream,
          isSmall,
          pool,
          isExpandable: segment.isExpandable,
          ...(state === PENDING && { isPending: true }),
        });
      startsRegion = state === HOLE;
    }
  }
  return views.sort((a, b) => a.address - b.address);
}

/** A pending block counts as in use, since no request can have it. */
export function snapshotOfCache(
  state: CachingState,
  failure?: { requestedBytes: number; op: string | null },
): Snapshot {
  const { options, peakAllocated, allocations } = state[CACHING_ENGINE];
  const chunks = blockViews(state);
  const snapshot = fromChunks(chunks);
  const rounded = failure && roundRequest(failure.requestedBytes, options.conf);
  return {
    ...snapshot,
    source: "simulation",
    family: "torch",
    framework: "pytorch",
    allocator: options.name,
    request: rounded ? [rounded, rounded] : null,
    op: failure?.op ?? null,
    hasFailed: failure !== undefined,
    limit: options.limit,
    peakBytesInUse: Math.max(peakAllocated, snapshot.bytesInUse ?? 0),
    numAllocs: allocations,
    lastAction: allocations,
  };
}
