export const ALLOC = 0;
export const FREE = 1;
/** A request that failed when it was recorded, so the program never held it. */
export const FAILED_ALLOC = 2;
/** Raises the safe frontier to the event's `freedBefore`. */
export const FRONTIER = 3;
export const CLEAR_STATS = 4;
/** The program has freed a block that another stream still uses. Its FREE follows once that stream has caught up. */
export const RETIRE = 5;
/** A call to give all cached memory back. If it is `optional`, the request after it did that, and no call. */
export const EMPTY_CACHE = 6;
/** What the real driver gave and took back, at `address` and of `chunkBytes`, for the next event of another kind. */
export const REGION_ADDED = 7;
export const REGION_RETURNED = 8;

/**
 * Every column of a trace, in the order of a trace file, whose name for it is `key`. A label is an index into the
 * trace's labels, with 0 for none, where a number has NaN. A replay reads only the columns that decide.
 */
export const COLUMNS = {
  kind: { key: "event", type: Uint8Array, decides: true },
  /** Pairs a free with its allocation. Slots are reused, so there are only as many as were ever live at once. */
  slot: { key: null, type: Int32Array, decides: true },
  /** What the file called the allocation. Kept only on request, as it can outweigh all the rest. */
  id: { key: "id", type: Int32Array },
  /** Requested bytes; 0 for anything but a request. */
  bytes: { key: "bytes", type: Float64Array, decides: true },
  op: { key: "op", type: Int32Array },
  step: { key: "step", type: Int32Array },
  shape: { key: "shape", type: Int32Array, detail: "label" },
  dataType: { key: "dtype", type: Int32Array, detail: "label" },
  /** Where the real allocator put the request, and the size of the chunk it used. */
  address: { key: "address", type: Float64Array, detail: "address" },
  chunkBytes: { key: "chunk_bytes", type: Float64Array, detail: "size" },
  /** Nanoseconds from the start of the recording. */
  time: { key: "time", type: Float64Array },
  freedBefore: { key: "freed_before", type: Float64Array, detail: "count", decides: true },
  /** Files give a failed request's kind apart. */
  failed: { key: "failed", type: null },
  alignment: { key: "alignment", type: Float64Array, detail: "alignment", decides: true },
  collective: { key: "collective", type: Float64Array, detail: "flag", decides: true },
  /** The program goes on without it, as a convolution does without its scratch. */
  optional: { key: "optional", type: Float64Array, detail: "flag", decides: true },
  /** Memory that was freed on one stream, or in one private pool, serves only that one. */
  stream: { key: "stream", type: Float64Array, detail: "count", decides: true },
  pool: { key: "pool", type: Float64Array, detail: "count", decides: true },
} as const;

type Table = typeof COLUMNS;
type Having<Trait> = { [Name in keyof Table]: Table[Name] extends Trait ? Name : never }[keyof Table];
export type Column = Having<{ type: object }>;
export type LabelColumn = Having<{ detail: "label" }> | "id";
export type NumberColumn = Exclude<Having<{ type: Float64ArrayConstructor }>, "bytes">;
/** A detail of a request is read and written by its kind alone, so a new one needs no other code. */
type Detail = { [Name in keyof Table]: Table[Name] & { name: Name; at: number } }[Having<{ detail: string }>];
export type ColumnKey = NonNullable<Table[keyof Table]["key"]>;

const NAMES = Object.keys(COLUMNS) as (keyof Table)[];
export const COLUMN_NAMES = NAMES.filter((name) => COLUMNS[name].type) as Column[];
export const COLUMN_KEYS = NAMES.flatMap((name) => COLUMNS[name].key ?? []);
export const DETAILS = NAMES.filter((name) => "detail" in COLUMNS[name]).map((name) => ({
  ...COLUMNS[name],
  name,
  at: COLUMN_KEYS.indexOf(COLUMNS[name].key as ColumnKey),
})) as Detail[];

/** A run of events, in columns. An optional column is null until an event needs it. */
export class EventBatch implements Record<Column, unknown> {
  length = 0;
  /** Every slot in this batch and in earlier ones is below this. */
  slotCount = 0;
  readonly kind: Uint8Array;
  readonly slot: Int32Array;
  readonly bytes: Float64Array;
  readonly op: Int32Array;
  readonly step: Int32Array;
  id: Int32Array | null = null;
  shape: Int32Array | null = null;
  dataType: Int32Array | null = null;
  address: Float64Array | null = null;
  chunkBytes: Float64Array | null = null;
  time: Float64Array | null = null;
  freedBefore: Float64Array | null = null;
  alignment: Float64Array | null = null;
  collective: Float64Array | null = null;
  optional: Float64Array | null = null;
  stream: Float64Array | null = null;
  pool: Float64Array | null = null;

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

  /** The events that are of none of some kinds. */
  without(...kinds: number[]): EventBatch {
    const kept = [...Array(this.length).keys()].filter((index) => !kinds.includes(this.kind[index]));
    return kept.length === this.length ? this.slice(0, this.length) : this.picked(kept);
  }

  /** A copy of the events at some indexes. */
  picked(indexes: readonly number[]): EventBatch {
    const copy = this.slice(0, indexes.length);
    for (const name of COLUMN_NAMES) {
      const [source, column] = [this[name], copy[name]?.slice()];
      if (!source || !column) continue;
      for (let at = 0; at < indexes.length; at++) column[at] = source[indexes[at]];
      Object.assign(copy, { [name]: column });
    }
    return copy;
  }

  number(column: NumberColumn, index: number): number | null {
    const value = this[column]?.[index] ?? Number.NaN;
    return Number.isNaN(value) ? null : value;
  }

  /** The bytes of a request that the program cannot do without. */
  needed(index: number): number {
    return this.optional?.[index] ? 0 : this.bytes[index];
  }

  label(column: LabelColumn, index: number): number {
    return this[column]?.[index] ?? 0;
  }
}
