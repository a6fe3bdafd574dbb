import { ALLOC, type EventBatch, FREE } from "../../../model/events.js";
import type { Trace } from "../../../model/trace.js";

/**
 * Drops the requests that can neither fail nor leave a mark. One that is freed at once leaves the pool as it found
 * it, and it is sure of a chunk if something as large has just been freed. This holds where chunks merge at once.
 */
export function withoutIdleRequests(trace: Trace): Trace {
  const bytesBySlot: number[] = [];
  const batches: EventBatch[] = [];
  let [surelyFree, events] = [0, 0];
  for (const batch of trace.batches()) {
    const { kind, slot, bytes, length } = batch;
    const kept: number[] = [];
    for (let at = 0; at < length; at++) {
      const isFreedAtOnce =
        kind[at] === ALLOC && at + 1 < length && kind[at + 1] === FREE && slot[at + 1] === slot[at];
      if (isFreedAtOnce && bytes[at] <= surelyFree) {
        at++;
        continue;
      }
      kept.push(at);
      surelyFree = kind[at] === FREE ? Math.max(surelyFree, bytesBySlot[slot[at]] ?? 0) : 0;
      if (kind[at] === ALLOC) bytesBySlot[slot[at]] = batch.needed(at);
    }
    batches.push(kept.length < length ? batch.picked(kept) : batch);
    events += kept.length;
  }
  return { ...trace, events, batches: () => batches };
}
