import type { Chunk } from "./chunks.js";
import type { Pool } from "./pool.js";

/**
 * Delays merging, for devices with several streams. A chunk freed on one stream may still be read
 * on another, so each free is stamped, and stays apart until the safe frontier passes its stamp.
 *
 * The queue holds records, as TensorFlow's does. An entry can outlive its chunk, and then speaks
 * for whichever chunk has the record next.
 */
export class TimingCounter {
  private readonly pool: Pool;
  private queue: Chunk[] = [];
  private lastStamp = 0;
  private safeFrontier = 0;

  constructor(pool: Pool) {
    this.pool = pool;
  }

  raiseFrontier(count: number): void {
    this.safeFrontier = Math.max(this.safeFrontier, count);
  }

  /** Bins a chunk that was just freed, stamped and unmerged. */
  hold(chunk: Chunk): void {
    this.pool.chunks.setStamp(chunk, ++this.lastStamp);
    this.pool.bins.add(chunk);
    this.queue.push(chunk);
  }

  /** Merges the queued chunks that the frontier has passed. */
  mergeSafe(): void {
    if (this.queue.length === 0) return;
    const { chunks } = this.pool;
    const safe: Chunk[] = [];
    for (const chunk of this.drain()) {
      if (chunks.stamp(chunk) < this.safeFrontier) chunks.setStamp(chunk, 0);
      (chunks.stamp(chunk) === 0 ? safe : this.queue).push(chunk);
    }
    for (const chunk of safe) {
      // An earlier merge of this pass may have absorbed it.
      if (chunks.isBinned(chunk)) this.merge(chunk, false);
    }
  }

  /** Merges queued chunks whatever their stamps, until one holds `rounded` bytes. */
  mergeByForce(rounded: number): boolean {
    const { chunks } = this.pool;
    let found = false;
    for (const chunk of this.drain()) {
      if (!chunks.isBinned(chunk)) continue;
      if (found) {
        this.queue.push(chunk);
        continue;
      }
      const merged = this.merge(chunk, true);
      if (merged !== chunk && chunks.stamp(merged) > 0) this.queue.push(merged);
      found = chunks.size(merged) >= rounded;
    }
    return found;
  }

  private drain(): Chunk[] {
    const waiting = this.queue.filter((chunk) => this.pool.chunks.isBinned(chunk));
    this.queue = [];
    return waiting;
  }

  private merge(chunk: Chunk, ignoreStamps: boolean): Chunk {
    this.pool.bins.remove(chunk);
    return this.pool.coalesce(chunk, ignoreStamps);
  }
}
