import { sumOf } from "../../base/arrays.js";
import { type Chunk, NONE } from "../chunks.js";
import type { Cache } from "./cache.js";
import type { Expandable } from "./expandable.js";
import type { FreeList } from "./free-list.js";

// The three ways in which memory goes back to the driver.

/** Returns every free segment and every free page. A private pool keeps its own. */
export function releaseAll(cache: Cache, expandable: Expandable): void {
  for (const list of cache.sharedLists()) {
    for (const block of list.all()) {
      if (cache.isWhole(block)) cache.returnSegment(block);
      else if (cache.segmentOf(block).isExpandable) expandable.unmap(list, block);
    }
  }
}

/** Returns one oversize block that makes room for `wanted` bytes, or else several from the largest down. True if enough went. */
export function shed(cache: Cache, list: FreeList, wanted: number, maxSplitSize: number): boolean {
  const { blocks } = cache;
  const single = list.bins.bestFit(wanted);
  const oversize = single !== NONE && cache.isWhole(single) ? [single] : list.all().reverse();
  let returned = 0;
  for (const block of oversize) {
    if (returned >= wanted || blocks.size(block) < maxSplitSize) break;
    if (!cache.isWhole(block)) continue;
    returned += blocks.size(block);
    cache.returnSegment(block);
  }
  return returned >= wanted;
}

/** Returns large free segments, the older half or so in each pass, for as long as `isOver` holds. */
export function collect(cache: Cache, isOver: () => boolean): void {
  if (!isOver()) return;
  const ageOf = (block: Chunk): number => cache.searches - cache.blocks.stamp(block);
  let candidates = cache
    .sharedLists()
    .flatMap((list) => (list.isSmall ? [] : list.all()))
    .filter((block) => cache.isWhole(block));
  while (candidates.length > 0 && isOver()) {
    const mean = sumOf(candidates, ageOf) / candidates.length;
    const old = candidates.filter((block) => ageOf(block) >= mean);
    candidates = candidates.filter((block) => ageOf(block) < mean);
    for (const block of old) cache.returnSegment(block);
  }
}
