import type { ChunkView } from "../../model/chunks.js";
import { OLDER_THAN_TRACE, UNKNOWN_STRETCH, UNKNOWN_STRETCH_LABEL } from "../../model/origin.js";
import { fromChunks, type Snapshot } from "../../model/snapshot.js";
import type { Trace } from "../../model/trace.js";
import {
  BEFORE_TRACE,
  type Placements,
  recordedPlacements,
  simulatedPlacements,
} from "../replay/placements.js";
import { startSimulation } from "../replay/replay.js";
import { summarizeTrace } from "./trace-summary.js";

/** Finds the moments of dumps and reports in the trace of the same run. */
export class MomentFinder {
  readonly trace: Trace;
  /** Whether the trace has the real addresses and chunk sizes. Otherwise they are simulated. */
  readonly isRecorded: boolean;
  private readonly placementsByLimit = new Map<number | null, Placements>();

  constructor(trace: Trace) {
    this.trace = trace;
    this.isRecorded = trace.hasAddresses && summarizeTrace(trace).hasChunkSizes;
  }

  /** How many events had run when the snapshot was taken; null if no moment agrees with it. */
  find(snapshot: Snapshot): number | null {
    if (snapshot.bytesInUse === null) return null;
    const placements = this.placementsFor(snapshot);
    const { start, address, size, ofEvent } = placements;
    const sizeAt = new Map(
      snapshot.chunks?.filter((chunk) => chunk.inUse).map((chunk) => [chunk.address, chunk.size]),
    );
    const numAllocs = this.trace.start === null ? snapshot.numAllocs : null;
    const state = { bytes: placements.unknownBytes, allocations: 0, known: 0, strangers: 0 };
    const count = (placement: number, change: number): void => {
      state.bytes += change * size[placement];
      state[sizeAt.get(address[placement]) === size[placement] ? "known" : "strangers"] += change;
    };
    for (const placement of placements.liveAfter(0)) count(placement, 1);

    let lastAgreeing: number | null = null;
    for (let events = 0; events <= ofEvent.length; events++) {
      if (state.bytes === snapshot.bytesInUse) {
        const addressesAgree = snapshot.complete && state.strangers === 0;
        // Steps repeat their layout, so only the count of allocations tells one from the next.
        if (state.allocations === numAllocs && (addressesAgree || !snapshot.complete)) return events;
        if (addressesAgree && state.known > 0) lastAgreeing = events;
      }
      const placement = ofEvent[events] ?? -1;
      if (placement < 0) continue;
      if (start[placement] === events) state.allocations++;
      count(placement, start[placement] === events ? 1 : -1);
    }
    return lastAgreeing;
  }

  /** The snapshot, with what the trace knows of each chunk that was live after `events`. */
  withNames(snapshot: Snapshot, events: number): Snapshot {
    const placements = this.placementsFor(snapshot);
    const live = placements
      .liveAfter(events)
      .map((placement) => placementView(placements, this.trace, placement));
    const byAddress = new Map(live.map((chunk) => [chunk.address, chunk]));
    const named = (chunk: ChunkView): ChunkView => {
      if (!chunk.inUse) return { ...chunk, actionCount: null };
      const known = byAddress.get(chunk.address) ?? {
        ...chunk,
        op: chunk.op ?? OLDER_THAN_TRACE,
        actionCount: null,
      };
      return { ...known, startsRegion: chunk.startsRegion };
    };
    // A report whose list is cut gets the trace's live chunks in its place.
    const chunks = snapshot.complete
      ? (snapshot.chunks ?? []).map(named)
      : live.sort((a, b) => a.address - b.address);
    const padding = this.trace.start === null ? fromChunks(chunks).padding : snapshot.padding;
    return { ...snapshot, chunks, padding, lastAction: events };
  }

  /** A trace with no addresses of its own is simulated, with the settings that the snapshot shows. */
  private placementsFor({ limit, allowGrowth }: Snapshot): Placements {
    const { trace } = this;
    const key = this.isRecorded ? null : limit;
    const settings = { limit: limit ?? undefined, allowGrowth: allowGrowth ?? undefined };
    const placements =
      this.placementsByLimit.get(key) ??
      (this.isRecorded
        ? recordedPlacements(trace)
        : simulatedPlacements(trace, startSimulation(trace, settings)));
    this.placementsByLimit.set(key, placements);
    return placements;
  }
}

export function placementView(
  placements: Placements,
  { labels }: Pick<Trace, "labels">,
  placement: number,
): ChunkView {
  const isOlder = placements.start[placement] === BEFORE_TRACE;
  return {
    address: placements.address[placement],
    size: placements.size[placement],
    inUse: true,
    startsRegion: false,
    requestedSize: placements.requested[placement],
    op: isOlder
      ? placements.op[placement] === UNKNOWN_STRETCH_LABEL
        ? UNKNOWN_STRETCH
        : OLDER_THAN_TRACE
      : (labels.text(placements.op[placement]) ?? null),
    step: labels.step(placements.step[placement]) ?? null,
    stepOrder: placements.step[placement],
    actionCount: isOlder ? null : placements.start[placement] + 1,
    freedAtCount: null,
    shape: labels.text(placements.shape[placement]) ?? null,
    dataType: labels.text(placements.dataType[placement]) ?? null,
  };
}
