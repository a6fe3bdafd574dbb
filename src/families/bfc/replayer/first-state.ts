import type { Chunk } from "../../../allocator/chunks.js";
import type { Engine } from "../../../allocator/engine.js";
import { restore } from "../../../allocator/restore.js";
import { roundDown, roundUp } from "../../../allocator/sizes.js";
import type { AlignedEngine } from "../../../allocator/xla/aligned-engine.js";
import type { Labels } from "../../../base/labels.js";
import { UNKNOWN_STRETCH, UNKNOWN_STRETCH_LABEL } from "../../../model/origin.js";
import type { MidRunStart } from "../../../model/trace.js";
import type { Settings } from "../../settings.js";
import type { Layout } from "../inference/layout/layout.js";

const UNKNOWN_PIECES = 64;

/** The chunks that are in use when a replay of a mid-run trace begins. One that did not fit is NONE. */
export interface FirstState {
  /** One for each start block. */
  blocks: Chunk[];
  unknown: Chunk[];
}

export function withUnknownLabel(labels: Labels): Labels {
  return {
    text: (index) => (index === UNKNOWN_STRETCH_LABEL ? UNKNOWN_STRETCH : labels.text(index)),
    step: (index) => labels.step(index),
  };
}

export function restoreStart(engine: AlignedEngine, { blocks }: MidRunStart, layout: Layout): FirstState {
  const live = [
    ...blocks.map(({ address, chunkBytes, bytes }) => ({
      address: Number(address),
      size: chunkBytes,
      bytes,
      op: 0,
    })),
    ...layout.unknown.map((extent) => ({ ...extent, bytes: extent.size, op: UNKNOWN_STRETCH_LABEL })),
  ];
  const sorted = live.toSorted((a, b) => a.address - b.address);
  const taken = restore(engine, layout.regions, sorted, layout.growth);
  if (engine.ends && layout.gap) Object.assign(engine.ends, { fence: Infinity }).openAt(layout.gap);
  const chunkOf = new Map(sorted.map((block, at) => [block, taken[at]]));
  const chunks = live.map((block) => chunkOf.get(block) as Chunk);
  return { blocks: chunks.slice(0, blocks.length), unknown: chunks.slice(blocks.length) };
}

/** Packs what was live at the start into the fresh pool, for want of its real layout. */
export function guessStart(engine: Engine, { blocks, unknownBytes }: MidRunStart): FirstState {
  const place = (bytes: number, op = 0): Chunk => engine.allocate(bytes, op, 0, 0);
  const unknown: Chunk[] = [];
  // One huge request would get a region, or padding, that the real ones never had.
  const piece = roundUp(unknownBytes / UNKNOWN_PIECES);
  for (let left = unknownBytes; left > 0; left -= piece)
    unknown.push(place(Math.min(piece, left), UNKNOWN_STRETCH_LABEL));
  return { unknown, blocks: blocks.map(({ chunkBytes }) => place(chunkBytes)) };
}

/**
 * The inferred layout of a preallocated pool, with its top moved to suit another limit. That predicts
 * better than a guess does. Any other change of settings would have led to another layout.
 */
export function layoutUnder({ layout }: MidRunStart, settings: Settings): Layout | undefined {
  const { limit, allowGrowth, timingCounter, fragmentationFraction, deviceCapacity, rules } = settings;
  if (
    !layout?.preallocated ||
    rules !== "classic" ||
    allowGrowth ||
    timingCounter ||
    limit > (deviceCapacity ?? Infinity)
  )
    return undefined;
  if (
    fragmentationFraction !== layout.preallocated.fragmentationFraction ||
    limit < layout.preallocated.leastLimit
  )
    return undefined;
  const peakPoolBytes = roundDown(limit);
  const { address, size } = layout.regions[layout.regions.length - 1];
  const regions = layout.regions.with(-1, { address, size: size + peakPoolBytes - layout.peakPoolBytes });
  return { ...layout, regions, growth: [], peakPoolBytes };
}
