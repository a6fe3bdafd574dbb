import { type Terms, termsOf } from "../allocator/xla/rules.js";

export const ALLOC = 0;
export const FREE = 1;
/** A request that failed when it was recorded, so the program never held it. */
export const FAILED_ALLOC = 2;
/** Raises the safe frontier to the event's `freedBefore`. */
export const FRONTIER = 3;
export const CLEAR_STATS = 4;

/** Columns of indexes into the trace's labels. 0 means none. */
export type LabelColumn = "shape" | "dataType" | "id";
/** Columns of numbers. NaN means none. */
export type NumberColumn = "address" | "chunkBytes" | "time" | "freedBefore" | "alignment" | "collective";

/** A run of events, in columns. An optional column is null until an event needs it. */
export class EventBatch {
  length = 0;
  /** Every slot in this batch and in earlier ones is below this. */
  slotCount = 0;
  readonly kind: Uint8Array;
  /** Pairs a free with its allocation. Slots are reused, so there are only as many as were ever live at once. */
  readonly slot: Int32Array;
  /** Requested bytes; 0 for anything but a request. */
  readonly bytes: Float64Array;
  readonly op: Int32Array;
  readonly step: Int32Array;

  shape: Int32Array | null = null;
  dataType: Int32Array | null = null;
  /** What the file called the allocation. Kept only on request, as it can outweigh all the rest. */
  id: Int32Array | null = null;
  /** Where the real allocator put the request, and the size of the chunk it used. */
  address: Float64Array | null = null;
  chunkBytes: Float64Array | null = null;
  /** Nanoseconds from the start of the recording. */
  time: Float64Array | null = null;
  freedBefore: Float64Array | null = null;
  alignment: Float64Array | null = null;
  /** 1 for a collective buffer. */
  collective: Float64Array | null = null;

  constructor(capacity: number) {
    this.kind = new Uint8Array(capacity);
    this.slot = new Int32Array(capacity);
    this.bytes = new Float64Array(capacity);
    this.op = new Int32Array(capacity);
    this.step = new Int32Array(capacity);
  }

  get isFull(): boolean {
    return this.length === this.kind.length;
  }

  /** Some of the events, sharing this batch's memory. */
  slice(start: number, end: number): EventBatch {
    const columns = Object.entries(this).map(([name, value]) => [
      name,
      value?.subarray?.(start, end) ?? value,
    ]);
    return Object.assign(new EventBatch(0), Object.fromEntries(columns), { length: end - start });
  }

  number(column: NumberColumn, index: number): number | null {
    const value = this[column]?.[index] ?? Number.NaN;
    return Number.isNaN(value) ? null : value;
  }

  terms(index: number): Terms {
    return termsOf(this.alignment?.[index] || null, Boolean(this.collective?.[index]));
  }

  label(column: LabelColumn, index: number): number {
    return this[column]?.[index] ?? 0;
  }
}
