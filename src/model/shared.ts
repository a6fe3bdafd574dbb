import { EventBatch } from "./events.js";
import { LabelTable } from "./label-table.js";
import { NO_FACTS, type Trace } from "./trace.js";

const OPTIONAL = ["freedBefore", "alignment", "collective"] as const;

/** What decides a replay, in memory that threads share. Names and recorded addresses are left out. */
export interface SharedTrace {
  events: Pick<
    EventBatch,
    "length" | "slotCount" | "kind" | "slot" | "bytes" | "op" | "step" | (typeof OPTIONAL)[number]
  >;
  start: Trace["start"];
}

export function shareTrace(trace: Trace): SharedTrace {
  const memory = (bytesEach: number): SharedArrayBuffer => new SharedArrayBuffer(trace.events * bytesEach);
  const noLabels = new Int32Array(memory(4));
  const events: SharedTrace["events"] = {
    length: 0,
    slotCount: 0,
    kind: new Uint8Array(memory(1)),
    slot: new Int32Array(memory(4)),
    bytes: new Float64Array(memory(8)),
    op: noLabels,
    step: noLabels,
    freedBefore: null,
    alignment: null,
    collective: null,
  };
  for (const batch of trace.batches()) {
    for (const column of OPTIONAL) if (batch[column]) events[column] ??= new Float64Array(memory(8));
    for (const column of ["kind", "slot", "bytes", ...OPTIONAL] as const) {
      events[column]?.set(batch[column]?.subarray(0, batch.length) ?? [], events.length);
    }
    events.length += batch.length;
    events.slotCount = batch.slotCount;
  }
  return { events, start: trace.start };
}

export function traceOfShared({ events, start }: SharedTrace): Trace {
  const batch = Object.assign(new EventBatch(0), events);
  return {
    ...NO_FACTS,
    start,
    events: events.length,
    hasAddresses: false,
    firstFailure: null,
    labels: new LabelTable(),
    batches: () => [batch],
  };
}
