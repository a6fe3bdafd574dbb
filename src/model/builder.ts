import { BfcError } from "../base/errors.js";
import {
  ALLOC,
  CLEAR_STATS,
  EventBatch,
  FAILED_ALLOC,
  FREE,
  FRONTIER,
  type LabelColumn,
  type NumberColumn,
} from "./events.js";
import { LabelTable } from "./label-table.js";
import { withOrigins } from "./origin.js";
import { NO_FACTS, type Trace, type TraceFacts } from "./trace.js";

const MAX_EVENTS = 500_000_000;
/** Ids cost far more memory than events do, so a longer trace is numbered afresh when it is written. */
export const MAX_EVENTS_WITH_IDS = 4_000_000;
// Batches start small, so that a small trace is cheap.
const FIRST_BATCH = 256;
const FULL_BATCH = 16_384;

/** Appends events to a trace, and hands out their slots. */
export class TraceBuilder {
  readonly labels: LabelTable;
  events = 0;
  private full: EventBatch[] = [];
  private batch = new EventBatch(FIRST_BATCH);
  private readonly idleSlots: number[] = [];
  private slotCount = 0;
  private firstFailure: number | null = null;

  constructor(labels = new LabelTable()) {
    this.labels = labels;
  }

  /** Returns the slot to free it by. `op` and `step` are indexes from `labels`. */
  allocate(bytes: number, op = 0, step = 0): number {
    const slot = this.idleSlots.pop() ?? this.newSlot();
    this.append(ALLOC, slot, bytes, op, step);
    return slot;
  }

  failedRequest(bytes: number, op = 0, step = 0): void {
    this.firstFailure ??= this.events;
    this.append(FAILED_ALLOC, 0, bytes, op, step);
  }

  free(slot: number): void {
    this.append(FREE, slot, 0, 0, 0);
    this.idleSlots.push(slot);
  }

  frontier(count: number): void {
    this.append(FRONTIER, 0, 0, 0, 0);
    this.setNumber("freedBefore", count);
  }

  clearStats(): void {
    this.append(CLEAR_STATS, 0, 0, 0, 0);
  }

  /** An event that is neither a request nor a free. */
  mark(kind: number, slot = 0): void {
    this.append(kind, slot, 0, 0, 0);
  }

  /** A slot that no event has used, as a block that was live from the start needs. */
  newSlot(): number {
    return this.slotCount++;
  }

  /** Fills in an optional column of the latest event. */
  setNumber(column: NumberColumn, value: number): void {
    const { batch } = this;
    // A refusal that the program went on from is no failure.
    if (column === "optional" && value && this.firstFailure === this.events - 1) this.firstFailure = null;
    batch[column] ??= new Float64Array(batch.kind.length).fill(Number.NaN);
    batch[column][batch.length - 1] = value;
  }

  setLabel(column: LabelColumn, label: number): void {
    if (label === 0) return;
    const { batch } = this;
    batch[column] ??= new Int32Array(batch.kind.length);
    batch[column][batch.length - 1] = label;
  }

  setId(id: string): void {
    if (this.events <= MAX_EVENTS_WITH_IDS) this.setLabel("id", this.labels.internText(id));
  }

  /** Hands over and forgets the batches that have filled up, for a caller that streams. */
  takeFullBatches(): EventBatch[] {
    const { full } = this;
    this.full = [];
    return full;
  }

  get hasFullBatch(): boolean {
    return this.full.length > 0;
  }

  build(facts: Partial<TraceFacts> = {}): Trace {
    this.batch.slotCount = this.slotCount;
    const batches = [...this.full, this.batch];
    return {
      ...NO_FACTS,
      ...facts,
      events: this.events,
      hasAddresses: batches.some((batch) => batch.address !== null),
      firstFailure: this.firstFailure,
      labels: withOrigins(this.labels),
      batches: () => batches,
    };
  }

  private append(kind: number, slot: number, bytes: number, op: number, step: number): void {
    if (this.batch.isFull) this.startBatch();
    const { batch } = this;
    const index = batch.length++;
    batch.kind[index] = kind;
    batch.slot[index] = slot;
    batch.bytes[index] = bytes;
    batch.op[index] = op;
    batch.step[index] = step;
    this.events++;
  }

  private startBatch(): void {
    if (this.full.length * FULL_BATCH > MAX_EVENTS) {
      throw new BfcError("limit-exceeded", "a trace can have 500 million events at most");
    }
    this.batch.slotCount = this.slotCount;
    this.full.push(this.batch);
    this.batch = new EventBatch(Math.min(FULL_BATCH, this.batch.length * 4));
  }
}
