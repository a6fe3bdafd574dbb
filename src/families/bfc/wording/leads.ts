import { ANY_SIZE, formatRange } from "../../../base/range.js";
import { formatBytes, formatPercent, plural } from "../../../base/units.js";
import type { OtherAllocator } from "../../../model/clues.js";
import { pilesOf, rangeOf, type Snapshot, type Total } from "../../../model/snapshot.js";
import {
  isLimitLessReserve,
  RESERVE_APPLIES_FROM,
  RESERVE_VARIABLE,
  reserveOf,
} from "../settings/reserve.js";
import { isGarbage, isOnHost, isProgramOverLimit, type LeadId, leastRequest } from "../verdict/leads.js";

const NOT_BFC: Record<OtherAllocator, string> = {
  "cuda-async": "The allocator in use is cuda_malloc_async, not BFC",
  platform: "The allocator in use is XLA's platform allocator, which asks the driver each time, not BFC",
  directml: "The allocator in use is DirectML's, not the BFC allocator of a CUDA GPU",
  host: "This is plain host memory, the machine's RAM, and not BFC",
  unnamed: "The allocator in use is not BFC",
};

const totalText = (snapshot: Snapshot, total: Total): string =>
  formatRange(rangeOf(snapshot, total) ?? ANY_SIZE);

/** A lead's headline follows "Out of memory", where the figures give no verdict of their own. */
export const LEAD_WORDING: Record<LeadId, { headline: string; text(snapshot: Snapshot): string }> = {
  "not-bfc": {
    headline: ", in another allocator than BFC",
    text: ({ clues: { otherAllocator = "unnamed", freeAtFailure, deviceBytes } }) =>
      `${NOT_BFC[otherAllocator]}, so BFC's fragmentation is not the cause.` +
      (freeAtFailure === undefined || deviceBytes === undefined
        ? ""
        : ` The driver had ${formatBytes(freeAtFailure)} free, of ${formatBytes(deviceBytes)}.`),
  },
  "impossible-request": {
    headline: ": the request is impossibly large",
    text(snapshot) {
      const size = snapshot.request
        ? formatRange(snapshot.request)
        : `${formatBytes(leastRequest(snapshot))}, which is the least that it can take`;
      if (isGarbage(snapshot))
        return `No machine has ${size}. Such a size is garbage, and no shortage of memory.`;
      return `${isOnHost(snapshot) ? "Hardly any machine" : "No GPU"} has ${size}.`;
    },
  },
  "card-full": {
    headline: ": the card is full outside the pool",
    text: () =>
      "The driver had no memory for a kernel, a constant or a command buffer. Those lie outside the pool, so a larger pool makes it worse.",
  },
  "other-process": {
    headline: ": the job got only a small part of the GPU",
    text(snapshot) {
      const { deviceBytes, freeForPool, isLimitFromFreeMemory } = snapshot.clues;
      const limit = totalText(snapshot, "limit");
      if (deviceBytes !== undefined && freeForPool !== undefined)
        return `Only ${formatBytes(freeForPool)} of the GPU's ${formatBytes(deviceBytes)} was free for the pool, so another process holds the rest.`;
      return isLimitFromFreeMemory
        ? `TensorFlow got only ${limit} of the GPU at the start. Unless the program set that limit, another process holds the rest.`
        : `The limit of ${limit} is far below any GPU's memory, so a cap is set, or another process holds the card.`;
    },
  },
  "card-too-small": {
    headline: ": the card is smaller than the limit",
    text: (snapshot) =>
      `The card is too small for the limit of ${totalText(snapshot, "limit")}: it has ${formatBytes(snapshot.clues.deviceBytes ?? 0)}.`,
  },
  "held-back": {
    headline: ": TensorFlow holds back much of the card",
    text(snapshot) {
      const { clues } = snapshot;
      const where = !isLimitLessReserve(snapshot.limit ?? 0, clues)
        ? `Where ${formatBytes(RESERVE_APPLIES_FROM)} or more is free and the program sets no limit, it`
        : "It";
      return `TensorFlow took ${totalText(snapshot, "limit")}. ${where} holds back ${formatBytes(reserveOf(clues) ?? 0)} of the card for its libraries, unless ${RESERVE_VARIABLE} says otherwise.`;
    },
  },
  cap: {
    headline: ": the limit is far below what the card has",
    text: (snapshot) =>
      `The limit was ${totalText(snapshot, "limit")}, where the card had ${formatBytes(snapshot.clues.freeForPool ?? 0)} free for the pool.`,
  },
  "program-too-large": {
    headline: ": a compiled program is too large",
    text(snapshot) {
      const { compiler, programBytes, argumentBytes = 0 } = snapshot.clues;
      if (programBytes && isProgramOverLimit(snapshot))
        return `The compiled program needs ${formatRange(programBytes)}, more than the limit of ${totalText(snapshot, "limit")}.`;
      if (argumentBytes > 0 || !compiler)
        return `XLA's compiler had warned that a program's inputs and outputs alone take ${formatBytes(argumentBytes)}, more than its limit.`;
      const against =
        compiler.budget > 0
          ? `against its budget of ${formatBytes(compiler.budget)}, which is not exactly the allocator's limit`
          : "and that its inputs and outputs alone leave no room";
      return `XLA's compiler had warned that a program needs about ${formatBytes(compiler.needs)}, ${against}.`;
    },
  },
  "piling-up": {
    headline: ": many equal tensors fill the pool",
    text(snapshot) {
      const [[{ size, count }], [, inUse]] = [pilesOf(snapshot), rangeOf(snapshot, "bytesInUse") ?? ANY_SIZE];
      return `${plural(count, "chunk")} of ${formatBytes(size)} each hold ${formatPercent(size * count, inUse)} of the memory in use, which is how it looks when tensors are piling up. The activations of many equal layers or time steps look the same.`;
    },
  },
  "whole-array": {
    headline: ", while a whole array was copied to the device",
    text: () =>
      "A whole array was being copied to the device, which a lower batch size does not make smaller.",
  },
};
