import { holds } from "../../base/range.js";
import { roundUpTo } from "../../base/units.js";
import { familyOf, startReplay } from "../../families/families.js";
import type { ChunkView } from "../../model/chunks.js";
import { OLDER_THAN_TRACE } from "../../model/origin.js";
import type { Failure } from "../../model/replayer.js";
import { fromChunks, type Snapshot } from "../../model/snapshot.js";
import type { Trace } from "../../model/trace.js";
import {
  type Placements,
  placementView,
  recordedPlacements,
  simulatedPlacements,
} from "../replay/placements.js";

/** Whether an error with rounded figures would be found among a trace's own failures, if it were one of them. */
export function isFindable(error: Snapshot, trace: Trace): boolean {
  return trace.firstFailure !== null && !trace.unreplayable && Boolean(error.rounded.bytesInUse);
}

/** Finds the moments of dumps and reports in the trace of the same run. */
export class MomentFinder {
  readonly trace: Trace;
  private readonly placementsByLimit = new Map<number | null, Placements>();

  constructor(trace: Trace) {
    this.trace = trace;
  }

  /** Whether the trace has the real addresses and chunk sizes. Otherwise they are simulated. */
  get isRecorded(): boolean {
    return this.trace.hasAddresses && [...this.trace.batches()].some((batch) => batch.chunkBytes !== null);
  }

  /** For an error with rounded figures: the trace's own failure that agrees with them, and the whole pool then. */
  findFailure(error: Snapshot): { snapshot: Snapshot; event: number } | null {
    const { trace } = this;
    if (!isFindable(error, trace)) return null;
    const replayer = startReplay(trace, {});
    const { grain } = familyOf(trace);
    let found = null;
    const onFailure = (failure: Failure): void => {
      if (
        holds(error.rounded.bytesInUse, failure.bytesInUse) &&
        holds(error.request, roundUpTo(failure.requestedBytes, grain))
      )
        found = failure;
    };
    startReplay(trace, { onFailure }).run();
    if (found === null) return null;
    const { event } = found as Failure;
    replayer.run(event + 1);
    const { source, line, clues } = error;
    return { snapshot: { ...replayer.snapshot(found), source, line, clues }, event };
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
  private placementsFor({ limit, settings: shown }: Snapshot): Placements {
    const { trace } = this;
    const key = this.isRecorded ? null : limit;
    const settings = { ...shown, limit: limit ?? undefined };
    const placements =
      this.placementsByLimit.get(key) ??
      (this.isRecorded
        ? recordedPlacements(trace)
        : simulatedPlacements(trace, startReplay(trace, settings)));
    this.placementsByLimit.set(key, placements);
    return placements;
  }
}
