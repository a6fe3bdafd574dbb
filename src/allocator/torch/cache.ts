import { type Chunk, Chunks, NONE, UNBINNED } from "../chunks.js";
import type { Device } from "../device.js";
import { FreeList, type ListKey } from "./free-list.js";

// Besides in use and free, a block may be freed while another stream still uses it, or have no memory behind it.
export const PENDING = -3;
export const HOLE = -4;

/** One piece of memory from the driver or, if it is expandable, one range of addresses. Blocks tile it. */
export interface Segment {
  readonly address: number;
  readonly size: number;
  readonly list: FreeList;
  readonly isExpandable: boolean;
  /** A split or a merge leaves the lower block's record in place, so this never changes. */
  readonly first: Chunk;
}

/** Told of what passes between the allocator and the driver. */
export interface CacheObserver {
  /** Pages of an expandable segment are joined with any that end at their address. */
  onRegionAdded?(address: number, size: number, isJoined: boolean, list?: ListKey): void;
  onRegionReturned?(address: number, size: number): void;
  /** The driver refused to let so many bytes be reserved. */
  onRefused?(bytes: number): void;
  /** A decision went as it did because `bytes` is more than this share of the device's total. */
  onBound?(bytes: number, share: number): void;
}

/** All the segments and their blocks. It does what it is told, and decides nothing. */
export class Cache {
  readonly blocks = new Chunks();
  readonly segments = new Set<Segment>();
  reserved = 0;
  peakReserved = 0;
  /** How many searches the default pool's large lists have had. A block's age is counted in them. */
  searches = 0;
  readonly device: Device;
  readonly observer: CacheObserver | null;
  private readonly lists = new Map<string, FreeList>();
  private readonly segmentByBlock: Segment[] = [];
  private latestSmall: FreeList;
  private latestLarge: FreeList;

  constructor(device: Device, observer: CacheObserver | null) {
    [this.device, this.observer] = [device, observer];
    this.latestSmall = this.lookUp({ isSmall: true, stream: 0, pool: 0 });
    this.latestLarge = this.lookUp({ isSmall: false, stream: 0, pool: 0 });
  }

  listFor(isSmall: boolean, stream: number, pool: number): FreeList {
    const latest = isSmall ? this.latestSmall : this.latestLarge;
    if (latest.stream === stream && latest.pool === pool) return latest;
    const list = this.lookUp({ isSmall, stream, pool });
    if (isSmall) this.latestSmall = list;
    else this.latestLarge = list;
    return list;
  }

  /** The default pool's lists: the large ones first, and each class by stream. */
  sharedLists(): FreeList[] {
    return [...this.lists.values()]
      .filter(({ pool }) => pool === 0)
      .sort((a, b) => Number(a.isSmall) - Number(b.isSmall) || a.stream - b.stream);
  }

  get largestFreeSize(): number {
    let largest = 0;
    for (const list of this.lists.values()) largest = Math.max(largest, list.bins.largestSize());
    return largest;
  }

  segmentOf(block: Chunk): Segment {
    return this.segmentByBlock[block];
  }

  *blocksOf({ first }: Segment): Generator<Chunk> {
    for (let block = first; block !== NONE; block = this.blocks.next(block)) yield block;
  }

  /** Whether a block is the whole of an ordinary segment, which can then go back to the driver. */
  isWhole(block: Chunk): boolean {
    const { isExpandable, size } = this.segmentOf(block);
    return !isExpandable && size === this.blocks.size(block);
  }

  /** Returns its one block, which is in no list. */
  addSegment(list: FreeList, address: number, size: number, isExpandable: boolean): Chunk {
    const first = this.newBlock(address, size, NONE, NONE);
    this.segmentByBlock[first] = { address, size, list, isExpandable, first };
    this.segments.add(this.segmentByBlock[first]);
    return first;
  }

  dropSegment(block: Chunk): void {
    this.segments.delete(this.segmentOf(block));
    this.blocks.release(block);
  }

  /** Gives back the segment that one free block fills. */
  returnSegment(block: Chunk): void {
    const { address, size, list } = this.segmentOf(block);
    list.bins.remove(block);
    this.dropSegment(block);
    this.returnMemory(address, size);
  }

  /** Counts new memory, which starts at a block. */
  countMemory(block: Chunk, size: number): void {
    const { list, isExpandable } = this.segmentOf(block);
    this.reserved += size;
    this.peakReserved = Math.max(this.peakReserved, this.reserved);
    this.observer?.onRegionAdded?.(this.blocks.address(block), size, isExpandable, list);
  }

  refused(size: number): Chunk {
    this.observer?.onRefused?.(this.reserved + size);
    return NONE;
  }

  returnMemory(address: number, size: number): void {
    this.device.unmap(address, size);
    this.reserved -= size;
    this.observer?.onRegionReturned?.(address, size);
  }

  /** Cuts a block, and returns the part after its first `size` bytes. The caller sees to the lists. */
  split(block: Chunk, size: number): Chunk {
    const { blocks } = this;
    const next = blocks.next(block);
    const rest = this.newBlock(blocks.address(block) + size, blocks.size(block) - size, block, next);
    this.segmentByBlock[rest] = this.segmentByBlock[block];
    blocks.setSize(block, size);
    blocks.setNext(block, rest);
    if (next !== NONE) blocks.setPrevious(next, rest);
    return rest;
  }

  /** Makes the next block a part of this one. The caller sees to the lists. */
  absorbNext(block: Chunk): void {
    const { blocks } = this;
    const next = blocks.next(block);
    const after = blocks.next(next);
    blocks.setSize(block, blocks.size(block) + blocks.size(next));
    blocks.setNext(block, after);
    if (after !== NONE) blocks.setPrevious(after, block);
    blocks.release(next);
  }

  /** Takes the front of a listed block out of its list, and leaves the rest there. */
  carve(list: FreeList, block: Chunk, size: number): void {
    this.relist(list, block, this.split(block, size));
  }

  /** Joins a block with its free neighbours, and lists and returns the result. */
  recycle(block: Chunk): Chunk {
    const { blocks } = this;
    const { list } = this.segmentByBlock[block];
    const previous = blocks.previous(block);
    const next = blocks.next(block);
    // A neighbour stays listed until the end, as the result can often just take its place.
    let listed = NONE;
    let joined = block;
    if (next !== NONE && blocks.isBinned(next)) {
      this.absorbNext(block);
      listed = next;
    }
    if (previous !== NONE && blocks.isBinned(previous)) {
      if (listed !== NONE) list.bins.remove(listed);
      this.absorbNext(previous);
      joined = listed = previous;
    }
    if (listed === NONE) this.enlist(list, joined);
    else this.relist(list, listed, joined);
    return joined;
  }

  enlist(list: FreeList, block: Chunk): void {
    list.bins.add(block);
    if (this.searches > 0) this.blocks.setStamp(block, this.searches);
  }

  private relist(list: FreeList, old: Chunk, block: Chunk): void {
    list.bins.exchange(old, block);
    if (this.searches > 0) this.blocks.setStamp(block, this.searches);
  }

  private newBlock(address: number, size: number, previous: Chunk, next: Chunk): Chunk {
    const { blocks } = this;
    const block = blocks.acquire();
    blocks.setAddress(block, address);
    blocks.setSize(block, size);
    blocks.setPrevious(block, previous);
    blocks.setNext(block, next);
    blocks.setState(block, UNBINNED);
    return block;
  }

  private lookUp(key: ListKey): FreeList {
    const name = `${key.isSmall} ${key.stream} ${key.pool}`;
    const list = this.lists.get(name) ?? new FreeList(this.blocks, key);
    this.lists.set(name, list);
    return list;
  }
}
