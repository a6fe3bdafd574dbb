import { type Extent, tileRegion } from "../base/extents.js";
import type { Chunk } from "./chunks.js";
import type { Engine } from "./engine.js";
import { Growth, roomToGrow } from "./growth.js";
import type { AllocatorOptions } from "./options.js";
import type { Pool } from "./pool.js";

/** A block that is in use in a restored pool. */
export interface LiveBlock extends Extent {
  readonly bytes: number;
  readonly op: number;
}

/** What a pool did when no free chunk could serve a request. It added nothing if the request failed. */
export interface GrowthStep {
  readonly returned: readonly Extent[];
  readonly added: (Extent & { readonly joins: boolean }) | null;
}

/**
 * Puts a fresh engine into a state in mid-run, and returns the chunk of each live block. Regions and
 * blocks are in order of address. The engine still decides when to grow; `steps` say by how much.
 */
export function restore(
  engine: Engine,
  regions: readonly Extent[],
  live: readonly LiveBlock[],
  steps: readonly GrowthStep[],
): Chunk[] {
  const taken = layOut(engine, regions, live);
  engine.growth = new ScriptedGrowth(engine.pool, engine.options, steps);
  return taken;
}

/** Gives a fresh engine its regions and live blocks, and leaves how it grows alone. */
export function layOut(engine: Engine, regions: readonly Extent[], live: readonly LiveBlock[]): Chunk[] {
  const { pool } = engine;
  const taken: Chunk[] = [];
  for (const region of regions) {
    let chunk = pool.addRegion(region.address, region.size, false);
    for (const tile of tileRegion(region, live)) {
      if (tile.size < pool.chunks.size(chunk)) pool.split(chunk, tile.size);
      else pool.unbin(chunk);
      if (tile.live) taken.push(engine.handOut(chunk, tile.live.bytes, tile.live.op, 0));
      else pool.bins.add(chunk);
      chunk = pool.chunks.next(chunk);
    }
  }
  return taken;
}

/** The size of the next region depends on a history that a restored pool lacks, so it is 0, and growth follows a script. */
class ScriptedGrowth extends Growth {
  private readonly steps: Iterator<GrowthStep, undefined>;

  constructor(pool: Pool, options: Required<AllocatorOptions>, steps: readonly GrowthStep[]) {
    super(pool, options);
    this.steps = steps.values();
    if (options.allowGrowth) this.nextRegionSize = 0;
  }

  override extend(rounded: number): boolean {
    const { pool, options } = this;
    const { returned = [], added } = this.steps.next().value ?? {};
    for (const region of returned.length > 0 ? pool.emptyRegions() : []) {
      if (returned.some(({ address }) => address === region.address)) pool.removeEmptyRegion(region);
    }
    options.observer?.onExtend?.(rounded, roomToGrow(options.limit, pool.bytes));
    if (added) pool.addRegion(added.address, added.size, added.joins);
    return Boolean(added);
  }

  override collect(): boolean {
    return false;
  }
}
