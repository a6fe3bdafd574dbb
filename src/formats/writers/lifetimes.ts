import type { Trace } from "../../model/trace.js";
import { guarded } from "../rows/csv-table.js";
import { type Cells, eventCells } from "./event-table.js";

/** Time is the row's position. A buffer is written when it ends, and one that is never freed ends with the trace. */
export function* writeLifetimes(trace: Trace): Generator<string> {
  const live = new Map<Cells["id"], { name: string; lower: number; size: Cells["bytes"] }>();
  // Every buffer needs an id of its own, and a trace may use one again.
  const ownIds = new Set<string>();
  const nameFor = (id: Cells["id"], time: number): string => {
    // Minimalloc splits at every comma, and knows no quotation marks.
    let name = String(id).replace(/[",;\t\r\n|]/g, "_");
    while (ownIds.has(name)) name += `.${time}`;
    if (typeof id === "string") ownIds.add(name);
    return guarded(name);
  };
  let time = 0;
  yield "id,lower,upper,size\n";
  if (trace.start?.unknownBytes)
    live.set(null, { name: nameFor("unknown", 0), lower: time++, size: trace.start.unknownBytes });
  for (const { event, id, bytes, failed } of eventCells(trace)) {
    const ended = event === "free" ? live.get(id) : undefined;
    if (ended) {
      live.delete(id);
      yield `${ended.name},${ended.lower},${time++},${ended.size}\n`;
    } else if (bytes !== undefined && !failed) {
      live.set(id, { name: nameFor(id, time), lower: time++, size: bytes });
    }
  }
  for (const { name, lower, size } of live.values()) yield `${name},${lower},${time},${size}\n`;
}
