import { groupBy, present, sumOf } from "../../base/arrays.js";
import { formatAddress, plural } from "../../base/units.js";
import { isHostAllocator, withInference } from "../../families/families.js";
import { pickSettings } from "../../families/settings.js";
import { type Card, factsOf } from "../../model/card.js";
import { splitIntoRegions } from "../../model/chunks.js";
import { withFailedRequests } from "../../model/edit.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Trace } from "../../model/trace.js";
import { withCautions } from "../../model/trace.js";
import { reportOf } from "../inspect/report.js";
import { type Death, deathsIn, remainderAt, withProgram } from "./dead-runs.js";
import { layoutHash } from "./evidence.js";
import type { MomentFinder } from "./moment-finder.js";
import { mainTrace } from "./trace-summary.js";

/** Where a snapshot belongs among the traces of its run. */
export interface Pairing {
  /** The snapshot, with what the trace knows of its chunks, its limit and its framework. */
  snapshot: Snapshot;
  /** Its allocator's trace; null if none of them is that. */
  trace: Trace | null;
  /** How many events of that trace had run; null if the moment is not in it. */
  event: number | null;
}

/** Seeks a snapshot in the traces of its own allocator, first in those that have exact chunk sizes. */
export function pairSnapshot(snapshot: Snapshot, all: readonly MomentFinder[]): Pairing {
  const finders = all
    .filter(({ trace }) => trace.family === snapshot.family)
    .sort((a, b) => Number(b.isRecorded) - Number(a.isRecorded));
  const own = finders.filter(({ trace }) => trace.allocator?.endsWith(snapshot.allocator ?? "") ?? true);
  const [{ trace: ended } = { trace: null }] = own.filter(
    ({ trace }) => trace.allocator === snapshot.allocator,
  );
  if (snapshot.followsTrace && ended) return { snapshot, trace: ended, event: ended.events };
  for (const finder of own) {
    const found = finder.findFailure(snapshot);
    if (found) return { ...found, trace: finder.trace };
  }
  // A file may have been converted under another name, and a moment that matches is proof enough, unless it is an empty pool.
  for (const finder of own.length > 0 || !snapshot.bytesInUse ? own : finders) {
    const event = finder.find(snapshot);
    if (event === null) continue;
    const { trace } = finder;
    const facts = {
      framework: snapshot.framework ?? trace.framework,
      limit: snapshot.limit ?? trace.settings.limit ?? null,
      settings: { ...trace.settings, ...pickSettings(snapshot.settings) },
    };
    return {
      snapshot: withProgram({ ...finder.withNames(snapshot, event), ...facts }, trace, event),
      trace,
      event,
    };
  }
  if (own.length === 0) return { snapshot, trace: null, event: null };
  const trace = mainTrace(
    own.map((finder) => finder.trace),
    () => false,
  );
  return { snapshot: { ...snapshot, framework: snapshot.framework ?? trace.framework }, trace, event: null };
}

/** A measured card wins over a size that a log's name for it suggests. */
export function withCard(snapshot: Snapshot, card: Card): Snapshot {
  const isHost = snapshot.clues.device === "host" || isHostAllocator(snapshot.allocator);
  return isHost ? snapshot : { ...snapshot, clues: { ...snapshot.clues, ...factsOf(card) } };
}

/** A dump has no request and no limit. The log's report of the same moment has both. */
export function dumpCompleter(snapshots: readonly Snapshot[]): (snapshot: Snapshot) => Snapshot {
  const momentOf = (snapshot: Snapshot): string => `${snapshot.numAllocs} ${layoutHash(snapshot)}`;
  const logged = groupBy(
    snapshots.filter(({ source, complete }) => source === "log" && complete),
    momentOf,
  );
  return (snapshot) => {
    const twin = snapshot.source === "dump" && logged.size > 0 && logged.get(momentOf(snapshot))?.at(-1);
    if (!twin) return snapshot;
    const { request, op, limit, settings, framework } = twin;
    return { ...snapshot, request, op, limit, settings, framework };
  };
}

/** The trace with the failed requests that were paired with it, and with what they show of its settings. */
export function withFailures(trace: Trace, failures: readonly Pairing[]): Trace {
  const requests = failures.flatMap(({ snapshot: { request, op }, event }): Death[] => {
    if (!request || event === null) return [];
    const remainder = remainderAt(trace, event, request);
    return [{ after: event, bytes: remainder?.[0].bytes ?? request[1], op, remainder }];
  });
  if (requests.length === 0) {
    // Only a program's own list can place a failure that has no figures of the pool, or no log at all.
    if (trace.firstFailure === null && !trace.caughtFailures && deathsIn(trace).length > 0)
      return withInference(withDeaths(trace, deathsIn(trace)));
    const isMissed = failures.length > 0 && trace.firstFailure === null;
    const note =
      "The run's log has a failure that was not found in the trace. The trace's figures do not cover it, or the log is of another run.";
    return isMissed ? withCautions({ ...trace, endsBeforeFailure: true }, [note]) : trace;
  }
  const first = failures.find(({ event }) => event !== null)?.snapshot as Snapshot;
  const stated = { ...first.settings, limit: first.limit ?? undefined };
  const informed: Trace = {
    ...trace,
    framework: trace.framework ?? first.framework,
    settings: { ...pickSettings(stated), ...trace.settings },
    // If the device refused, all that it is known to give is the pool.
    assumedSettings: {
      ...(reportOf(first).verdict === "growth-refused" && { deviceCapacity: first.poolBytes }),
      ...trace.assumedSettings,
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
  return withInference({
    ...withDeaths(whole ? withLayoutOf(whole.snapshot, informed) : informed, requests),
    notes,
  });
}

function withDeaths(trace: Trace, deaths: readonly Death[]): Trace {
  const { after, remainder } = deaths.reduce((a, b) => (b.after >= a.after ? b : a));
  const stillToCome = remainder && { after: after + deaths.length, requests: remainder };
  return { ...withFailedRequests(trace, deaths), stillToCome };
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
