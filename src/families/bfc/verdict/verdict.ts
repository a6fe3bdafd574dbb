import { roundDown } from "../../../allocator/sizes.js";
import { ANY_SIZE, minus, narrowed, plus, type Range } from "../../../base/range.js";
import { largestFreeChunk } from "../../../model/chunks.js";
import { rangeOf, type Snapshot } from "../../../model/snapshot.js";
import { cannotFit } from "./leads.js";

/** Why a request failed, if it did and the figures tell. */
export type Verdict = "fits" | "exhaustion" | "growth-refused" | "fragmentation" | "unknown";

export const HEADLINES: Record<Verdict, string> = {
  fits: "The request fits",
  exhaustion: "Exhaustion: not enough was free",
  "growth-refused": "Growth refused: the device had no more to give",
  fragmentation: "Fragmentation: enough memory was free, but not in one piece",
  unknown: "Out of memory, and the figures do not tell why",
};

/** The room that there was, as far as the source bounds it. */
export interface Room {
  /** The limit less the bytes in use: all that a perfect allocator could have given. */
  spare: Range;
  /** The limit less the pool. */
  unallocated: Range;
}

export function roomOf(snapshot: Snapshot): Room {
  const { rounded } = snapshot;
  const [limit, inUse, pool] = (["limit", "bytesInUse", "poolBytes"] as const).map(
    (total) => rangeOf(snapshot, total) ?? ANY_SIZE,
  );
  const unallocated = narrowed(minus(limit, pool), rounded.unallocatedBytes);
  return {
    unallocated,
    spare: narrowed(minus(limit, inUse), plus(unallocated, rounded.freeBytes ?? ANY_SIZE)),
  };
}

/** Where figures are rounded, a verdict stands only if it holds for all that they allow. */
export function verdictOf(snapshot: Snapshot): Verdict {
  const { request, complete, chunks, hasFailed, clues } = snapshot;
  const largest = complete && chunks ? largestFreeChunk(chunks) : 0;
  if (request && largest >= request[1]) return hasFailed ? "fragmentation" : "fits";
  const { spare, unallocated } = roomOf(snapshot);
  if ((request && request[0] > spare[1]) || cannotFit(snapshot)) return "exhaustion";
  if (clues.otherAllocator) return "unknown";
  if (request && request[1] <= spare[0] && largest < request[0]) {
    const tail = freeTailOf(snapshot);
    if (request[0] - tail > roundDown(unallocated[1]) || !mayGrow(snapshot)) return "fragmentation";
    if (request[1] - tail <= roundDown(unallocated[0])) return "growth-refused";
  }
  return clues.refusal === "now" ? "growth-refused" : "unknown";
}

/** A growing pool with two ends extends its last chunk, so it needs only what that lacks. */
function freeTailOf({ isTwoEnded, allowGrowth, complete, chunks }: Snapshot): number {
  const last = chunks?.at(-1);
  return isTwoEnded && allowGrowth && complete && last && !last.inUse ? last.size : 0;
}

/** A growing pool with two ends grows only for its upper end. */
export function mayGrow({ isTwoEnded, allowGrowth, requestEnd }: Snapshot): boolean {
  return !(isTwoEnded && allowGrowth && requestEnd === "lower");
}
