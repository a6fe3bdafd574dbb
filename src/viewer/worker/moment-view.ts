import { binTotals } from "../../dump/state.js";
import { type BinTotals, type ChunkView, largestFreeChunk } from "../../model/chunks.js";
import { UNKNOWN_STRETCH } from "../../model/origin.js";
import type { Snapshot } from "../../model/snapshot.js";
import { type Holder, holdersOf } from "../../questions/holders/tally.js";
import type { Report } from "../../questions/inspect/report.js";
import { addressesInTheWay } from "../../questions/inspect/wording/report.js";

const HOLDERS_SENT = 500;

export const CHUNK_KIND = { free: 0, inUse: 1, inTheWay: 2, unknown: 3, upperEnd: 4, gap: 5 } as const;

/** Every chunk of a pool laid end to end, in columns. */
export interface PoolPicture {
  /** One longer than the others: the last entry is the total. */
  offset: Float64Array;
  requested: Float64Array;
  kind: Uint8Array;
  regionOffsets: number[];
}

/** What the page shows of one moment. */
export interface MomentView {
  picture: PoolPicture;
  /** False if only some chunks are known, so that the picture has no free ones. */
  complete: boolean;
  bytesInUse: number | null;
  poolBytes: number | null;
  largestFreeChunk: number | null;
  /** Null where the source does not tell. A recording tells only of the chunks in use. */
  bins: readonly BinTotals[] | null;
  countsFreeChunks: boolean;
  holders: Holder[];
  /** Whether those count rounded requests, as at the peak of demand, and not whole chunks. */
  countsDemand: boolean;
  holderCount: number;
  /** At a failure, and for every dump and report. */
  report: Report | null;
}

export function momentView(
  snapshot: Snapshot,
  report: Report | null,
  demand: Holder[] | null = null,
): MomentView {
  const chunks = snapshot.chunks ?? [];
  const inTheWay = report ? addressesInTheWay(report) : new Set<number>();
  const all = demand ?? holdersOf(snapshot);
  return {
    picture: pictureOf(chunks, inTheWay),
    complete: snapshot.complete,
    bytesInUse: snapshot.bytesInUse,
    poolBytes: snapshot.poolBytes,
    largestFreeChunk: snapshot.complete ? largestFreeChunk(chunks) : null,
    bins: snapshot.complete || snapshot.source !== "log" ? binTotals(chunks) : (snapshot.statedBins ?? null),
    countsFreeChunks: snapshot.complete || snapshot.statedBins !== undefined,
    holders: all.slice(0, HOLDERS_SENT),
    countsDemand: demand !== null,
    holderCount: all.length,
    report,
  };
}

function pictureOf(chunks: readonly ChunkView[], inTheWay: Set<number>): PoolPicture {
  const picture: PoolPicture = {
    offset: new Float64Array(chunks.length + 1),
    requested: new Float64Array(chunks.length),
    kind: new Uint8Array(chunks.length),
    regionOffsets: [],
  };
  chunks.forEach((chunk, index) => {
    picture.offset[index + 1] = picture.offset[index] + Math.max(0, chunk.size);
    picture.requested[index] = chunk.requestedSize ?? chunk.size;
    if (chunk.inUse)
      picture.kind[index] =
        inTheWay.size > 0 && inTheWay.has(chunk.address) ? CHUNK_KIND.inTheWay : CHUNK_KIND.inUse;
    if (chunk.tag === "upper" && picture.kind[index] === CHUNK_KIND.inUse)
      picture.kind[index] = CHUNK_KIND.upperEnd;
    if (chunk.tag === "central_gap") picture.kind[index] = CHUNK_KIND.gap;
    if (chunk.op === UNKNOWN_STRETCH && chunk.inUse) picture.kind[index] = CHUNK_KIND.unknown;
    if (chunk.startsRegion && index > 0) picture.regionOffsets.push(picture.offset[index]);
  });
  return picture;
}
