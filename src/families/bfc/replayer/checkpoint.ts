import { type Chunk, NONE } from "../../../allocator/chunks.js";
import type { Direction } from "../../../allocator/device.js";
import type { Engine } from "../../../allocator/engine.js";
import type { LiveBlock } from "../../../allocator/restore.js";
import { type Extent, endOf } from "../../../base/extents.js";
import type { Trace } from "../../../model/trace.js";
import type { Settings } from "../../settings.js";

/** A simulation between two events, as far as its later decisions depend on it. Only for the plain classic rules. */
export interface Checkpoint {
  events: number;
  regions: Extent[];
  /** In order of address. */
  live: (LiveBlock & { slot: number })[];
  nextRegionSize: number;
}

/** Whether a checkpoint holds all that matters. Stamps, joins, alignment and a start in mid-run each add state of their own. */
export function canResume(trace: Trace, { rules, timingCounter, joinRegions }: Settings): boolean {
  const isAligned = [...trace.batches()].some((batch) => batch.alignment !== null);
  return rules === "classic" && !timingCounter && !joinRegions && trace.start === null && !isAligned;
}

export function checkpointOf(engine: Engine, events: number, slotOf: (chunk: Chunk) => number): Checkpoint {
  const { pool, growth } = engine;
  const { chunks } = pool;
  const live: Checkpoint["live"] = [];
  for (const region of pool.regions) {
    for (let chunk = region.first; chunk !== NONE; chunk = chunks.next(chunk)) {
      if (chunks.isInUse(chunk))
        live.push({
          address: chunks.address(chunk),
          size: chunks.size(chunk),
          bytes: 1,
          op: 0,
          slot: slotOf(chunk),
        });
    }
  }
  const regions = pool.regions.map(({ address, size }) => ({ address, size }));
  return { events, regions, live, nextRegionSize: growth.nextRegionSize };
}

/** The same state, with the chunk at `address`, which ends its region, longer by some bytes. What lies above it moves up. */
export function stretched(checkpoint: Checkpoint, address: number, bytes: number): Checkpoint {
  const moved = <Part extends Extent>(part: Part): Part => {
    if (part.address > address) return { ...part, address: part.address + bytes };
    return endOf(part) > address ? { ...part, size: part.size + bytes } : part;
  };
  return { ...checkpoint, regions: checkpoint.regions.map(moved), live: checkpoint.live.map(moved) };
}

/** Where a device must go on, so that new regions lie beyond the old ones. */
export function nextBase({ regions }: Checkpoint, direction: Direction): number | undefined {
  if (regions.length === 0) return undefined;
  return direction === "up" ? endOf(regions[regions.length - 1]) : regions[0].address;
}
