import { checkCount } from "../../base/checks.js";
import type { Extent } from "../../base/extents.js";
import { endOf } from "../../base/extents.js";
import { doubledToHold, firstRegionSize, Growth, nineTenths, roomToGrow } from "../growth.js";
import type { AllocatorOptions } from "../options.js";
import type { Pool, Region } from "../pool.js";
import { MIN_CHUNK_SIZE } from "../sizes.js";
import { alignedUp } from "./alignment.js";
import type { Ends } from "./ends.js";
import type { Terms } from "./rules.js";

/** A pool with two ends takes one region. Only a swapped one may extend it, and only for its upper end. */
export class TwoEndedGrowth extends Growth {
  private readonly ends: Ends;
  private readonly terms: () => Terms;
  private readonly grain: number;

  constructor(pool: Pool, options: Required<AllocatorOptions>, ends: Ends, terms: () => Terms) {
    super(pool, options);
    this.ends = ends;
    this.terms = terms;
    this.grain = (options.allowGrowth && options.device.grain) || MIN_CHUNK_SIZE;
    this.nextRegionSize = options.initialSize ?? this.nextRegionSize;
  }

  /** A pool that grows starts with its initial size, whatever is asked for first. */
  takeInitialSize(): void {
    const { initialSize, limit } = this.options;
    if (!this.add(Number(initialSize), this.grain)) return;
    this.nextRegionSize = firstRegionSize(limit, true);
    this.openFirstRegion();
  }

  override extend(rounded: number): boolean {
    const { pool, options, ends } = this;
    if (pool.bytes === 0 && !options.allowGrowth) {
      const isAdded =
        options.rules === "two-ended" ? super.extend(rounded) : this.add(rounded, rounded) !== null;
      if (isAdded) this.openFirstRegion();
      return isAdded;
    }
    if (pool.bytes === 0 || !options.allowGrowth || this.terms().collective) {
      options.observer?.onExtend?.(rounded, 0);
      return false;
    }
    const shortfalls = pool.regions.map((region) => this.shortfallOf(region, rounded));
    const need = options.device.coalesce ? Math.min(...shortfalls) : rounded;
    const added = this.add(rounded, need);
    // New memory that has merged with the gap is now a part of it.
    if (added && ends.tagOf(added.address) === "central_gap") ends.openAt(added);
    return added !== null;
  }

  private openFirstRegion(): void {
    const [region] = this.pool.regions;
    this.ends.base = region.address;
    this.ends.fence = endOf(region);
    this.ends.openAt(region);
  }

  /** The bytes that a region lacks for the request, counting the free chunk at its top. */
  private shortfallOf(region: Region, rounded: number): number {
    const { chunks } = this.pool;
    const [last, end] = [this.pool.lastChunkOf(region), endOf(region)];
    const start = chunks.isInUse(last) ? end : chunks.address(last);
    return alignedUp(start, this.terms().alignment) + rounded - end;
  }

  /** Adds at least `need` bytes, in whole grains, and returns the free chunk that holds them. */
  private add(rounded: number, need: number): Extent | null {
    const { pool, grain } = this;
    const { limit, device, observer } = this.options;
    const inGrains = (bytes: number): number => Math.floor(bytes / grain) * grain;
    const available = roomToGrow(limit, pool.bytes);
    const least = Math.ceil(need / grain) * grain;
    observer?.onExtend?.(least, available);
    if (least > available) return null;

    const before = this.nextRegionSize;
    this.nextRegionSize = doubledToHold(before, Math.min(Math.max(rounded, need), available));
    let size = Math.max(least, inGrains(Math.min(this.nextRegionSize, available)));
    for (; size >= least; size = inGrains(nineTenths(size))) {
      const address = device.map(size);
      if (address === null) {
        observer?.onRegionRefused?.(size);
        continue;
      }
      if (
        !this.wouldServe({ address: checkCount("the address that a device maps", address), size }, rounded)
      ) {
        device.unmap(address, size);
        return null;
      }
      if (this.nextRegionSize === before) this.nextRegionSize *= 2;
      const chunk = pool.addRegion(address, size, device.coalesce);
      return { address: pool.chunks.address(chunk), size: pool.chunks.size(chunk) };
    }
    return null;
  }

  /** A device that joins regions may yet put a block elsewhere, where a shortfall's worth is of no use. */
  private wouldServe({ address, size }: Extent, rounded: number): boolean {
    if (this.pool.bytes === 0 || !this.options.device.coalesce) return true;
    const below = this.pool.regions.find((region) => endOf(region) === address);
    return (
      size >=
      (below
        ? this.shortfallOf(below, rounded)
        : alignedUp(address, this.terms().alignment) + rounded - address)
    );
  }
}
