import { badOption } from "../../base/errors.js";
import { count, defineWorkload } from "../definition.js";
import { attention, convolution, crossEntropy, dense, gelu, layerNorm, relu } from "./layers.js";
import { DATA_TYPE, type Tensor } from "./tensors.js";
import { STEPS, train } from "./train.js";

const CLASSES = 10;
const batchOf = (initial: number): ReturnType<typeof count> => count(initial, 2 ** 24, "examples in a batch");

export const mlp = defineWorkload({
  about: "a dense classifier trained with Adam; each hidden layer is half as wide as the one before",
  parameters: {
    batch: batchOf(256),
    depth: count(2, 1000, "hidden layers"),
    width: count(512, 2 ** 24, "the first hidden layer's width"),
    inputs: count(784, 2 ** 24, "input features"),
    dtype: DATA_TYPE,
    steps: STEPS,
  },
  generate: (out, random, { batch, depth, width, inputs, dtype }) =>
    train(out, random, dtype, (graph) => {
      let x = graph.input("batch", [batch, inputs]);
      for (let layer = 0, units = width; layer < depth; layer++) {
        x = relu(graph, `dense_${layer}`, dense(graph, `dense_${layer}`, x, units));
        units = Math.max(CLASSES, Math.ceil(units / 2));
      }
      return crossEntropy(graph, dense(graph, "logits", x, CLASSES));
    }),
});

export const cnn = defineWorkload({
  about: "a convolutional classifier trained with Adam; each block halves the image and doubles the filters",
  parameters: {
    batch: batchOf(32),
    depth: count(4, 16, "blocks of two convolutions"),
    width: count(32, 2 ** 16, "the first block's filters"),
    image: count(128, 2 ** 16, "the image's side, in pixels"),
    dtype: DATA_TYPE,
    steps: STEPS,
  },
  generate: (out, random, { batch, depth, width, image, dtype }) =>
    train(out, random, dtype, (graph) => {
      let x = graph.input("batch", [batch, image, image, 3]);
      for (let block = 0, filters = width; block < depth; block++, filters *= 2) {
        for (const layer of [0, 1]) x = convolution(graph, `block_${block}/conv_${layer}`, x, filters);
        const side = Math.ceil(x.shape[1] / 2);
        x = graph.add(`block_${block}/MaxPool`, [batch, side, side, filters], [x], {
          saves: (input, output) => [input, output],
        });
      }
      const pooled = graph.add("pool/Mean", [batch, x.shape[3]], [x]);
      return crossEntropy(graph, dense(graph, "logits", pooled, CLASSES));
    }),
});

export const transformer = defineWorkload({
  about: "a transformer trained with Adam, on sequences whose length varies from step to step",
  parameters: {
    batch: batchOf(8),
    depth: count(3, 1000, "blocks"),
    width: count(128, 2 ** 20, "the model's width"),
    heads: count(4, 1024, "attention heads"),
    sequence: count(352, 2 ** 20, "the longest sequence, which every fourth step and the last have"),
    vocabulary: count(2000, 2 ** 24, "tokens"),
    dtype: DATA_TYPE,
    steps: STEPS,
  },
  check({ width, heads }) {
    if (width % heads !== 0)
      throw badOption(`the width, ${width}, must be a multiple of the heads, ${heads}`);
  },
  generate: (out, random, { batch, depth, width, heads, sequence, vocabulary, dtype, steps }) =>
    train(out, random, dtype, (graph, stepId) => {
      const length =
        stepId % 4 === 0 || stepId === steps ? sequence : random.between(Math.ceil(sequence / 8), sequence);
      const tokens = graph.input("tokens", [batch, length], "int32");
      const table = graph.weight("embedding/table", [vocabulary, width]);
      let x = graph.product("embedding/Gather", [table, tokens], [batch, length, width]);
      for (let block = 0; block < depth; block++) {
        const name = `block_${block}`;
        const addAndNorm = (norm: string, branch: Tensor): Tensor =>
          layerNorm(graph, `${name}/${norm}`, graph.sum(`${name}/${norm}/Add`, branch, x));
        x = addAndNorm("norm_0", attention(graph, `${name}/attention`, x, heads));
        const hidden = gelu(graph, `${name}/gelu`, dense(graph, `${name}/expand`, x, 4 * width));
        x = addAndNorm("norm_1", dense(graph, `${name}/project`, hidden, width));
      }
      return crossEntropy(graph, dense(graph, "logits", x, vocabulary));
    }),
});
