import { sumOf } from "../../base/arrays.js";
import { binTotals } from "../../dump/state.js";
import { familyOf } from "../../families/families.js";
import { type BinTotals, type ChunkView, largestFreeChunk } from "../../model/chunks.js";
import type { Terms } from "../../model/family.js";
import { framesOf } from "../../model/origin.js";
import type { Recorder } from "../../model/recorder.js";
import type { Snapshot } from "../../model/snapshot.js";
import { type Holder, holdersOf } from "../../questions/holders/tally.js";
import type { Report } from "../../questions/inspect/report.js";
import { addressesInTheWay } from "../../questions/inspect/wording/report.js";
import { type PoolPicture, picturesOf } from "./pool-picture.js";

const HOLDERS_SENT = 500;

/** What the page shows of one moment. */
export interface MomentView {
  pictures: PoolPicture[];
  terms: Terms;
  /** False if only some chunks are known, so that the picture has no free ones. */
  complete: boolean;
  bytesInUse: number | null;
  pendingBytes: number;
  poolBytes: number | null;
  largestFreeChunk: number | null;
  /** Null where the source does not tell. A recording tells only of the chunks in use. */
  bins: readonly BinTotals[] | null;
  countsFreeChunks: boolean;
  holders: Holder[];
  holderCount: number;
  /** At a failure, and for every dump and report. */
  report: Report | null;
}

export function momentView(snapshot: Snapshot, report: Report | null): MomentView {
  const chunks = snapshot.chunks ?? [];
  const inTheWay = report ? addressesInTheWay(report) : new Set<number>();
  const all = holdersOf(snapshot);
  const { terms, hasBins } = familyOf(snapshot);
  const pendingBytes = sumOf(chunks, ({ isPending, size }) => (isPending ? size : 0));
  const isListed = snapshot.complete || snapshot.source !== "log";
  return {
    pictures: picturesOf(chunks, inTheWay, terms),
    terms,
    pendingBytes,
    complete: snapshot.complete,
    bytesInUse: snapshot.bytesInUse && snapshot.bytesInUse - pendingBytes,
    poolBytes: snapshot.poolBytes,
    largestFreeChunk: snapshot.complete ? largestFreeChunk(chunks) : null,
    bins: hasBins && isListed ? binTotals(chunks) : (snapshot.statedBins ?? null),
    countsFreeChunks: snapshot.complete || snapshot.statedBins !== undefined,
    holders: all.slice(0, HOLDERS_SENT),
    holderCount: all.length,
    report,
  };
}

export interface ShownChunk extends ChunkView {
  terms: Terms;
  /** Its stack, outermost first; empty if its op is no stack. */
  frames: string[];
}

export function shownChunk(chunk: ChunkView, recorder: Recorder): ShownChunk {
  const frames = recorder.hasStacks && chunk.inUse && chunk.op ? framesOf(chunk.op) : [];
  return { ...chunk, terms: familyOf(recorder).terms, frames };
}
