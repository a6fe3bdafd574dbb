import { type Graph, SAVES_INPUT, SAVES_OUTPUT } from "./graph.js";
import { type Tensor, tensorLike } from "./tensors.js";

// Keras's layers, in the separate ops that TensorFlow runs without a compiler.

export function dense(graph: Graph, name: string, input: Tensor, width: number): Tensor {
  const kernel = graph.weight(`${name}/kernel`, [Number(input.shape.at(-1)), width]);
  return withBias(graph, name, graph.product(`${name}/MatMul`, [input, kernel], input.shape.with(-1, width)));
}

function withBias(graph: Graph, name: string, x: Tensor): Tensor {
  return graph.sum(`${name}/BiasAdd`, x, graph.weight(`${name}/bias`, x.shape.slice(-1)));
}

export function relu(graph: Graph, name: string, x: Tensor): Tensor {
  return graph.map(`${name}/Relu`, [x], SAVES_OUTPUT);
}

/** 3 by 3, with a ReLU. Its scratch space holds one image's patches. */
export function convolution(graph: Graph, name: string, input: Tensor, filters: number): Tensor {
  const [, height, width, channels] = input.shape;
  const kernel = graph.weight(`${name}/kernel`, [3, 3, channels, filters]);
  const scratch = [graph.tensor([height * width, 9 * channels])];
  const output = graph.product(`${name}/Conv2D`, [input, kernel], input.shape.with(3, filters), {
    scratch,
    gradientScratch: scratch,
  });
  return relu(graph, name, withBias(graph, name, output));
}

export function attention(graph: Graph, name: string, x: Tensor, heads: number): Tensor {
  const [batch, length, width] = x.shape;
  const [byHead, square] = [width / heads, length].map((last) => [batch, heads, length, last]);
  const transposed = (tensor: Tensor, shape = tensor.shape): Tensor =>
    graph.add(`${name}/transpose`, shape, [tensor]);
  const [query, key, value] = ["query", "key", "value"].map((part) =>
    transposed(dense(graph, `${name}/${part}`, x, width), byHead),
  );
  const scores = transposed(graph.product(`${name}/scores/MatMul`, [query, key], square));
  const weights = graph.map(`${name}/Softmax`, [scores], {
    ...SAVES_OUTPUT,
    gradientScratch: [tensorLike(scores)],
  });
  const noise = graph.source(`${name}/dropout/random`, tensorLike(weights), { reads: [weights] });
  const mask = graph.source(`${name}/dropout/mask`, graph.tensor(square, "bool"), { reads: [noise] });
  const dropped = graph.product(`${name}/dropout/Select`, [weights, mask]);
  const context = graph.product(`${name}/context/MatMul`, [dropped, value], byHead);
  return dense(graph, `${name}/output`, transposed(context, x.shape), width);
}

/** x/2 times erfc(-x/√2). */
export function gelu(graph: Graph, name: string, x: Tensor): Tensor {
  const erfc = graph.map(`${name}/Erfc`, [graph.map(`${name}/Neg`, [x])], SAVES_INPUT);
  return graph.product(`${name}/Mul_1`, [graph.map(`${name}/Mul`, [x]), erfc]);
}

/** x times a factor, plus an offset. Both come from the moments of each row, and have x's full size. */
export function layerNorm(graph: Graph, name: string, x: Tensor): Tensor {
  const [scale, shift] = ["gamma", "beta"].map((part) => graph.weight(`${name}/${part}`, x.shape.slice(-1)));
  const perRow = x.shape.with(-1, 1);
  const mean = graph.add(`${name}/moments/mean`, perRow, [x]);
  const variance = graph.add(`${name}/moments/variance`, perRow, [x], {
    ...SAVES_INPUT,
    scratch: [tensorLike(x)],
  });
  const broadcast = { isElementwise: true };
  const factor = graph.product(`${name}/mul`, [variance, scale], x.shape, broadcast);
  const offset = graph.sum(`${name}/sub`, graph.product(`${name}/mul_2`, [factor, mean]), shift);
  return graph.sum(`${name}/add`, graph.product(`${name}/mul_1`, [x, factor]), offset);
}

/** Softmax cross-entropy. Its forward pass already turns the logits into their gradient. */
export function crossEntropy(graph: Graph, logits: Tensor): Tensor {
  const examples = logits.shape.slice(0, -1);
  const labels = graph.input("labels", examples, "int32");
  return graph.map("loss/SoftmaxCrossEntropy", [logits, labels], { scratch: [graph.tensor(examples)] });
}
