import { present, sumOf } from "../../base/arrays.js";
import { badInput } from "../../base/errors.js";
import { formatAddress, plural } from "../../base/units.js";
import { inferSettings } from "../../families/bfc/inference/infer-settings.js";
import { namesIn, pickSettings } from "../../families/bfc/settings/table.js";
import { verdictOf } from "../../families/bfc/verdict/verdict.js";
import { splitIntoRegions } from "../../model/chunks.js";
import { withFailedRequests } from "../../model/edit.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Trace } from "../../model/trace.js";
import { layoutHash } from "./evidence.js";
import { MomentFinder } from "./moment-finder.js";
import { mainTrace } from "./trace-summary.js";

/** Where a snapshot belongs among the traces of its run. */
export interface Pairing {
  /** The snapshot, with what the trace knows of its chunks, its limit and its framework. */
  snapshot: Snapshot;
  /** The index of its allocator's trace; null if none of them is that. */
  trace: number | null;
  /** How many events of that trace had run; null if the moment is not in it. */
  event: number | null;
}

/** Seeks each snapshot in the traces of its own allocator, first in those that have exact chunk sizes. */
export function pairSnapshots(snapshots: readonly Snapshot[], traces: readonly Trace[]): Pairing[] {
  if (snapshots.length === 0) return [];
  const finders = traces
    .map((trace) => new MomentFinder(trace))
    .sort((a, b) => Number(b.isRecorded) - Number(a.isRecorded));
  return snapshots.map((snapshot) => {
    const { allocator } = snapshot;
    const own = finders.filter(
      ({ trace }) => allocator === null || (trace.allocator?.endsWith(allocator) ?? true),
    );
    // A file may have been converted under another name, and a moment that matches is proof enough.
    for (const finder of own.length > 0 ? own : finders) {
      const event = finder.find(snapshot);
      if (event === null) continue;
      const { trace } = finder;
      return {
        snapshot: withFactsOf(trace, finder.withNames(snapshot, event)),
        trace: traces.indexOf(trace),
        event,
      };
    }
    if (own.length === 0) return { snapshot, trace: null, event: null };
    const trace = mainTrace(
      own.map((finder) => finder.trace),
      () => false,
    );
    return {
      snapshot: { ...snapshot, framework: snapshot.framework ?? trace.framework },
      trace: traces.indexOf(trace),
      event: null,
    };
  });
}

function withFactsOf({ framework, settings }: Trace, snapshot: Snapshot): Snapshot {
  return {
    ...snapshot,
    framework: snapshot.framework ?? framework,
    limit: snapshot.limit ?? settings.limit ?? null,
    allowGrowth: snapshot.allowGrowth ?? settings.allowGrowth ?? null,
  };
}

/** A dump has no request and no limit. The log's report of the same moment has both. */
export function completeDumps(snapshots: readonly Snapshot[]): Snapshot[] {
  const momentOf = (snapshot: Snapshot): string => `${snapshot.numAllocs} ${layoutHash(snapshot)}`;
  const logged = new Map(
    snapshots
      .filter(({ source, complete }) => source === "log" && complete)
      .map((each) => [momentOf(each), each]),
  );
  return snapshots.map((snapshot) => {
    const twin = snapshot.source === "dump" && logged.size > 0 ? logged.get(momentOf(snapshot)) : undefined;
    if (!twin) return snapshot;
    const { request, op, limit, allowGrowth, framework } = twin;
    return { ...snapshot, request, op, limit, allowGrowth, framework };
  });
}

/** The trace with the failed requests that were paired with it, and with what they show of its settings. */
export function withFailures(trace: Trace, failures: readonly Pairing[]): Trace {
  const requests = failures.flatMap(({ snapshot: { request, op }, event }) =>
    request && event !== null ? { after: event, bytes: request[1], op } : [],
  );
  if (requests.length === 0) {
    const isMissed = failures.length > 0 && trace.firstFailure === null;
    const note =
      "The run's log has a failure that was not found in the trace. The trace's figures do not cover it.";
    return isMissed ? { ...trace, endsBeforeFailure: true, notes: [...trace.notes, note] } : trace;
  }
  const first = failures.find(({ event }) => event !== null)?.snapshot as Snapshot;
  const stated = { limit: first.limit ?? undefined, allowGrowth: first.allowGrowth ?? undefined };
  const informed: Trace = {
    ...trace,
    framework: trace.framework ?? first.framework,
    settings: { ...pickSettings(stated, namesIn(stated)), ...trace.settings },
    // If the device refused, all that it is known to give is the pool.
    assumedSettings: {
      ...trace.assumedSettings,
      ...(verdictOf(first) === "growth-refused" && { deviceCapacity: first.poolBytes }),
    },
  };
  if (trace.firstFailure !== null) return informed;
  const lost = failures.length - requests.length;
  const notes = present([
    ...trace.notes,
    lost > 0 && `Not found in the trace: ${plural(lost, "failure")} of the log.`,
  ]);
  // A failure is evidence too: with collection on, it might not have happened.
  const whole = failures.find(({ snapshot, event }) => snapshot.complete && event !== null);
  return inferSettings({
    ...withFailedRequests(whole ? withLayoutOf(whole.snapshot, informed) : informed, requests),
    notes,
  });
}

/** A complete report shows the regions of a mid-run trace, and the older blocks that the trace never frees. */
function withLayoutOf({ chunks }: Snapshot, trace: Trace): Trace {
  const { start } = trace;
  if (!start || !chunks) return trace;
  const freed = new Set(start.blocks.map(({ address }) => address));
  const kept = chunks.filter(
    ({ inUse, actionCount, address }) => inUse && actionCount === null && !freed.has(address),
  );
  if (sumOf(kept, ({ size }) => size) !== start.unknownBytes) return trace;
  const firstSlot = [...trace.batches()].reduce((most, { slotCount }) => Math.max(most, slotCount), 0);
  const blocks = kept.map(({ address, size }, at) => ({
    slot: firstSlot + at,
    id: formatAddress(address),
    address,
    bytes: size,
    chunkBytes: size,
  }));
  return {
    ...trace,
    start: { ...start, blocks: [...start.blocks, ...blocks], unknownBytes: 0 },
    recordedRegions: splitIntoRegions(chunks).map((region) => ({
      address: region[0].address,
      size: sumOf(region, ({ size }) => size),
    })),
  };
}

/** The traces, with each failure of their run's log whose moment can be found in them. */
export function withOwnFailures(traces: readonly Trace[], snapshots: readonly Snapshot[]): Trace[] {
  const pairings = pairSnapshots(
    snapshots.filter(({ request }) => request !== null),
    traces,
  );
  return traces.map((trace, index) =>
    withFailures(
      trace,
      pairings.filter((pairing) => pairing.trace === index),
    ),
  );
}

/** Puts a log's failed requests back into the traces of the same run, for work that needs them there. */
export function restoreFailures(traces: readonly Trace[], snapshots: readonly Snapshot[]): Trace[] {
  const failures = snapshots.filter((snapshot) => snapshot.request !== null);
  if (failures.length === 0) throw badInput("it names no failed request, as an out-of-memory report does");
  if (traces.some((trace) => trace.firstFailure !== null))
    throw badInput("the trace already has its failed requests, so this log is not needed");
  const restored = withOwnFailures(traces, failures);
  if (restored.some((trace) => trace.firstFailure !== null)) return restored;
  throw badInput(
    failures.some((failure) => failure.bytesInUse !== null)
      ? "none of its failures matches a moment of the trace; both must come from one run, with the profiler on at the time"
      : "its reports have no statistics, so their moments cannot be found; run again with TF_CPP_MIN_LOG_LEVEL=0",
  );
}
