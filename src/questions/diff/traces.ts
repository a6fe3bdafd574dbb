import { present } from "../../base/arrays.js";
import { steadyName } from "../../base/labels.js";
import { formatBytes, formatPercent } from "../../base/units.js";
import { asRecorded, upToLastFailure } from "../../model/edit.js";
import { ALLOC, FAILED_ALLOC, FREE } from "../../model/events.js";
import { OLDER, type Origin, Origins } from "../../model/origin.js";
import type { Trace } from "../../model/trace.js";
import { demandOf } from "../holders/demand.js";
import { tallyInside } from "../holders/inside.js";
import { type Holder, Tally } from "../holders/tally.js";
import { findLeaks } from "../leaks/leaks.js";
import { hasDied, missesPeak } from "../run/trace-summary.js";
import { type Change, changes } from "./moments.js";

export interface Guard {
  /** What the threshold comes to, for the allocator that is shown. */
  allowedBytes: number;
  passes: boolean;
  text: string;
}

/** The most that a trace asks for at once. */
export interface TracePeak {
  allocator: string | null;
  events: number;
  /** As requested, and with each request rounded up to 256. */
  peakRequestedBytes: number;
  peakDemandBytes: number;
  peakDemandEvent: number;
}

/** How the demand of one run differs from another's. Sizes are requested ones, so padding plays no part. */
export interface TraceDifference {
  headline: string;
  before: TracePeak;
  after: TracePeak;
  /** By how much `peakRequestedBytes` rose. */
  change: number;
  /** The most that each op, each scope and each size of request with no name held at any time. Largest change first. */
  byOp: Change[];
  byScope: (Omit<Change, "op" | "size"> & { scope: string })[];
  bySize: Change[];
  /** With a threshold: whether the later run is within it, on every device. */
  guard: Guard | null;
  notes: string[];
}

export function compareTraces(earlier: Trace, later: Trace): TraceDifference {
  const [old, young] = [earlier, later].map((trace) => mostHeld(upToLastFailure(trace)));
  const [before, after] = [old.peak, young.peak];
  const change = after.peakRequestedBytes - before.peakRequestedBytes;
  const [from, to] = [before, after].map(({ peakRequestedBytes }) => formatBytes(peakRequestedBytes));
  const share =
    before.peakRequestedBytes > 0 ? ` (${formatPercent(Math.abs(change), before.peakRequestedBytes)})` : "";
  const leak = findLeaks(later);
  return {
    headline:
      change === 0
        ? `The peak of demand is the same: ${to}`
        : `The peak of demand ${change > 0 ? "rose" : "fell"} by ${formatBytes(Math.abs(change))}${share}, from ${from} to ${to}`,
    before,
    after,
    change,
    byOp: changes(old.ops, young.ops),
    byScope: changes(old.scopes, young.scopes).map(({ op, size, ...rest }) => ({
      scope: String(op),
      ...rest,
    })),
    bySize: changes(old.sizes, young.sizes),
    guard: null,
    notes: present([
      earlier.allocator !== later.allocator &&
        earlier.allocator !== null &&
        later.allocator !== null &&
        `The traces are of different allocators, ${earlier.allocator} and ${later.allocator}.`,
      leak.leaks.length > 0 && `The second run leaks. ${leak.leakCheck.text}`,
      (earlier.start === null) !== (later.start === null) &&
        "Only one of the traces starts in mid-run, so they do not cover the same work, and its older memory has no names.",
      ...[earlier, later].map((trace, at) => doubtOf(trace, at === 0 ? "first" : "second")),
      (earlier.omitsFailures || later.omitsFailures) &&
        "A profile never records failed requests. A run that died looks as if it needed less than it did.",
    ]),
  };
}

function doubtOf(trace: Trace, which: string): string | false {
  if (hasDied(trace))
    return `The ${which} run had a failure, so it may have needed more than its trace shows.`;
  if (trace.cutShort) return `The ${which} run was cut short: ${trace.cutShort}.`;
  return (
    missesPeak(trace) &&
    `The ${which} run had peaked at ${formatBytes(trace.start?.earlierPeak ?? 0)} before its trace starts, which these figures leave out.`
  );
}

function mostHeld(trace: Trace): { peak: TracePeak } & Record<"ops" | "scopes" | "sizes", Holder[]> {
  const [tally, origins] = [new Tally(), new Origins()];
  const steady = new Map<number, Origin | null>();
  const originOf = (op: number): Origin | null => {
    const name = steady.has(op) ? null : steadyName(trace.labels.origin(op)?.path);
    if (!steady.has(op)) steady.set(op, name === null ? null : origins.ofName(name));
    return steady.get(op) ?? null;
  };
  // Nothing else is live yet, and no buffer's values are more than the buffer, so these leave the peak as it is.
  for (const program of trace.programs)
    for (const sign of [1, -1] as const) tallyInside(tally, origins, program, sign);
  const live: { origin: Origin | null; bytes: number }[] = [];
  if (trace.start) tally.add(OLDER, 0, 0, trace.start.unknownBytes);
  for (const { slot, bytes } of trace.start?.blocks ?? []) {
    live[slot] = { origin: OLDER, bytes };
    tally.add(OLDER, bytes);
  }
  for (const batch of trace.batches()) {
    const { kind, slot, op, length } = batch;
    for (let index = 0; index < length; index++) {
      if (kind[index] === FREE) tally.add(live[slot[index]].origin, live[slot[index]].bytes, -1);
      if (kind[index] !== ALLOC && kind[index] !== FAILED_ALLOC) continue;
      const [origin, bytes] = [originOf(op[index]), batch.needed(index)];
      tally.add(origin, bytes);
      if (kind[index] === ALLOC) live[slot[index]] = { origin, bytes };
      else tally.add(origin, bytes, -1);
    }
  }
  const { peakBytes: peakDemandBytes, peakEvent: peakDemandEvent } = demandOf(trace);
  const { allocator, events } = trace;
  const [ops, scopes, sizes] = [tally.ops, tally.scopes, tally.sizes].map((all) =>
    Array.from(all.values(), ({ most }) => most),
  );
  const peakRequestedBytes = tally.total.most.bytes;
  return {
    peak: {
      allocator,
      events,
      peakRequestedBytes,
      peakDemandBytes,
      peakDemandEvent: asRecorded(trace, peakDemandEvent),
    },
    ops,
    scopes,
    sizes,
  };
}

/** The lists worth showing, each with what its rows are of. */
export function changeLists({
  byOp,
  byScope,
  bySize,
}: TraceDifference): { title: string; of: string; changes: Change[] }[] {
  const scopes = byScope.map(({ scope, ...change }) => ({ ...change, op: scope, size: null }));
  return present([
    scopes.length > 0 && { title: "The most that each scope held", of: "Scope", changes: scopes },
    (byOp.length > 0 || bySize.length === 0) && {
      title: "The most that each op held",
      of: "Op",
      changes: byOp,
    },
    bySize.length > 0 && {
      title: "The most that requests with no name held",
      of: "Bytes each",
      changes: bySize,
    },
  ]);
}
