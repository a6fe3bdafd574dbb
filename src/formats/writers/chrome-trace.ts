import { formatAddress } from "../../base/units.js";
import { startReplay } from "../../families/families.js";
import { caveats } from "../../model/caveats.js";
import { ALLOC, FREE } from "../../model/events.js";
import type { SettingChoices } from "../../model/family.js";
import { OLDER_THAN_TRACE } from "../../model/origin.js";
import type { Trace } from "../../model/trace.js";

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
  const replayer = startReplay(trace, choices);
  const open: (Slice | undefined)[] = [];
  const shown = new Map<string, number>();
  let ts = 0;
  const entry = (fields: object): string => `,\n${JSON.stringify({ pid: 1, ...fields })}`;
  const begin = (slot: number, bytes: number, op: string | undefined, more: object): void => {
    const extent = replayer.extentOf(slot);
    const args = extent && {
      address: formatAddress(extent.address),
      bytes,
      chunk_bytes: extent.size,
      ...more,
    };
    if (args) open[slot] = { name: op ?? "allocation", ts, args };
  };
  function* end(slot: number): Generator<string> {
    const slice = open[slot];
    open[slot] = undefined;
    if (slice) yield entry({ ph: "X", cat: "allocation", tid: slot + 1, ...slice, dur: ts - slice.ts });
  }

  const process = { pid: 1, ph: "M", name: "process_name", args: { name: replayer.name } };
  yield `{"otherData":${JSON.stringify({ writer: "bfc-sim", notes: caveats(trace) })},"traceEvents":[\n${JSON.stringify(process)}`;
  for (const { slot, requested } of replayer.olderBlocks())
    if (slot !== null) begin(slot, requested, OLDER_THAN_TRACE, { op: OLDER_THAN_TRACE });
  for (let event = 0; event < trace.events; event++) {
    const failed = replayer.run(event + 1, "failure");
    const { batch, index } = replayer;
    const time = batch.number("time", index);
    ts = time === null ? ts + 1 : Math.max(ts, time / 1000);
    const [shape, dtype] = (["shape", "dataType"] as const).map((column) =>
      trace.labels.text(batch.label(column, index)),
    );
    const [op, step] = [trace.labels.text(batch.op[index]), trace.labels.step(batch.step[index])?.toString()];
    if (batch.kind[index] === ALLOC) begin(batch.slot[index], batch.bytes[index], op, { step, shape, dtype });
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
      "bytes in use": replayer.bytesInUse,
      pool: replayer.pool.bytes,
      "largest free chunk": replayer.largestFreeChunk,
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
