import { roomToGrow } from "../../../allocator/growth.js";
import { present, sumOf } from "../../../base/arrays.js";
import { ANY_SIZE } from "../../../base/range.js";
import { formatBytes, GiB } from "../../../base/units.js";
import { type Tip, type Verdict, WHERE_LEAKS_ARE } from "../../../model/cause.js";
import { splitIntoRegions } from "../../../model/chunks.js";
import { FRAMEWORK_NAMES, type Framework } from "../../../model/recorder.js";
import { pilesOf, rangeOf, type Snapshot } from "../../../model/snapshot.js";
import { JAX_DEFAULT_SHARE } from "../settings/table.js";
import { TARGETS, type Target, type TargetName } from "../settings/targets.js";
import { isOnHost, type LeadId, leastRequest, mostMemory } from "../verdict/leads.js";
import { type Judgement, wouldHaveGrown } from "../verdict/verdict.js";

/** What the tips are chosen by. */
interface Case {
  snapshot: Snapshot;
  cause: Judgement;
  /** Null for a GPU. */
  host: Target["host"];
}

/** A tip's text for all, or for each framework that has such a setting. */
type Text = string | Partial<Record<Framework, string>>;

interface Rule {
  when(at: Case): boolean;
  text: Text | ((at: Case) => Text);
}

const leads = (id: LeadId) => (at: Case) => at.cause.leads.includes(id);
const is = ({ cause }: Case, ...verdicts: Verdict[]): boolean => verdicts.includes(cause.verdict);
const isNoLog = ({ snapshot }: Case): boolean => snapshot.source !== "log";
const hasFailed = (at: Case): boolean => !is(at, "fits") && !(is(at, "unknown") && isNoLog(at));
/** Whether it is TensorFlow's or JAX's own BFC, whose settings the tips name. */
const isBfc = ({ snapshot: { clues } }: Case): boolean => !clues.otherAllocator && !clues.runtime;
const isGpuBfc = (at: Case): boolean => isBfc(at) && !at.host;
/** Whether a lead names a fault in the program, which no setting mends. A pile may be one step's activations, so it is none. */
const isBug = leads("impossible-request");
const isForWeights = ({ snapshot: { clues, op } }: Case): boolean =>
  clues.copy === "weights" || Boolean(op?.includes("/Initializer/"));
const lacksReport = (at: Case): boolean => is(at, "unknown") && !isNoLog(at) && isBfc(at);

/** XLA lists the buffers of whichever program failed, even a tiny one that only found the pool full. */
function hasLargeProgram({ snapshot }: Case): boolean {
  const { peakBuffers, programBytes } = snapshot.clues;
  const limit = rangeOf(snapshot, "limit")?.[0];
  const bytes = programBytes?.[1] ?? sumOf(peakBuffers ?? [], (buffer) => buffer.bytes);
  return peakBuffers !== undefined && bytes >= (limit === undefined ? GiB / 2 : limit / 10);
}

/** The size of a live chunk that takes over half of a real GPU's limit; 0 if there is none. */
function dominantSize({ snapshot }: Case): number {
  const limit = mostMemory(snapshot);
  if (limit < GiB || limit === Infinity) return 0;
  const size = pilesOf(snapshot)[0]?.size ?? 0;
  return size > limit / 2 ? size : 0;
}

/** Whether the job needs more than the whole GPU, if its limit was JAX's default share. */
function outgrowsGpu({ snapshot }: Case): boolean {
  const need = Math.max(leastRequest(snapshot), snapshot.clues.programBytes?.[0] ?? 0);
  return need > (rangeOf(snapshot, "limit") ?? ANY_SIZE)[1] / JAX_DEFAULT_SHARE;
}

/** The bytes in regions that nothing keeps alive. */
function emptyBytes({ snapshot: { complete, chunks } }: Case): number {
  const regions = splitIntoRegions(complete && chunks ? chunks : []);
  const empty = regions.filter((region) => regions.length > 1 && !region.some(({ inUse }) => inUse));
  return sumOf(empty.flat(), ({ size }) => size);
}

function preallocate(why: string): Text {
  return {
    tensorflow: `Take the pool in one piece, ${why}: set TF_FORCE_GPU_ALLOW_GROWTH=false, which overrides set_memory_growth.`,
    jax: `Take the pool in one piece, ${why}: set XLA_PYTHON_CLIENT_PREALLOCATE=true.`,
  };
}

function holdLess(at: Case): Text {
  if (isForWeights(at))
    return "The request was for a model's weights, so the batch size plays no part. Hold fewer models at once, or a smaller one, or one in 16-bit floats.";
  const start = leads("piling-up")(at) ? "If they are one step's activations, hold" : "Hold";
  const otherWays =
    at.snapshot.clues.runtime === "onnxruntime"
      ? "or 16-bit floats"
      : "16-bit floats, or recomputed activations";
  return `${start} less at once: use smaller batches or inputs, ${otherWays}.`;
}

const FEED_BATCHES =
  "the data on the CPU and feed it in batches, with a generator or with a tf.data.Dataset made under tf.device('/CPU:0').";

/** Every tip, in the order in which they are given: the real cause, then cures, and then how to learn more. */
const TIPS = {
  "other-process": {
    when: (at) => leads("other-process")(at) || (is(at, "growth-refused") && !isBug(at)),
    text: ({ snapshot }) =>
      isOnHost(snapshot)
        ? "The machine itself was short of memory: look at other processes, and at any container's limit."
        : snapshot.clues.runtime === "onnxruntime"
          ? "The message does not say whose memory ran out: the GPU's, or with the CPU provider the machine's RAM. Compare the request with what is free there, and look for other sessions and processes."
          : "Look for another process on the GPU with nvidia-smi, such as an old notebook, and for other libraries in this one that take GPU memory.",
  },
  "check-shape": {
    when: (at) =>
      leads("impossible-request")(at) ||
      (hasFailed(at) &&
        leastRequest(at.snapshot) > mostMemory(at.snapshot) &&
        !leads("other-process")(at) &&
        !at.snapshot.clues.temporaryBytes &&
        !leads("whole-array")(at)),
    text: "One request is larger than all the memory, so running again will not help. Check the tensor's shape: look for an unintended broadcast or vmap, or for a whole data set where a batch was meant.",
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
      jax: "XLA_PYTHON_CLIENT_ALLOCATOR=platform replaces BFC and gives memory back at each free, at a cost in speed.",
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
      !(at.snapshot.isTwoEnded && at.snapshot.settings.allowGrowth),
    text: (at) =>
      at.host
        ? `This is host memory. If the machine has more, raise ${at.host.limitVariable}.`
        : {
            tensorflow:
              "If a memory_limit or per_process_gpu_memory_fraction is set, or another process held memory at the start, lift that.",
            jax: outgrowsGpu(at)
              ? `Raising XLA_PYTHON_CLIENT_MEM_FRACTION is unlikely to be enough, unless it was set below its default of ${JAX_DEFAULT_SHARE}.`
              : `Raise XLA_PYTHON_CLIENT_MEM_FRACTION from its default of ${JAX_DEFAULT_SHARE}, to 0.95 for example.`,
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
        "With tf.compat.v1.Session only, a small gpu_options.experimental.internal_fragmentation_fraction, such as 0.001, pads less.",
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
];
const SETTING_TIPS: readonly TipId[] = [
  ...SIMULATED_TIPS,
  "other-allocator",
  "raise-limit",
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
            .filter((name) => name in text)
            .map((name) => `${frameworks.length > 1 ? `${FRAMEWORK_NAMES[name]}: ` : ""}${text[name]}`);
    return texts.map((each) => ({
      id,
      text: each,
      isSetting: SETTING_TIPS.includes(id) && id !== "feed-batches",
      isUntested: SETTING_TIPS.includes(id) && at.host === null,
    }));
  });
}
