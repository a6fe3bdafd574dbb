import type { Device } from "../allocator/device.js";
import type { AllocatorObserver } from "../allocator/observer.js";

// What the families add to the shared types. Shared code passes these on, and does not look inside.

export type { AllocatorState as PoolState } from "../allocator/engine.js";
export type { Tag } from "../allocator/xla/ends.js";
export type { PoolEnd } from "../allocator/xla/rules.js";
export type { Layout } from "./bfc/inference/layout/layout.js";
export type { Preset } from "./bfc/settings/targets.js";

export type WayName = "preallocated" | "growth";
export type ModeName = WayName | "growthOtherDirection";
/** The settings in which the ways to run differ. */
export type WaySetting = "allowGrowth";

export interface FamilyStartOptions {
  /** A device of your own, in place of `deviceCapacity`, `joinRegions` and `regions`. */
  device?: Device;
  observer?: AllocatorObserver | null;
}
