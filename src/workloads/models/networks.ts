import { badOption } from "../../base/errors.js";
import { count, defineWorkload } from "../definition.js";
import { DATA_TYPE, Graph, type Tensor } from "./graph.js";
import { train } from "./train.js";

const CLASSES = 10;
const STEPS = count(12, 1e9, "training steps; --events overrides the default");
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
  generate(out, _random, { batch, depth, width, inputs, dtype }) {
    const graph = new Graph(dtype);
    let x = graph.source("input/batch", [batch, inputs]);
    for (
      let layer = 0, units = width;
      layer < depth;
      layer++, units = Math.max(CLASSES, Math.ceil(units / 2))
    ) {
      x = graph.dense(`dense_${layer}`, x, units, true);
    }
    graph.loss(graph.dense("logits", x, CLASSES));
    return train(out, () => graph);
  },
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
  generate(out, _random, { batch, depth, width, image, dtype }) {
    const graph = new Graph(dtype);
    let x = graph.source("input/batch", [batch, image, image, 3]);
    for (let block = 0, filters = width; block < depth; block++, filters *= 2) {
      x = convolution(
        graph,
        `block_${block}/conv_1`,
        convolution(graph, `block_${block}/conv_0`, x, filters),
        filters,
      );
      const side = Math.ceil(x.shape[1] / 2);
      x = graph.add(`block_${block}/MaxPool`, [batch, side, side, filters], [x], {
        saved: [x],
        savesOutput: true,
      });
    }
    graph.loss(graph.dense("logits", graph.add("pool/Mean", [batch, x.shape[3]], [x]), CLASSES));
    return train(out, () => graph);
  },
});

/** 3 by 3, with a ReLU. Its scratch space holds one image's patches. */
function convolution(graph: Graph, name: string, input: Tensor, filters: number): Tensor {
  const [, height, width, channels] = input.shape;
  return graph.add(`${name}/Conv2D`, input.shape.with(3, filters), [input], {
    saved: [input],
    savesOutput: true,
    weights: [graph.tensor([3, 3, channels, filters]), graph.tensor([filters])],
    scratch: [graph.tensor([height * width, 9 * channels])],
  });
}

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
  generate(out, random, { batch, depth, width, heads, sequence, vocabulary, dtype, steps }) {
    return train(out, (stepId) => {
      const length =
        stepId % 4 === 0 || stepId === steps ? sequence : random.between(Math.ceil(sequence / 8), sequence);
      const graph = new Graph(dtype);
      const tokens = graph.source("input/tokens", [batch, length], "int32");
      let x = graph.add("embedding/Gather", [batch, length, width], [], {
        saved: [tokens],
        weights: [graph.tensor([vocabulary, width])],
      });
      for (let block = 0; block < depth; block++) {
        x = residual(
          graph,
          `block_${block}/norm_0`,
          x,
          attention(graph, `block_${block}/attention`, x, heads),
        );
        const hidden = gelu(graph, `block_${block}/gelu`, graph.dense(`block_${block}/expand`, x, 4 * width));
        x = residual(graph, `block_${block}/norm_1`, x, graph.dense(`block_${block}/project`, hidden, width));
      }
      graph.loss(graph.dense("logits", x, vocabulary));
      return graph;
    });
  },
});

function attention(graph: Graph, name: string, x: Tensor, heads: number): Tensor {
  const [batch, length, width] = x.shape;
  const square = [batch, heads, length, length];
  const [query, key, value] = ["query", "key", "value"].map((part) =>
    graph.dense(`${name}/${part}`, x, width),
  );
  const scores = graph.add(`${name}/scores/Einsum`, square, [query, key], { saved: [query, key] });
  const weights = graph.add(`${name}/Softmax`, square, [scores], { savesOutput: true });
  const mask = graph.source(`${name}/dropout/mask`, square, "bool", [graph.tensor(square)]);
  const dropped = graph.add(`${name}/dropout/Select`, square, [weights], { saved: [mask] });
  const context = graph.add(`${name}/context/Einsum`, x.shape, [dropped, value], { saved: [dropped, value] });
  return graph.dense(`${name}/output`, context, width);
}

/** x/2 times (1 + erf(x/√2)), in separate ops, as frameworks run it without a compiler. */
function gelu(graph: Graph, name: string, x: Tensor): Tensor {
  const half = graph.add(`${name}/Mul`, x.shape, [x]);
  const erf = graph.add(`${name}/Erf`, x.shape, [x], { saved: [x] });
  return graph.add(`${name}/Mul_1`, x.shape, [half, erf], { saved: [half, erf] });
}

/** Adds a branch to its input, and normalises the sum. */
function residual(graph: Graph, name: string, x: Tensor, branch: Tensor): Tensor {
  const sum = graph.add(`${name}/Add`, x.shape, [x, branch]);
  const moments = graph.add(`${name}/moments`, x.shape.with(-1, 2), [sum], {
    scratch: [graph.tensor(x.shape)],
  });
  const scaleAndShift = [graph.tensor(x.shape.slice(-1)), graph.tensor(x.shape.slice(-1))];
  return graph.add(`${name}/LayerNorm`, x.shape, [sum, moments], {
    saved: [sum, moments],
    weights: scaleAndShift,
  });
}
