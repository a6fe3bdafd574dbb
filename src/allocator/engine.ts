import { badOption } from "../base/errors.js";
import type { Labels } from "../base/labels.js";
import { type Chunk, IN_USE, NONE, UNBINNED } from "./chunks.js";
import { Growth } from "./growth.js";
import type { AllocatorObserver } from "./observer.js";
import type { AllocatorOptions } from "./options.js";
import { Pool } from "./pool.js";
import { roundUp } from "./sizes.js";
import { smallestSplitSize, wasteCapOf } from "./split-rule.js";
import { TimingCounter } from "./timing-counter.js";

export const HISTORY_LENGTH = 4096;

/** TensorFlow's allocator statistics. Sizes are chunk sizes, so they include padding. */
export interface AllocatorStats {
  numAllocs: number;
  bytesInUse: number;
  peakBytesInUse: number;
  largestAllocSize: number;
  poolBytes: number;
  peakPoolBytes: number;
}

/** The key under which public objects keep their engine, out of the way of users and of JSON. */
export const ENGINE: unique symbol = Symbol("engine");

/** Something whose memory can be dumped and checked: a `BfcAllocator`, or the result of `replay`. */
export interface AllocatorState {
  readonly [ENGINE]: Engine;
}

export function engineOf(state: AllocatorState): Engine {
  if (!state?.[ENGINE]) throw badOption("expected a BfcAllocator, or the result of replay");
  return state[ENGINE];
}

/**
 * The BFC algorithm. It deals in chunk records and trusts its caller; `BfcAllocator` is its public face.
 * XLA's newer rules, in `xla/`, replace `find`, `carve` and `growth`.
 */
export class Engine implements AllocatorState {
  readonly [ENGINE]: Engine = this;
  readonly options: Required<AllocatorOptions>;
  readonly labels: Labels;
  readonly pool: Pool;
  growth: Growth;
  /** A chunk is split rather than waste this many bytes. */
  readonly wasteCap: number;
  /** The bytes in use after each recent action, in slot `count % HISTORY_LENGTH`. */
  readonly history = new Float64Array(HISTORY_LENGTH);
  /** Successful allocations and frees so far. */
  actionCount = 0;
  bytesInUse = 0;
  private numAllocs = 0;
  private peakBytesInUse = 0;
  private largestAllocSize = 0;
  readonly timing: TimingCounter | null;
  protected readonly observer: AllocatorObserver | null;

  constructor(options: Required<AllocatorOptions>, labels: Labels) {
    this.options = options;
    const { limit, fragmentationFraction, timingCounter, observer } = this.options;
    this.labels = labels;
    this.observer = observer;
    const changed = timingCounter ? [] : null;
    this.pool = new Pool(observer, changed);
    this.growth = new Growth(this.pool, this.options);
    this.timing = changed && new TimingCounter(this.pool, changed);
    this.wasteCap = wasteCapOf(fragmentationFraction, limit);
  }

  /** Returns NONE when out of memory, and for zero bytes. `op` and `step` index the labels. */
  allocate(bytes: number, op: number, step: number, freedBefore: number): Chunk {
    if (bytes === 0) return NONE;
    const rounded = roundUp(bytes);
    this.observer?.onRequest?.(bytes, rounded);
    this.timing?.mergeSafe();

    let chunk = this.find(rounded, freedBefore);
    if (chunk === NONE) chunk = this.makeRoom(rounded, freedBefore);
    if (chunk === NONE) {
      this.observer?.onFailure?.(bytes, rounded);
      return NONE;
    }

    const { chunks } = this.pool;
    this.observer?.onChoose?.(chunks.address(chunk), chunks.size(chunk));
    return this.handOut(this.carve(chunk, rounded), bytes, op, step);
  }

  /** Marks a chunk that has left its bin as in use, and counts it. */
  handOut(chunk: Chunk, bytes: number, op: number, step: number): Chunk {
    const { chunks } = this.pool;
    const size = chunks.size(chunk);
    chunks.setState(chunk, IN_USE);
    chunks.setOwner(chunk, bytes, op, step);
    this.numAllocs++;
    this.bytesInUse += size;
    if (this.bytesInUse > this.peakBytesInUse) this.peakBytesInUse = this.bytesInUse;
    if (size > this.largestAllocSize) this.largestAllocSize = size;
    this.countAction(chunk);
    this.observer?.onAllocate?.(chunks.address(chunk), size, bytes);
    return chunk;
  }

  free(chunk: Chunk): void {
    const { chunks } = this.pool;
    chunks.setState(chunk, UNBINNED);
    this.bytesInUse -= chunks.size(chunk);
    this.countAction(chunk);
    this.observer?.onFree?.(chunks.address(chunk), chunks.size(chunk));
    if (this.timing === null) this.pool.coalesce(chunk, false);
    else this.timing.hold(chunk);
  }

  setSafeFrontier(count: number): void {
    this.timing?.raiseFrontier(count);
  }

  clearStats(): void {
    this.numAllocs = 0;
    this.largestAllocSize = 0;
    this.peakBytesInUse = this.bytesInUse;
  }

  stats(): AllocatorStats {
    return {
      numAllocs: this.numAllocs,
      bytesInUse: this.bytesInUse,
      peakBytesInUse: this.peakBytesInUse,
      largestAllocSize: this.largestAllocSize,
      poolBytes: this.pool.bytes,
      peakPoolBytes: this.pool.peakBytes,
    };
  }

  /** The best fit among the chunks that were freed early enough. */
  protected find(rounded: number, freedBefore: number): Chunk {
    const { chunks, bins } = this.pool;
    let chunk = bins.bestFit(rounded);
    while (freedBefore > 0 && chunk !== NONE && chunks.stamp(chunk) > freedBefore) {
      this.observer?.onSkip?.(chunks.address(chunk), chunks.size(chunk), chunks.stamp(chunk));
      chunk = bins.after(chunk);
    }
    return chunk;
  }

  /** Takes the chunk out of its bin, and splits off what the request does not need if that is enough to be useful. */
  protected carve(chunk: Chunk, rounded: number): Chunk {
    const { pool } = this;
    if (pool.chunks.size(chunk) >= smallestSplitSize(rounded, this.wasteCap)) pool.split(chunk, rounded);
    else pool.unbin(chunk);
    return chunk;
  }

  /** Nothing fits: grow, else merge stamped chunks early, else trade empty regions for a new one. */
  private makeRoom(rounded: number, freedBefore: number): Chunk {
    const { growth, timing } = this;
    let chunk = growth.extend(rounded) ? this.find(rounded, freedBefore) : NONE;
    if (chunk === NONE && freedBefore === 0 && timing?.mergeByForce(rounded)) {
      chunk = this.find(rounded, freedBefore);
    }
    if (chunk === NONE && growth.collect(rounded) && growth.extend(rounded)) {
      chunk = this.find(rounded, freedBefore);
    }
    return chunk;
  }

  private countAction(chunk: Chunk): void {
    const count = ++this.actionCount;
    this.pool.chunks.setActionCount(chunk, count);
    this.history[count & (HISTORY_LENGTH - 1)] = this.bytesInUse;
  }
}
