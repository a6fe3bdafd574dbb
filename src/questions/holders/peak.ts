import { groupBy, present, sumOf } from "../../base/arrays.js";
import { roundUpTo } from "../../base/units.js";
import { familyOf } from "../../families/families.js";
import { firstEvents } from "../../model/edit.js";
import { ALLOC, type EventBatch, FAILED_ALLOC, FREE } from "../../model/events.js";
import { OLDER, type Origin, Origins } from "../../model/origin.js";
import { type Program, programOfBuffer } from "../../model/program.js";
import type { Trace } from "../../model/trace.js";
import { type Demand, demandOf } from "./demand.js";
import { insideOf, tallyInside } from "./inside.js";
import { type Scope, scopeTree } from "./scopes.js";
import { type Holder, Tally } from "./tally.js";

/** The moment at which a trace asks for most, and who holds it. */
export interface PeakDemand extends Demand {
  requestedBytes: number;
  /** By op or, where nothing has a name, by size. Largest first. */
  holders: Holder[];
  scopes: Scope[];
  /** The program whose run makes the peak, if it is one's. */
  program: Program | null;
}

const SHAPES_KEPT = 3;
const largestBufferFirst = (a: Program, b: Program): number => b.temporaryBytes - a.temporaryBytes;

export function peakDemand(trace: Trace): PeakDemand {
  const [demand, tally, { grain }] = [demandOf(trace), new Tally(), familyOf(trace)];
  const requests = liveRequests(firstEvents(trace, demand.peakEvent)).filter(({ bytes }) => bytes > 0);
  const bufferOf = ({ origin, bytes }: LiveRequest): Program | undefined =>
    programOfBuffer(trace.programs, origin?.path ?? null, [bytes, bytes]);
  const byHolder = groupBy(requests, ({ origin, bytes }) => tally.add(origin, roundUpTo(bytes, grain)));
  const holders = tally.holders().map((holder) => {
    const own = byHolder.get(holder) ?? requests.filter(({ origin }) => origin === null);
    const sorted = own.toSorted((a, b) => b.bytes - a.bytes || Number(!a.tensor) - Number(!b.tensor));
    // A smaller request's shape would pass for the largest one's.
    const tensors = sorted[0]?.tensor ? sorted.map(({ tensor }) => tensor) : [];
    const inner = present(own.map(bufferOf)).sort(largestBufferFirst);
    const shapes = [...new Set(tensors)].filter(Boolean).slice(0, SHAPES_KEPT);
    return { ...holder, shapes, ...(inner.length > 0 && { inside: insideOf(inner[0]) }) };
  });
  return {
    ...demand,
    requestedBytes: sumOf(requests, ({ bytes }) => bytes),
    holders,
    scopes: scopeTree(trace.programs.length > 0 ? opened(requests, bufferOf, grain) : tally),
    program:
      present(requests.map(bufferOf)).sort(largestBufferFirst)[0] ?? lastProgram(trace, demand.peakEvent),
  };
}

/** A tally without lines, in which each temporary buffer gives way to its values. */
function opened(
  requests: LiveRequest[],
  bufferOf: (request: LiveRequest) => Program | undefined,
  grain: number,
): Tally {
  const [tally, origins] = [new Tally(), new Origins()];
  for (const request of requests) {
    const [program, size] = [bufferOf(request), roundUpTo(request.bytes, grain)];
    const inside = program ? tallyInside(tally, origins, program) : 0;
    tally.add(request.origin && origins.ofName(request.origin.path), size, inside > 0 ? 0 : 1, size - inside);
  }
  return tally;
}

/** A program with no temporaries is known by its name alone, so the largest of that name stands for it. */
function lastProgram(trace: Trace, events: number): Program | null {
  const last = [...firstEvents(trace, events).batches()].findLast(({ length }) => length > 0);
  const name = last && trace.labels.origin(last.op[last.length - 1])?.parent?.path;
  return (
    trace.programs.filter((each) => each.name === name).sort((a, b) => b.outputBytes - a.outputBytes)[0] ??
    null
  );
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
  const older = new Map(start?.blocks.map((block) => [block.slot, block]));
  const origins = new Origins();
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
    ...[...older.values(), { chunkBytes: start?.unknownBytes ?? 0, op: undefined }].map(
      ({ chunkBytes, op }) => ({
        bytes: chunkBytes,
        origin: op ? origins.ofName(op) : OLDER,
        tensor: "",
      }),
    ),
  ];
}
