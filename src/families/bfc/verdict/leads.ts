import { groupBy, largestOf } from "../../../base/arrays.js";
import { ANY_SIZE } from "../../../base/range.js";
import { GiB, MiB } from "../../../base/units.js";
import { isShared } from "../../../model/card.js";
import type { Lead } from "../../../model/cause.js";
import { pilesOf, rangeOf, type Snapshot } from "../../../model/snapshot.js";
import { isLimitLessReserve, reserveOf } from "../settings/reserve.js";
import { isHostTarget } from "../settings/targets.js";

/** No GPU has this much memory. */
const BEYOND_ANY_GPU = 512 * GiB;
const BELOW_ANY_GPU = 512 * MiB;
const BEYOND_MOST_HOSTS = 8192 * GiB;
/** XLA's compiler gives itself this share of what a program's inputs and outputs leave. */
const COMPILER_SHARE = 0.95;
/** A deep model has dozens of equal tensors too, so fewer of them must hold more to count as a pile. */
const PILES = [
  { chunks: 1000, share: 0.3 },
  { chunks: 50, share: 0.8 },
];
/** A copy below this share of the limit failed because the rest was full, and not for its own size. */
const LARGE_COPY = 0.1;

/** The leads that one moment can show. */
export type LeadId = Exclude<Lead["id"], "leak">;

/** The most decisive come first. */
const LEADS: Record<LeadId, (snapshot: Snapshot) => boolean> = {
  "not-bfc": ({ clues }) => clues.otherAllocator !== undefined,
  "impossible-request": isImpossible,
  "card-full": ({ clues }) => clues.isCardFull === true,
  "other-process": wasTakenAtStart,
  "card-too-small": (snapshot) =>
    limitOf(snapshot) > (snapshot.clues.deviceBytes ?? Infinity) + 2 * MiB &&
    snapshot.clues.freeForPool !== undefined &&
    !isShared(snapshot.clues),
  "held-back": isHeldBack,
  cap: (snapshot) =>
    limitOf(snapshot) < (snapshot.clues.freeForPool ?? 0) / 2 &&
    !wasTakenAtStart(snapshot) &&
    !isHeldBack(snapshot) &&
    !hasPile(snapshot),
  "program-too-large": (snapshot) =>
    isProgramOverLimit(snapshot) || (snapshot.clues.argumentBytes ?? snapshot.clues.compiler) !== undefined,
  // Where the chunks have names, those say more than their sizes do.
  "piling-up": (snapshot) => hasPile(snapshot) && !hasManyOwners(snapshot),
  "whole-array": isWholeArray,
};

export function leadsOf(snapshot: Snapshot): LeadId[] {
  return (Object.keys(LEADS) as LeadId[]).filter((id) => LEADS[id](snapshot));
}

/** Whether a failure's own message shows that no allocator could have served it. */
export function cannotFit(snapshot: Snapshot): boolean {
  const least = Math.max(leastRequest(snapshot), snapshot.clues.programBytes?.[0] ?? 0);
  return isImpossible(snapshot) || least > mostMemory(snapshot);
}

/** Whether the compiler had warned of a program that cannot fit, which may be another than the one that failed. */
export function wasForetold(snapshot: Snapshot): boolean {
  return (snapshot.clues.argumentBytes ?? 0) > mostMemory(snapshot) || isOverBudget(snapshot);
}

/** A shape with no type takes at least a byte for each element. */
export function leastRequest({ request, clues }: Snapshot): number {
  return request?.[0] ?? clues.tensor?.elements ?? 0;
}

export function mostMemory(snapshot: Snapshot): number {
  return rangeOf(snapshot, "limit")?.[1] ?? snapshot.clues.deviceBytes ?? Infinity;
}

export function isOnHost({ allocator, clues }: Snapshot): boolean {
  return allocator === null ? clues.device === "host" : isHostTarget(allocator);
}

/** No tensor that anyone meant has an exabyte, so the size was never set, or it overflowed. */
export function isGarbage(snapshot: Snapshot): boolean {
  return leastRequest(snapshot) > 2 ** 56;
}

function isImpossible(snapshot: Snapshot): boolean {
  return (
    leastRequest(snapshot) > (isOnHost(snapshot) ? BEYOND_MOST_HOSTS : BEYOND_ANY_GPU) &&
    snapshot.source === "log"
  );
}

/** The request must be of the size of the program that the compiler warned of, as a process compiles many. */
function isOverBudget({ request, isLimitSupposed, clues: { compiler } }: Snapshot): boolean {
  return (
    !isLimitSupposed &&
    compiler !== undefined &&
    request !== null &&
    compiler.budget > 0 &&
    request[0] > compiler.budget / COMPILER_SHARE &&
    request[0] < 2 * compiler.needs
  );
}

/** The limit that the run had; NaN where it is unknown, or only supposed. */
function limitOf(snapshot: Snapshot): number {
  const isOwn = snapshot.source !== "simulation" && !snapshot.isLimitSupposed;
  return (isOwn ? rangeOf(snapshot, "limit")?.[0] : null) ?? Number.NaN;
}

function wasTakenAtStart(snapshot: Snapshot): boolean {
  const { deviceBytes, freeForPool, isLimitFromFreeMemory = false } = snapshot.clues;
  if (deviceBytes !== undefined && freeForPool !== undefined) return freeForPool < deviceBytes / 2;
  const limit = limitOf(snapshot);
  // TensorFlow takes all that is free but its reserve, unless the program sets a limit.
  if (isLimitFromFreeMemory && deviceBytes !== undefined)
    return limit + (reserveOf(snapshot.clues) ?? 0) < deviceBytes / 2;
  if (isLimitFromFreeMemory) return limit < GiB && !isHeldBack(snapshot);
  const isShort = leastRequest(snapshot) + (rangeOf(snapshot, "bytesInUse")?.[0] ?? 0) > limit;
  const isGpu = /GPU_\d/i.test(snapshot.allocator ?? "");
  return isGpu && deviceBytes === undefined && limit < BELOW_ANY_GPU && isShort && !hasPile(snapshot);
}

/** Whether TensorFlow's reserve may be a large part of what the job lacked. */
function isHeldBack(snapshot: Snapshot): boolean {
  const [limit, { clues }] = [limitOf(snapshot), snapshot];
  const isLarge = (reserveOf(clues) ?? 0) > limit / 2;
  const isTaken = limit + (reserveOf(clues) ?? 0) < (clues.deviceBytes ?? 0) / 2;
  return isLarge && !isTaken && isLimitLessReserve(limit, clues) !== false;
}

export function isProgramOverLimit(snapshot: Snapshot): boolean {
  return (snapshot.clues.programBytes?.[0] ?? 0) > (rangeOf(snapshot, "limit") ?? ANY_SIZE)[1];
}

/** A model's weights and its optimizer's are equal in size too, but no one op has made most of them. */
function hasManyOwners(snapshot: Snapshot): boolean {
  const [{ size, count }] = pilesOf(snapshot);
  const alike =
    snapshot.chunks?.filter((chunk) => chunk.inUse && chunk.size === size && chunk.op !== null) ?? [];
  return (
    alike.length > 0 && largestOf(groupBy(alike, ({ op }) => op).values(), ({ length }) => length) < count / 2
  );
}

function hasPile(snapshot: Snapshot): boolean {
  const [{ size, count } = { size: 0, count: 0 }] = pilesOf(snapshot);
  const inUse = rangeOf(snapshot, "bytesInUse")?.[1] || Infinity;
  return PILES.some(({ chunks, share }) => count >= chunks && size * count >= share * inUse);
}

function isWholeArray(snapshot: Snapshot): boolean {
  const { request, op, clues } = snapshot;
  const room = rangeOf(snapshot, "limit")?.[0] ?? GiB;
  return (
    (clues.copy ? clues.copy === "array" : op === "_EagerConst") &&
    !isOnHost(snapshot) &&
    (request === null || request[1] >= LARGE_COPY * room)
  );
}
