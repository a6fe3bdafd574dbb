import type { Device } from "../allocator/device.js";
import type { AllocatorObserver } from "../allocator/observer.js";
import type { CacheObserver } from "../allocator/torch/cache.js";
import type { Preset as BfcPreset } from "./bfc/settings/targets.js";

// What the families add to the shared types. Shared code passes these on, and does not look inside.

export type { AllocatorState as PoolState } from "../allocator/engine.js";
export type { Tag } from "../allocator/xla/ends.js";
export type { PoolEnd } from "../allocator/xla/rules.js";
export type { Layout } from "./bfc/inference/layout/layout.js";

export type Preset = BfcPreset | "torch";
/** BFC's, and then PyTorch's. An answer has only those of its own family. */
export type WayName = "preallocated" | "growth" | "asItRan" | "expandable" | "maxSplit";
export type ModeName = WayName | `${Exclude<WayName, "preallocated">}OtherDirection`;
/** The settings in which the ways to run differ. */
export type WaySetting = "allowGrowth";

export interface FamilyStartOptions {
  /** A device of your own, in place of `deviceCapacity`, `joinRegions` and `regions`. */
  device?: Device;
  observer?: (AllocatorObserver & CacheObserver) | null;
}
