import { USUAL_LARGE_SEGMENT } from "../../allocator/torch/conf.js";
import { SMALL_SEGMENT_SIZE, segmentSizeFor } from "../../allocator/torch/sizes.js";
import { sumOf } from "../../base/arrays.js";
import { minus, plus, type Range } from "../../base/range.js";
import { GiB } from "../../base/units.js";
import type { Lead, Verdict } from "../../model/cause.js";
import type { CacheClues } from "../../model/clues.js";
import { rangeOf, type Snapshot } from "../../model/snapshot.js";
import { confOf } from "./settings.js";

/** The most that a job's own CUDA context is taken to hold. */
const CONTEXT = GiB;
/** Memory below this share of the card is not worth chasing. */
const SLIVER = 0.03;

/** The card at a failure. A message rounds its figures, so each is a range. */
export interface Figures {
  request: Range;
  /** What the driver was asked for. */
  segment: Range;
  inUse: Range;
  /** Reserved and not in use. The cache has been emptied by then, so it all lies beside blocks in use. */
  idle: Range;
  /** The part of that which lies in private pools. */
  privateIdle: Range;
  reserved: Range;
  total: Range;
  free: Range;
  cap: Range | null;
  /** How much more could be reserved. */
  room: Range;
  /** All that a perfect allocator could have given. Expandable pages may have passed the cap. */
  spare: Range;
  /** What was neither free nor PyTorch's. */
  elsewhere: Range;
}

export type LeadId = Extract<
  Lead["id"],
  "impossible-request" | "cap" | "other-process" | "held-back" | "card-full"
>;

export interface Judgement {
  verdict: Verdict;
  leads: LeadId[];
  /** A case that the verdict alone does not tell. */
  oddity: "spilled" | "room-to-spare" | "within-a-page" | "private-pools" | null;
}

const exact = (bytes: number): Range => [bytes, bytes];
const least = (a: Range, b: Range): Range => [Math.min(a[0], b[0]), Math.min(a[1], b[1])];

/** From a message, a replay, or both. Null where too few are known. */
export function figuresOf(snapshot: Snapshot): Figures | null {
  const { request, limit, settings, clues } = snapshot;
  const [inUse, reserved] = [rangeOf(snapshot, "bytesInUse"), rangeOf(snapshot, "poolBytes")];
  if (!request || !inUse || !reserved) return null;
  const told = clues.cache?.free && clues.cache.total ? (clues.cache as Required<CacheClues>) : null;
  if (!told && limit === null) return null;
  const conf = confOf(settings);
  const capacity = Math.min(limit ?? 0, settings.deviceCapacity ?? Infinity);
  // Under any other limit than the recording's, nothing is known of the rest of the card.
  const total = told?.total ?? exact((capacity === clues.freeForPool && clues.deviceBytes) || capacity);
  const free = told?.free ?? minus(exact(capacity), reserved);
  const cap =
    told?.cap ?? (conf.memoryFraction < 1 ? exact(Math.trunc(conf.memoryFraction * (limit ?? 0))) : null);
  const idle = (snapshot.bytesInUse === null && told?.idle) || minus(reserved, inUse);
  const room = cap ? least(free, minus(cap, reserved)) : free;
  return {
    request,
    segment: told?.segment ?? exact(segmentSizeFor(request[0], conf)),
    inUse,
    idle,
    privateIdle: snapshot.complete
      ? exact(sumOf(snapshot.chunks ?? [], (each) => (each.pool && !each.inUse ? each.size : 0)))
      : (clues.cache?.privateIdle ?? exact(0)),
    reserved,
    total,
    free,
    cap,
    room,
    spare: cap ? least(plus(idle, room), minus(cap, inUse)) : plus(idle, room),
    elsewhere: minus(total, plus(free, reserved)),
  };
}

/** A verdict stands only if it holds for all that the rounding allows. */
export function judge(figures: Figures, processes: CacheClues["processes"] = []): Judgement {
  const { request, segment, inUse, idle, reserved, total, free, cap, room, spare, elsewhere } = figures;
  if (request[0] > total[1]) return { verdict: "exhaustion", leads: ["impossible-request"], oddity: null };
  if (reserved[0] > total[1])
    return {
      verdict: inUse[0] + request[0] > total[1] ? "exhaustion" : "unknown",
      leads: [],
      oddity: "spilled",
    };
  const isCapped = cap !== null && segment[1] <= free[0] && reserved[1] + segment[1] > cap[0];
  if (!isCapped && segment[1] <= room[0]) {
    // The last page of an expandable segment reaches past the request.
    const page = segment[0] > SMALL_SEGMENT_SIZE ? USUAL_LARGE_SEGMENT : 0;
    return room[0] < segment[1] + page
      ? { verdict: request[1] <= idle[0] ? "fragmentation" : "unknown", leads: [], oddity: "within-a-page" }
      : { verdict: "growth-refused", leads: [], oddity: "room-to-spare" };
  }
  const verdict = request[0] > spare[1] ? "exhaustion" : request[1] <= spare[0] ? "fragmentation" : "unknown";
  if (isCapped) return { verdict, leads: ["cap"], oddity: null };

  const others = heldByOthers(figures, processes);
  // Memory held elsewhere is to blame if it would have been enough, is no sliver, and is more than a setting could win.
  const isToBlame = (held: number): boolean =>
    held > Math.max(SLIVER * total[0], verdict === "exhaustion" ? 0 : idle[1]) &&
    request[1] <= Math.min(spare[0] + held, (cap?.[0] ?? Infinity) - inUse[1]);
  const [isOthers, isOwn] = [isToBlame(others), isToBlame(elsewhere[0] - others - CONTEXT)];
  if (isOthers || isOwn)
    return {
      verdict: verdict === "exhaustion" && elsewhere[0] > CONTEXT ? "growth-refused" : verdict,
      leads: [isOthers ? "other-process" : "held-back"],
      oddity: null,
    };
  if (verdict === "fragmentation" && figures.privateIdle[0] > idle[1] / 2)
    return { verdict, leads: [], oddity: "private-pools" };
  const isFull = verdict !== "exhaustion" && idle[1] < SLIVER * total[0];
  return { verdict, leads: isFull ? ["card-full"] : [], oddity: null };
}

/** In a container the job is listed under its id outside, and is then the smallest process that could hold its pool. */
export function ownProcess(
  { reserved }: Figures,
  processes: CacheClues["processes"],
): CacheClues["processes"][number] | undefined {
  return (
    processes.find(({ id }) => id === null) ??
    processes.filter(({ bytes }) => bytes[1] >= reserved[0]).sort((a, b) => a.bytes[0] - b.bytes[0])[0]
  );
}

/** The least that other processes held. */
export function heldByOthers(figures: Figures, processes: CacheClues["processes"]): number {
  const { total, free, elsewhere } = figures;
  const own = ownProcess(figures, processes);
  if (!own) return Math.max(0, elsewhere[0] - CONTEXT);
  const listed = sumOf(processes, (each) => (each === own ? 0 : each.bytes[0]));
  // Those of other containers are not listed.
  const unlisted = total[0] - free[1] - own.bytes[1] - listed;
  return Math.min(elsewhere[0], listed + (unlisted > CONTEXT ? unlisted : 0));
}
