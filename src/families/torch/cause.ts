import { present } from "../../base/arrays.js";
import { formatBytes } from "../../base/units.js";
import type { Cause, Tip } from "../../model/cause.js";
import { largestFreeChunk } from "../../model/chunks.js";
import type { Snapshot } from "../../model/snapshot.js";

const TIPS = {
  "hold-less":
    "Hold less at once: use smaller batches or inputs, mixed precision, or torch.utils.checkpoint.",
  "steady-sizes": "Keep tensor sizes the same from step to step, or run the largest batch first.",
};
const tip = (id: keyof typeof TIPS): Tip => ({ id, text: TIPS[id], isSetting: false, isUntested: false });

/** By the time that a request fails, the cache has been emptied. So all that is idle lies in segments that are partly in use. */
export function explain(snapshot: Snapshot): Cause {
  const { request, op, limit, bytesInUse, poolBytes, chunks, settings } = snapshot;
  const [inUse, reserved] = [bytesInUse ?? 0, poolBytes ?? 0];
  const idle = `${formatBytes(reserved - inUse)} of the ${formatBytes(reserved)} that was reserved was idle`;
  const largest = `its largest free block was ${formatBytes(largestFreeChunk(chunks ?? []))}`;
  const blank = { leads: [], shortBy: null, paddingMadeTheDifference: null };
  if (request === null || limit === null || !snapshot.hasFailed) {
    const headline = `PyTorch's pool at one moment: ${formatBytes(inUse)} in use`;
    const more = snapshot.followsTrace
      ? ""
      : " The snapshot has no trace. For one, call torch.cuda.memory._record_memory_history() before the job starts.";
    return {
      ...blank,
      verdict: "unknown",
      headline,
      explanation: `${idle}, and ${largest}.${more}`,
      tips: [],
    };
  }
  const [size, cap] = [request[1], Math.trunc((settings.memoryFraction ?? 1) * limit)];
  const shortBy = size - (cap - inUse);
  const leads: Cause["leads"] =
    cap < limit
      ? [
          {
            id: "cap",
            text: `The memory fraction let it reserve only ${formatBytes(cap)} of ${formatBytes(limit)}.`,
          },
        ]
      : [];
  const figures =
    shortBy > 0
      ? `With ${formatBytes(inUse)} in use, of the ${formatBytes(cap)} that it could have, it fell short by ${formatBytes(shortBy)}.`
      : `${idle}, but lay in segments that were partly in use, and ${largest}. Only ${formatBytes(Math.max(0, cap - reserved))} more could be reserved.`;
  return {
    ...blank,
    verdict: shortBy > 0 ? "exhaustion" : "fragmentation",
    headline:
      shortBy > 0
        ? "Exhaustion: not enough was free"
        : "Fragmentation: enough memory was free, but not in one piece",
    leads,
    explanation: present([
      leads[0]?.text,
      `The request was for ${formatBytes(size)}${op === null ? "" : `, by ${op}`}.`,
      figures,
    ]).join(" "),
    shortBy: shortBy > 0 ? shortBy : null,
    tips: [tip(shortBy > 0 ? "hold-less" : "steady-sizes")],
  };
}
