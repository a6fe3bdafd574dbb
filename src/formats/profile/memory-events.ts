import { groupBy } from "../../base/arrays.js";
import { LabelTable } from "../../model/label-table.js";
import type { Framework } from "../../model/recorder.js";
import type { Thread } from "./activities.js";
import type { Compiled } from "./hlo/compiled.js";

// The columns of a row. Numbers are NaN when absent; labels are NaN or 0.
export const TIME = 0;
export const IS_FREE = 1;
export const ALLOCATOR = 2;
export const OP = 3;
export const SHAPE = 4;
export const ROLE = 5;
export const STEP = 6;
export const DATA_TYPE = 7;
export const ADDRESS = 8;
export const REQUESTED = 9;
export const CHUNK_BYTES = 10;
export const BYTES_IN_USE = 11;
export const BYTES_AVAILABLE = 12;
export const BYTES_RESERVED = 13;
export const PEAK = 14;
export const FRAGMENTATION = 15;
const WIDTH = 16;

/** Rows are kept in pages, so that none is ever copied. */
const PAGE_BITS = 12;
const PAGE_ROWS = 1 << PAGE_BITS;

/** A profile's memory events as the file has them: by thread, and all allocators mixed. */
export class MemoryEvents {
  readonly labels = new LabelTable();
  length = 0;
  /** The frameworks whose own events stand beside the memory events. */
  readonly frameworks = new Set<Framework>();
  /** JAX's release, and the memory of each GPU by its number, where the profile states them. */
  release: string | undefined;
  readonly deviceBytes = new Map<number, number>();
  /** The programs that the profile holds, and what each thread did around its allocations if there are any. */
  readonly compiled: Compiled[] = [];
  readonly threads: Thread[] = [];
  private readonly pages: Float64Array[] = [];

  addRow(): number {
    if (this.length % PAGE_ROWS === 0) this.pages.push(new Float64Array(PAGE_ROWS * WIDTH).fill(Number.NaN));
    return this.length++;
  }

  get(row: number, column: number): number {
    return this.pages[row >> PAGE_BITS][(row & (PAGE_ROWS - 1)) * WIDTH + column];
  }

  label(row: number, column: number): number {
    return this.get(row, column) || 0;
  }

  set(row: number, column: number, value: number): void {
    this.pages[row >> PAGE_BITS][(row & (PAGE_ROWS - 1)) * WIDTH + column] = value;
  }

  /** Each allocator's rows in order of time. The allocator that acts first comes first. */
  byAllocator(): number[][] {
    const rows = Array.from({ length: this.length }, (_, row) => row);
    const isInOrder = rows.every((row) => row === 0 || this.get(row - 1, TIME) <= this.get(row, TIME));
    if (!isInOrder) rows.sort((a, b) => this.get(a, TIME) - this.get(b, TIME));
    return [...groupBy(rows, (row) => this.label(row, ALLOCATOR)).values()];
  }
}
