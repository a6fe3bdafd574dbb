import type { Labels } from "../../base/labels.js";
import { type Chunk, IN_USE, NONE } from "../chunks.js";
import type { Device } from "../device.js";
import { Cache, type CacheObserver, PENDING } from "./cache.js";
import type { Conf } from "./conf.js";
import { Expandable } from "./expandable.js";
import type { FreeList } from "./free-list.js";
import { collect, releaseAll, shed } from "./release.js";
import { maySpend, roundRequest, SMALL_LIMIT, segmentSizeFor, shouldSplit } from "./sizes.js";

export const CACHING_ENGINE: unique symbol = Symbol("caching engine");

/** Something that holds PyTorch's allocator: a `CachingAllocator`, or the result of a replay under it. */
export interface CachingState {
  readonly [CACHING_ENGINE]: CachingEngine;
}

export interface CachingEngineOptions {
  name: string;
  /** The device's total memory. What the allocator can really have of it is for the device to say. */
  limit: number;
  conf: Conf;
  device: Device;
  labels: Labels;
  observer?: CacheObserver | null;
  /** Finishes the pending frees, before the cache is emptied. */
  synchronize?: () => void;
}

/** PyTorch's CUDA caching allocator. It works on blocks, and trusts its caller. */
export class CachingEngine {
  readonly options: CachingEngineOptions;
  readonly cache: Cache;
  readonly expandable: Expandable;
  /** The most that may be reserved. */
  readonly cap: number;
  /** The sizes of the blocks in use, without those that are pending. */
  allocated = 0;
  peakAllocated = 0;
  allocations = 0;
  /** How often a request had to empty the cache, and how often that was not enough. */
  retries = 0;
  failures = 0;
  private readonly conf: Conf;
  private readonly collects: boolean;

  constructor(options: CachingEngineOptions) {
    const { limit, conf, device, observer = null } = options;
    [this.options, this.conf] = [options, conf];
    this.cache = new Cache(device, observer);
    this.expandable = new Expandable(this.cache, limit, conf.largeSegmentSize);
    this.cap = conf.memoryFraction < 1 ? Math.trunc(conf.memoryFraction * limit) : Infinity;
    this.collects = conf.collectAbove > 0 && this.cap < Infinity;
  }

  /** The block for a request, or NONE. `op` is a label, which is only kept. */
  allocate(bytes: number, stream: number, pool: number, op: number): Chunk {
    if (bytes === 0) return NONE;
    const rounded = roundRequest(bytes, this.conf);
    const list = this.cache.listFor(rounded <= SMALL_LIMIT, stream, pool);
    if (this.collects && !list.isSmall && pool === 0) this.cache.searches++;
    let block = this.find(list, rounded);
    if (block === NONE) block = this.obtain(list, rounded);
    if (block === NONE) return NONE;
    if (shouldSplit(rounded, this.cache.blocks.size(block) - rounded, this.conf))
      this.cache.carve(list, block, rounded);
    else list.bins.remove(block);
    this.handOut(block, bytes, op);
    return block;
  }

  /** Frees a block that is in use or pending. */
  free(block: Chunk): void {
    if (this.cache.blocks.isInUse(block)) this.allocated -= this.cache.blocks.size(block);
    this.cache.recycle(block);
  }

  /** Makes a block pending: the program has let go of it, and another stream has not. */
  retire(block: Chunk): void {
    this.allocated -= this.cache.blocks.size(block);
    this.cache.blocks.setState(block, PENDING);
  }

  emptyCache(): void {
    this.options.synchronize?.();
    releaseAll(this.cache, this.expandable);
  }

  /** The best fit. If that one may not be spent, no other is tried. */
  find(list: FreeList, rounded: number): Chunk {
    let block = list.bins.bestFit(rounded);
    if (block === NONE) return NONE;
    if (this.conf.isExpandable) block = this.expandable.leastExpandable(list, block);
    return maySpend(this.cache.blocks.size(block), rounded, this.conf) ? block : NONE;
  }

  /** Gives a block that is in no list to its owner. */
  handOut(block: Chunk, bytes: number, op: number): void {
    const { blocks } = this.cache;
    blocks.setState(block, IN_USE);
    blocks.setOwner(block, bytes, op, 0);
    this.allocations++;
    this.allocated += blocks.size(block);
    if (this.allocated > this.peakAllocated) this.peakAllocated = this.allocated;
  }

  /** Asks the driver, and gives more back before each new try. The list is not searched again. */
  private obtain(list: FreeList, rounded: number): Chunk {
    const { maxSplitSize, collectAbove } = this.conf;
    if (this.collects) collect(this.cache, () => this.isOver(this.cache.reserved, collectAbove));
    let block = this.grow(list, rounded);
    if (
      block === NONE &&
      maxSplitSize < Infinity &&
      shed(this.cache, list, Math.max(rounded, maxSplitSize), maxSplitSize)
    )
      block = this.grow(list, rounded);
    if (block !== NONE) return block;
    this.retries++;
    this.emptyCache();
    block = this.grow(list, rounded);
    if (block === NONE) this.failures++;
    return block;
  }

  /** A listed block of new memory, or NONE if the cap or the driver refuses. */
  private grow(list: FreeList, rounded: number): Chunk {
    const { cache } = this;
    const size = segmentSizeFor(rounded, this.conf);
    if (this.isOver(cache.reserved + size, 1)) return NONE;
    if (this.conf.isExpandable) return this.expandable.grow(list, rounded);
    const address = cache.device.map(size);
    if (address === null) return cache.refused(size);
    const block = cache.addSegment(list, address, size, false);
    cache.countMemory(block, size);
    return cache.recycle(block);
  }

  private isOver(bytes: number, shareOfCap: number): boolean {
    if (bytes <= Math.trunc(shareOfCap * this.cap)) return false;
    this.cache.observer?.onBound?.(bytes, shareOfCap * this.conf.memoryFraction);
    return true;
  }
}
