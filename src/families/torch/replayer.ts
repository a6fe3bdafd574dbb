import { type Chunk, NONE } from "../../allocator/chunks.js";
import { HOLE } from "../../allocator/torch/cache.js";
import { cardOf, DEFAULT_CACHING_NAME } from "../../allocator/torch/caching-allocator.js";
import { CACHING_ENGINE, CachingEngine, type CachingState } from "../../allocator/torch/engine.js";
import { roundRequest, SMALL_LIMIT } from "../../allocator/torch/sizes.js";
import { sumOf } from "../../base/arrays.js";
import { type Extent, joinExtents } from "../../base/extents.js";
import { snapshotOfCache } from "../../dump/cache-state.js";
import {
  ALLOC,
  EMPTY_CACHE,
  FAILED_ALLOC,
  FREE,
  REGION_ADDED,
  REGION_RETURNED,
  RETIRE,
} from "../../model/events.js";
import { OLDER_THAN_TRACE } from "../../model/origin.js";
import type {
  Failure,
  Fidelity,
  Replayer,
  StartKind,
  StartOptions,
  StopCondition,
} from "../../model/replayer.js";
import type { Snapshot } from "../../model/snapshot.js";
import { Stepper } from "../../model/stepper.js";
import { bytesAtStart, type MidRunStart, type Trace } from "../../model/trace.js";
import type { Settings } from "../settings.js";
import type { PoolState } from "../types.js";
import { restoreStart } from "./first-state.js";
import { RecordedDriver } from "./recorded-driver.js";
import { confOf, hasSameConf } from "./settings.js";

/** PyTorch's replayer. With `follows`, the driver answers as it did in the recording, and addresses are compared. */
export class CacheReplayer extends Stepper implements Replayer, CachingState {
  readonly [CACHING_ENGINE]: CachingEngine;
  readonly name: string;
  readonly start: StartKind;
  readonly delaysMerging = false;
  readonly gap = null;
  readonly pool: Replayer["pool"];
  readonly driver: RecordedDriver | null;
  private readonly settings: Settings;
  private older: [slot: number | null, block: Chunk][] = [];
  private readonly onFailure: StartOptions["onFailure"];

  constructor(trace: Trace, settings: Settings, options: StartOptions = {}, follows = false) {
    super(trace);
    const { limit, regions } = settings;
    const capacity = Math.min(limit, settings.deviceCapacity ?? Infinity);
    this.settings = settings;
    const conf = confOf(settings);
    this.name = options.name ?? trace.allocator ?? DEFAULT_CACHING_NAME;
    this.onFailure = options.onFailure;
    this.driver = follows ? new RecordedDriver() : null;
    const engine = new CachingEngine({
      name: this.name,
      limit,
      conf,
      device: this.driver ?? options.device ?? cardOf(capacity, regions),
      labels: trace.labels,
      observer: options.observer,
    });
    this[CACHING_ENGINE] = engine;
    this.pool = poolOf(engine);
    // Other settings would have led to another layout, and a smaller card may not hold this one.
    const isKept =
      follows ||
      (hasSameConf(settings, trace.settings) &&
        !options.device &&
        sumOf(trace.recordedRegions, ({ size }) => size) <= Math.min(capacity, engine.cap));
    this.start = !trace.start ? "fresh" : trace.start.isStated && isKept ? "stated" : "guessed";
    if (trace.start) this.placeStart(trace, trace.start);
  }

  get fidelity(): Fidelity | null {
    return this.driver && this.score;
  }

  get bytesInUse(): number {
    return this[CACHING_ENGINE].allocated;
  }

  get peakBytesInUse(): number {
    return this[CACHING_ENGINE].peakAllocated;
  }

  get largestFreeChunk(): number {
    return this[CACHING_ENGINE].cache.largestFreeSize;
  }

  extentOf(slot: number): Extent | null {
    const [block, { blocks }] = [this.chunkBySlot[slot], this[CACHING_ENGINE].cache];
    return block === NONE ? null : { address: blocks.address(block), size: blocks.size(block) };
  }

  olderBlocks(): ReturnType<Replayer["olderBlocks"]> {
    const { blocks } = this[CACHING_ENGINE].cache;
    return this.older.flatMap(([slot, block]) =>
      block === NONE
        ? []
        : {
            slot,
            address: blocks.address(block),
            size: blocks.size(block),
            requested: blocks.requestedSize(block),
            op: 0,
          },
    );
  }

  snapshot(failure?: Failure): Snapshot {
    return { ...snapshotOfCache(this, failure), settings: this.settings };
  }

  withState<Result extends object>(result: Result): Result & PoolState {
    return Object.defineProperty(result as Result & PoolState, CACHING_ENGINE, {
      value: this[CACHING_ENGINE],
    });
  }

  /** Whether the cache as it stands has a block for a request. */
  canServe(bytes: number, stream: number, pool: number): boolean {
    const engine = this[CACHING_ENGINE];
    const rounded = roundRequest(bytes, engine.options.conf);
    return engine.find(engine.cache.listFor(rounded <= SMALL_LIMIT, stream, pool), rounded) !== NONE;
  }

  /** The hot loop. All that is rare is in other methods. */
  protected runBatch(end: number, stop: StopCondition): boolean {
    const { chunkBySlot } = this;
    const { kind, slot, bytes, op, stream, pool } = this.batch;
    const engine = this[CACHING_ENGINE];
    const isPlain = this.driver === null && !(stream ?? pool);
    for (let index = this.index + 1; index < end; index++) {
      this.index = index;
      if (kind[index] === FREE) {
        const block = chunkBySlot[slot[index]];
        if (block !== NONE) engine.free(block);
        chunkBySlot[slot[index]] = NONE;
      } else if (kind[index] === ALLOC && isPlain) {
        const block = engine.allocate(bytes[index], 0, 0, op[index]);
        chunkBySlot[slot[index]] = block;
        this.allocations++;
        if (block === NONE && this.refused() && stop === "failure") return true;
      } else if (this.runOtherEvent(stop)) {
        return true;
      }
    }
    return false;
  }

  private runOtherEvent(stop: StopCondition): boolean {
    const { batch, index, driver } = this;
    const engine = this[CACHING_ENGINE];
    const kind = batch.kind[index];
    if (kind === ALLOC || kind === FAILED_ALLOC) {
      if (this.request(kind === FAILED_ALLOC) && stop === "failure") return true;
    } else if (kind === REGION_ADDED || kind === REGION_RETURNED) {
      driver?.listed.push({
        isAdded: kind === REGION_ADDED,
        address: batch.number("address", index) ?? 0,
        size: batch.number("chunkBytes", index) ?? 0,
      });
    } else if (kind === RETIRE) {
      const block = this.chunkBySlot[batch.slot[index]];
      if (block !== NONE && engine.cache.blocks.isInUse(block)) engine.retire(block);
    } else if (kind === EMPTY_CACHE && !batch.optional?.[index]) {
      engine.emptyCache();
      driver?.settle();
    }
    this.hasDiffered ||= driver?.hasStrayed ?? false;
    return stop === "difference" && this.hasDiffered;
  }

  /** Returns whether it failed. */
  private request(hasReallyFailed: boolean): boolean {
    const { batch, index, driver } = this;
    const engine = this[CACHING_ENGINE];
    if (driver) driver.isFailing = hasReallyFailed;
    const block = engine.allocate(
      batch.bytes[index],
      batch.stream?.[index] || 0,
      batch.pool?.[index] || 0,
      batch.op[index],
    );
    this.allocations++;
    const hasFailed = block === NONE && this.refused();
    if (driver) {
      driver.settle();
      this.scoreAddress(hasReallyFailed, block === NONE ? null : engine.cache.blocks.address(block));
    }
    if (!hasReallyFailed) this.chunkBySlot[batch.slot[index]] = block;
    else if (block !== NONE) {
      // The rest of the trace is that of a program which did not get this memory.
      const { blocks } = engine.cache;
      this.rescued = { event: this.events - 1, address: blocks.address(block), size: blocks.size(block) };
      engine.free(block);
    }
    return hasFailed;
  }

  /** Notes that the latest request got nothing. That is no failure if it needed nothing. */
  private refused(): boolean {
    const bytes = this.batch.needed(this.index);
    const { labels } = this[CACHING_ENGINE].options;
    if (bytes > 0) this.noteFailure(this.events - 1, bytes, labels.text(this.batch.op[this.index]) ?? null);
    return bytes > 0;
  }

  private noteFailure(event: number, requestedBytes: number, op: string | null): void {
    const { onFailure } = this;
    this.countFailure(
      () => ({
        event,
        requestedBytes,
        op,
        bytesInUse: this.bytesInUse,
        poolBytes: this.pool.bytes,
        largestFreeChunk: this.largestFreeChunk,
      }),
      onFailure && ((failure) => onFailure(failure, this.withState({}))),
    );
  }

  private placeStart(trace: Trace, start: MidRunStart): void {
    const engine = this[CACHING_ENGINE];
    const place = (bytes: number): Chunk => engine.allocate(bytes, 0, 0, 0);
    const unknown = start.unknownBytes > 0 ? [place(start.unknownBytes)] : [];
    const blocks =
      this.start === "stated"
        ? restoreStart(engine, trace, start)
        : start.blocks.map(({ bytes }) => place(bytes));
    if (this.start === "stated" && !this.driver) engine.options.device.back?.(0, engine.cache.reserved);
    this.older = unknown.map((block) => [null, block]);
    start.blocks.forEach(({ slot }, at) => {
      this.reserveSlots(slot + 1);
      this.chunkBySlot[slot] = blocks[at];
      this.older.push([slot, blocks[at]]);
    });
    const isShort =
      unknown.includes(NONE) || start.blocks.some(({ bytes }, at) => bytes > 0 && blocks[at] === NONE);
    if (isShort && this.start === "guessed") this.noteFailure(0, bytesAtStart(trace), OLDER_THAN_TRACE);
  }
}

/** Each mapped run of an expandable segment is a region. */
function poolOf({ cache }: CachingEngine): Replayer["pool"] {
  const { blocks } = cache;
  return {
    get bytes() {
      return cache.reserved;
    },
    get peakBytes() {
      return cache.peakReserved;
    },
    get regions() {
      return [...cache.segments]
        .flatMap((segment) => {
          if (!segment.isExpandable) return { address: segment.address, size: segment.size };
          const mapped = [...cache.blocksOf(segment)].filter((block) => blocks.state(block) !== HOLE);
          return joinExtents(
            mapped.map((block) => ({ address: blocks.address(block), size: blocks.size(block) })),
          );
        })
        .sort((a, b) => a.address - b.address);
    },
  };
}
