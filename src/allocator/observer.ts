import { checkChoice, checkFunction } from "../base/checks.js";
import { badOption } from "../base/errors.js";

/**
 * Hooks that watch an allocator decide, in the order in which things happen. Each is optional.
 * They run in the middle of an operation, so they must not throw, allocate or free.
 */
export interface AllocatorObserver {
  /** A request for more than zero bytes has arrived. */
  onRequest?(bytes: number, roundedBytes: number): void;
  /** A chunk was large enough, but freed later than the request's `freedBefore`. */
  onSkip?(address: number, size: number, stamp: number): void;
  /** This free chunk is the best fit. It has not been split yet. */
  onChoose?(address: number, size: number): void;
  onSplit?(address: number, frontSize: number, restSize: number): void;
  onAllocate?(address: number, size: number, requestedBytes: number): void;
  onFailure?(bytes: number, roundedBytes: number): void;
  /** The chunk is free, and has not been merged yet. */
  onFree?(address: number, size: number): void;
  onMerge?(address: number, lowerSize: number, upperSize: number): void;
  /** No free chunk fits, so the pool tries to grow. The limit leaves it `availableBytes`. */
  onExtend?(roundedBytes: number, availableBytes: number): void;
  onRegionRefused?(size: number): void;
  /** A joined region is one with the region that ends at its address. */
  onRegionAdded?(address: number, size: number, isJoined: boolean): void;
  /** Garbage collection has given an empty region back to the device. */
  onRegionReturned?(address: number, size: number): void;
}

const HOOKS: (keyof AllocatorObserver)[] = [
  "onRequest",
  "onSkip",
  "onChoose",
  "onSplit",
  "onAllocate",
  "onFailure",
  "onFree",
  "onMerge",
  "onExtend",
  "onRegionRefused",
  "onRegionAdded",
  "onRegionReturned",
];

/** An observer may keep data of its own, but a misspelt hook would never be called. */
export function checkObserver(observer: AllocatorObserver | null): AllocatorObserver | null {
  if (typeof observer !== "object") throw badOption("observer must be an object of hooks");
  for (const key in observer)
    if (/^on[A-Z]/.test(key) || HOOKS.some((hook) => hook.toLowerCase() === key.toLowerCase()))
      checkChoice("a hook", key, HOOKS);
  for (const hook of HOOKS) checkFunction(hook, observer?.[hook]);
  return observer;
}
