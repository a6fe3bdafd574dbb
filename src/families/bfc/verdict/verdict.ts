import { roundDown } from "../../../allocator/sizes.js";
import { ANY_SIZE, exactly, minus, narrowed, plus, type Range } from "../../../base/range.js";
import type { Cause, Verdict } from "../../../model/cause.js";
import { largestFreeChunk } from "../../../model/chunks.js";
import { rangeOf, type Snapshot } from "../../../model/snapshot.js";
import type { PoolEnd } from "../../types.js";
import { cannotFit, type LeadId, leadsOf, wasForetold } from "./leads.js";

/** Less padding than this share of the limit would admit a request or two, and cure nothing. */
const PADDING_WORTH_CURING = 0.1;

/** Why a request failed, as ids and figures. */
export interface Judgement extends Pick<Cause, "verdict" | "shortBy" | "paddingMadeTheDifference"> {
  leads: LeadId[];
  isPaddingACure: boolean;
}

export function judge(snapshot: Snapshot): Judgement {
  const verdict = verdictOf(snapshot);
  const leads = verdict === "fits" || isBareState(snapshot) ? [] : leadsOf(snapshot);
  const short = verdict === "exhaustion" ? shortfallOf(snapshot) : null;
  const paddingMadeTheDifference = verdict === "exhaustion" ? paddingDecided(snapshot, short) : null;
  const [padding, limit] = [snapshot.padding ?? ANY_SIZE, rangeOf(snapshot, "limit")];
  const isMuch = limit !== null && padding[0] >= PADDING_WORTH_CURING * limit[0];
  const isPaddingACure = paddingMadeTheDifference === true && leads.length === 0 && isMuch;
  return { verdict, leads, shortBy: exactly(short), paddingMadeTheDifference, isPaddingACure };
}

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
  const hadRoom = request !== null && request[1] <= spare[0];
  if (!hadRoom && wasForetold(snapshot)) return "exhaustion";
  if (clues.otherAllocator) return "unknown";
  if (hadRoom && largest < request[0]) {
    const tail = freeTailOf(snapshot);
    if (request[0] - tail > roundDown(unallocated[1]) || !mayGrow(snapshot))
      return isBeyondCard(snapshot) ? "exhaustion" : "fragmentation";
    if (request[1] - tail <= roundDown(unallocated[0])) return "growth-refused";
  }
  return clues.refusal === "now" ? "growth-refused" : "unknown";
}

/** Room under the limit is no room if the card did not have it. */
export function isBeyondCard(snapshot: Snapshot): boolean {
  const { request, source, isLimitSupposed, clues } = snapshot;
  const needed = (request?.[0] ?? 0) + (rangeOf(snapshot, "bytesInUse")?.[0] ?? 0);
  return source !== "simulation" && !isLimitSupposed && needed > (clues.freeForPool ?? Infinity);
}

/** A growing pool with two ends extends its last chunk, so it needs only what that lacks. */
function freeTailOf({ isTwoEnded, settings: { allowGrowth }, complete, chunks }: Snapshot): number {
  const last = chunks?.at(-1);
  return isTwoEnded && allowGrowth && complete && last && !last.inUse ? last.size : 0;
}

/** A growing pool with two ends grows only for its upper end. */
export function mayGrow({ isTwoEnded, settings: { allowGrowth }, requestEnd }: Snapshot): boolean {
  return !(isTwoEnded && allowGrowth && requestEnd === "lower");
}

export function isBareState({ source, request }: Snapshot): boolean {
  return source !== "log" && request === null;
}

/** Under a limit that the run never had, nothing shows that the device would refuse. */
export function wouldHaveGrown({ isLimitSupposed }: Snapshot, verdict: Verdict): boolean {
  return isLimitSupposed && verdict === "growth-refused";
}

/** Whether the pool's free bytes were too few, and only the rule for its lower end kept it from growing. */
export function isKeptFromGrowing(snapshot: Snapshot): boolean {
  return !mayGrow(snapshot) && freeInPool(snapshot)[1] < (snapshot.request?.[0] ?? 0);
}

export function freeInPool(snapshot: Snapshot): Range {
  const { unallocated, spare } = roomOf(snapshot);
  const [pool, inUse] = [rangeOf(snapshot, "poolBytes"), rangeOf(snapshot, "bytesInUse")];
  return pool && inUse ? narrowed(minus(pool, inUse), snapshot.rounded.freeBytes) : minus(spare, unallocated);
}

/** In a pool with two ends, the end that has all the chunks that are large enough; null if both have one. */
export function onlyEndThatFits({ chunks, request }: Snapshot): PoolEnd | null {
  const holes = chunks?.filter(({ inUse, size }) => !inUse && size >= (request ?? ANY_SIZE)[1]) ?? [];
  const [tag, ...others] = new Set(holes.map((hole) => hole.tag));
  return others.length === 0 && (tag === "lower" || tag === "upper") ? tag : null;
}

/** By how much the request exceeds all that was left; null if the figures do not show that it does. */
export function shortfallOf(snapshot: Snapshot): Range | null {
  const { request } = snapshot;
  const { spare } = roomOf(snapshot);
  return request && rangeOf(snapshot, "bytesInUse") && request[0] > spare[1] ? minus(request, spare) : null;
}

function paddingDecided(snapshot: Snapshot, short: Range | null): boolean | null {
  const { request, padding } = snapshot;
  if (request && request[0] > (rangeOf(snapshot, "limit") ?? ANY_SIZE)[1]) return false;
  if (short === null) return null;
  if (short[0] > (padding ?? rangeOf(snapshot, "bytesInUse") ?? ANY_SIZE)[1]) return false;
  return padding && short[1] <= padding[0] ? true : null;
}
