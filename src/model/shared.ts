import { TraceBuilder } from "./builder.js";
import { COLUMN_NAMES, COLUMNS, type Column, EventBatch } from "./events.js";
import type { Trace } from "./trace.js";

/** What decides a replay, in memory that threads share. Names and recorded addresses are left out. */
export interface SharedTrace extends Pick<Trace, "family" | "start" | "recordedRegions" | "settings"> {
  events: Partial<EventBatch>;
}

export function shareTrace(trace: Trace): SharedTrace {
  const column = <T>(Type: { new (memory: never): T; BYTES_PER_ELEMENT: number }): T =>
    new Type(new SharedArrayBuffer(trace.events * Type.BYTES_PER_ELEMENT) as never);
  const noLabels = column<Int32Array>(Int32Array);
  const columns: Partial<Record<Column, NonNullable<EventBatch[Column]>>> = { op: noLabels, step: noLabels };
  let [length, slotCount] = [0, 0];
  for (const batch of trace.batches()) {
    for (const name of COLUMN_NAMES.filter((each) => "decides" in COLUMNS[each] && batch[each])) {
      columns[name] ??= column<NonNullable<EventBatch[Column]>>(COLUMNS[name].type);
      columns[name].set(batch[name]?.subarray(0, batch.length) ?? [], length);
    }
    [length, slotCount] = [length + batch.length, batch.slotCount];
  }
  return {
    events: { ...columns, length, slotCount } as Partial<EventBatch>,
    family: trace.family,
    start: trace.start,
    recordedRegions: trace.recordedRegions,
    settings: trace.settings,
  };
}

export function traceOfShared({ events, ...facts }: SharedTrace): Trace {
  const batch = Object.assign(new EventBatch(0), events);
  return { ...new TraceBuilder().build(facts), events: batch.length, batches: () => [batch] };
}
