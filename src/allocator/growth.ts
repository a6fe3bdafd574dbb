import { checkCount } from "../base/checks.js";
import { MiB } from "../base/units.js";
import type { AllocatorOptions } from "./options.js";
import type { Pool } from "./pool.js";
import { MIN_CHUNK_SIZE, roundDown, roundUp } from "./sizes.js";

export const FIRST_REGION_SIZE = 2 * MiB;
const BACK_OFF_FACTOR = Math.fround(0.9);

/** TensorFlow's 64-bit size wraps to 0 here, and then it hangs. This one stops growing. */
function doubled(size: number): number {
  return size < 2 ** 63 ? size * 2 : size;
}

/** A tenth less, in TensorFlow's 32-bit floats. Rounding up must not undo the step, or it never ends. */
function backedOff(size: number): number {
  const smaller = roundUp(Math.trunc(Math.fround(Math.fround(size) * BACK_OFF_FACTOR)));
  return Math.min(smaller, size - MIN_CHUNK_SIZE);
}

/** Gets regions from the device, and gives empty ones back. */
export class Growth {
  nextRegionSize: number;
  private readonly pool: Pool;
  private readonly options: Required<AllocatorOptions>;

  constructor(pool: Pool, options: Required<AllocatorOptions>) {
    this.pool = pool;
    this.options = options;
    this.nextRegionSize = roundUp(
      Math.min(options.limit, options.allowGrowth ? FIRST_REGION_SIZE : Infinity),
    );
  }

  /** Adds a region that holds `rounded` bytes, if the limit and the device allow. */
  extend(rounded: number): boolean {
    const { limit, device, observer } = this.options;
    const available = roundDown(limit - this.pool.bytes);
    observer?.onExtend?.(rounded, available);
    if (rounded > available) return false;

    const wasLargeEnough = rounded <= this.nextRegionSize;
    while (rounded > this.nextRegionSize) this.nextRegionSize *= 2;

    for (let size = Math.min(this.nextRegionSize, available); size >= rounded; size = backedOff(size)) {
      const address = device.map(size);
      if (address !== null) {
        if (wasLargeEnough) this.nextRegionSize = doubled(this.nextRegionSize);
        this.pool.addRegion(checkCount("the address that a device maps", address), size, device.coalesce);
        return true;
      }
      observer?.onRegionRefused?.(size);
    }
    return false;
  }

  /** Returns every empty region to the device, if that leaves room for `rounded` bytes. */
  collect(rounded: number): boolean {
    const { limit, device, garbageCollection } = this.options;
    if (!garbageCollection) return false;
    const empty = this.pool.emptyRegions();
    const room = empty.reduce((bytes, region) => bytes + region.size, limit - this.pool.bytes);
    if (empty.length === 0 || rounded > room) return false;
    for (const region of empty) {
      device.unmap(region.address, region.size);
      this.pool.removeEmptyRegion(region);
    }
    return true;
  }
}
