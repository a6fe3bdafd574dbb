import { formatRange } from "../../../base/range.js";
import { formatBytes, formatPercent, GiB, plural } from "../../../base/units.js";
import type { OtherAllocator } from "../../../model/clues.js";
import { pilesOf, rangeOf, type Snapshot } from "../../../model/snapshot.js";
import { isHostAllocator } from "../settings/targets.js";

/** No GPU has this much memory. */
const BEYOND_ANY_GPU = 512 * GiB;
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

/** The leads that one moment can show. A leak takes a trace. */
type SnapshotLead =
  "not-bfc" | "impossible-request" | "other-process" | "program-too-large" | "piling-up" | "whole-array";

/** A cause that lies behind the verdict, and that the user should hear first. */
export interface Lead {
  id: SnapshotLead | "leak";
  text: string;
}

const NOT_BFC: Record<OtherAllocator, string> = {
  "cuda-async": "The allocator in use is cuda_malloc_async, not BFC",
  platform: "The allocator in use is XLA's platform allocator, which asks the driver each time, not BFC",
  directml: "The allocator in use is DirectML's, not the BFC allocator of a CUDA GPU",
  host: "This is plain host memory, the machine's RAM, and not BFC",
  unnamed: "The allocator in use is not BFC",
};

/** Each gives its sentence, or nothing where it does not apply. The most decisive come first. */
const LEADS: Record<SnapshotLead, (snapshot: Snapshot) => string | false | null | undefined> = {
  "not-bfc": ({ clues: { otherAllocator, freeAtFailure, deviceBytes } }) =>
    otherAllocator &&
    `${NOT_BFC[otherAllocator]}, so BFC's fragmentation is not the cause.` +
      (freeAtFailure === undefined
        ? ""
        : ` The driver had ${formatBytes(freeAtFailure)} free, of ${formatBytes(Number(deviceBytes))}.`),
  "impossible-request": (snapshot) =>
    isImpossible(snapshot) &&
    `${isOnHost(snapshot) ? "Hardly any machine" : "No GPU"} has ${snapshot.request ? formatRange(snapshot.request) : `${formatBytes(leastRequest(snapshot))}, which is the least that it can take`}.`,
  "other-process": takenAtStart,
  "program-too-large": programText,
  "piling-up": pileText,
  "whole-array": (snapshot) =>
    isWholeArray(snapshot) &&
    "A whole array was being copied to the device, which a lower batch size does not make smaller.",
};

export function leadsOf(snapshot: Snapshot): Lead[] {
  return Object.entries(LEADS).flatMap(([id, lead]) => {
    const text = lead(snapshot);
    return text ? { id: id as Lead["id"], text } : [];
  });
}

/** Whether the lines around a failure show that no allocator could have served it. */
export function cannotFit(snapshot: Snapshot): boolean {
  const { clues } = snapshot;
  return (
    isImpossible(snapshot) ||
    Math.max(leastRequest(snapshot), clues.programBytes?.[0] ?? 0, clues.argumentBytes ?? 0) >
      mostMemory(snapshot) ||
    isOverBudget(snapshot)
  );
}

/** A shape with no type takes at least a byte for each element. */
export function leastRequest({ request, clues }: Snapshot): number {
  return request?.[0] ?? clues.tensor?.elements ?? 0;
}

export function mostMemory(snapshot: Snapshot): number {
  return rangeOf(snapshot, "limit")?.[1] ?? snapshot.clues.deviceBytes ?? Infinity;
}

export function isOnHost({ allocator, clues }: Snapshot): boolean {
  return allocator === null ? clues.device === "host" : isHostAllocator(allocator);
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

function takenAtStart(snapshot: Snapshot): string | false {
  const { deviceBytes, freeAtStart } = snapshot.clues;
  if (deviceBytes !== undefined && freeAtStart !== undefined) {
    return (
      freeAtStart < deviceBytes / 2 &&
      `Only ${formatBytes(freeAtStart)} of the GPU's ${formatBytes(deviceBytes)} was free at the start, so another process holds the rest.`
    );
  }
  // TensorFlow takes nearly all that is free, unless the program sets a limit.
  const limit = snapshot.clues.isLimitFromFreeMemory && rangeOf(snapshot, "limit");
  if (!limit || limit[1] >= (deviceBytes === undefined ? GiB : deviceBytes / 2)) return false;
  return `TensorFlow got only ${formatRange(limit)} of the GPU at the start. Unless the program set that limit, another process holds the rest.`;
}

function programText(snapshot: Snapshot): string | false {
  const { compiler, programBytes, argumentBytes } = snapshot.clues;
  const limit = rangeOf(snapshot, "limit");
  if (programBytes && limit && programBytes[0] > limit[1]) {
    return `The compiled program needs ${formatRange(programBytes)}, more than the limit of ${formatRange(limit)}.`;
  }
  if (argumentBytes !== undefined)
    return `XLA's compiler had warned that a program's inputs and outputs alone take ${formatBytes(argumentBytes)}, more than its limit.`;
  if (!compiler) return false;
  const against =
    compiler.budget > 0
      ? `against its budget of ${formatBytes(compiler.budget)}, which is not exactly the allocator's limit`
      : "and that its inputs and outputs alone leave no room";
  return `XLA's compiler had warned that a program needs about ${formatBytes(compiler.needs)}, ${against}.`;
}

function pileText(snapshot: Snapshot): string | false {
  const [largest] = pilesOf(snapshot);
  const inUse = rangeOf(snapshot, "bytesInUse")?.[1];
  if (
    !largest ||
    !inUse ||
    !PILES.some(
      ({ chunks, share }) => largest.count >= chunks && largest.size * largest.count >= share * inUse,
    )
  )
    return false;
  return `${plural(largest.count, "chunk")} of ${formatBytes(largest.size)} each hold ${formatPercent(largest.size * largest.count, inUse)} of the memory in use, which is how it looks when tensors are piling up. The activations of many equal layers or time steps look the same.`;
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
