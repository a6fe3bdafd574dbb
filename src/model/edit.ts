import { largestOf } from "../base/arrays.js";
import { BfcError } from "../base/errors.js";
import type { Labels } from "../base/labels.js";
import { ALLOC, EventBatch, FAILED_ALLOC } from "./events.js";
import { type TraceLabels, withOrigins } from "./origin.js";
import type { Request } from "./program.js";
import type { Trace } from "./trace.js";

/** A request that failed once `after` events of a trace had run. */
export interface FailedRequest {
  after: number;
  bytes: number;
  op: string | null;
}

const MAX_EVENTS_IN_MEMORY = 200_000_000;

/** A replay streams a workload of any length. Work that goes over the events again must hold them. */
export function checkFitsInMemory(trace: Trace): Trace {
  if (trace.events <= MAX_EVENTS_IN_MEMORY) return trace;
  throw new BfcError("limit-exceeded", "this works on 200 million events at most; replay has no such limit");
}

/** The same trace, without a workload's cost of making the events anew for each pass. */
export function inMemory(trace: Trace): Trace {
  const batches = [...checkFitsInMemory(trace).batches()];
  return { ...trace, batches: () => batches };
}

export function firstEvents(trace: Trace, count: number): Trace {
  if (count >= trace.events) return trace;
  function* batches(): Generator<EventBatch> {
    let left = count;
    for (const batch of trace.batches()) {
      yield batch.slice(0, Math.min(left, batch.length));
      left -= batch.length;
      if (left <= 0) return;
    }
  }
  return {
    ...trace,
    events: count,
    firstFailure: (trace.firstFailure ?? count) < count ? trace.firstFailure : null,
    batches,
  };
}

export function withFailedRequests(trace: Trace, given: readonly FailedRequest[]): Trace {
  const requests = given.toSorted((a, b) => a.after - b.after);
  const batches: EventBatch[] = [];
  let before = 0;
  let next = 0;
  for (const batch of trace.batches()) {
    let from = 0;
    for (; next < requests.length && requests[next].after <= before + batch.length; next++) {
      const to = requests[next].after - before;
      const failure = Object.assign(new EventBatch(1), { length: 1, slotCount: batch.slotCount });
      failure.kind[0] = FAILED_ALLOC;
      failure.bytes[0] = requests[next].bytes;
      failure.op[0] = -1 - next;
      if (batch.time && to > 0) failure.time = batch.time.slice(to - 1, to);
      batches.push(batch.slice(from, to), failure);
      from = to;
    }
    batches.push(batch.slice(from, batch.length));
    before += batch.length;
  }
  return {
    ...trace,
    events: trace.events + next,
    firstFailure: Math.min(trace.firstFailure ?? Infinity, requests[0].after),
    omitsFailures: false,
    deadRuns: undefined,
    labels: withMoreLabels(
      trace.labels,
      -1,
      requests.map(({ op }) => op),
    ),
    batches: () => batches,
  };
}

/** A trace's own labels cannot grow, so further ones are numbered downward from `first`. */
function withMoreLabels(labels: Labels, first: number, texts: readonly (string | null)[]): TraceLabels {
  return withOrigins({
    text: (index) => (index <= first ? (texts[first - index] ?? undefined) : labels.text(index)),
    step: (index) => labels.step(index),
  });
}

/** Far below the ops of failed requests. */
const FIRST_OP_TO_COME = -(2 ** 30);

function withRestOfStep(trace: Trace, requests: readonly Request[]): Trace {
  const batches = [...trace.batches()];
  const firstSlot = largestOf(batches, ({ slotCount }) => slotCount);
  const rest = Object.assign(new EventBatch(requests.length), {
    length: requests.length,
    slotCount: firstSlot + requests.length,
  });
  rest.shape = Int32Array.from(requests, (_, at) => FIRST_OP_TO_COME - requests.length - at);
  requests.forEach(({ bytes }, at) => {
    [rest.kind[at], rest.slot[at], rest.bytes[at], rest.op[at]] = [
      ALLOC,
      firstSlot + at,
      bytes,
      FIRST_OP_TO_COME - at,
    ];
  });
  return {
    ...trace,
    events: trace.events + requests.length,
    labels: withMoreLabels(trace.labels, FIRST_OP_TO_COME, [
      ...requests.map(({ op }) => op),
      ...requests.map(({ shape }) => shape || null),
    ]),
    batches: () => [...batches, rest],
  };
}

/** An event of `upToLastFailure`, as one of the recording. What was still to come counts as the failure. */
export function asRecorded({ stillToCome }: Trace, event: number): number {
  return Math.min(event, stillToCome?.after ?? Infinity);
}

/** What follows the last real failure is a program dying, and says nothing of what it needed. The rest of its step takes its place, where that is known. */
export function upToLastFailure(trace: Trace): Trace {
  if (trace.firstFailure === null) return trace;
  let [before, end] = [0, 0];
  for (const { kind, length } of trace.batches()) {
    const last = kind.subarray(0, length).lastIndexOf(FAILED_ALLOC);
    if (last >= 0) end = before + last + 1;
    before += length;
  }
  const { stillToCome } = trace;
  return stillToCome?.after === end
    ? withRestOfStep(firstEvents(trace, end), stillToCome.requests)
    : firstEvents(trace, end);
}
