import { badOption } from "../../base/errors.js";
import type { TraceBuilder } from "../../model/builder.js";
import { choice } from "../definition.js";

const ITEM_BYTES = { float32: 4, float16: 2, bfloat16: 2, float64: 8, int64: 8, int32: 4, uint8: 1, bool: 1 };
export type DataType = keyof typeof ITEM_BYTES;
export const DATA_TYPE = choice(["float32", "float16", "bfloat16", "float64"], "the data type");
const MAX_TENSOR_BYTES = 2 ** 46;

export interface Tensor {
  readonly shape: readonly number[];
  readonly dataType: DataType;
  /** Whether it outlives its last reader, as a weight does. */
  isKept?: boolean;
}

export function tensorLike({ shape, dataType }: Tensor): Tensor {
  return { shape, dataType };
}

export function keptLike(tensor: Tensor): Tensor {
  return { ...tensor, isKept: true };
}

/** By the lengths' identity and not their product, so that chance never makes two tensors alike. */
export function isAlike(a: Tensor, b: Tensor): boolean {
  return a.shape === b.shape && a.dataType === b.dataType;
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
