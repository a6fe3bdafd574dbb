import { groupBy, present, sumOf } from "../../base/arrays.js";
import { endOf } from "../../base/extents.js";
import { formatBytes, plural } from "../../base/units.js";
import type { ChunkView } from "../../model/chunks.js";
import type { Terms } from "../../model/family.js";
import { UNKNOWN_STRETCH } from "../../model/origin.js";

export const CHUNK_KIND = {
  free: 0,
  inUse: 1,
  inTheWay: 2,
  unknown: 3,
  upperEnd: 4,
  gap: 5,
  pending: 6,
  hole: 7,
} as const;

const ROWS = 8;
const LEAST_ROWS = 2;

/** Chunks laid end to end, in columns: a whole pool, or a part of one that serves only its own requests. */
export interface PoolPicture {
  /** Null for a whole pool. */
  title: string | null;
  rows: number;
  /** Each chunk's index in its snapshot; -1 for a hole. */
  index: number[];
  /** One longer than the others: the last entry is the total. */
  offset: number[];
  requested: number[];
  kind: number[];
  regionOffsets: number[];
}

/** The largest part comes first. */
export function picturesOf(chunks: readonly ChunkView[], inTheWay: Set<number>, terms: Terms): PoolPicture[] {
  const parts = [...groupBy([...chunks.keys()], (at) => useOf(chunks[at]))].map(([use, indexes]) => ({
    use,
    indexes,
    bytes: sumOf(indexes, (at) => chunks[at].size),
  }));
  const total = sumOf(parts, ({ bytes }) => bytes);
  return parts
    .sort((a, b) => b.bytes - a.bytes)
    .map(({ use, indexes, bytes }) => {
      const inUse = sumOf(indexes, (at) => (chunks[at].inUse && !chunks[at].isPending ? chunks[at].size : 0));
      const picture = pictureOf(chunks, indexes, inTheWay);
      const regions = chunks[indexes[0]].isExpandable
        ? `expandable ${terms.region}s`
        : plural(picture.regionOffsets.length + 1, terms.region);
      const figures = `${formatBytes(inUse)} ${terms.inUse} of ${formatBytes(bytes)} ${terms.pool}, in ${regions}`;
      return {
        ...picture,
        title: use && `${use}: ${figures}`,
        rows: Math.max(LEAST_ROWS, Math.round((ROWS * bytes) / total) || 0),
      };
    });
}

function useOf({ isSmall, stream, pool }: ChunkView): string | null {
  if (isSmall === undefined) return null;
  return present([isSmall ? "Small" : "Large", `stream ${stream}`, !!pool && `private pool ${pool}`]).join(
    ", ",
  );
}

function pictureOf(
  chunks: readonly ChunkView[],
  indexes: readonly number[],
  inTheWay: Set<number>,
): Omit<PoolPicture, "title" | "rows"> {
  const [index, offset, requested, kind, regionOffsets]: number[][] = [[], [0], [], [], []];
  const add = (at: number, size: number, asked: number, ownKind: number): void => {
    offset.push(offset[index.length] + Math.max(0, size));
    index.push(at);
    requested.push(asked);
    kind.push(ownKind);
  };
  let below: ChunkView | undefined;
  for (const at of indexes) {
    const chunk = chunks[at];
    if (below?.isExpandable && chunk.isExpandable && endOf(below) < chunk.address)
      add(-1, chunk.address - endOf(below), Infinity, CHUNK_KIND.hole);
    else if (below && chunk.startsRegion) regionOffsets.push(offset[index.length]);
    add(at, chunk.size, (chunk.inUse ? chunk.requestedSize : null) ?? chunk.size, kindOf(chunk, inTheWay));
    below = chunk;
  }
  return { index, offset, requested, kind, regionOffsets };
}

function kindOf({ inUse, tag, op, isPending, address }: ChunkView, inTheWay: Set<number>): number {
  if (!inUse) return tag === "central_gap" ? CHUNK_KIND.gap : CHUNK_KIND.free;
  if (op === UNKNOWN_STRETCH) return CHUNK_KIND.unknown;
  if (inTheWay.has(address)) return CHUNK_KIND.inTheWay;
  if (isPending) return CHUNK_KIND.pending;
  return tag === "upper" ? CHUNK_KIND.upperEnd : CHUNK_KIND.inUse;
}
