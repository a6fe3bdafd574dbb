import { badOption } from "../../base/errors.js";
import { roundDownTo, roundUpTo } from "../../base/units.js";
import { type Chunk, NONE, UNBINNED } from "../chunks.js";
import { type Cache, HOLE } from "./cache.js";
import type { FreeList } from "./free-list.js";
import { SMALL_SEGMENT_SIZE } from "./sizes.js";

/** A segment reserves addresses for so many times the device's memory, which leaves room for holes. */
const ADDRESS_ROOM = 9 / 8;

/** Expandable segments: long ranges of addresses, of which only the pages in use have memory. */
export class Expandable {
  private readonly cache: Cache;
  private readonly deviceTotal: number;
  private readonly largePage: number;

  constructor(cache: Cache, deviceTotal: number, largePage: number) {
    [this.cache, this.deviceTotal, this.largePage] = [cache, deviceTotal, largePage];
  }

  pageOf({ isSmall }: Pick<FreeList, "isSmall">): number {
    return isSmall ? SMALL_SEGMENT_SIZE : this.largePage;
  }

  reservationSize(list: FreeList): number {
    return roundUpTo(Math.floor(ADDRESS_ROOM * this.deviceTotal), this.pageOf(list));
  }

  /** From the first fit on, prefers a block that could not grow, so that the one at the growing end is kept for last. */
  leastExpandable(list: FreeList, firstFit: Chunk): Chunk {
    let block = firstFit;
    for (
      let next = list.bins.after(block);
      next !== NONE && this.reachOf(next) < this.reachOf(block);
      next = list.bins.after(block)
    )
      block = next;
    return block;
  }

  /** Maps pages until one free block holds `rounded` bytes. What was mapped before a refusal stays. */
  grow(list: FreeList, rounded: number): Chunk {
    const { blocks } = this.cache;
    let block = this.roomFor(list, rounded);
    if (block !== NONE && this.isHole(block)) block = this.mapFront(list, block, rounded);
    while (block !== NONE && blocks.size(block) < rounded)
      block = this.mapFront(list, blocks.next(block), rounded - blocks.size(block));
    return block;
  }

  /** Gives back the whole pages inside a free block. Its ends stay free. */
  unmap(list: FreeList, block: Chunk): void {
    const { cache } = this;
    const { blocks } = cache;
    const [base, page, address] = [cache.segmentOf(block).address, this.pageOf(list), blocks.address(block)];
    const start = base + roundUpTo(address - base, page);
    const end = base + roundDownTo(address + blocks.size(block) - base, page);
    if (end <= start) return;
    list.bins.remove(block);
    if (end < address + blocks.size(block)) cache.enlist(list, cache.split(block, end - address));
    const pages = start > address ? cache.split(block, start - address) : block;
    if (pages !== block) cache.enlist(list, block);
    const hole = this.addHole(list, pages);
    cache.returnMemory(start, end - start);
    if (blocks.size(hole) < cache.segmentOf(hole).size) return;
    this.removeHole(list, hole);
    cache.dropSegment(hole);
  }

  /** Makes a hole of a block that is in no list, and joins it with those beside it. */
  addHole(list: FreeList, block: Chunk): Chunk {
    const { cache } = this;
    const { blocks } = cache;
    const [previous, next] = [blocks.previous(block), blocks.next(block)];
    if (this.isHole(next)) {
      this.removeHole(list, next);
      cache.absorbNext(block);
    }
    if (this.isHole(previous)) {
      cache.absorbNext(previous);
      return previous;
    }
    blocks.setState(block, HOLE);
    list.holes = [...list.holes, block].sort((a, b) => blocks.address(a) - blocks.address(b));
    return block;
  }

  /** The first place from which free blocks and holes run on for `rounded` bytes, or else a new segment. */
  private roomFor(list: FreeList, rounded: number): Chunk {
    const { blocks, device } = this.cache;
    const isFree = (block: Chunk): boolean => block !== NONE && blocks.isBinned(block);
    for (const hole of list.holes) {
      const start = isFree(blocks.previous(hole)) ? blocks.previous(hole) : hole;
      let room = 0;
      for (
        let block = start;
        room < rounded && (isFree(block) || this.isHole(block));
        block = blocks.next(block)
      )
        room += blocks.size(block);
      if (room >= rounded) return start;
    }
    if (!device.reserve || !device.back)
      throw badOption("expandable segments need a device that has reserve and back");
    const size = this.reservationSize(list);
    const address = device.reserve(size);
    return address === null ? NONE : this.addHole(list, this.cache.addSegment(list, address, size, true));
  }

  /** Maps enough pages of a hole for `bytes`, or all of it. Returns the free block that they join. */
  private mapFront(list: FreeList, hole: Chunk, bytes: number): Chunk {
    const { cache } = this;
    const { blocks } = cache;
    if (!this.isHole(hole)) return NONE;
    const [address, size] = [
      blocks.address(hole),
      Math.min(blocks.size(hole), roundUpTo(bytes, this.pageOf(list))),
    ];
    if (!cache.device.back?.(address, size)) return cache.refused(size);
    this.removeHole(list, hole);
    if (size < blocks.size(hole)) this.addHole(list, cache.split(hole, size));
    cache.countMemory(hole, size);
    return cache.recycle(hole);
  }

  private removeHole(list: FreeList, hole: Chunk): void {
    list.holes = list.holes.filter((each) => each !== hole);
    this.cache.blocks.setState(hole, UNBINNED);
  }

  private reachOf(block: Chunk): number {
    const { blocks } = this.cache;
    const next = blocks.next(block);
    return blocks.size(block) + (this.isHole(next) ? blocks.size(next) : 0);
  }

  private isHole(block: Chunk): boolean {
    return block !== NONE && this.cache.blocks.state(block) === HOLE;
  }
}
