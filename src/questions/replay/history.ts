import { endOf } from "../../base/extents.js";
import { startReplay } from "../../families/families.js";
import type { RegionUse } from "../../model/chunks.js";
import { FAILED_ALLOC } from "../../model/events.js";
import type { SettingChoices } from "../../model/family.js";
import type { Fidelity, StartOptions } from "../../model/replayer.js";
import type { Region, Trace } from "../../model/trace.js";
import { type Placements, recordedPlacements, simulatedPlacements } from "./placements.js";

/** A region, and the events between which it was mapped. */
export interface RegionLife extends Region {
  from: number;
  to: number;
  /** Whether it is one with a region of its kind that ends at its address. */
  isJoined: boolean;
}

/** Entry n of a curve is its value once n events have run. */
export type Curves = Record<"requested" | "inUse", Float64Array> &
  Record<"pool" | "largestFree", Float64Array | null>;

export interface RunHistory {
  placements: Placements;
  curves: Curves;
  /** Null for recorded addresses, which do not show where regions are. */
  regions: RegionLife[] | null;
  /** For a pool with two ends: the addresses at which its gap starts and ends, as curves. */
  gap: { lowerEnd: Float64Array; upperStart: Float64Array } | null;
  delaysMerging: boolean;
  /** The indexes of the events that failed. */
  failures: number[];
  /** The indexes of the events that failed in the recording, and are served in this run. */
  rescues: number[];
  fidelity: Fidelity | null;
}

export function simulatedHistory(
  trace: Trace,
  choices: SettingChoices,
  onEvent: (event: number) => void,
): RunHistory {
  const regions: RegionLife[] = [];
  const mapped = new Set<RegionLife>();
  const failures: number[] = [];
  const rescued: { event: number; size: number; requested: number }[] = [];
  let now = -1;
  const add = (region: Omit<RegionLife, "from" | "to">): void => {
    if (region.size <= 0) return;
    regions.push({ ...region, from: now, to: trace.events });
    mapped.add(regions[regions.length - 1]);
  };
  const observer: StartOptions["observer"] = {
    onRegionAdded(address: number, size: number, isJoined: boolean, list?: Omit<RegionUse, "isExpandable">) {
      const use = list && {
        isSmall: list.isSmall,
        stream: list.stream,
        pool: list.pool,
        isExpandable: isJoined,
      };
      add({ address, size, isJoined, use });
    },
    onRegionReturned(address, size) {
      const end = address + size;
      for (const region of mapped) {
        if (region.address >= end || endOf(region) <= address) continue;
        mapped.delete(region);
        region.to = now;
        // Pages may go from the middle of what was mapped at once.
        add({ ...region, size: address - region.address });
        add({ ...region, address: end, size: endOf(region) - end });
      }
    },
  };
  const onFailure = ({ event }: { event: number }): number => failures.push(event);
  const replayer = startReplay(trace, { ...choices, observer, onFailure });
  const { pool, gap: ends } = replayer;
  const gap = ends && {
    lowerEnd: new Float64Array(trace.events + 1),
    upperStart: new Float64Array(trace.events + 1),
  };
  const [poolBytes, largestFree] = [new Float64Array(trace.events + 1), new Float64Array(trace.events + 1)];
  const sample = (event: number): void => {
    poolBytes[event + 1] = pool.bytes;
    largestFree[event + 1] = replayer.largestFreeChunk;
    now = event + 1;
    if (gap && ends) [gap.lowerEnd[now], gap.upperStart[now]] = [ends.lowerEnd, ends.upperStart];
    if (replayer.rescued?.event === event)
      rescued.push({ ...replayer.rescued, requested: replayer.batch.bytes[replayer.index] });
    onEvent(now);
  };
  sample(-1);
  const placements = simulatedPlacements(trace, replayer, sample);
  const usage = usageCurves(placements);
  // A request that really failed is freed at once, but it counts while it is served.
  for (const { event, size, requested } of rescued) {
    usage.inUse[event + 1] += size;
    usage.requested[event + 1] += requested;
  }
  return {
    placements,
    curves: { ...usage, pool: poolBytes, largestFree },
    regions,
    gap,
    delaysMerging: replayer.delaysMerging,
    rescues: rescued.map(({ event }) => event),
    failures,
    fidelity: replayer.fidelity,
  };
}

/** The pool's regions once so many events have run, by address. */
export function regionsAt(lives: readonly RegionLife[], events: number): Region[] {
  const regions: Region[] = [];
  const mapped = lives.filter(({ from, to }) => from < events && to >= events);
  for (const { address, size, use, isJoined } of mapped.sort((a, b) => a.address - b.address)) {
    const below = regions.at(-1);
    if (isJoined && below && endOf(below) === address && below.use?.isExpandable === use?.isExpandable)
      regions[regions.length - 1] = { ...below, size: below.size + size };
    else regions.push({ address, size, use });
  }
  return regions;
}

export function recordedHistory(trace: Trace): RunHistory {
  const placements = recordedPlacements(trace);
  const failures: number[] = [];
  let before = 0;
  for (const { kind, length } of trace.batches()) {
    for (let index = 0; index < length; index++)
      if (kind[index] === FAILED_ALLOC) failures.push(before + index);
    before += length;
  }
  return {
    placements,
    curves: { ...usageCurves(placements), pool: null, largestFree: null },
    regions: null,
    gap: null,
    delaysMerging: false,
    rescues: [],
    failures,
    fidelity: null,
  };
}

function usageCurves(placements: Placements): Pick<Curves, "requested" | "inUse"> {
  const { ofEvent, start, size, unknownBytes } = placements;
  const [requested, inUse] = [0, 1].map(() => new Float64Array(ofEvent.length + 1));
  requested[0] = inUse[0] = unknownBytes;
  for (const older of placements.liveAfter(0)) {
    requested[0] += placements.requested[older];
    inUse[0] += size[older];
  }
  for (let event = 0; event < ofEvent.length; event++) {
    const placement = ofEvent[event];
    const sign = placement < 0 ? 0 : start[placement] === event ? 1 : -1;
    requested[event + 1] = requested[event] + (sign && sign * placements.requested[placement]);
    inUse[event + 1] = inUse[event] + (sign && sign * size[placement]);
  }
  return { requested, inUse };
}
