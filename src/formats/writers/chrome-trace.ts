import { NONE } from "../../allocator/chunks.js";
import { viewOf } from "../../allocator/view.js";
import { formatAddress } from "../../base/units.js";
import type { SettingChoices } from "../../families/bfc/settings/resolve.js";
import { chunkView } from "../../model/chunks.js";
import { ALLOC, FREE } from "../../model/events.js";
import { OLDER_THAN_TRACE } from "../../model/origin.js";
import type { Trace } from "../../model/trace.js";
import { startSimulation } from "../../questions/replay/replay.js";
import { caveats } from "../../questions/run/caveats.js";

interface Slice {
  name: string;
  ts: number;
  args: object;
}

/**
 * A replay as Chrome trace JSON, for Perfetto. Each allocation is a slice, on a lane that it has to
 * itself while it lives. An event with no recorded time comes a microsecond after the one before.
 */
export function* writeChromeTrace(trace: Trace, choices: SettingChoices): Generator<string> {
  const simulation = startSimulation(trace, choices);
  const allocator = viewOf(simulation);
  const open: (Slice | undefined)[] = [];
  const shown = new Map<string, number>();
  let ts = 0;
  const entry = (fields: object): string => `,\n${JSON.stringify({ pid: 1, ...fields })}`;
  const begin = (slot: number, more: { op?: string; shape?: string; dtype?: string }): void => {
    const chunk = simulation.chunkOf(slot);
    if (chunk === NONE) return;
    const { address, size, requestedSize, op, step } = chunkView(simulation, chunk);
    const args = {
      address: formatAddress(address),
      bytes: requestedSize,
      chunk_bytes: size,
      step: step?.toString(),
      ...more,
    };
    open[slot] = { name: more.op ?? op ?? "allocation", ts, args };
  };
  function* end(slot: number): Generator<string> {
    const slice = open[slot];
    open[slot] = undefined;
    if (slice) yield entry({ ph: "X", cat: "allocation", tid: slot + 1, ...slice, dur: ts - slice.ts });
  }

  const process = { pid: 1, ph: "M", name: "process_name", args: { name: allocator.options.name } };
  yield `{"otherData":${JSON.stringify({ writer: "bfc-sim", notes: caveats(trace) })},"traceEvents":[\n${JSON.stringify(process)}`;
  for (const { slot } of trace.start?.blocks ?? []) begin(slot, { op: OLDER_THAN_TRACE });
  for (let event = 0; event < trace.events; event++) {
    const failed = simulation.run(event + 1, "failure");
    const { batch, index } = simulation;
    const time = batch.number("time", index);
    ts = time === null ? ts + 1 : Math.max(ts, time / 1000);
    const [shape, dtype] = (["shape", "dataType"] as const).map((column) =>
      trace.labels.text(batch.label(column, index)),
    );
    if (batch.kind[index] === ALLOC) begin(batch.slot[index], { shape, dtype });
    if (batch.kind[index] === FREE) yield* end(batch.slot[index]);
    if (failed)
      yield entry({
        ph: "i",
        s: "p",
        tid: 0,
        name: "out of memory",
        ts,
        args: { bytes: batch.bytes[index] },
      });
    const counters = {
      "bytes in use": allocator.bytesInUse,
      pool: allocator.pool.bytes,
      "largest free chunk": allocator.pool.bins.largestSize(),
    };
    for (const [name, bytes] of Object.entries(counters)) {
      if (shown.get(name) !== bytes) yield entry({ ph: "C", name, ts, args: { bytes } });
      shown.set(name, bytes);
    }
  }
  ts++;
  for (const slot of open.keys()) yield* end(slot);
  yield "\n]}\n";
}
