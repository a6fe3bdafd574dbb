import { checkCount } from "../../base/checks.js";
import { roundUpTo } from "../../base/units.js";
import { familyOf } from "../../families/families.js";
import { asRecorded, firstEvents, upToLastFailure } from "../../model/edit.js";
import { ALLOC, FREE } from "../../model/events.js";
import type { Trace } from "../../model/trace.js";

/** Where to stop: after so many events, or at the peak of demand. */
export type Until = number | "peak";

/** A trace's demand is its live requests, each rounded up to the grain. One that failed counts while it is made, and an optional one never. */
export interface Demand {
  peakBytes: number;
  /** How many events have run when the peak is first reached. */
  peakEvent: number;
  /** The most demand in each of some equal stretches of events. */
  curve: number[];
}

const CURVE_POINTS = 64;

export function demandOf(trace: Trace): Demand {
  const { grain } = familyOf(trace);
  const live: number[] = [];
  let demand = roundUpTo(trace.start?.unknownBytes ?? 0, grain);
  for (const { slot, chunkBytes } of trace.start?.blocks ?? []) {
    live[slot] = roundUpTo(chunkBytes, grain);
    demand += live[slot];
  }
  const curve = new Array<number>(Math.min(CURVE_POINTS, trace.events)).fill(0);
  let [peakBytes, peakEvent, events] = [demand, 0, 0];
  for (const batch of trace.batches()) {
    const { kind, slot, length } = batch;
    for (let index = 0; index < length; index++) {
      const rounded = roundUpTo(batch.needed(index), grain);
      if (kind[index] === FREE) demand -= live[slot[index]];
      const point = Math.floor((events++ * curve.length) / trace.events);
      if (demand + rounded > curve[point]) curve[point] = demand + rounded;
      if (demand + rounded > peakBytes) [peakBytes, peakEvent] = [demand + rounded, events];
      if (kind[index] !== ALLOC) continue;
      live[slot[index]] = rounded;
      demand += rounded;
    }
  }
  return { peakBytes, peakEvent, curve };
}

/** How many events run before a stop. */
export function eventsUntil(trace: Trace, until: Until = Infinity): number {
  if (until === "peak") return asRecorded(trace, demandOf(upToLastFailure(trace)).peakEvent);
  return Math.min(trace.events, until === Infinity ? until : checkCount("until", until));
}

export function cutAt(trace: Trace, until: Until | undefined): Trace {
  return firstEvents(trace, eventsUntil(trace, until));
}
