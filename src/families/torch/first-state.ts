import { type Chunk, NONE } from "../../allocator/chunks.js";
import type { CachingEngine } from "../../allocator/torch/engine.js";
import type { FreeList } from "../../allocator/torch/free-list.js";
import { SMALL_LIMIT } from "../../allocator/torch/sizes.js";
import { firstIndexWhere, groupBy } from "../../base/arrays.js";
import { type Extent, endOf } from "../../base/extents.js";
import { ALLOC, FAILED_ALLOC, REGION_ADDED } from "../../model/events.js";
import type { MidRunStart, Region, StartBlock, Trace } from "../../model/trace.js";

/** Lays out the segments and the live blocks that a recording states. Returns each start block's record, or NONE. */
export function restoreStart(engine: CachingEngine, trace: Trace, start: MidRunStart): Chunk[] {
  const { cache, expandable } = engine;
  const live = start.blocks.toSorted((a, b) => Number(a.address) - Number(b.address));
  const placed = new Map<StartBlock, Chunk>();
  /** Cuts a stretch off the front of a block that is in no list, and returns the rest. */
  const cut = (block: Chunk, size: number): Chunk =>
    size < cache.blocks.size(block) ? cache.split(block, size) : NONE;
  const fill = (list: FreeList, whole: Chunk, region: Extent): void => {
    cache.countMemory(whole, region.size);
    let rest = whole;
    for (
      let at = firstIndexWhere(live.length, (each) => Number(live[each].address) >= region.address);
      rest !== NONE;
      at++
    ) {
      const next: StartBlock | undefined = live[at];
      const gap = Number(next?.address) - cache.blocks.address(rest);
      if (!next || gap >= cache.blocks.size(rest)) break;
      // A damaged file may have blocks that overlap, or that have no size.
      if (gap < 0 || next.chunkBytes <= 0) continue;
      const block = gap > 0 ? cache.split(rest, gap) : rest;
      if (gap > 0) cache.enlist(list, rest);
      rest = cut(block, next.chunkBytes);
      engine.handOut(block, next.bytes, 0);
      placed.set(next, block);
    }
    if (rest !== NONE) cache.enlist(list, rest);
  };
  const listOf = ({ use }: Region): FreeList =>
    cache.listFor(use?.isSmall ?? false, use?.stream ?? 0, use?.pool ?? 0);
  const regions = trace.recordedRegions.toSorted((a, b) => a.address - b.address);
  for (const region of regions.filter(({ use }) => !use?.isExpandable))
    fill(listOf(region), cache.addSegment(listOf(region), region.address, region.size, false), region);
  for (const [list, runs] of groupBy(
    regions.filter(({ use }) => use?.isExpandable),
    listOf,
  )) {
    const size = expandable.reservationSize(list);
    let rest = NONE;
    for (const run of runs) {
      const gap = rest === NONE ? -1 : run.address - cache.blocks.address(rest);
      if (gap < 0 || gap + run.size > cache.blocks.size(rest)) {
        if (rest !== NONE) expandable.addHole(list, rest);
        const base =
          run === runs[0]
            ? lowestPageOf(trace, list, run.address, expandable.pageOf(list), size)
            : run.address;
        rest = cache.addSegment(list, base, Math.max(size, endOf(run) - base), true);
      }
      const before = run.address - cache.blocks.address(rest);
      const mapped = before > 0 ? cache.split(rest, before) : rest;
      if (before > 0) expandable.addHole(list, rest);
      rest = cut(mapped, run.size);
      fill(list, mapped, run);
    }
    if (rest !== NONE) expandable.addHole(list, rest);
  }
  return start.blocks.map((block) => placed.get(block) ?? NONE);
}

/** A snapshot leaves out the unmapped start of an expandable segment, which shows when the trace maps it. */
function lowestPageOf(trace: Trace, list: FreeList, firstRun: number, page: number, size: number): number {
  let [lowest, added] = [firstRun, Infinity];
  for (const batch of trace.batches()) {
    for (let index = 0; index < batch.length; index++) {
      if (batch.kind[index] === REGION_ADDED)
        added = Math.min(added, batch.number("address", index) ?? Infinity);
      if (added === Infinity || (batch.kind[index] !== ALLOC && batch.kind[index] !== FAILED_ALLOC)) continue;
      const isOwn =
        batch.bytes[index] <= SMALL_LIMIT === list.isSmall && (batch.stream?.[index] || 0) === list.stream;
      if (isOwn && (firstRun - added) % page === 0 && firstRun - added < size / 2)
        lowest = Math.min(lowest, added);
      added = Infinity;
    }
  }
  return lowest;
}
