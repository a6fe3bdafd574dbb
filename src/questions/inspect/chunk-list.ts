import { sumOf } from "../../base/arrays.js";
import { badOption, messageOf } from "../../base/errors.js";
import { UNKNOWN_OP } from "../../dump/message.js";
import { type ChunkView, type PlainChunk, plainChunk } from "../../model/chunks.js";
import type { Snapshot } from "../../model/snapshot.js";

export const CHUNK_ORDERS = ["address", "size", "action"] as const;
/** By address, largest first, or oldest first. */
export type ChunkOrder = (typeof CHUNK_ORDERS)[number];

export interface ChunkFilter {
  /** A regular expression, found anywhere in the op's name. */
  op?: string;
  inUse?: boolean;
}

export interface ChunkRow extends PlainChunk {
  padding: number | null;
  /** Actions since this chunk's. */
  age: number | null;
  /** The share of the listed bytes in this row and those above it. */
  cumulativeShare: number;
  /** By address, the bytes between this chunk and the one listed above it. */
  gapBefore: number;
}

const ORDERS: Record<ChunkOrder, (a: ChunkView, b: ChunkView) => number> = {
  address: () => 0,
  size: (a, b) => b.size - a.size,
  action: (a, b) => (a.actionCount ?? 0) - (b.actionCount ?? 0),
};

export function listChunks(
  snapshot: Snapshot,
  order: ChunkOrder,
  { op, inUse }: ChunkFilter = {},
): ChunkRow[] {
  const pattern = op === undefined ? null : patternOf(op);
  const chunks = (snapshot.chunks ?? [])
    .filter(
      (chunk) => chunk.inUse === (inUse ?? chunk.inUse) && (pattern?.test(chunk.op ?? UNKNOWN_OP) ?? true),
    )
    .sort(ORDERS[order]);
  const total = sumOf(chunks, (chunk) => chunk.size);
  let sum = 0;
  return chunks.map((chunk, index) => {
    const above = order === "address" ? chunks[index - 1] : undefined;
    sum += chunk.size;
    return {
      ...plainChunk(chunk),
      padding: chunk.inUse && chunk.requestedSize !== null ? chunk.size - chunk.requestedSize : null,
      age: ageOf(chunk, snapshot),
      cumulativeShare: sum / total,
      gapBefore: above ? chunk.address - above.address - above.size : 0,
    };
  });
}

export function ageOf(
  { actionCount }: Pick<ChunkView, "actionCount">,
  { lastAction }: Pick<Snapshot, "lastAction">,
): number | null {
  return actionCount === null || lastAction === null ? null : lastAction - actionCount;
}

function patternOf(text: string): RegExp {
  try {
    return new RegExp(text);
  } catch (error) {
    throw badOption(`the op pattern is not a regular expression (${messageOf(error)})`);
  }
}
