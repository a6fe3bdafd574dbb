import { MIN_CHUNK_SIZE, roundUp } from "../../../../allocator/sizes.js";
import type { Extent } from "../../../../base/extents.js";
import { ALLOC, FREE } from "../../../../model/events.js";
import type { Trace } from "../../../../model/trace.js";

/** An address at which some recorded chunk starts or ends. */
export interface Boundary {
  readonly address: number;
  /** The furthest end of a chunk that starts here, and of either that or a known region. */
  chunkReach: number;
  reach: number;
  /** Whether a request was served here. */
  isAllocated: boolean;
  /** The size of the block older than the trace that starts here; 0 for none. */
  olderSize: number;
  /** Whether a region is known to start or end here. */
  isKnownEdge: boolean;
  /** Whether a free chunk started here, or ended here, with no live chunk beside it. Only a region's edge does that. */
  startsAlone: boolean;
  endsAlone: boolean;
  /** Whether some chunk lay across it, which rules an edge out. */
  isStraddled: boolean;
  /** The last event that allocated or freed a chunk here; -1 for none. */
  lastUse: number;
  /** How many live chunks start and end here. Valid only while the events are being followed. */
  liveAbove: number;
  liveBelow: number;
}

/** All that the recorded chunks cover, whenever they did. */
export interface Footprint {
  /** Both in order of address. */
  boundaries: Boundary[];
  older: (Extent & { slot: number })[];
}

/** Null if the trace lacks an address or a chunk's size. */
export function footprintOf(trace: Trace): Footprint | null {
  const byAddress = new Map<number, Boundary>();
  const at = (address: number): Boundary => {
    let boundary = byAddress.get(address);
    if (!boundary) {
      boundary = { ...UNTOUCHED, address, chunkReach: address, reach: address };
      byAddress.set(address, boundary);
    }
    return boundary;
  };
  const starts: (Boundary | null)[] = [];
  const ends: Boundary[] = [];
  const occupy = (slot: number, address: number, size: number): Boundary => {
    const start = at(address);
    starts[slot] = start;
    ends[slot] = at(address + size);
    start.reach = start.chunkReach = Math.max(start.reach, address + size);
    start.liveAbove++;
    ends[slot].liveBelow++;
    return start;
  };

  const older: Footprint["older"] = [];
  for (const { slot, address, chunkBytes: size } of trace.start?.blocks ?? []) {
    if (address === null || !isChunkSize(size)) return null;
    occupy(slot, address, size).olderSize = size;
    older.push({ slot, address, size });
  }
  let event = 0;
  for (const { kind, slot, bytes, address, chunkBytes, length } of trace.batches()) {
    for (let index = 0; index < length; index++, event++) {
      const own = slot[index];
      if (kind[index] === FREE) {
        const start = starts[own];
        if (!start) continue;
        start.liveAbove--;
        ends[own].liveBelow--;
        start.lastUse = event;
      } else if (kind[index] === ALLOC) {
        starts[own] = null;
        if (bytes[index] === 0) continue;
        if (!address || !chunkBytes || Number.isNaN(address[index]) || !isChunkSize(chunkBytes[index]))
          return null;
        const start = occupy(own, address[index], chunkBytes[index]);
        start.isAllocated = true;
        start.lastUse = event;
        start.startsAlone ||= start.liveBelow === 0;
        ends[own].endsAlone ||= chunkBytes[index] > roundUp(bytes[index]) && ends[own].liveAbove === 0;
      }
    }
  }

  const regions = trace.recordedRegions;
  for (const { address, size } of regions) at(address).isKnownEdge = at(address + size).isKnownEdge = true;
  const boundaries = [...byAddress.values()].sort((a, b) => a.address - b.address);
  let reach = 0;
  for (const boundary of boundaries) {
    boundary.isStraddled = boundary.address < reach;
    reach = Math.max(reach, boundary.reach);
  }
  for (const { address, size } of regions) at(address).reach = Math.max(at(address).reach, address + size);
  return { boundaries, older: older.sort((a, b) => a.address - b.address) };
}

function isChunkSize(size: number): boolean {
  return size > 0 && size % MIN_CHUNK_SIZE === 0;
}

const UNTOUCHED: Boundary = {
  address: 0,
  chunkReach: 0,
  reach: 0,
  isAllocated: false,
  olderSize: 0,
  isKnownEdge: false,
  startsAlone: false,
  endsAlone: false,
  isStraddled: false,
  lastUse: -1,
  liveAbove: 0,
  liveBelow: 0,
};
