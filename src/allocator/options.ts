import { checkCount, checkFlag, checkFraction, checkKeys, checkText } from "../base/checks.js";
import { badOption } from "../base/errors.js";
import { type Device, VirtualDevice } from "./device.js";
import { type AllocatorObserver, checkObserver } from "./observer.js";

/** How to build an allocator. Only `limit` is required. */
export interface AllocatorOptions {
  /** The most bytes in the pool. */
  limit: number;
  /** Default: `"GPU_0_bfc"`. */
  name?: string;
  /** Start at 2 MiB and add regions as needed, or take the whole limit at once. Default: true. */
  allowGrowth?: boolean;
  /** Give empty regions back to the device as a last resort. Default: false. */
  garbageCollection?: boolean;
  /** The share of the limit that one chunk may waste before it is split. Default: 0, meaning 128 MiB. */
  fragmentationFraction?: number;
  /** Stamp each free, and merge it only once the safe frontier has passed. Default: false. */
  timingCounter?: boolean;
  /** Default: a new `VirtualDevice`. */
  device?: Device;
  observer?: AllocatorObserver | null;
}

export const DEFAULT_NAME = "GPU_0_bfc";

export function checkedOptions(options: AllocatorOptions): Required<AllocatorOptions> {
  const {
    limit,
    name = DEFAULT_NAME,
    allowGrowth = true,
    garbageCollection = false,
    fragmentationFraction = 0,
    timingCounter = false,
    device = new VirtualDevice(),
    observer = null,
  } = options ?? {};
  if (typeof device?.map !== "function" || typeof device.unmap !== "function") {
    throw badOption("device must be a VirtualDevice, or have its map and unmap methods");
  }
  const checked = {
    limit: checkCount("limit", limit),
    name: checkText("name", name),
    allowGrowth: checkFlag("allowGrowth", allowGrowth),
    garbageCollection: checkFlag("garbageCollection", garbageCollection),
    fragmentationFraction: checkFraction("fragmentationFraction", fragmentationFraction),
    timingCounter: checkFlag("timingCounter", timingCounter),
    device,
    observer: checkObserver(observer),
  };
  checkKeys(options, Object.keys(checked));
  return checked;
}
