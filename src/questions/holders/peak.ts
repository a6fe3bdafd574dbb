import { groupBy, sumOf } from "../../base/arrays.js";
import { roundUpTo } from "../../base/units.js";
import { familyOf } from "../../families/families.js";
import { firstEvents } from "../../model/edit.js";
import { ALLOC, type EventBatch, FAILED_ALLOC, FREE } from "../../model/events.js";
import { OLDER, type Origin } from "../../model/origin.js";
import type { Trace } from "../../model/trace.js";
import { type Demand, demandOf } from "./demand.js";
import { type Scope, scopeTree } from "./scopes.js";
import { type Holder, Tally } from "./tally.js";

/** The moment at which a trace asks for most, and who holds it. */
export interface PeakDemand extends Demand {
  requestedBytes: number;
  /** By op or, where nothing has a name, by size. Largest first. */
  holders: Holder[];
  scopes: Scope[];
}

const SHAPES_KEPT = 3;

export function peakDemand(trace: Trace): PeakDemand {
  const [demand, tally, { grain }] = [demandOf(trace), new Tally(), familyOf(trace)];
  const requests = liveRequests(firstEvents(trace, demand.peakEvent)).filter(({ bytes }) => bytes > 0);
  const byHolder = groupBy(requests, ({ origin, bytes }) => tally.add(origin, roundUpTo(bytes, grain)));
  const holders = tally.holders().map((holder) => {
    const own = byHolder.get(holder) ?? requests.filter(({ origin }) => origin === null);
    const tensors = own.toSorted((a, b) => b.bytes - a.bytes).map(({ tensor }) => tensor);
    return { ...holder, shapes: [...new Set(tensors)].filter(Boolean).slice(0, SHAPES_KEPT) };
  });
  return {
    ...demand,
    requestedBytes: sumOf(requests, ({ bytes }) => bytes),
    holders,
    scopes: scopeTree(tally),
  };
}

interface LiveRequest {
  bytes: number;
  origin: Origin | null;
  tensor: string;
}

/** What is live at the end of a trace, with its last event if that is a failed request. */
function liveRequests(trace: Trace): LiveRequest[] {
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
  const requestAt = (batch: EventBatch, index: number): LiveRequest => {
    const [type = "", shape] = [batch.dataType, batch.shape].map((column) =>
      labels.text(column?.[index] ?? 0),
    );
    return {
      bytes: batch.needed(index),
      origin: labels.origin(batch.op[index]),
      tensor: shape ? type + shape : "",
    };
  };
  return [
    ...batchOf.flatMap((batch, slot) => (batch ? requestAt(batch, indexOf[slot]) : [])),
    ...(failed ? [requestAt(...failed)] : []),
    ...[...older.values(), start?.unknownBytes ?? 0].map((bytes) => ({ bytes, origin: OLDER, tensor: "" })),
  ];
}
