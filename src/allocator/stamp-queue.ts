import type { Chunk } from "./chunks.js";

/** A place in the queue. It names a record, as TensorFlow's does, and so can outlive its chunk. */
export interface Entry {
  record: Chunk;
  /** Rises along the queue. */
  readonly order: number;
  previous: Entry | null;
  next: Entry | null;
}

const NO_ENTRIES: ReadonlySet<Entry> = new Set();

/** The frees that wait to be merged, in order, and findable by record. A record may wait more than once. */
export class StampQueue {
  first: Entry | null = null;
  private last: Entry | null = null;
  private pushes = 0;
  private readonly byRecord: (Set<Entry> | undefined)[] = [];

  push(record: Chunk): void {
    const entry: Entry = { record, order: this.pushes++, previous: this.last, next: null };
    if (this.last) this.last.next = entry;
    this.first ??= entry;
    this.last = entry;
    this.assign(entry, record);
  }

  entriesOf(record: Chunk): ReadonlySet<Entry> {
    return this.byRecord[record] ?? NO_ENTRIES;
  }

  /** Gives an entry's place to another record. */
  assign(entry: Entry, record: Chunk): void {
    this.byRecord[entry.record]?.delete(entry);
    entry.record = record;
    while (this.byRecord.length <= record) this.byRecord.push(undefined);
    this.byRecord[record] = (this.byRecord[record] ?? new Set<Entry>()).add(entry);
  }

  /** The entry keeps its own links, so a walk can go on from it. */
  remove(entry: Entry): void {
    const { previous, next } = entry;
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
    this.byRecord[entry.record]?.delete(entry);
  }
}
