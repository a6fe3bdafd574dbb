import { firstIndexWhere, sumOf } from "../../base/arrays.js";
import { type Extent, joinExtents } from "../../base/extents.js";
import { MiB } from "../../base/units.js";
import { familyOf } from "../../families/families.js";
import type { Settings } from "../../families/settings.js";
import type { Terms } from "../../model/family.js";
import type { Fidelity } from "../../model/replayer.js";
import type { Curves, RegionLife } from "../../questions/replay/history.js";
import type { Placements } from "../../questions/replay/placements.js";
import type { Playback } from "../../questions/replay/playback.js";
import { canBeTold } from "../../teach/narrate.js";

/** A stretch of addresses that is drawn. Bands are stacked with the gaps between them closed up. */
export interface Band {
  address: number;
  size: number;
  offset: number;
}

/** What the page needs to draw a run. */
export interface RunPicture {
  settings: Settings;
  settingsLine: string;
  terms: Terms;
  canBeTold: boolean;
  events: number;
  start: Int32Array;
  end: Int32Array;
  offset: Float64Array;
  size: Float64Array;
  requested: Float64Array;
  curves: Curves;
  bands: Band[];
  regions: (RegionLife & { offset: number })[] | null;
  height: number;
  /** The bottom of the lowest allocation, and the top of the highest. A preallocated pool can reach far beyond them. */
  usedFrom: number;
  usedHeight: number;
  /** Moments, counted in events that have run: the first at the peak of bytes in use, and each just after a failure. */
  peakAt: number;
  failuresAt: number[];
  /** The moments just after a request that failed in the recording was served. */
  rescuesAt: number[];
  /** Where a first look should start. Real runs spend most of their events on setting up. */
  busyFrom: number;
  isSimulated: boolean;
  fidelity: Fidelity | null;
}

/** Recorded allocations further apart than this are drawn in separate bands. */
const LARGEST_GAP_DRAWN = 256 * MiB;

export function pictureOfRun(playback: Playback): RunPicture {
  const { trace, data, resolved, isSimulated } = playback;
  const family = familyOf(playback);
  const { placements, curves, regions, failures, fidelity } = data;
  const bands = regions ? bandsOf(regions, -1) : bandsOf(recordedExtents(placements), LARGEST_GAP_DRAWN);
  const { length } = placements;
  const offset = new Float64Array(length);
  let [usedFrom, usedHeight] = [Infinity, 0];
  for (let at = 0; at < length; at++) {
    offset[at] = offsetOf(bands, placements.address[at]);
    if (offset[at] < usedFrom) usedFrom = offset[at];
    if (offset[at] + placements.size[at] > usedHeight) usedHeight = offset[at] + placements.size[at];
  }
  let peakAt = 0;
  for (let at = 0; at < curves.inUse.length; at++) if (curves.inUse[at] > curves.inUse[peakAt]) peakAt = at;
  const rise = Math.min(
    failures[0] ?? Infinity,
    curves.inUse.findIndex((bytes) => bytes >= curves.inUse[peakAt] / 2),
  );
  const quietShare = trace.events > 1000 && rise < trace.events - 50 ? rise / trace.events : 0;
  return {
    settings: resolved.settings,
    settingsLine: family.describe(resolved.settings, null),
    terms: family.terms,
    canBeTold: canBeTold(playback),
    events: trace.events,
    start: placements.start.subarray(0, length),
    end: placements.end,
    offset,
    size: placements.size,
    requested: placements.requested,
    curves,
    bands,
    regions: regions?.map((region) => ({ ...region, offset: offsetOf(bands, region.address) })) ?? null,
    height: sumOf(bands, (band) => band.size),
    usedFrom: Math.min(usedFrom, usedHeight),
    usedHeight,
    peakAt,
    busyFrom: quietShare > 0.7 ? Math.floor(rise - (trace.events - rise) / 3) : 0,
    failuresAt: failures.map((event) => event + 1),
    rescuesAt: data.rescues.map((event) => event + 1),
    isSimulated,
    fidelity,
  };
}

function recordedExtents({ length, address, size }: Placements): Extent[] {
  return Array.from({ length }, (_, at) => ({ address: address[at], size: size[at] })).filter(
    (extent) => !Number.isNaN(extent.address),
  );
}

/** Where an address is drawn; NaN for one that the recording lacks. */
function offsetOf(bands: Band[], address: number): number {
  const band =
    bands.length === 1
      ? bands[0]
      : bands[firstIndexWhere(bands.length, (at) => bands[at].address > address) - 1];
  return band ? band.offset + address - band.address : Number.NaN;
}

function bandsOf(spans: Extent[], largestGap: number): Band[] {
  let height = 0;
  return joinExtents(
    spans.toSorted((a, b) => a.address - b.address),
    largestGap,
  ).map((extent) => {
    height += extent.size;
    return { ...extent, offset: height - extent.size };
  });
}
