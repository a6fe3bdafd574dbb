import { firstIndexWhere } from "../../base/arrays.js";
import { Heap } from "../../base/heap.js";
import { ALLOC, FREE } from "../../model/events.js";
import type { Trace } from "../../model/trace.js";

const NEVER = 2 ** 31 - 1;

interface Block {
  event: number;
  slot: number;
}

/**
 * Mends, in place, a trace whose frees were paired by size alone. A block must be free by the time
 * its memory is handed out again, so each free goes to the block of its size that is due first.
 */
export function pairByReuse(trace: Trace): void {
  const due = reuseTimes(trace);
  const precedes = (a: Block, b: Block): boolean => (due[a.event] - due[b.event] || b.event - a.event) < 0;
  const liveBySize = new Map<number, Heap<Block>>();
  const sizeByOldSlot: (number | undefined)[] = [];
  // Old slots map to new ones. A free trades the two that it finds, so that no slot is used twice.
  const newSlots: number[] = [];
  let event = 0;
  for (const { kind, slot, bytes, length } of trace.batches()) {
    for (let index = 0; index < length; index++, event++) {
      const old = slot[index];
      if (kind[index] === ALLOC) {
        sizeByOldSlot[old] = bytes[index];
        slot[index] = newSlots[old] ?? old;
        if (!liveBySize.has(bytes[index])) liveBySize.set(bytes[index], new Heap(precedes));
        liveBySize.get(bytes[index])?.push({ event, slot: slot[index] });
      } else if (kind[index] === FREE) {
        slot[index] = newSlots[old] = liveBySize.get(sizeByOldSlot[old] ?? 0)?.pop()?.slot ?? old;
      }
    }
  }
}

/** For each allocation, the first later one that overlaps it. */
function reuseTimes(trace: Trace): Int32Array {
  const due = new Int32Array(trace.events).fill(NEVER);
  const occupants: { start: number; end: number; event: number }[] = [];
  let event = 0;
  for (const { kind, address, bytes, length } of trace.batches()) {
    for (let index = 0; index < length; index++, event++) {
      if (kind[index] !== ALLOC || address === null) continue;
      const [start, end] = [address[index], address[index] + bytes[index]];
      const first = firstIndexWhere(occupants.length, (at) => occupants[at].end > start);
      let last = first;
      for (; last < occupants.length && occupants[last].start < end; last++)
        due[occupants[last].event] = event;
      occupants.splice(first, last - first, { start, end, event });
    }
  }
  return due;
}
