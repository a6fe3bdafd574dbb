import { roundUpTo } from "../../base/units.js";
import { familyOf } from "../../families/families.js";
import type { ChunkView } from "../../model/chunks.js";
import { checkFitsInMemory } from "../../model/edit.js";
import { ALLOC, type EventBatch, FREE, RETIRE } from "../../model/events.js";
import { OLDER_THAN_TRACE, UNKNOWN_STRETCH, UNKNOWN_STRETCH_LABEL } from "../../model/origin.js";
import type { Replayer } from "../../model/replayer.js";
import type { Trace } from "../../model/trace.js";

/** The `start` of an allocation older than the trace. */
export const BEFORE_TRACE = -1;

/** Where and when each allocation of a run lived, in columns, in order of allocation. */
export class Placements {
  length = 0;
  /** The index of the event that made it, and of the one that freed it; the trace's length if none did. */
  readonly start: Int32Array;
  readonly end: Int32Array;
  /** For one that another stream kept pending: the event at which the program let go of it. */
  readonly retired = new Map<number, number>();
  /** Who asked for one that is older than the trace, where the recording knows. */
  readonly olderOps = new Map<number, string>();
  /** NaN where the recording gives none. */
  readonly address: Float64Array;
  readonly size: Float64Array;
  readonly requested: Float64Array;
  readonly op: Int32Array;
  readonly step: Int32Array;
  readonly shape: Int32Array;
  readonly dataType: Int32Array;
  /** The placement that each event makes or lets go of; -1 for any other event. */
  readonly ofEvent: Int32Array;
  /** Bytes in use from before the trace that have no placement. */
  unknownBytes = 0;
  private readonly bySlot: number[] = [];
  private readonly olderOpsBySlot: Map<number | null, string | undefined>;

  constructor(trace: Trace, olderBlocks: number) {
    checkFitsInMemory(trace);
    this.olderOpsBySlot = new Map(trace.start?.blocks.map(({ slot, op }) => [slot, op]));
    let capacity = olderBlocks;
    for (const { kind, length } of trace.batches()) {
      for (let index = 0; index < length; index++) if (kind[index] === ALLOC) capacity++;
    }
    const integers = (): Int32Array => new Int32Array(capacity);
    const numbers = (): Float64Array => new Float64Array(capacity);
    this.start = integers();
    this.end = integers().fill(trace.events);
    this.address = numbers();
    this.size = numbers();
    this.requested = numbers();
    this.op = integers();
    this.step = integers();
    this.shape = integers();
    this.dataType = integers();
    this.ofEvent = new Int32Array(trace.events).fill(-1);
  }

  /** Adds an allocation older than the trace. One with no slot is never freed. */
  addOlder(slot: number | null, address: number, size: number, requested: number, op = 0): void {
    const placement = this.add(BEFORE_TRACE, address, size, requested);
    this.op[placement] = op;
    if (slot !== null) this.bySlot[slot] = placement;
    const name = this.olderOpsBySlot.get(slot);
    if (name) this.olderOps.set(placement, name);
  }

  /** Follows one event. A size of 0 stands for a request that got no memory. */
  follow(event: number, batch: EventBatch, index: number, address: number, size: number): void {
    const slot = batch.slot[index];
    if (batch.kind[index] === FREE || batch.kind[index] === RETIRE) {
      const placement = this.bySlot[slot] ?? -1;
      if (placement < 0) return;
      if (batch.kind[index] === FREE) this.end[placement] = event;
      if (this.retired.has(placement)) return;
      this.ofEvent[event] = placement;
      if (batch.kind[index] === RETIRE) this.retired.set(placement, event);
    } else if (batch.kind[index] === ALLOC) {
      const placement = size === 0 ? -1 : this.add(event, address, size, batch.bytes[index]);
      this.ofEvent[event] = this.bySlot[slot] = placement;
      if (placement < 0) return;
      this.op[placement] = batch.op[index];
      this.step[placement] = batch.step[index];
      this.shape[placement] = batch.label("shape", index);
      this.dataType[placement] = batch.label("dataType", index);
    }
  }

  /** The placements that are live once `events` events have run. */
  liveAfter(events: number): number[] {
    const live: number[] = [];
    for (let placement = 0; placement < this.length && this.start[placement] < events; placement++) {
      if (this.end[placement] >= events) live.push(placement);
    }
    return live;
  }

  private add(event: number, address: number, size: number, requested: number): number {
    const placement = this.length++;
    this.start[placement] = event;
    this.address[placement] = address;
    this.size[placement] = size;
    this.requested[placement] = requested;
    return placement;
  }
}

/** What the trace itself says. Where it has no chunk sizes, rounded requests stand in. */
export function recordedPlacements(trace: Trace): Placements {
  const placements = new Placements(trace, trace.start?.blocks.length ?? 0);
  const { grain } = familyOf(trace);
  placements.unknownBytes = trace.start?.unknownBytes ?? 0;
  for (const { slot, address, chunkBytes, bytes } of trace.start?.blocks ?? []) {
    placements.addOlder(slot, address ?? Number.NaN, chunkBytes, bytes);
  }
  let event = 0;
  for (const batch of trace.batches()) {
    for (let index = 0; index < batch.length; index++) {
      const size = batch.number("chunkBytes", index) ?? roundUpTo(batch.bytes[index], grain);
      placements.follow(event++, batch, index, batch.number("address", index) ?? Number.NaN, size);
    }
  }
  return placements;
}

/** Runs a fresh replayer to the trace's end, one event at a time. */
export function simulatedPlacements(
  trace: Trace,
  replayer: Replayer,
  afterEvent?: (event: number) => void,
): Placements {
  const older = replayer.olderBlocks();
  const placements = new Placements(trace, older.length);
  for (const { slot, address, size, requested, op } of older)
    placements.addOlder(slot, address, size, requested, op);
  for (let event = 0; event < trace.events; event++) {
    const inUse = replayer.bytesInUse;
    replayer.run(event + 1);
    const { batch, index } = replayer;
    const extent = batch.kind[index] === ALLOC ? replayer.extentOf(batch.slot[index]) : null;
    // An allocator that knows of no pending memory passes over such an event.
    if (batch.kind[index] !== RETIRE || replayer.bytesInUse < inUse)
      placements.follow(event, batch, index, extent?.address ?? Number.NaN, extent?.size ?? 0);
    afterEvent?.(event);
  }
  return placements;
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
        : (placements.olderOps.get(placement) ?? OLDER_THAN_TRACE)
      : (labels.text(placements.op[placement]) ?? null),
    step: labels.step(placements.step[placement]) ?? null,
    stepOrder: placements.step[placement],
    actionCount: isOlder ? null : placements.start[placement] + 1,
    freedAtCount: null,
    shape: labels.text(placements.shape[placement]) ?? null,
    dataType: labels.text(placements.dataType[placement]) ?? null,
  };
}
