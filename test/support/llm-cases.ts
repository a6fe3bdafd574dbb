import { traceEvents, workload } from "bfc-sim";

const ONE_B = { depth: 22, width: 2048, heads: 32, kvHeads: 4, hidden: 5632, vocabulary: 32_000 };
const SEVEN_B = { depth: 32, width: 4096, heads: 32, kvHeads: 32, hidden: 11_008, vocabulary: 32_000 };
const SMALL = { depth: 12, width: 768, heads: 12, kvHeads: 4, hidden: 2048, vocabulary: 32_000 };
const FUSED = { optimizer: "fused-adamw" };

/** Options of `llm`, with the real job's `max_memory_allocated()` and the smallest card that it finishes on, in MiB. */
export const LLM_CASES = [
  ["1b", { ...ONE_B, batch: 4 }, 36243, 39886],
  ["1b, checkpointed", { ...ONE_B, batch: 16, checkpointing: true }, 31003, 36004],
  [
    "bytes for tokens, checkpointed",
    {
      depth: 6,
      width: 1024,
      heads: 16,
      kvHeads: 16,
      hidden: 4096,
      vocabulary: 256,
      batch: 8,
      sequence: 4096,
      checkpointing: true,
    },
    4611,
    4966,
  ],
  ["7b, fused", { ...SEVEN_B, ...FUSED, sequence: 4096 }, 119829, 125272],
  ["7b, checkpointed", { ...SEVEN_B, checkpointing: true }, 128541, 131804],
  ["125m, varied", { ...SMALL, batch: 8, shortest: 256, accumulation: 4 }, 15851, 17162],
  [
    "125m, varied and checkpointed",
    { ...SMALL, ...FUSED, batch: 8, shortest: 256, accumulation: 4, checkpointing: true },
    8668,
    9406,
  ],
].map(([name, options, peak, card]) => ({ name, options, peak, card }));

/** The arguments with which the real job has the same model and the same lengths. */
export function llmArguments(options) {
  const { sequence, shortest, ...rest } = { batch: 1, accumulation: 1, ...options };
  const lengths = [...traceEvents(workload("llm", options))]
    .filter(({ op }) => op === "input/tokens")
    .map(({ shape }) => JSON.parse(shape)[1]);
  return [...llmFlags(rest), "--lengths", ...lengths].join(" ");
}

export function llmFlags(options) {
  return Object.entries(options).flatMap(([name, value]) => [
    `--${name.replace("kvH", "kv-h")}`,
    ...(value === true ? [] : [`${value}`]),
  ]);
}
