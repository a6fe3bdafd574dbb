import { compareRanks, sumOf } from "../../base/arrays.js";
import { roundUpTo } from "../../base/units.js";
import { familyOf, isHostAllocator } from "../../families/families.js";
import { ALLOC, FAILED_ALLOC, FREE } from "../../model/events.js";
import { bytesAtStart, type Trace } from "../../model/trace.js";

/** What a trace says for itself, with nothing simulated. */
export interface TraceSummary {
  allocator: string | null;
  events: number;
  /** Requests, whether or not they succeeded. */
  allocations: number;
  /** Requests that failed when recorded; null where the recorder leaves them out. */
  failures: number | null;
  /** Frees of allocations older than the trace. */
  unmatchedFrees: number;
  limit: number | null;
  bytesInUseAtStart: number;
  /** From recorded chunk sizes where there are any, and otherwise from rounded requests. */
  peakBytesInUse: number;
  /** Whether that peak includes the allocator's padding. */
  hasChunkSizes: boolean;
  /** Null when the trace starts with bytes whose requests are unknown. */
  peakRequestedBytes: number | null;
  startsMidRun: boolean;
  /** The most bytes in use before the trace began, where the recording states it. */
  peakBeforeTrace: number | null;
  notes: readonly string[];
}

export function summarizeTrace(trace: Trace): TraceSummary {
  const { blocks = [], unknownBytes = 0 } = trace.start ?? {};
  const { grain } = familyOf(trace);
  const chunkBySlot: number[] = [];
  const requestBySlot: number[] = [];
  for (const block of blocks) {
    chunkBySlot[block.slot] = block.chunkBytes;
    requestBySlot[block.slot] = block.bytes;
  }
  const olderSlots = new Set(blocks.map((block) => block.slot));
  const bytesInUseAtStart = bytesAtStart(trace);
  let inUse = bytesInUseAtStart;
  let requested = sumOf(blocks, (block) => block.bytes);
  let peakBytesInUse = inUse;
  let peakRequested = requested;
  let allocations = 0;
  let failures = 0;
  let hasChunkSizes = false;

  for (const batch of trace.batches()) {
    hasChunkSizes ||= batch.chunkBytes !== null;
    for (let index = 0; index < batch.length; index++) {
      const slot = batch.slot[index];
      if (batch.kind[index] === FAILED_ALLOC) {
        failures++;
      } else if (batch.kind[index] === FREE) {
        inUse -= chunkBySlot[slot];
        requested -= requestBySlot[slot];
        if (olderSlots.size > 0) olderSlots.delete(slot);
      } else if (batch.kind[index] === ALLOC) {
        allocations++;
        requestBySlot[slot] = batch.bytes[index];
        chunkBySlot[slot] = batch.number("chunkBytes", index) ?? roundUpTo(batch.bytes[index], grain);
        requested += requestBySlot[slot];
        inUse += chunkBySlot[slot];
        peakBytesInUse = Math.max(peakBytesInUse, inUse);
        peakRequested = Math.max(peakRequested, requested);
      }
    }
  }
  return {
    allocator: trace.allocator,
    events: trace.events,
    allocations: allocations + failures,
    failures: trace.omitsFailures ? null : failures,
    unmatchedFrees: blocks.length - olderSlots.size,
    limit: trace.settings.limit ?? null,
    bytesInUseAtStart,
    peakBytesInUse,
    hasChunkSizes,
    peakRequestedBytes:
      unknownBytes > 0 || (olderSlots.size > 0 && trace.recordedRegions.length > 0) ? null : peakRequested,
    startsMidRun: trace.start !== null,
    peakBeforeTrace: trace.start?.earlierPeak ?? null,
    notes: trace.notes,
  };
}

/** Padding differs a little from step to step, so an earlier peak this close to the trace's own is the same work. */
const SAME_PEAK = 1.05;

/** Whether the part of the run that needs most memory came before the trace. */
export function missesPeak(trace: Trace): boolean {
  const earlier = trace.start?.earlierPeak;
  return earlier !== undefined && earlier > SAME_PEAK * summarizeTrace(trace).peakBytesInUse;
}

/** The trace that a user most likely means. One that fails comes first, then a device's, then the busiest. */
export function mainTrace(traces: readonly Trace[], fails = hasDied): Trace {
  if (traces.length === 1) return traces[0];
  const ranked = traces.map((trace) => {
    const { hasChunkSizes, peakBytesInUse } = summarizeTrace(trace);
    return {
      trace,
      merits: [fails(trace), !isHostAllocator(trace.allocator), hasChunkSizes, peakBytesInUse].map(Number),
    };
  });
  ranked.sort(
    (a, b) =>
      compareRanks(b.merits, a.merits) || (String(a.trace.allocator) <= String(b.trace.allocator) ? -1 : 1),
  );
  return ranked[0].trace;
}

/** Whether the run is known to have had a failure, in its trace or after it. */
export function hasDied({ firstFailure, endsBeforeFailure }: Trace): boolean {
  return firstFailure !== null || endsBeforeFailure === true;
}
