import { present } from "../../base/arrays.js";
import type { Tip } from "../../model/cause.js";
import type { CacheClues } from "../../model/clues.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Judgement } from "./verdict.js";

const TIPS = {
  "hold-less":
    "Hold less at once: use smaller batches or inputs, mixed precision, or torch.utils.checkpoint. Run evaluation under torch.no_grad().",
  "steady-sizes": "Keep tensor sizes the same from step to step, or run the largest batch first.",
  "check-shape":
    "Running again will not help. Look for an unintended broadcast, attention over a very long input, or a whole data set where a batch was meant.",
  "raise-cap":
    "Raise or remove the call of torch.cuda.set_per_process_memory_fraction, or per_process_memory_fraction in the allocator's settings.",
  "other-process":
    "Free the GPU: nvidia-smi lists what holds it. End that process, or pick another GPU with CUDA_VISIBLE_DEVICES.",
  "own-libraries":
    "Look for another library in the same process that takes GPU memory, such as TensorFlow, JAX, CuPy or NCCL.",
  "check-driver":
    "Look for a limit outside PyTorch: the machine's RAM or page file, as on Windows and WSL, a container's share of the GPU, or a process that held the card for a moment.",
  "release-pools":
    "Delete any MemPool or CUDA graph that is no longer needed, and then call torch.cuda.empty_cache().",
  record:
    "To see which lines hold the memory, and which setting would cure it, run the job under bfc-sim record.",
};

export const tip = (id: keyof typeof TIPS): Tip => ({
  id,
  text: TIPS[id],
  isSetting: false,
  isUntested: false,
});

const FOR_LEAD = {
  "impossible-request": "check-shape",
  cap: "raise-cap",
  "other-process": "other-process",
  "held-back": "own-libraries",
  "card-full": "hold-less",
} as const;

/** A setting is named only for a message, since a trace has its settings replayed. */
export function tipsFor(
  { verdict, leads, oddity }: Judgement,
  { clues, complete }: Snapshot,
  isSimulated: boolean,
): Tip[] {
  if (oddity === "room-to-spare") return [tip("check-driver")];
  if (oddity === "private-pools") return [tip("release-pools"), tip("hold-less")];
  const mayBeFragmented = verdict === "fragmentation" || (verdict === "unknown" && oddity === null);
  const ids = new Set(
    present<keyof typeof TIPS>([
      ...leads.map((id) => FOR_LEAD[id]),
      verdict === "fragmentation" && leads.length === 0 && "steady-sizes",
      verdict !== "growth-refused" && leads[0] !== "impossible-request" && "hold-less",
      !complete && leads[0] !== "other-process" && clues.cache?.release === "recent" && "record",
    ]),
  );
  const tips = Array.from(ids, tip);
  if (mayBeFragmented && clues.cache && !isSimulated)
    tips.splice(
      leads.length + Number(verdict === "unknown" && leads.length === 0),
      0,
      settingTip(clues.cache),
    );
  return tips;
}

function settingTip({ release, variable, advised }: CacheClues): Tip {
  if (release === "oldest")
    return {
      id: "upgrade",
      text: "This release of PyTorch has no setting against fragmentation. Those from 2.1 on have expandable segments.",
      isSetting: false,
      isUntested: false,
    };
  if (release === "old")
    return {
      id: "limit-splitting",
      text: `Try ${variable}=max_split_size_mb:128${advised ? "" : ", which needs PyTorch 1.10 or later"}. Expandable segments often do better, but need 2.1.`,
      isSetting: true,
      isUntested: true,
    };
  return {
    id: "expandable-segments",
    text: present([
      `Try ${variable}=expandable_segments:True, unless it is on already. Windows lacks it.`,
      variable === "PYTORCH_ALLOC_CONF" &&
        "If PYTORCH_CUDA_ALLOC_CONF is set, that one wins, so put it there.",
    ]).join(" "),
    isSetting: true,
    isUntested: variable.includes("HIP"),
  };
}
