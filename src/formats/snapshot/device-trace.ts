import { MIN_BLOCK_SIZE } from "../../allocator/torch/sizes.js";
import { firstIndexWhere, sumOf } from "../../base/arrays.js";
import { isCount } from "../../base/checks.js";
import { endOf } from "../../base/extents.js";
import { roundUpTo } from "../../base/units.js";
import { TraceBuilder } from "../../model/builder.js";
import {
  ALLOC,
  EMPTY_CACHE,
  FAILED_ALLOC,
  REGION_ADDED,
  REGION_RETURNED,
  RETIRE,
} from "../../model/events.js";
import type { StartBlock, Trace, TraceFacts } from "../../model/trace.js";
import { LiveIds } from "../live-ids.js";
import type { Dict } from "./pickle.js";
import { countIn, type Names, type Segment } from "./segments.js";
import { BACKWARD, type Stack } from "./stacks.js";
import { type Exchange, regionsBefore } from "./undo.js";

/** What was known when a request first failed. */
export interface FirstFailure {
  /** The bytes that the driver had free, and those that the allocator had got since the trace began. */
  deviceFree: number;
  gained: number;
  bytes: number;
}

/** Builds one device's trace, from its events as they are read. */
export class DeviceTrace {
  requests = 0;
  firstFailure: FirstFailure | null = null;
  private readonly out = new TraceBuilder();
  private readonly names: Names;
  private readonly live = new LiveIds<number>();
  private readonly older: StartBlock[] = [];
  private readonly exchanges: Exchange[] = [];
  private readonly labelsByStack = new Map<Stack, number>();
  /** A free that was asked for by the last event, and that the next one usually completes. */
  private asked: { address: number; size: number } | null = null;
  /** After memory has gone back: whether a call to empty the cache did that. Otherwise null. */
  private isEmptying: boolean | null = null;
  private firstTime: number | undefined;

  constructor(names: Names) {
    this.names = names;
  }

  add(event: Dict): void {
    const { action } = event;
    if (this.asked && !(action === "free_completed" && event.addr === this.asked.address)) this.retire();
    const returns = action === "segment_free" || action === "segment_unmap";
    const isCall = returns && this.names.stacks.of(event.frames).emptiesCache;
    if (this.isEmptying !== null && (!returns || isCall !== this.isEmptying)) this.endEmptying();
    if (action === "free_requested") {
      this.asked = { address: countIn(event, "addr"), size: countIn(event, "size") };
      return;
    }
    if (action === "alloc" || action === "oom") this.request(event, action === "oom");
    else if (action === "free_completed" || action === "free") this.free(event);
    else if (returns || action === "segment_alloc" || action === "segment_map")
      this.exchange(event, !returns);
    else return;
    if (returns) this.isEmptying = isCall;
    if (typeof event.time_us !== "number") return;
    this.firstTime ??= event.time_us;
    this.out.setNumber("time", (event.time_us - this.firstTime) * 1000);
  }

  /** `segments` are this device's, as the trace left them. */
  build(segments: readonly Segment[], facts: Partial<TraceFacts>): Trace {
    if (this.asked) this.retire();
    if (this.isEmptying !== null) this.endEmptying();
    const atEnd = new Map(
      segments
        .flatMap(({ blocks }) => blocks.filter(({ state }) => state !== "free"))
        .map((block) => [block.address, block]),
    );
    const blocks: StartBlock[] = [...this.older];
    for (const [address, { requested, size, op }] of atEnd) {
      if (this.live.take(address) === undefined)
        blocks.push({
          slot: this.out.newSlot(),
          address,
          bytes: requested,
          chunkBytes: size,
          ...(op && { op }),
        });
    }
    const recordedRegions = regionsBefore(segments, this.exchanges);
    const isMidRun = recordedRegions.length > 0 || blocks.length > 0;
    const trace = this.out.build({
      ...facts,
      recordedRegions,
      start: isMidRun ? { blocks, unknownBytes: 0, isStated: true } : null,
    });
    this.finishColumns(trace, segments);
    return trace;
  }

  private request(event: Dict, hasFailed: boolean): void {
    const { out, names } = this;
    const [bytes, stack] = [countIn(event, "size"), names.stacks.of(event.frames)];
    let op = this.labelsByStack.get(stack);
    if (op === undefined) {
      op = out.labels.internText(stack.op);
      this.labelsByStack.set(stack, op);
    }
    this.requests++;
    if (hasFailed) {
      if (isCount(event.device_free) && !this.firstFailure) {
        const gained = sumOf(this.exchanges, ({ size, isAdded }) => (isAdded ? size : -size));
        this.firstFailure = { deviceFree: event.device_free, gained, bytes };
      }
      out.failedRequest(bytes, op);
    } else {
      const address = countIn(event, "addr");
      this.live.set(address, out.allocate(bytes, op));
      out.setNumber("address", address);
    }
    if (event.stream) out.setNumber("stream", names.streams.of(event.stream));
    const pool = event.pool_id === undefined ? 0 : names.pools.of(event.pool_id);
    if (pool) out.setNumber("pool", pool);
  }

  private free(event: Dict): void {
    this.asked = null;
    this.out.free(this.takeSlot(countIn(event, "addr"), countIn(event, "size")));
  }

  private retire(): void {
    const { address, size } = this.asked as NonNullable<DeviceTrace["asked"]>;
    const slot = this.takeSlot(address, size);
    this.asked = null;
    this.live.set(address, slot);
    this.out.mark(RETIRE, slot);
  }

  /** A block that the trace never made is older than it. */
  private takeSlot(address: number, bytes: number): number {
    const known = this.live.take(address);
    if (known !== undefined) return known;
    const slot = this.out.newSlot();
    this.older.push({ slot, address, bytes, chunkBytes: roundUpTo(bytes, MIN_BLOCK_SIZE) });
    return slot;
  }

  private exchange(event: Dict, isAdded: boolean): void {
    const [address, size] = [countIn(event, "addr"), countIn(event, "size")];
    const isExpandable = event.action === "segment_map" || event.action === "segment_unmap";
    this.exchanges.push({
      address,
      size,
      isAdded,
      isExpandable,
      stream: this.names.streams.of(event.stream),
      event: this.out.events,
    });
    this.out.mark(isAdded ? REGION_ADDED : REGION_RETURNED);
    this.out.setNumber("address", address);
    this.out.setNumber("chunkBytes", size);
  }

  /** Without a frame to show a call, it takes a replay to tell one from a request's own retry. */
  private endEmptying(): void {
    this.out.mark(EMPTY_CACHE);
    if (!this.isEmptying) this.out.setNumber("optional", 1);
    this.isEmptying = null;
  }

  /** Only the whole file shows that requests with no frames are the backward pass's, and which segments are private. */
  private finishColumns(trace: Trace, segments: readonly Segment[]): void {
    const backward = this.names.stacks.hasFrames ? this.out.labels.internText(BACKWARD) : 0;
    const born = new Map(
      this.exchanges.filter(({ isAdded }) => isAdded).map(({ address, event }) => [address, event]),
    );
    const privates = segments.filter(({ use }) => use.pool !== 0).sort((a, b) => a.address - b.address);
    let event = 0;
    for (const batch of trace.batches()) {
      for (let index = 0; index < batch.length; index++, event++) {
        if (batch.kind[index] !== ALLOC && batch.kind[index] !== FAILED_ALLOC) continue;
        batch.op[index] ||= backward;
        if (privates.length === 0) continue;
        const address = batch.number("address", index) ?? -1;
        const segment =
          privates[firstIndexWhere(privates.length, (at) => privates[at].address > address) - 1];
        if (!segment || address >= endOf(segment) || event < (born.get(segment.address) ?? 0)) continue;
        batch.pool ??= new Float64Array(batch.kind.length).fill(Number.NaN);
        batch.pool[index] = segment.use.pool;
      }
    }
  }
}
