import { badOption } from "../../base/errors.js";
import { choice, count, defineWorkload, flag, optionalCount } from "../definition.js";
import { Decoder, type Dimensions } from "./decoder.js";
import { Executor, type Kernel } from "./executor.js";
import { Graph, type Weight } from "./graph.js";
import { keptLike, type Tensor, tensorLike } from "./tensors.js";
import { STEPS } from "./train.js";

const SIZES = {
  "1b": { depth: 22, width: 2048, heads: 32, kvHeads: 4, hidden: 5632, vocabulary: 32_000 },
  "125m": { depth: 12, width: 768, heads: 12, kvHeads: 4, hidden: 2048, vocabulary: 32_000 },
  "3b": { depth: 26, width: 3072, heads: 24, kvHeads: 8, hidden: 8192, vocabulary: 64_000 },
  "7b": { depth: 32, width: 4096, heads: 32, kvHeads: 32, hidden: 11_008, vocabulary: 32_000 },
  "8b": { depth: 32, width: 4096, heads: 32, kvHeads: 8, hidden: 14_336, vocabulary: 128_256 },
  "13b": { depth: 40, width: 5120, heads: 40, kvHeads: 40, hidden: 13_824, vocabulary: 32_000 },
} satisfies Record<string, Dimensions>;
type Size = keyof typeof SIZES;

/** PyTorch gives cuBLAS this much for each of its two threads, on cards before the H100. */
const BLAS_WORKSPACE: Tensor = { shape: [8_519_680], dataType: "uint8" };
/** Flash attention takes a head whose width is a multiple of the one, up to the other. */
const [HEAD_GRAIN, WIDEST_HEAD] = [8, 256];

const ONE_WAY =
  "The workload llm stands for one plain way to write such a model, on one GPU. Other code needs more or less, so record yours when you can.";

export const llm = defineWorkload({
  about:
    "a decoder trained with AdamW as PyTorch does it: in bfloat16, with 32-bit weights and flash attention",
  parameters: {
    size: choice(Object.keys(SIZES) as Size[], "the parameters, which give each dimension that is not set"),
    depth: optionalCount(200, "blocks"),
    width: optionalCount(2 ** 20, "the model's width"),
    heads: optionalCount(1024, "attention heads"),
    kvHeads: optionalCount(1024, "heads of keys and values; if only the heads are set, as many"),
    hidden: optionalCount(2 ** 24, "the width of the feed-forward layers"),
    vocabulary: optionalCount(2 ** 24, "tokens"),
    batch: count(1, 2 ** 24, "sequences in one pass"),
    sequence: count(2048, 2 ** 24, "the length of a sequence"),
    shortest: optionalCount(2 ** 24, "draws each pass's length from here up; the last pass has the longest"),
    accumulation: count(1, 256, "passes in a step"),
    checkpointing: flag("runs each block again for its gradient, and saves only its input"),
    optimizer: choice(["adamw", "fused-adamw"], "the default one needs a passing copy of every weight"),
    steps: { ...STEPS, initial: 4 },
  },
  facts: { family: "torch", framework: "pytorch", isModel: true, notes: [ONE_WAY], cautions: [ONE_WAY] },
  check(values) {
    const { width, heads, kvHeads } = dimensionsOf(values);
    if ((width / heads) % HEAD_GRAIN !== 0 || width / heads > WIDEST_HEAD)
      throw badOption(
        `the width, ${width}, must give each of the ${heads} heads a multiple of ${HEAD_GRAIN}, up to ${WIDEST_HEAD}`,
      );
    if (heads % kvHeads !== 0)
      throw badOption(`the heads, ${heads}, must be a multiple of those of keys and values, ${kvHeads}`);
    if (Number(values.shortest) > values.sequence)
      throw badOption(`the shortest length, ${values.shortest}, is above the sequence's, ${values.sequence}`);
  },
  *generate(out, random, values) {
    const { batch, sequence, shortest = sequence, accumulation, checkpointing, optimizer, steps } = values;
    const executor = new Executor(out);
    const weights = new Map<string, Weight>();
    for (let stepId = 1; ; stepId++) {
      const gradients = new Map<Weight, Tensor>();
      for (let pass = 1; pass <= accumulation; pass++) {
        const graph = new Graph(weights, "float32", { isEager: true });
        const length =
          stepId === steps && pass === accumulation ? sequence : random.between(shortest, sequence);
        const loss = new Decoder(graph, dimensionsOf(values)).loss(batch, length, checkpointing);
        if (stepId === 1 && pass === 1) executor.run(setUp([...weights.values()]), 0);
        // A later pass's gradient is added to the first one's, and freed.
        graph.backward(loss, (weight, gradient) => {
          if (pass === 1) gradients.set(weight, Object.assign(gradient, { isKept: true }));
        });
        executor.run(graph.kernels, stepId);
        for (const input of graph.inputs) executor.free(input);
      }
      executor.run(adamW([...weights.values()], stepId === 1, optimizer === "fused-adamw"), stepId);
      for (const gradient of gradients.values()) executor.free(gradient);
      yield;
    }
  },
});

function dimensionsOf(given: Partial<Dimensions> & { size: Size }): Dimensions {
  const size = SIZES[given.size];
  const { depth = size.depth, width = size.width, heads = size.heads } = given;
  const { kvHeads = given.heads ?? size.kvHeads, hidden = size.hidden, vocabulary = size.vocabulary } = given;
  return { depth, width, heads, kvHeads, hidden, vocabulary };
}

function setUp(weights: Weight[]): Kernel[] {
  return [
    ...weights.map((output) => ({ name: "weights", reads: [], output })),
    ...[0, 1].map(() => ({ name: "cublas/workspace", reads: [], output: keptLike(BLAS_WORKSPACE) })),
  ];
}

/** The moments are made in the first step. Unless it is fused, it takes the roots of all the second moments at once. */
function adamW(weights: Weight[], isFirst: boolean, isFused: boolean): Kernel[] {
  const moments = (isFirst ? weights : []).flatMap((weight) =>
    [0, 1].map(() => ({ name: "adamw/moments", reads: [], output: keptLike(weight) })),
  );
  return [...moments, { name: "adamw/roots", reads: [], scratch: isFused ? [] : weights.map(tensorLike) }];
}
