import { Heap } from "../base/heap.js";
import type { Chunk } from "./chunks.js";
import type { Pool } from "./pool.js";
import { type Entry, StampQueue } from "./stamp-queue.js";

/**
 * Delays merging, for devices with several streams. A chunk freed on one stream may still be read
 * on another, so each free is stamped, and stays apart until the safe frontier passes its stamp.
 *
 * TensorFlow goes through its whole queue at every request. The outcome for an entry can change only
 * if its record has left a bin or the frontier has passed it, so this looks at those alone.
 */
export class TimingCounter {
  private readonly pool: Pool;
  private readonly queue = new StampQueue();
  /** Records to look at again. The pool adds each that leaves a bin. */
  private readonly changed: Chunk[];
  /** Queued records by stamp. An item is out of date if its record has changed since. */
  private readonly waiting = new Heap<{ stamp: number; record: Chunk }>((a, b) => a.stamp < b.stamp);
  private lastStamp = 0;
  private safeFrontier = 0;

  constructor(pool: Pool, changed: Chunk[]) {
    this.pool = pool;
    this.changed = changed;
  }

  raiseFrontier(count: number): void {
    this.safeFrontier = Math.max(this.safeFrontier, count);
  }

  mustWait(stamp: number): boolean {
    return stamp > 0 && stamp >= this.safeFrontier;
  }

  /** Bins a chunk that was just freed, stamped and unmerged. */
  hold(chunk: Chunk): void {
    this.pool.chunks.setStamp(chunk, ++this.lastStamp);
    this.pool.bins.add(chunk);
    this.queue.push(chunk);
    this.changed.push(chunk);
  }

  /** Merges the queued chunks that the frontier has passed. */
  mergeSafe(): void {
    const { queue, changed, waiting, safeFrontier } = this;
    const { chunks } = this.pool;
    for (let item = waiting.first; item && item.stamp < safeFrontier; item = waiting.first) {
      if (item.stamp === chunks.stamp(item.record)) changed.push(item.record);
      waiting.pop();
    }
    const safe: Entry[] = [];
    for (let record = changed.pop(); record !== undefined; record = changed.pop()) {
      if (queue.entryOf(record) === null) continue;
      const isBinned = chunks.isBinned(record);
      if (isBinned && this.mustWait(chunks.stamp(record))) {
        waiting.push({ stamp: chunks.stamp(record), record });
        continue;
      }
      if (isBinned) chunks.setStamp(record, 0);
      for (let entry = queue.entryOf(record); entry; entry = entry.nextTwin) {
        if (isBinned) safe.push(entry);
        queue.remove(entry);
      }
    }
    if (safe.length > 1) safe.sort((a, b) => a.order - b.order);
    for (const { record } of safe) {
      // An earlier merge of this pass may have absorbed it.
      if (chunks.isBinned(record)) this.merge(record, false);
    }
  }

  /** Merges queued chunks whatever their stamps, until one holds `rounded` bytes. */
  mergeByForce(rounded: number): boolean {
    const { queue } = this;
    const { chunks } = this.pool;
    for (let entry = queue.first; entry; entry = entry.next) {
      const chunk = entry.record;
      const wasBinned = chunks.isBinned(chunk);
      const merged = wasBinned ? this.merge(chunk, true) : chunk;
      if (merged !== chunk && chunks.stamp(merged) > 0) queue.assign(entry, merged);
      else queue.remove(entry);
      if (wasBinned && chunks.size(merged) >= rounded) {
        this.dropAbsorbedAfter(entry);
        return true;
      }
    }
    return false;
  }

  /** A split is about to reuse their records, which would bring them back to life. */
  private dropAbsorbedAfter({ order }: Entry): void {
    for (const record of this.changed) {
      if (this.pool.chunks.isBinned(record)) continue;
      for (let entry = this.queue.entryOf(record); entry; entry = entry.nextTwin)
        if (entry.order > order) this.queue.remove(entry);
    }
  }

  private merge(chunk: Chunk, ignoreStamps: boolean): Chunk {
    this.pool.unbin(chunk);
    return this.pool.coalesce(chunk, ignoreStamps);
  }
}
