import { sumOf } from "../base/arrays.js";
import { checkCount } from "../base/checks.js";
import { MiB } from "../base/units.js";
import type { AllocatorOptions } from "./options.js";
import type { Pool, Region } from "./pool.js";
import { MIN_CHUNK_SIZE, roundDown, roundUp } from "./sizes.js";

export const FIRST_REGION_SIZE = 2 * MiB;
/** The rule for requests that are no larger than the first region, well below the limit. */
export const GROWTH_RULE_TEXT =
  "When no free chunk holds a request, it adds a region: 2 MiB at first, and then twice as much each time.";
const BACK_OFF_FACTOR = Math.fround(0.9);

/** TensorFlow's 64-bit size wraps to 0 here, and then it hangs. This one stops growing. */
function doubled(size: number): number {
  return size < 2 ** 63 ? size * 2 : size;
}

/** A tenth less, in TensorFlow's 32-bit floats. */
export function nineTenths(size: number): number {
  return Math.trunc(Math.fround(Math.fround(size) * BACK_OFF_FACTOR));
}

/** Rounding up must not undo the step, or it never ends. */
export function backedOff(size: number): number {
  return Math.min(roundUp(nineTenths(size)), size - MIN_CHUNK_SIZE);
}

/** The size that an allocator asks for first. Without growth, that is its whole limit. */
export function firstRegionSize(limit: number, allowGrowth: boolean): number {
  return roundUp(Math.min(limit, allowGrowth ? FIRST_REGION_SIZE : Infinity));
}

/** The size of the next region doubles until it holds the request. */
export function doubledToHold(regionSize: number, rounded: number): number {
  let size = regionSize;
  while (size > 0 && size < rounded) size *= 2;
  return size;
}

/** The bytes that the limit leaves for new regions. */
export function roomToGrow(limit: number, poolBytes: number): number {
  return roundDown(limit - poolBytes);
}

/** Gets regions from the device, and gives empty ones back. */
export class Growth {
  nextRegionSize: number;
  protected readonly pool: Pool;
  protected readonly options: Required<AllocatorOptions>;

  constructor(pool: Pool, options: Required<AllocatorOptions>) {
    this.pool = pool;
    this.options = options;
    this.nextRegionSize = firstRegionSize(options.limit, options.allowGrowth);
  }

  /** Adds a region that holds `rounded` bytes, if the limit and the device allow. */
  extend(rounded: number): boolean {
    const { limit, device, observer } = this.options;
    const available = roomToGrow(limit, this.pool.bytes);
    observer?.onExtend?.(rounded, available);
    if (rounded > available) return false;

    const wasLargeEnough = rounded <= this.nextRegionSize;
    this.nextRegionSize = doubledToHold(this.nextRegionSize, rounded);

    for (let size = Math.min(this.nextRegionSize, available); size >= rounded; size = backedOff(size)) {
      const address = device.map(size);
      if (address !== null) {
        if (wasLargeEnough) this.nextRegionSize = doubled(this.nextRegionSize);
        checkCount("the address that a device maps", address);
        this.pool.addRegion(address, device.sizeGiven ?? size, device.coalesce);
        return true;
      }
      observer?.onRegionRefused?.(size);
    }
    return false;
  }

  /** The bytes that the limit would leave if these regions were given back. */
  roomWithout(regions: readonly Readonly<Region>[]): number {
    return this.options.limit - this.pool.bytes + sumOf(regions, (region) => region.size);
  }

  /** Returns every empty region to the device, if that leaves room for `rounded` bytes. */
  collect(rounded: number): boolean {
    const { device, garbageCollection } = this.options;
    if (!garbageCollection) return false;
    const empty = this.pool.emptyRegions();
    if (empty.length === 0 || rounded > this.roomWithout(empty)) return false;
    for (const region of empty) {
      device.unmap(region.address, region.size);
      this.pool.removeEmptyRegion(region);
    }
    return true;
  }
}
