import { roundUp } from "../../allocator/sizes.js";
import { groupBy, sumOf } from "../../base/arrays.js";
import { OLDER_THAN_TRACE } from "../../families/bfc/replayer/first-state.js";
import { firstEvents } from "../../model/edit.js";
import { ALLOC, type EventBatch, FAILED_ALLOC, FREE } from "../../model/events.js";
import type { Trace } from "../../model/trace.js";
import type { Holder } from "../inspect/blockers.js";
import { demandOf } from "./demand.js";

/** The moment at which a trace asks for most. */
export interface PeakDemand {
  /** How many events have run by then. */
  events: number;
  /** Live requests, each rounded up to 256. */
  roundedBytes: number;
  requestedBytes: number;
  /** By op or, where nothing has a name, by size. Largest first. */
  holders: Holder[];
  curve: number[];
}

interface Request {
  bytes: number;
  op: string | null;
  tensor: string;
}

const HOLDERS_KEPT = 5;
const SHAPES_KEPT = 3;

export function largestHolders({ holders }: PeakDemand): Holder[] {
  return holders.slice(0, HOLDERS_KEPT);
}

export function peakDemand(trace: Trace): PeakDemand {
  const { peakBytes, peakEvent, curve } = demandOf(trace);
  const requests = liveRequests(firstEvents(trace, peakEvent)).filter(({ bytes }) => bytes > 0);
  return {
    events: peakEvent,
    roundedBytes: peakBytes,
    requestedBytes: sumOf(requests, ({ bytes }) => bytes),
    holders: holdersOf(requests),
    curve,
  };
}

/** What is live at the end of a trace, with its last event if that is a failed request. */
function liveRequests(trace: Trace): Request[] {
  const { labels, start } = trace;
  // Each slot has the batch and the index of its request, which is cheaper than an object for each event.
  const batchOf: (EventBatch | null)[] = [];
  const indexOf: number[] = [];
  const older = new Map(start?.blocks.map(({ slot, chunkBytes }) => [slot, chunkBytes]));
  let failed: [EventBatch, number] | null = null;
  for (const batch of trace.batches()) {
    const { kind, slot, length } = batch;
    for (let index = 0; index < length; index++) {
      failed = kind[index] === FAILED_ALLOC ? [batch, index] : null;
      if (kind[index] === FREE && older.size > 0) older.delete(slot[index]);
      if (kind[index] !== ALLOC && kind[index] !== FREE) continue;
      batchOf[slot[index]] = kind[index] === ALLOC ? batch : null;
      indexOf[slot[index]] = index;
    }
  }
  const requestAt = (batch: EventBatch, index: number): Request => {
    const [type = "", shape] = (["dataType", "shape"] as const).map((name) =>
      labels.text(batch.label(name, index)),
    );
    return {
      bytes: batch.bytes[index],
      op: labels.text(batch.op[index]) ?? null,
      tensor: shape ? type + shape : "",
    };
  };
  return [
    ...batchOf.flatMap((batch, slot) => (batch ? requestAt(batch, indexOf[slot]) : [])),
    ...(failed ? [requestAt(...failed)] : []),
    ...[...older.values(), start?.unknownBytes ?? 0].map((bytes) => ({
      bytes,
      op: OLDER_THAN_TRACE,
      tensor: "",
    })),
  ];
}

function holdersOf(requests: Request[]): Holder[] {
  const hasNames = requests.some(({ op }) => op !== null && op !== OLDER_THAN_TRACE);
  const groups = groupBy(requests, ({ op, bytes }) => op ?? (hasNames ? null : roundUp(bytes)));
  return Array.from(groups, ([key, own]): Holder => {
    const tensors = own.toSorted((a, b) => b.bytes - a.bytes).map(({ tensor }) => tensor);
    return {
      op: own[0].op,
      size: typeof key === "number" ? key : null,
      chunks: own.length,
      bytes: sumOf(own, ({ bytes }) => roundUp(bytes)),
      shapes: [...new Set(tensors)].filter(Boolean).slice(0, SHAPES_KEPT),
    };
  }).sort((a, b) => b.bytes - a.bytes || (String(a.op) < String(b.op) ? -1 : 1));
}
