import type { Range } from "../base/range.js";
import type { Card } from "./card.js";
import type { Tensor } from "./tensor.js";

/** An allocator that fails in words of its own, and to which advice about BFC does not apply. */
export type OtherAllocator = "cuda-async" | "platform" | "directml" | "host" | "unnamed";

/** A program other than TensorFlow and JAX that has its own copy of BFC. */
export type OtherRuntime = "onnxruntime" | "itex";

/** One of the largest values in a compiled program. Its size is rounded. */
export interface PeakBuffer {
  bytes: number;
  shape: string | null;
  op: string | null;
  /** The file and line that made it; null for an input. */
  source: string | null;
}

/** What the error of a caching allocator states, besides the pool's totals. */
export interface CacheClues {
  /** What the driver was asked for. */
  segment: Range;
  /** The GPU's memory, what was free of it, and the most that could be reserved. */
  total?: Range;
  free?: Range;
  cap?: Range;
  /** Reserved and not in use; and the part of that which lies in private pools. */
  idle?: Range;
  privateIdle?: Range;
  /** The processes on the GPU. The id is null for the one that is known to be the job. */
  processes: { id: number | null; bytes: Range }[];
  /** From its wording: before any setting, before expandable segments, or since. */
  release: "oldest" | "old" | "recent";
  /** The variable that the release reads, and the setting that the message advises. */
  variable: string;
  advised?: string;
}

/** What the exception and the lines around a failure say, beyond the figures of the pool. */
export interface Clues extends Card {
  tensor?: Tensor;
  /** The GPU's number, or "host". */
  device?: number | "host";
  otherAllocator?: OtherAllocator;
  runtime?: OtherRuntime;
  /** Whether a whole array was being copied to the device, or a model's weights, or a step's input, or some other tensor. */
  copy?: "array" | "weights" | "input" | "tensor";
  /** The first input of the Keras layer that failed, where the exception gives no size of its own. */
  input?: Tensor & { bytes: number };
  /** Whether the request was for a convolution's workspace. */
  isWorkspace?: boolean;
  /** Whether the driver had no memory for something that lies outside the pool, such as a kernel. */
  isCardFull?: boolean;
  /** The size of that, if it was a compiled program's constant. */
  constantBytes?: number;
  freeAtFailure?: number;
  /** Whether XLA raised the exception. It is then JAX's, unless something shows that it is TensorFlow's. */
  isFromXla?: boolean;
  /** Whether the limit is the one that TensorFlow announced, which by default is what it found free. */
  isLimitFromFreeMemory?: boolean;
  /** Whether the device refused the region that this request needed, or only some earlier one. */
  refusal?: "now" | "earlier";
  /** XLA's compiler could not bring a program's temporaries and outputs within its budget. */
  compiler?: { budget: number; needs: number };
  /** A program's inputs and outputs, which XLA's compiler found to be more than the limit. */
  argumentBytes?: number;
  /** What XLA had planned for the program that was running: in all, and as one block of temporaries. */
  programBytes?: Range;
  temporaryBytes?: Range;
  peakBuffers?: PeakBuffer[];
  cache?: CacheClues;
}
