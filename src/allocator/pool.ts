import { Bins } from "./bins.js";
import { type Chunk, Chunks, NONE } from "./chunks.js";
import type { AllocatorObserver } from "./observer.js";

/** One block from the device, or several joined. Chunks tile it. */
export interface Region {
  readonly address: number;
  size: number;
  /** Never changes, because the lower chunk's record survives a merge. */
  readonly first: Chunk;
}

/** The regions and the chunks that tile them. It cuts and joins; the engine decides when. */
export class Pool {
  readonly chunks = new Chunks();
  readonly bins = new Bins(this.chunks);
  /** In order of address. */
  readonly regions: Region[] = [];
  bytes = 0;
  peakBytes = 0;
  private readonly observer: AllocatorObserver | null;
  private readonly changed: Chunk[] | null;
  private readonly usesStamps: boolean;

  /** With the timing counter, `changed` collects each record that leaves a bin. Without it, it is null. */
  constructor(observer: AllocatorObserver | null, changed: Chunk[] | null) {
    this.observer = observer;
    this.changed = changed;
    this.usesStamps = changed !== null;
  }

  unbin(chunk: Chunk): void {
    this.bins.remove(chunk);
    this.changed?.push(chunk);
  }

  /** Cuts a binned chunk down to `size`, and bins the rest in its stead. */
  split(chunk: Chunk, size: number): void {
    const { chunks } = this;
    const rest = chunks.acquire();
    chunks.setAddress(rest, chunks.address(chunk) + size);
    chunks.setSize(rest, chunks.size(chunk) - size);
    chunks.setSize(chunk, size);
    if (this.usesStamps) chunks.setStamp(rest, chunks.stamp(chunk));
    this.link(rest, chunks.next(chunk));
    this.link(chunk, rest);
    this.rebin(chunk, rest);
    this.observer?.onSplit?.(chunks.address(chunk), size, chunks.size(rest));
  }

  /** Merges an unbinned free chunk with its free neighbours, and bins and returns the result. */
  coalesce(chunk: Chunk, ignoreStamps: boolean): Chunk {
    const { chunks, bins } = this;
    const heedStamps = this.usesStamps && !ignoreStamps;
    let merged = chunk;
    // A neighbour stays in its bin until the end, as the result can often just take its place.
    let binned = NONE;
    const next = chunks.next(chunk);
    if (this.canMerge(chunk, next, heedStamps)) {
      this.absorb(chunk, next);
      binned = next;
    }
    const previous = chunks.previous(chunk);
    if (this.canMerge(chunk, previous, heedStamps)) {
      if (binned !== NONE) this.unbin(binned);
      this.absorb(previous, chunk);
      merged = binned = previous;
    }
    if (binned === NONE) bins.add(merged);
    else this.rebin(binned, merged);
    return merged;
  }

  /** Adds new memory as one free chunk. With `join`, it extends a region that ends at `address`. */
  addRegion(address: number, size: number, join: boolean): Chunk {
    const { chunks, regions } = this;
    const chunk = chunks.acquire();
    chunks.setAddress(chunk, address);
    chunks.setSize(chunk, size);
    chunks.setStamp(chunk, 0);
    chunks.setPrevious(chunk, NONE);
    chunks.setNext(chunk, NONE);

    const position = regions.findLastIndex((region) => region.address < address) + 1;
    const below: Region | undefined = regions[position - 1];
    const isJoined = join && below !== undefined && below.address + below.size === address;
    if (isJoined) {
      this.link(this.lastChunkOf(below), chunk);
      below.size += size;
    } else {
      regions.splice(position, 0, { address, size, first: chunk });
    }
    this.bytes += size;
    this.peakBytes = Math.max(this.peakBytes, this.bytes);
    this.observer?.onRegionAdded?.(address, size, isJoined);
    return this.coalesce(chunk, false);
  }

  removeEmptyRegion(region: Region): void {
    for (const chunk of [...this.chunksOf(region)]) {
      this.unbin(chunk);
      this.chunks.release(chunk);
    }
    this.regions.splice(this.regions.indexOf(region), 1);
    this.bytes -= region.size;
    this.observer?.onRegionReturned?.(region.address, region.size);
  }

  emptyRegions(): Region[] {
    return this.regions.filter((region) => {
      let chunk = region.first;
      while (chunk !== NONE && !this.chunks.isInUse(chunk)) chunk = this.chunks.next(chunk);
      return chunk === NONE;
    });
  }

  *chunksOf(region: Region): Generator<Chunk> {
    for (let chunk = region.first; chunk !== NONE; chunk = this.chunks.next(chunk)) yield chunk;
  }

  lastChunkOf(region: Region): Chunk {
    let chunk = region.first;
    while (this.chunks.next(chunk) !== NONE) chunk = this.chunks.next(chunk);
    return chunk;
  }

  private rebin(old: Chunk, chunk: Chunk): void {
    this.bins.exchange(old, chunk);
    this.changed?.push(old);
  }

  private canMerge(chunk: Chunk, neighbour: Chunk, heedStamps: boolean): boolean {
    const { chunks } = this;
    if (neighbour === NONE || chunks.isInUse(neighbour)) return false;
    return !heedStamps || (chunks.stamp(chunk) === 0 && chunks.stamp(neighbour) === 0);
  }

  private absorb(lower: Chunk, upper: Chunk): void {
    const { chunks } = this;
    this.observer?.onMerge?.(chunks.address(lower), chunks.size(lower), chunks.size(upper));
    chunks.setSize(lower, chunks.size(lower) + chunks.size(upper));
    if (this.usesStamps) chunks.setStamp(lower, Math.max(chunks.stamp(lower), chunks.stamp(upper)));
    this.link(lower, chunks.next(upper));
    chunks.release(upper);
  }

  private link(lower: Chunk, upper: Chunk): void {
    this.chunks.setNext(lower, upper);
    if (upper !== NONE) this.chunks.setPrevious(upper, lower);
  }
}
