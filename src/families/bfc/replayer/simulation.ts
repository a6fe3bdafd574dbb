import { type Chunk, NONE } from "../../../allocator/chunks.js";
import { type AllocatorState, ENGINE } from "../../../allocator/engine.js";
import { DEFAULT_NAME } from "../../../allocator/options.js";
import { layOut } from "../../../allocator/restore.js";
import type { AllocatorView, PoolView } from "../../../allocator/view.js";
import type { AlignedEngine } from "../../../allocator/xla/aligned-engine.js";
import { termsOf } from "../../../allocator/xla/rules.js";
import type { Extent } from "../../../base/extents.js";
import { snapshotOfState } from "../../../dump/state.js";
import { ALLOC, CLEAR_STATS, FAILED_ALLOC, FREE, FRONTIER } from "../../../model/events.js";
import { OLDER_THAN_TRACE } from "../../../model/origin.js";
import type {
  Failure,
  Fidelity,
  Replayer,
  StartKind,
  StartOptions,
  StopCondition,
} from "../../../model/replayer.js";
import type { Snapshot } from "../../../model/snapshot.js";
import { Stepper } from "../../../model/stepper.js";
import { bytesAtStart, type MidRunStart, type Trace } from "../../../model/trace.js";
import type { Settings } from "../../settings.js";
import type { Layout } from "../inference/layout/layout.js";
import { type Checkpoint, checkpointOf } from "./checkpoint.js";
import { engineFor } from "./engine-for.js";
import { guessStart, layoutUnder, restoreStart, withUnknownLabel } from "./first-state.js";
import { RecordedDevice, type RecordedOutcome } from "./recorded-device.js";

export interface SimulationOptions extends StartOptions {
  /** Put regions where the recording had them, and compare addresses with it. */
  followsRecording?: boolean;
  /** Called before anything is allocated, for an observer that looks inside the pool. */
  onStart?: (allocator: AllocatorView) => void;
}

/** BFC's replayer. */
export class Simulation extends Stepper implements Replayer, AllocatorState {
  readonly [ENGINE]: AlignedEngine;
  readonly recordedDevice: RecordedDevice | null = null;
  readonly start: StartKind;
  readonly name: string;
  readonly delaysMerging: boolean;
  readonly pool: PoolView;
  readonly gap: Replayer["gap"];
  private older: [slot: number | null, chunk: Chunk][] = [];
  private clearedPeak = 0;
  private readonly onFailure: SimulationOptions["onFailure"];

  constructor(trace: Trace, settings: Settings, options: SimulationOptions = {}) {
    super(trace);
    const { name = trace.allocator ?? DEFAULT_NAME, observer } = options;
    this.onFailure = options.onFailure;
    if (options.followsRecording)
      this.recordedDevice = new RecordedDevice(settings, trace, () => this.recordedOutcome());
    const layout = options.followsRecording
      ? trace.start?.layout
      : trace.start && !options.device
        ? layoutUnder(trace.start, settings)
        : undefined;
    const labels = trace.start ? withUnknownLabel(trace.labels) : trace.labels;
    this.start = layout ? "inferred" : trace.start ? "guessed" : "fresh";
    this[ENGINE] = engineFor(settings, labels, {
      name,
      observer,
      device: this.recordedDevice ?? options.device,
    });
    [this.name, this.pool, this.gap] = [name, this[ENGINE].pool, this[ENGINE].ends];
    this.delaysMerging = this[ENGINE].options.timingCounter;
    options.onStart?.(this[ENGINE]);
    if (trace.start) this.placeStart(trace, trace.start, layout);
  }

  get peakBytesInUse(): number {
    return Math.max(this.clearedPeak, this[ENGINE].stats().peakBytesInUse);
  }

  get fidelity(): Fidelity | null {
    return this.recordedDevice && this.score;
  }

  get bytesInUse(): number {
    return this[ENGINE].bytesInUse;
  }

  get largestFreeChunk(): number {
    return this.pool.bins.largestSize();
  }

  extentOf(slot: number): Extent | null {
    const [chunk, { chunks }] = [this.chunkBySlot[slot], this.pool];
    return chunk === NONE ? null : { address: chunks.address(chunk), size: chunks.size(chunk) };
  }

  olderBlocks(): ReturnType<Replayer["olderBlocks"]> {
    const { chunks } = this.pool;
    return this.older
      .filter(([, chunk]) => chunk !== NONE)
      .map(([slot, chunk]) => ({
        slot,
        address: chunks.address(chunk),
        size: chunks.size(chunk),
        requested: chunks.requestedSize(chunk),
        op: chunks.op(chunk),
      }));
  }

  snapshot(failure?: Failure): Snapshot {
    return snapshotOfState(this, failure);
  }

  withState<Result extends object>(result: Result): Result & AllocatorState {
    return Object.defineProperty(result as Result & AllocatorState, ENGINE, { value: this[ENGINE] });
  }

  checkpoint(): Checkpoint {
    const slots: number[] = [];
    this.chunkBySlot.forEach((chunk, slot) => {
      if (chunk !== NONE) slots[chunk] = slot;
    });
    return checkpointOf(this[ENGINE], this.events, (chunk) => slots[chunk]);
  }

  /** Takes a fresh simulation straight to a checkpoint. Its device must start at `nextBase`. */
  resume({ events, regions, live, nextRegionSize }: Checkpoint): void {
    const engine = this[ENGINE];
    while (this.eventsBeforeBatch + this.batch.length < events) {
      this.index = this.batch.length - 1;
      this.nextBatch();
    }
    this.index = events - this.eventsBeforeBatch - 1;
    layOut(engine, regions, live).forEach((chunk, at) => {
      this.chunkBySlot[live[at].slot] = chunk;
    });
    // Without growth the next region is the whole limit, which may now be higher.
    engine.growth.nextRegionSize = Math.max(engine.growth.nextRegionSize, nextRegionSize);
  }

  /** The hot loop. All that is rare is in other methods, which leaves the compiler room to inline the allocator. */
  protected runBatch(end: number, stop: StopCondition): boolean {
    const { chunkBySlot } = this;
    const { kind, slot, bytes, op, step, freedBefore, alignment, collective } = this.batch;
    const engine = this[ENGINE];
    const isPlain = this.recordedDevice === null && !(freedBefore ?? alignment ?? collective);
    for (let index = this.index + 1; index < end; index++) {
      this.index = index;
      if (kind[index] === FREE) {
        const chunk = chunkBySlot[slot[index]];
        if (chunk !== NONE) engine.free(chunk);
        chunkBySlot[slot[index]] = NONE;
      } else if (kind[index] === ALLOC && isPlain) {
        const chunk = engine.allocate(bytes[index], op[index], step[index], 0);
        chunkBySlot[slot[index]] = chunk;
        this.allocations++;
        if (chunk === NONE && this.refused() && stop === "failure") return true;
      } else if (this.runOtherEvent(stop)) {
        return true;
      }
    }
    return false;
  }

  private runOtherEvent(stop: StopCondition): boolean {
    const { batch, index } = this;
    const engine = this[ENGINE];
    const kind = batch.kind[index];
    const count = batch.freedBefore?.[index] || 0;
    if (kind === FRONTIER) {
      engine.setSafeFrontier(count);
      return false;
    }
    if (kind === CLEAR_STATS) {
      this.clearedPeak = this.peakBytesInUse;
      engine.clearStats();
      return false;
    }
    // BFC has no streams, and no call to give memory back.
    if (kind !== ALLOC && kind !== FAILED_ALLOC) return false;
    const chunk = engine.allocateOn(
      termsOf(batch.alignment?.[index] || null, Boolean(batch.collective?.[index])),
      batch.bytes[index],
      batch.op[index],
      batch.step[index],
      count,
    );
    this.allocations++;
    const failed = chunk === NONE && this.refused();
    if (this.recordedDevice !== null) this.compare(chunk);
    if (kind === ALLOC) this.chunkBySlot[batch.slot[index]] = chunk;
    // The rest of the trace is that of a program which did not get this memory.
    else if (chunk !== NONE) this.releaseRescued(chunk);
    return stop === "failure" ? failed : stop === "difference" && this.hasDiffered;
  }

  private releaseRescued(chunk: Chunk): void {
    const { chunks } = this.pool;
    this.rescued = { event: this.events - 1, address: chunks.address(chunk), size: chunks.size(chunk) };
    this[ENGINE].free(chunk);
  }

  /** Notes that the latest request got nothing. That is no failure if it needed nothing. */
  private refused(): boolean {
    const bytes = this.batch.needed(this.index);
    if (bytes > 0)
      this.noteFailure(this.events - 1, bytes, this[ENGINE].labels.text(this.batch.op[this.index]) ?? null);
    return bytes > 0;
  }

  private placeStart(trace: Trace, start: MidRunStart, layout: Layout | undefined): void {
    const { blocks, unknown } = layout
      ? restoreStart(this[ENGINE], start, layout)
      : guessStart(this[ENGINE], start);
    this.older = unknown.map((chunk) => [null, chunk]);
    start.blocks.forEach(({ slot }, at) => {
      this.reserveSlots(slot + 1);
      this.chunkBySlot[slot] = blocks[at];
      this.older.push([slot, blocks[at]]);
    });
    // The pieces of a guess are made up, so however many do not fit, they count as one failure.
    if (
      unknown.includes(NONE) ||
      start.blocks.some(({ chunkBytes }, at) => chunkBytes > 0 && blocks[at] === NONE)
    )
      this.noteFailure(0, bytesAtStart(trace), OLDER_THAN_TRACE);
  }

  private noteFailure(event: number, requestedBytes: number, op: string | null): void {
    const { onFailure } = this;
    const describe = (): Failure => {
      const { bytesInUse, pool, largestFreeChunk } = this;
      const isCollective = op !== OLDER_THAN_TRACE && Boolean(this.batch.collective?.[this.index]);
      return {
        ...(isCollective && { collective: true }),
        event,
        requestedBytes,
        op,
        bytesInUse,
        poolBytes: pool.bytes,
        largestFreeChunk,
      };
    };
    this.countFailure(describe, onFailure && ((failure) => onFailure(failure, this)));
  }

  private recordedOutcome(): RecordedOutcome {
    if (this.batch.kind[this.index] === FAILED_ALLOC) return "failed";
    return this.batch.number("address", this.index) ?? "unknown";
  }

  private compare(chunk: Chunk): void {
    const [{ batch, index }, { chunks }] = [this, this[ENGINE].pool];
    const isAtAddress = this.scoreAddress(
      batch.kind[index] === FAILED_ALLOC,
      chunk === NONE ? null : chunks.address(chunk),
    );
    if (
      isAtAddress &&
      batch.chunkBytes !== null &&
      Math.abs(batch.chunkBytes[index] - chunks.size(chunk)) > 0
    )
      this.hasDiffered = true;
  }
}
