const KINDS = ["alloc", "free", "failed", "frontier", "clear"];

/** A trace's events as plain objects, with allocations numbered in order, so that two traces can be compared. */
export function eventsOf(trace) {
  const { labels } = trace;
  const idBySlot = new Map((trace.start?.blocks ?? []).map((block, index) => [block.slot, -1 - index]));
  const events = [];
  for (const batch of trace.batches()) {
    for (let at = 0; at < batch.length; at++) {
      const kind = KINDS[batch.kind[at]];
      if (kind === "alloc") idBySlot.set(batch.slot[at], events.length);
      const event = {
        kind,
        of: kind === "free" ? idBySlot.get(batch.slot[at]) : null,
        bytes: kind === "alloc" || kind === "failed" ? batch.bytes[at] : null,
        op: labels.text(batch.op[at]),
        step: labels.step(batch.step[at]),
      };
      for (const name of ["shape", "dataType"]) event[name] = labels.text(batch.label(name, at));
      for (const name of ["address", "chunkBytes", "time", "freedBefore"])
        event[name] = batch.number(name, at);
      events.push(Object.fromEntries(Object.entries(event).filter(([, value]) => value != null)));
    }
  }
  return events;
}
