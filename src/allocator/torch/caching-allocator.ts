import { checkCount, checkFlag, checkFraction, checkKeys, checkText, isCount } from "../../base/checks.js";
import { AddressIndex } from "../address-index.js";
import { type Chunk, NONE } from "../chunks.js";
import { type Device, type Direction, VirtualDevice } from "../device.js";
import { badSize, notAllocated } from "../refusals.js";
import { type CacheObserver, HOLE } from "./cache.js";
import { parseConf } from "./conf.js";
import { CACHING_ENGINE, CachingEngine, type CachingState } from "./engine.js";

/** The settings of a `CachingAllocator`. */
export interface CachingAllocatorOptions {
  /** The card's total memory. */
  limit: number;
  /** The value of `PYTORCH_CUDA_ALLOC_CONF`. */
  allocConf?: string;
  /** As for `set_per_process_memory_fraction`. It wins over the same setting in `allocConf`. */
  memoryFraction?: number;
  /** What it can really have, and where. Default: all of the limit, at falling addresses. */
  device?: Device;
  name?: string;
  observer?: CacheObserver;
}

/** Who asks for memory. */
export interface CachingAllocateOptions {
  /** Default: 0, for both. Memory that one stream or pool has freed never serves another. */
  stream?: number;
  pool?: number;
  opName?: string;
}

/** The figures of `torch.cuda.memory_stats()`. Sizes are in bytes. */
export interface CachingStats {
  /** `allocated` counts the blocks in use. `active` and `requested` count pending ones too. */
  requested: number;
  allocated: number;
  active: number;
  reserved: number;
  /** The free blocks that share an ordinary segment with others. */
  inactiveSplit: number;
  peakAllocated: number;
  peakReserved: number;
  retries: number;
  ooms: number;
}

export const DEFAULT_CACHING_NAME = "cuda:0";

/** A card of made-up addresses. */
export function cardOf(capacity: number, direction: Direction = "down"): VirtualDevice {
  // A search may try any size, and each expandable segment reserves more addresses than that.
  const base = capacity < 2 ** 40 ? 0x400000000000 : 2 ** 52;
  return new VirtualDevice({ capacity, base, direction });
}

/** PyTorch's CUDA caching allocator. A refused call throws `BfcError` and changes nothing. */
export class CachingAllocator implements CachingState {
  readonly [CACHING_ENGINE]: CachingEngine;
  private readonly live: AddressIndex;
  /** Each record has its own label, one above its index. */
  private readonly opNames: (string | undefined)[] = [];
  /** For each block, the other streams that use it; and for each pending one, those that have yet to catch up. */
  private readonly users = new Map<Chunk, Set<number>>();
  private readonly pending = new Map<Chunk, Set<number>>();
  private readonly busyStreams = new Set<number>();

  constructor(options: CachingAllocatorOptions) {
    checkKeys(options, ["limit", "allocConf", "memoryFraction", "device", "name", "observer"]);
    const { limit, allocConf = "", name = DEFAULT_CACHING_NAME, observer } = options;
    const conf = parseConf(checkText("allocConf", allocConf));
    this[CACHING_ENGINE] = new CachingEngine({
      name: checkText("name", name),
      limit: checkCount("limit", limit),
      conf: {
        ...conf,
        memoryFraction: checkFraction("memoryFraction", options.memoryFraction ?? conf.memoryFraction),
      },
      device: options.device ?? cardOf(limit),
      labels: { text: (label) => this.opNames[label], step: () => undefined },
      observer,
      synchronize: () => this.finishFrees(new Set()),
    });
    this.live = new AddressIndex(this[CACHING_ENGINE].cache.blocks);
  }

  /** A copy of the statistics as they stand. */
  get stats(): CachingStats {
    const { cache, allocated, peakAllocated, retries, failures } = this[CACHING_ENGINE];
    const { blocks, reserved, peakReserved } = cache;
    const stats = {
      requested: 0,
      allocated,
      active: 0,
      reserved,
      inactiveSplit: 0,
      peakAllocated,
      peakReserved,
      retries,
      ooms: failures,
    };
    for (const segment of cache.segments) {
      for (const block of cache.blocksOf(segment)) {
        if (blocks.isBinned(block)) {
          if (!segment.isExpandable && !cache.isWhole(block)) stats.inactiveSplit += blocks.size(block);
        } else if (blocks.state(block) !== HOLE) {
          stats.active += blocks.size(block);
          stats.requested += blocks.requestedSize(block);
        }
      }
    }
    return stats;
  }

  /** The address of a new allocation. Null when out of memory, and for zero bytes. */
  allocate(bytes: number, options: CachingAllocateOptions = {}): number | null {
    if (!isCount(bytes)) throw badSize(bytes);
    checkKeys(options, ["stream", "pool", "opName"]);
    const { stream = 0, pool = 0, opName } = options;
    checkCount("stream", stream);
    checkCount("pool", pool);
    if (opName !== undefined) checkText("opName", opName);
    if (bytes > 0) this.finishFrees(this.busyStreams);
    const { blocks } = this[CACHING_ENGINE].cache;
    const block = this[CACHING_ENGINE].allocate(bytes, stream, pool, 0);
    if (block === NONE) return null;
    this.opNames[block + 1] = opName;
    blocks.setOwner(block, bytes, block + 1, 0);
    this.live.add(block);
    return blocks.address(block);
  }

  /** Frees an allocation. One that another stream uses stays pending until a later request finds that stream idle. */
  free(address: number | null): void {
    if (address === null) return;
    const block = this.blockAt(address);
    const streams = this.users.get(block);
    this.live.take(address);
    if (!streams) {
      this[CACHING_ENGINE].free(block);
      return;
    }
    this.users.delete(block);
    this.pending.set(block, streams);
    this[CACHING_ENGINE].retire(block);
  }

  /** Says that a stream uses an allocation too, as `Tensor.record_stream` does. */
  recordStream(address: number, stream: number): void {
    const block = this.blockAt(address);
    if (checkCount("stream", stream) === this[CACHING_ENGINE].cache.segmentOf(block).list.stream) return;
    this.users.set(block, (this.users.get(block) ?? new Set<number>()).add(stream));
  }

  /** While a stream is busy, the frees that wait for it stay pending. Streams start idle. */
  setBusy(stream: number, isBusy: boolean): void {
    checkCount("stream", stream);
    if (checkFlag("isBusy", isBusy)) this.busyStreams.add(stream);
    else this.busyStreams.delete(stream);
  }

  /** Finishes all pending frees, and gives every free segment and page back, as `torch.cuda.empty_cache()` does. */
  emptyCache(): void {
    this[CACHING_ENGINE].emptyCache();
  }

  /** The size of the block that serves an allocation, slack included. */
  allocatedSize(address: number): number {
    return this[CACHING_ENGINE].cache.blocks.size(this.blockAt(address));
  }

  private finishFrees(busy: ReadonlySet<number>): void {
    for (const [block, streams] of this.pending) {
      for (const stream of streams) if (!busy.has(stream)) streams.delete(stream);
      if (streams.size > 0) continue;
      this.pending.delete(block);
      this[CACHING_ENGINE].free(block);
    }
  }

  private blockAt(address: number): Chunk {
    const block = typeof address === "number" ? this.live.get(address) : NONE;
    if (block === NONE) throw notAllocated(address);
    return block;
  }
}
