import { roomToGrow } from "../../../allocator/growth.js";
import { present } from "../../../base/arrays.js";
import { ANY_SIZE } from "../../../base/range.js";
import { formatBytes, MiB } from "../../../base/units.js";
import { isShared } from "../../../model/card.js";
import { type Tip, WHERE_LEAKS_ARE } from "../../../model/cause.js";
import { FRAMEWORK_NAMES, type Framework } from "../../../model/recorder.js";
import { rangeOf, type Snapshot } from "../../../model/snapshot.js";
import {
  isLimitLessReserve,
  RESERVE_APPLIES_FROM,
  RESERVE_VARIABLE,
  reserveOf,
} from "../settings/reserve.js";
import { JAX_DEFAULT_SHARE } from "../settings/table.js";
import { HOST_DEFAULT_LIMIT, TARGETS, type TargetName } from "../settings/targets.js";
import { isGarbage, isOnHost, type LeadId, leastRequest, mostMemory } from "../verdict/leads.js";
import { type Judgement, wouldHaveGrown } from "../verdict/verdict.js";
import { isPlatformPool, JAX_FRACTION, JAX_OTHER_FRACTION } from "./gpu-lines.js";

import {
  type Case,
  dominantSize,
  emptyBytes,
  hasFailed,
  hasLargeProgram,
  is,
  isBfc,
  isBug,
  isCardFull,
  isForWeights,
  isGpuBfc,
  isInOptimizer,
  isNoLog,
  lacksReport,
  leads,
  mayBeTemporaries,
} from "./tip-cases.js";

/** A tip's text for all, or for each framework that has such a setting. */
type Text = string | Partial<Record<Framework, string>>;

interface Rule {
  when(at: Case): boolean;
  text: Text | ((at: Case) => Text);
}

/** The share of the card that leaves a driver room, and the reserve in MiB that leaves TensorFlow's libraries room. */
const [AMPLE_SHARE, SMALL_RESERVE] = [0.95, 400];

/** The card is known from a recording, and is otherwise guessed from JAX's default share. */
function raiseFraction({ snapshot }: Case): string | undefined {
  const { deviceBytes, programBytes, compiler } = snapshot.clues;
  const [, limit] = rangeOf(snapshot, "limit") ?? ANY_SIZE;
  const need = Math.max(leastRequest(snapshot), programBytes?.[0] ?? 0);
  // The compiler's budget is a little below the limit.
  const room = limit < Infinity ? limit : compiler?.budget || Infinity;
  const raise = `${JAX_FRACTION}=${AMPLE_SHARE}, and unset ${JAX_OTHER_FRACTION}`;
  if (isPlatformPool(snapshot.allocator)) return undefined;
  if (deviceBytes !== undefined)
    return limit < (AMPLE_SHARE - 0.01) * deviceBytes && need < AMPLE_SHARE * deviceBytes
      ? `Let the pool have more of the card: set ${raise}.`
      : undefined;
  return Math.max(need, compiler?.needs ?? 0) > room / JAX_DEFAULT_SHARE
    ? `Raising ${JAX_FRACTION} is unlikely to be enough, unless it was set below its default of ${JAX_DEFAULT_SHARE}.`
    : `JAX takes ${JAX_DEFAULT_SHARE} of the card by default. Unless you have raised that already, set ${raise}.`;
}

function preallocate(why: string): Text {
  return {
    tensorflow: `Take the pool in one piece, ${why}: set TF_FORCE_GPU_ALLOW_GROWTH=false, which overrides set_memory_growth.`,
    jax: `Take the pool in one piece, ${why}: set XLA_PYTHON_CLIENT_PREALLOCATE=true.`,
  };
}

function holdLess(at: Case): Text {
  if (isInOptimizer(at))
    return "The request was inside the optimizer, for a tensor in the shape of a weight, so a smaller batch helps little. Shrink that layer, or use an optimizer that keeps less, such as plain SGD.";
  if (isForWeights(at))
    return "The request was for a model's weights, so the batch size plays no part. Hold fewer models at once, or a smaller one, or one in 16-bit floats.";
  const start = leads("piling-up")(at) ? "If they are one step's activations, hold" : "Hold";
  const otherWays =
    at.snapshot.clues.runtime === "onnxruntime"
      ? "or 16-bit floats"
      : "16-bit floats, or recomputed activations";
  return `${start} less at once: use smaller batches or inputs, ${otherWays}.`;
}

/** The leads that blame the limit, and not the size of a request. */
const SMALL_LIMIT_LEADS: LeadId[] = ["other-process", "held-back", "cap"];

const FEED_BATCHES =
  "the data on the CPU and feed it in batches, with a generator or with a tf.data.Dataset made under tf.device('/CPU:0').";

/** Every tip, in the order in which they are given: the real cause, then cures, and then how to learn more. */
const TIPS = {
  "pass-constant": {
    when: ({ snapshot }) => (snapshot.clues.constantBytes ?? 0) >= 64 * MiB,
    text: "Pass that array to the compiled function as an argument. One that the function only refers to becomes a constant, outside the pool.",
  },
  "lower-limit": {
    when: isCardFull,
    text: {
      tensorflow:
        "Leave the driver more room: set TF_FORCE_GPU_ALLOW_GROWTH=true, and run fewer processes on the card.",
      jax: `Leave the driver more room: lower ${JAX_FRACTION}, and do not raise it. Or run fewer processes on the card, each with its share.`,
    },
  },
  "other-process": {
    when: (at) =>
      leads("other-process")(at) ||
      (hasFailed(at) && !isBug(at) && (isShared(at.snapshot.clues) ?? is(at, "growth-refused"))),
    text: ({ snapshot }) =>
      isOnHost(snapshot)
        ? "The machine itself was short of memory: look at other processes, and at any container's limit."
        : snapshot.clues.runtime === "onnxruntime"
          ? "The message does not say whose memory ran out: the GPU's, or with the CPU provider the machine's RAM. Compare the request with what is free there, and look for other sessions and processes."
          : "Look for another process on the GPU with nvidia-smi, such as an old notebook, and for other libraries in this one that take GPU memory.",
  },
  "use-reserve": {
    when: ({ snapshot, cause }) =>
      cause.leads.includes("held-back") ||
      (cause.leads.length === 0 &&
        cause.shortBy !== null &&
        cause.shortBy < (reserveOf(snapshot.clues) ?? 0) - SMALL_RESERVE * MiB &&
        isLimitLessReserve(snapshot.limit ?? 0, snapshot.clues) !== false),
    text: ({ snapshot: { limit } }) => ({
      // With less free, TensorFlow holds back less than this, and the setting would lower the limit.
      tensorflow: `${(limit ?? 0) < RESERVE_APPLIES_FROM ? `If ${formatBytes(RESERVE_APPLIES_FROM)} or more of the card is free and the program sets no` : "Unless the program sets a"} memory_limit, ${RESERVE_VARIABLE}=${SMALL_RESERVE} gives the pool most of what TensorFlow holds back.`,
    }),
  },
  "leave-platform": {
    when: (at) => hasFailed(at) && isPlatformPool(at.snapshot.allocator),
    text: {
      jax: "Unset XLA_PYTHON_CLIENT_ALLOCATOR. In this release its value platform gives a BFC pool that grows, which fragments sooner.",
    },
  },
  "check-shape": {
    when: (at) =>
      leads("impossible-request")(at) ||
      (hasFailed(at) &&
        leastRequest(at.snapshot) >
          Math.max(
            mostMemory(at.snapshot),
            at.host ? HOST_DEFAULT_LIMIT : (at.snapshot.clues.deviceBytes ?? 0),
          ) &&
        !at.cause.leads.some((id) => SMALL_LIMIT_LEADS.includes(id)) &&
        !at.snapshot.clues.temporaryBytes &&
        !leads("whole-array")(at)),
    text: ({ snapshot, cause }) =>
      isGarbage(snapshot)
        ? `No setting helps. Look for a length that is negative or overflows. If the size differs from run to run, the fault is in ${snapshot.clues.runtime === "onnxruntime" ? "the execution provider" : "the op itself"}: try another release of it.`
        : `One request is larger than all the memory, so running again will not help. ${mayBeTemporaries(snapshot) && !cause.leads.includes("impossible-request") ? "In a compiled program it may be the one buffer for all temporaries, which a smaller batch or recomputing shrinks. Otherwise look" : "Check the tensor's shape: look"} for an unintended broadcast or vmap, or for a whole data set where a batch was meant.`,
  },
  "find-leak": {
    when: leads("piling-up"),
    text: `${WHERE_LEAKS_ARE} If they are piling up, a higher limit only delays the failure.`,
  },
  "feed-batches": {
    when: (at) => leads("whole-array")(at) || (hasFailed(at) && isGpuBfc(at) && dominantSize(at) > 0),
    text: (at) =>
      leads("whole-array")(at)
        ? `Keep ${FEED_BATCHES}`
        : {
            tensorflow: `One tensor of ${formatBytes(dominantSize(at))} takes over half of the limit. If it is a whole data set, a lower batch size will not help: keep ${FEED_BATCHES}`,
          },
  },
  "shrink-program": {
    when: (at) => hasFailed(at) && (leads("program-too-large")(at) || hasLargeProgram(at)),
    text: ({ snapshot }) => {
      const [largest] = snapshot.clues.peakBuffers ?? [];
      const start = largest
        ? `Start with its largest value, ${present([formatBytes(largest.bytes), largest.shape, largest.source && `from ${largest.source}`]).join(" ")}. `
        : "";
      return `Make the compiled program smaller. ${start}Compute large values in pieces, recompute activations, donate inputs, or shard it over more devices.`;
    },
  },
  "take-memory-first": {
    when: (at) =>
      is(at, "growth-refused") &&
      isGpuBfc(at) &&
      at.snapshot.settings.allowGrowth !== false &&
      !isBug(at) &&
      !at.snapshot.isTwoEnded,
    text: preallocate("so that nothing else can take the memory first"),
  },
  preallocate: {
    when: (at) =>
      is(at, "fragmentation") &&
      isGpuBfc(at) &&
      at.snapshot.settings.allowGrowth === true &&
      !at.snapshot.isTwoEnded &&
      !isBug(at),
    text: preallocate("since free memory in separate regions can never merge"),
  },
  collect: {
    when: (at) => {
      const { settings, request, limit, poolBytes } = at.snapshot;
      if (!is(at, "fragmentation") || !isGpuBfc(at) || !settings.allowGrowth || settings.garbageCollection)
        return false;
      const room = limit && poolBytes && emptyBytes(at) ? roomToGrow(limit, poolBytes - emptyBytes(at)) : 0;
      return request !== null && request[1] <= room;
    },
    text: (at) => ({
      tensorflow: `TF_ENABLE_GPU_GARBAGE_COLLECTION=true would trade the ${formatBytes(emptyBytes(at))} of empty regions for a larger one.`,
    }),
  },
  "one-end": {
    when: (at) => is(at, "fragmentation") && isGpuBfc(at) && at.snapshot.isTwoEnded && !isBug(at),
    text: {
      jax: "XLA_FLAGS=--xla_gpu_enable_allocator_spatial_partitioning=false fills the pool from one end, as before JAX 0.11, so that a request may take any free chunk.",
    },
  },
  "other-allocator": {
    when: (at) => is(at, "fragmentation") && isGpuBfc(at) && !isBug(at),
    text: {
      tensorflow:
        "TF_GPU_ALLOCATOR=cuda_malloc_async replaces BFC with the driver's pool, which needs no single large hole.",
      jax: "XLA_PYTHON_CLIENT_ALLOCATOR=cuda_async replaces BFC with the driver's pool, which needs no single large hole.",
    },
  },
  "arena-limit": {
    when: (at) => at.snapshot.clues.runtime === "onnxruntime" && !is(at, "growth-refused") && !isBug(at),
    text: "Raise or remove the arena's limit: the provider's gpu_mem_limit, or max_mem in its arena configuration.",
  },
  "arena-growth": {
    when: (at) => at.snapshot.clues.runtime === "onnxruntime" && !isBug(at),
    text: "Set the provider's arena_extend_strategy to kSameAsRequested, so that regions stop doubling in size.",
  },
  "hold-less": {
    when: (at) =>
      hasFailed(at) &&
      !is(at, "fragmentation") &&
      !isBug(at) &&
      !isCardFull(at) &&
      !leads("whole-array")(at) &&
      !leads("other-process")(at),
    text: holdLess,
  },
  "raise-limit": {
    when: (at) =>
      hasFailed(at) &&
      isBfc(at) &&
      !is(at, "growth-refused") &&
      !isBug(at) &&
      !isCardFull(at) &&
      !leads("card-too-small")(at) &&
      !isShared(at.snapshot.clues) &&
      !(at.snapshot.isTwoEnded && at.snapshot.settings.allowGrowth),
    text: (at) =>
      at.host
        ? `This is host memory. If the machine has more, raise ${at.host.limitVariable}.`
        : {
            tensorflow: leads("held-back")(at)
              ? undefined
              : "If a memory_limit or per_process_gpu_memory_fraction is set, raise it. If another process held memory at the start, stop that.",
            jax: raiseFraction(at),
          },
  },
  "steady-sizes": {
    when: (at) => is(at, "fragmentation") && !isBug(at),
    text: "Keep tensor sizes the same from step to step, or lower the batch size a little.",
  },
  "pad-less": {
    when: (at) => isGpuBfc(at) && at.cause.isPaddingACure,
    text: {
      tensorflow:
        "gpu_options.experimental.internal_fragmentation_fraction = 0.001 pads less. Set it in a tf.compat.v1.Session that is made before the first op, which then reaches Keras too. Any memory_limit must be in the same configuration.",
    },
  },
  "give-figures": {
    when: (at) => is(at, "unknown") && isNoLog(at),
    text: ({ snapshot: { request, limit } }) =>
      `Give ${present([!request && "the request", limit === null && "the limit"]).join(" and ")}, or the run's log. A log has the request after "rounded to", and the limit after "Limit:".`,
  },
  "log-more": {
    when: lacksReport,
    text: {
      tensorflow:
        "To learn the cause, give the allocator's full report too. It is on standard error above the traceback (in a notebook, in the server's log), from \"ran out of memory\" to the bar of stars. If it is not there, run again with TF_CPP_MIN_LOG_LEVEL=0.",
      jax: 'To learn the cause, run again with TF_CPP_MIN_LOG_LEVEL=0 set before the program starts, as JAX hides the allocator\'s report without it. Keep standard error from "ran out of memory" to the bar of stars.',
    },
  },
} satisfies Record<string, Rule>;

type TipId = keyof typeof TIPS;

/** The guesses that a simulation of the trace replaces. */
const SIMULATED_TIPS: readonly TipId[] = [
  "take-memory-first",
  "preallocate",
  "collect",
  "pad-less",
  "one-end",
  "raise-limit",
  "use-reserve",
];
/** No stand-in runs ONNX Runtime, or a JAX whose pool has two ends. */
const UNTESTED_TIPS: readonly TipId[] = ["one-end", "arena-limit", "arena-growth"];
const SETTING_TIPS: readonly TipId[] = [
  ...SIMULATED_TIPS,
  "other-allocator",
  "leave-platform",
  "lower-limit",
  "arena-limit",
  "arena-growth",
  "feed-batches",
];

/** What to try, best first. Where the framework is unknown, each tip names the one that it is for. */
export function tipsFor(
  snapshot: Snapshot,
  cause: Judgement,
  targets: TargetName[],
  isSimulated: boolean,
): Tip[] {
  if (wouldHaveGrown(snapshot, cause.verdict)) return [];
  const frameworks = targets.map((target) => TARGETS[target].framework);
  const at: Case = { snapshot, cause, host: TARGETS[targets[0]].host };
  // An old exception may show that the memory is the host's, and not which allocator's.
  const knowsTarget = at.host !== null || !isOnHost(snapshot) || snapshot.allocator !== null;
  return (Object.entries(TIPS) as [TipId, Rule][]).flatMap(([id, rule]) => {
    if (!rule.when(at) || (!knowsTarget && SETTING_TIPS.includes(id))) return [];
    if (isSimulated && SIMULATED_TIPS.includes(id)) return [];
    const text = typeof rule.text === "function" ? rule.text(at) : rule.text;
    const texts =
      typeof text === "string"
        ? [text]
        : frameworks
            .filter((name) => text[name])
            .map((name) => `${frameworks.length > 1 ? `${FRAMEWORK_NAMES[name]}: ` : ""}${text[name]}`);
    return texts.map((each) => ({
      id,
      text: each,
      isSetting: SETTING_TIPS.includes(id) && id !== "feed-batches",
      isUntested: UNTESTED_TIPS.includes(id),
    }));
  });
}
