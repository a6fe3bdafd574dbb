import { present } from "../../base/arrays.js";
import type { Clues, PeakBuffer } from "../../model/clues.js";
import type { Snapshot } from "../../model/snapshot.js";
import { bytesOfTensor, tensorOf } from "../../model/tensor.js";
import { nominalSize } from "./human-size.js";
import { detached, type Found } from "./scanner.js";

/** The facts that an exception gives of a failure. Its request is not yet rounded. */
export type ExceptionFacts = Partial<
  Pick<Snapshot, "request" | "allocator" | "family" | "framework" | "op" | "rounded">
> & { clues?: Clues };

const OP_NAME =
  /\[\[(?:\{\{)?[nN]ode:?\s([^\s}\]]{1,500})|\[Op:(\w{1,200})\]|executable_name='([^']{1,200})'/;
/** What is left of a GPU allocator's name where a paste stops in the middle of it. */
const CUT_NAME = /^G(?:PU?(?:_\d{0,4}(?:_b?f?)?)?)?$/;
/** What ends the details of one exception. */
const NEXT_MESSAGE = /OOM when|Hint:|Traceback|Error:|\.cc:\d/;

/** A notebook shows the numbered lines around the one that failed, which alone has an arrow. */
const NOTEBOOK_CONTEXT = /^ {1,12}\d{1,6} .*/gm;
const LAYER_INPUT = /=\[?'?tf\.Tensor\(shape=\(([\d,\s]{1,200})\),\s{1,9}dtype=(\w{1,20})\)/;
const MODEL_CALL =
  /\b(?:(load_weights|set_weights|load_model|saved_model\.load|restore)|fit|predict|evaluate|\w{1,7}_on_batch)\(/g;

interface TensorText extends Record<"dtype" | "device" | "allocator", string | undefined> {
  shape: string;
  isConstant: boolean;
}

export function tensorException(
  { shape: text, dtype, device, allocator, isConstant }: TensorText,
  found: Found,
): ExceptionFacts {
  const [type, name] = [dtype, CUT_NAME.test(allocator ?? "") ? undefined : allocator].map(
    (word) => word && detached(word),
  );
  const tensor = tensorOf(text, type ?? null);
  const size = bytesOfTensor(tensor);
  return {
    framework: "tensorflow",
    allocator: name ?? null,
    request: size > 0 && Number.isFinite(size) ? [size, size] : null,
    op: opAfter(found),
    clues: {
      tensor,
      ...deviceNamed(device),
      ...otherAllocatorNamed(name),
      ...(isConstant && { copy: "array" }),
    },
  };
}

/** The op or the program that an exception names after its message. */
export function opAfter(found: Found): string | null {
  const name = OP_NAME.exec(found.after().slice(0, 700).split(NEXT_MESSAGE)[0])?.slice(1).find(Boolean);
  return name ? detached(name.replace(/[\r\n]/g, "")) : null;
}

/** Keras lists the arguments of the innermost layer first. */
export function layerInput(found: Found): Clues {
  const [, lengths, dtype] = LAYER_INPUT.exec(found.after()) ?? [];
  const tensor = dtype ? tensorOf(lengths, detached(dtype)) : null;
  return tensor && bytesOfTensor(tensor) > 0 ? { input: { ...tensor, bytes: bytesOfTensor(tensor) } } : {};
}

/** ONNX Runtime names the node before the C++ function, whose signature is long. */
export function onnxNode(found: Found): string | null {
  const name = [
    ...found
      .earlier()
      .slice(-900)
      .matchAll(/Name:\\?'([^'\\]{1,300})\\?'/g),
  ].at(-1)?.[1];
  return name ? detached(name.replace(/[\r\n]/g, "")) : null;
}

/** Whether the last call that a traceback names loads a model, and does not run one. Feeding in batches is then no cure. */
export function loadsWeights(traceback: string): boolean {
  const calls = traceback.replace(NOTEBOOK_CONTEXT, "").matchAll(MODEL_CALL);
  return [...calls].at(-1)?.[1] !== undefined;
}

export function deviceNamed(name: string | undefined): Clues {
  const [, kind, number] = /(CPU|GPU):(\d{1,4})$/i.exec(name ?? "") ?? [];
  return kind === undefined ? {} : { device: kind.toUpperCase() === "CPU" ? "host" : Number(number) };
}

/** Every BFC allocator has "bfc" or "mkl" in its name. */
export function otherAllocatorNamed(name: string | undefined): Clues {
  if (name === undefined || /bfc|mkl/i.test(name)) return {};
  if (/async/i.test(name)) return { otherAllocator: "cuda-async" };
  if (/^dml/i.test(name)) return { otherAllocator: "directml" };
  return { otherAllocator: /^cpu/i.test(name) ? "host" : "unnamed" };
}

export function peakBufferOf(size: string, found: Found): PeakBuffer {
  const [text] = found.after().split(/={20}|Buffer \d/);
  const part = (pattern: RegExp): string | null => {
    const value = pattern.exec(text)?.[1];
    return value ? detached(value) : null;
  };
  const file = part(/source_file=\\?"(?:[^"]{0,500}[\\/])?([^"\\/]{1,200})\\?"/);
  return {
    bytes: nominalSize(size),
    shape: part(/[sS]hape:\s(\w{1,20}\[[\d,]{0,200}\])/),
    op: part(/op_name=\\?"([^"\\]{1,1500})/),
    source: file && present([file, part(/source_line=(\d{1,9})/)]).join(":"),
  };
}
