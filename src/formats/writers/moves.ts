import type { Extent } from "../../base/extents.js";
import { ALLOC, FAILED_ALLOC, FREE, RETIRE } from "../../model/events.js";
import { OLDER_THAN_TRACE } from "../../model/origin.js";
import type { Replayer } from "../../model/replayer.js";
import type { Trace } from "../../model/trace.js";

export interface Request {
  bytes: number;
  op?: string;
  step?: bigint;
  shape?: string;
  dtype?: string;
  stream: number;
  pool: number;
}

/** A request that has memory. No two that are live share a slot. */
export interface Held extends Request, Extent {
  slot: number;
  isRetired?: boolean;
}

/** What an event did to the program's memory, and when, in nanoseconds. */
export type Move = { time: number } & (
  | { kind: "older" | "alloc" | "retire" | "free"; held: Held }
  | { kind: "failure"; request: Request }
  /** Each event ends with this, even one that moved nothing. */
  | { kind: "done" }
);

/** That of a request which failed in the recording. If the replay serves it, it is freed at once. */
const PASSING_SLOT = -1;
const UNTIMED_NS = 1000;

/** Runs a replay to its end, for a format that tells what it did. The replayer shows the pool after each move's event. */
export function* movesOf({ labels, events }: Trace, replayer: Replayer): Generator<Move> {
  const live: (Held | undefined)[] = [];
  let time = 0;
  for (const { slot, requested, address, size } of replayer.olderBlocks()) {
    if (slot === null) continue;
    const held = { slot, address, size, bytes: requested, op: OLDER_THAN_TRACE, stream: 0, pool: 0 };
    live[slot] = held;
    yield { kind: "older", time, held };
  }
  for (let event = 0; event < events; event++) {
    const hasFailed = replayer.run(event + 1, "failure");
    const { batch, index, rescued } = replayer;
    const [kind, slot] = [batch.kind[index], batch.slot[index]];
    time = Math.max(time, batch.number("time", index) ?? time + UNTIMED_NS);
    if (kind === ALLOC || kind === FAILED_ALLOC) {
      const request: Request = {
        bytes: batch.bytes[index],
        op: labels.text(batch.op[index]),
        step: labels.step(batch.step[index]),
        shape: labels.text(batch.label("shape", index)),
        dtype: labels.text(batch.label("dataType", index)),
        stream: batch.number("stream", index) ?? 0,
        pool: batch.number("pool", index) ?? 0,
      };
      const extent = kind === ALLOC ? replayer.extentOf(slot) : rescued?.event === event ? rescued : null;
      if (extent) {
        const held = Object.assign(request, {
          slot: kind === ALLOC ? slot : PASSING_SLOT,
          address: extent.address,
          size: extent.size,
        });
        yield { kind: "alloc", time, held };
        if (kind === ALLOC) live[slot] = held;
        else yield { kind: "free", time, held };
      } else if (hasFailed) yield { kind: "failure", time, request };
    } else if (kind === FREE || kind === RETIRE) {
      const held = live[slot];
      if (held) yield { kind: kind === FREE ? "free" : "retire", time, held };
      if (kind === FREE) live[slot] = undefined;
      else if (held) held.isRetired = true;
    }
    yield { kind: "done", time };
  }
}
