import { formatAddress } from "../../base/units.js";
import { startReplay } from "../../families/families.js";
import { caveats } from "../../model/caveats.js";
import type { SettingChoices } from "../../model/family.js";
import type { Trace } from "../../model/trace.js";
import { type Held, movesOf } from "./moves.js";

/** A replay as Chrome trace JSON, for Perfetto. Each allocation is a slice, on a lane that it has to itself while it lives. */
export function* writeChromeTrace(trace: Trace, choices: SettingChoices): Generator<string> {
  const replayer = startReplay(trace, choices);
  const starts = new Map<Held, number>();
  const shown = new Map<string, number>();
  let ts = 0;
  const entry = (fields: object): string => `,\n${JSON.stringify({ pid: 1, ...fields })}`;
  const slice = (held: Held): string => {
    const { slot, op: name = "allocation", address, bytes, size, step, shape, dtype } = held;
    const args = {
      address: formatAddress(address),
      bytes,
      chunk_bytes: size,
      step: step?.toString(),
      shape,
      dtype,
    };
    const start = Number(starts.get(held));
    starts.delete(held);
    return entry({ ph: "X", cat: "allocation", tid: slot + 1, name, ts: start, args, dur: ts - start });
  };

  const process = { pid: 1, ph: "M", name: "process_name", args: { name: replayer.name } };
  yield `{"otherData":${JSON.stringify({ writer: "bfc-sim", notes: caveats(trace) })},"traceEvents":[\n${JSON.stringify(process)}`;
  for (const move of movesOf(trace, replayer)) {
    ts = move.time / 1000;
    if (move.kind === "older" || move.kind === "alloc") starts.set(move.held, ts);
    if (move.kind === "free") yield slice(move.held);
    if (move.kind === "failure")
      yield entry({
        ph: "i",
        s: "p",
        tid: 0,
        name: "out of memory",
        ts,
        args: { bytes: move.request.bytes },
      });
    if (move.kind !== "done") continue;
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
  for (const held of starts.keys()) yield slice(held);
  yield "\n]}\n";
}
