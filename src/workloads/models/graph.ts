import { badOption } from "../../base/errors.js";
import type { TraceBuilder } from "../../model/builder.js";
import { choice } from "../definition.js";

const ITEM_BYTES = { float32: 4, float16: 2, bfloat16: 2, float64: 8, int32: 4, bool: 1 };
export type DataType = keyof typeof ITEM_BYTES;
export const DATA_TYPE = choice(["float32", "float16", "bfloat16", "float64"], "the data type");
const MAX_TENSOR_BYTES = 2 ** 46;

export interface Tensor {
  readonly shape: readonly number[];
  readonly dataType: DataType;
}

/** One operation of a model's forward pass. */
export interface Op {
  name: string;
  output: Tensor;
  /** Tensors that it reads, and passes a gradient back to. */
  inputs: Tensor[];
  /** Tensors that must live until its gradient is computed. */
  saved: Tensor[];
  weights: Tensor[];
  /** Memory that it needs only while it runs, forward or backward. */
  scratch: Tensor[];
}

/** A forward pass, told by its shapes alone. */
export class Graph {
  readonly ops: Op[] = [];
  private readonly dataType: DataType;

  constructor(dataType: string) {
    this.dataType = dataType as DataType;
  }

  tensor(shape: readonly number[], dataType = this.dataType): Tensor {
    return { shape, dataType };
  }

  /** A tensor that needs no gradient, such as a batch or a dropout mask. */
  source(name: string, shape: readonly number[], dataType?: DataType, scratch: Tensor[] = []): Tensor {
    const output = this.tensor(shape, dataType);
    this.ops.push({ name, output, inputs: [], saved: [], weights: [], scratch });
    return output;
  }

  add(
    name: string,
    shape: readonly number[],
    inputs: Tensor[],
    more: Partial<Op> & { savesOutput?: boolean } = {},
  ): Tensor {
    const output = this.tensor(shape);
    const { saved = [], weights = [], scratch = [], savesOutput } = more;
    this.ops.push({
      name,
      output,
      inputs,
      saved: savesOutput ? [...saved, output] : saved,
      weights,
      scratch,
    });
    return output;
  }

  /** A matrix product and a bias. A ReLU after it works in place, and keeps the result for its gradient. */
  dense(name: string, input: Tensor, width: number, hasRelu = false): Tensor {
    const weights = [this.tensor([Number(input.shape.at(-1)), width]), this.tensor([width])];
    return this.add(`${name}/MatMul`, input.shape.with(-1, width), [input], {
      saved: [input],
      weights,
      savesOutput: hasRelu,
    });
  }

  /** Softmax cross-entropy. Its forward pass already makes the gradient of the logits. */
  loss(logits: Tensor): void {
    const examples = logits.shape.slice(0, -1);
    const labels = this.source("input/labels", examples, "int32");
    const gradient = this.source("loss/backprop", logits.shape);
    this.add("loss/SoftmaxCrossEntropy", examples, [logits], { saved: [gradient, labels] });
  }
}

/** Allocates a tensor under its op, step, shape and data type, and returns its slot. */
export function allocateTensor(
  out: TraceBuilder,
  { shape, dataType }: Tensor,
  op: string,
  step: number,
): number {
  const bytes = shape.reduce((product, length) => product * length, ITEM_BYTES[dataType]);
  if (bytes > MAX_TENSOR_BYTES) throw badOption(`these options make ${op} larger than 64 TiB`);
  const { labels } = out;
  const slot = out.allocate(bytes, labels.internText(op), step);
  out.setLabel("shape", labels.internText(`[${shape.join(",")}]`));
  out.setLabel("dataType", labels.internText(dataType));
  return slot;
}
