import type { Range } from "../../base/range.js";
import { GiB, MiB } from "../../base/units.js";
import type { Card } from "../../model/card.js";
import type { Clues, PeakBuffer } from "../../model/clues.js";
import type { Framework } from "../../model/recorder.js";
import { humanSizeRange, nominalSize } from "./human-size.js";
import {
  deviceNamed,
  type ExceptionFacts,
  layerInput,
  loadsWeights,
  onnxNode,
  opAfter,
  otherAllocatorNamed,
  peakBufferOf,
  tensorException,
} from "./message-details.js";
import { type Found, pattern } from "./scanner.js";
import { ASYNC_ERROR, asyncError, CACHE_ERROR, cacheError, driverError } from "./torch-message.js";

/** The facts that a line gives of one device, which hold for its later failures. */
export interface DeviceFacts
  extends Pick<
    Clues,
    keyof Card | "isLimitFromFreeMemory" | "otherAllocator" | "compiler" | "argumentBytes"
  > {
  limit?: Range;
  allowGrowth?: boolean;
  framework?: Framework;
}

/** What one message says. */
export type Message =
  | { exception: ExceptionFacts }
  /** More about XLA's latest exception. */
  | { plan: Clues }
  | { peakBuffer: PeakBuffer; number: number }
  /** A null device stands for all of them, and "next" for the next one that is created. */
  | { device: number | "next" | null; facts: DeviceFacts }
  /** What JAX leaves of a card beside its pool. */
  | { rest: { device: number; bytes: number } }
  | { refusal: { bytes: number; isHost: boolean } }
  | { remark: string };

type Row = readonly [pattern: string, read: (parts: string[], found: Found) => Message | null];

const JAX_SIGNS = /\bjax|JaxRuntimeError|XlaRuntimeError|pjrt_/;
const TENSORFLOW_SIGNS = /ResourceExhaustedError|tensorflow\.python|op_kernel\.cc|xla_ops\.cc|local_xla/;

const bytes = (text: string): Range => [Number(text), Number(text)];
const request = (text: string): Range => (text.endsWith("B") ? humanSizeRange(text) : bytes(text));
const refusal = (size: string, isHost: boolean): Message => ({ refusal: { bytes: Number(size), isHost } });

/** XLA also runs TensorFlow's compiled functions, and then the text around it shows that. */
function frameworkAround(found: Found): Framework | null {
  const around = found.earlier() + found.after();
  return JAX_SIGNS.test(around) ? "jax" : TENSORFLOW_SIGNS.test(around) ? "tensorflow" : null;
}

function xlaException(size: string, found: Found, facts: ExceptionFacts = {}): Message {
  const framework = frameworkAround(found);
  const clues = { ...facts.clues, isFromXla: true };
  return { exception: { request: request(size), framework, op: opAfter(found), ...facts, clues } };
}

function onnxException(size: string, found: Found, facts: ExceptionFacts): Message {
  return {
    exception: {
      request: request(size),
      op: onnxNode(found),
      ...facts,
      clues: { ...facts.clues, runtime: "onnxruntime" },
    },
  };
}

/** Every message about memory, besides the allocator's own report. A new wording is one more row. */
export const MESSAGES: readonly Row[] = [
  // TensorFlow's exceptions.
  [
    pattern`OOM when allocating (?:temporary )?tensor (with|of) shape\s?\[([\d,\s]{0,400})\](?: and type (\w{1,40}))?(?: on (\S{1,200}) by allocator ([\w-]{1,200}))?`,
    ([preposition, shape, dtype, device, allocator], found) => ({
      exception: tensorException(
        { shape, dtype, device, allocator, isConstant: preposition === "of" },
        found,
      ),
    }),
  ],
  [
    pattern`Dst tensor is not initialized`,
    (_, { before, earlier }) => {
      const [, device, op] = /\sto\s(\S{1,200})\sin order to run\s(\w{1,200}):/.exec(before) ?? [];
      const copy = loadsWeights(earlier()) ? "weights" : op === "_EagerConst" ? "array" : "tensor";
      return {
        exception: { framework: "tensorflow", op: op ?? null, clues: { copy, ...deviceNamed(device) } },
      };
    },
  ],
  [
    pattern`failed to allocate memory(?:(?= \[(?:\[|Op:))|(?<=(?:[eE]xhausted|EXHAUSTED)[^]{0,700})(?! (?:for|of|on|from)\b))`,
    (_, found) => ({ exception: { framework: "tensorflow", op: opAfter(found), clues: layerInput(found) } }),
  ],
  [
    pattern`unable to allocate output tensor\. Key: [^;\s]{1,200};\w{1,20};([^;\s]{1,200});`,
    ([device], found) => ({
      exception: {
        framework: "tensorflow",
        op: opAfter(found),
        clues: { copy: "input", ...deviceNamed(device) },
      },
    }),
  ],
  [
    pattern`CUDNN failed to allocate the scratch space`,
    (_, found) => ({
      exception: { framework: "tensorflow", op: opAfter(found), clues: { isWorkspace: true } },
    }),
  ],
  [
    pattern`Allocator ran out of memory trying to allocate \d{1,20} Bytes \(rounded to # Bytes\)`,
    ([size]) => ({
      exception: { request: request(size), framework: "tensorflow", clues: { runtime: "itex" } },
    }),
  ],
  [
    pattern`EigenAllocator for GPU ran out of memory when allocating #`,
    ([size]) =>
      Number(size) === 0
        ? {
            remark:
              "The request was for 0 bytes, so memory did not run out. Look for an op that was given an empty tensor.",
          }
        : { exception: { request: request(size), framework: "tensorflow" } },
  ],

  // XLA's exceptions, and its plan for the program that failed.
  [
    pattern`Out of (host )?memory while trying to allocate (%|\d{1,20}(?= bytes))(?: bytes)?(?: with allocator ([\w-]{1,200}) on device #)?`,
    ([isHost, size, allocator, device], found) =>
      xlaException(size, found, {
        allocator: allocator ?? (isHost ? "xla_gpu_host_bfc" : null),
        clues: isHost
          ? { device: "host" }
          : { ...(device && { device: Number(device) }), ...otherAllocatorNamed(allocator) },
      }),
  ],
  [
    pattern`Failed to allocate request for % \(#B\) on device ordinal #`,
    ([size, device], found) =>
      xlaException(size, found, { clues: { otherAllocator: "platform", device: Number(device) } }),
  ],
  [
    pattern`Out of memory allocating # bytes(?! \(allocated so far)`,
    ([size], found) => xlaException(size, found, { clues: { otherAllocator: "host", device: "host" } }),
  ],
  [
    pattern`cuMemAllocAsync failed to allocate # bytes`,
    ([size], found) => {
      const [, free, total] = /Total memory:\s(\d{1,20})\/(\d{1,20})\s/.exec(found.after()) ?? [];
      return {
        exception: {
          request: request(size),
          allocator: /\b(gpu_async_\d{1,4})\s$/.exec(found.before)?.[1] ?? null,
          clues: {
            otherAllocator: "cuda-async",
            ...(total && { deviceBytes: Number(total), freeAtFailure: Number(free) }),
          },
        },
      };
    },
  ],
  [
    pattern`preallocated temp allocation: (%)`,
    ([size]) => ({ plan: { temporaryBytes: humanSizeRange(size) } }),
  ],
  [pattern`total allocation: (%)`, ([size]) => ({ plan: { programBytes: humanSizeRange(size) } })],
  [
    pattern`Buffer #:[\s>]{1,80}Size: (%)`,
    ([number, size], found) => ({ number: Number(number), peakBuffer: peakBufferOf(size, found) }),
  ],

  // Memory that ran out outside the pool.
  [
    pattern`Failed to allocate # bytes for new constant|ran out of memory trying to instantiate (?:command buffer|(?:CUDA )?graph)|Failed to load in-memory CUBIN[^:\r\n]{0,80}: CUDA_ERROR_OUT_OF_MEMORY`,
    ([size], found) => ({
      exception: {
        framework: frameworkAround(found),
        clues: { isCardFull: true, isFromXla: true, ...(size && { constantBytes: Number(size) }) },
      },
    }),
  ],
  // ONNX Runtime's arena.
  [
    pattern`Available memory of # is smaller than requested bytes of #`,
    ([available, size], found) =>
      onnxException(size, found, { rounded: { unallocatedBytes: bytes(available) } }),
  ],
  [
    pattern`Failed to allocate memory for requested buffer of size #`,
    ([size], found) => onnxException(size, found, { clues: { refusal: "now" } }),
  ],

  // PyTorch's errors.
  [
    CACHE_ERROR,
    (_, found) => {
      const exception = cacheError(found);
      return exception && { exception };
    },
  ],
  [ASYNC_ERROR, (_, found) => ({ exception: asyncError(found) })],
  [
    pattern`(?:Runtime|Accelerator)Error: (?:CUDA|HIP) error: out of memory`,
    (_, found) => ({ exception: driverError(found) }),
  ],

  // What a device had at the start, and what the compiler made of it.
  [
    pattern`Created (TensorFlow )?device \(?\S{0,200}GPU:# with # MB memory`,
    ([isOld, device, mebibytes], found) => {
      const rest = found.after().slice(0, 200);
      const [, gibibytes] = /name: [^,\r\n]{0,100}?\b(\d{1,3})GB/.exec(rest) ?? [];
      // Releases with the older wording held back a share of the card, whatever its capability.
      const [, capability] = (!isOld && /compute capability: (\d{1,2})\./.exec(rest)) || [];
      const limit: Range = [Number(mebibytes) * MiB, (Number(mebibytes) + 1) * MiB - 1];
      return {
        device: Number(device),
        facts: {
          limit,
          framework: "tensorflow",
          isLimitFromFreeMemory: true,
          ...(capability && { capability: Number(capability) }),
          ...(gibibytes && { deviceBytes: Number(gibibytes) * GiB }),
        },
      };
    },
  ],
  [
    pattern`(?:totalMemory|Total memory): (%) (?:freeMemory|Free memory): (%)`,
    ([total, free]) => ({
      device: "next",
      facts: { deviceBytes: nominalSize(total), freeForPool: nominalSize(free) },
    }),
  ],
  [
    pattern`XLA backend (allocating|will use up to) (?:% \()?# bytes\)? on device # for (BFC|CudaAsync)Allocator`,
    ([verb, limit, device, kind]) => ({
      device: Number(device),
      facts: {
        limit: bytes(limit),
        allowGrowth: verb !== "allocating",
        framework: "jax",
        ...(kind !== "BFC" && { otherAllocator: "cuda-async" }),
      },
    }),
  ],
  [
    pattern`XLA backend will use up to (?:% \()?# bytes\)? on device # for CollectiveBFCAllocator`,
    ([size, device]) => ({ rest: { device: Number(device), bytes: Number(size) } }),
  ],
  [
    pattern`input/output arguments \(#\) exceeds the base limit \(#\)`,
    ([needs, limit], { before }) => ({
      device: null,
      // What TensorFlow gives its compiler as the base need not be the allocator's limit.
      facts: {
        argumentBytes: Number(needs),
        ...(!TENSORFLOW_SIGNS.test(before) && { limit: bytes(limit) }),
      },
    }),
  ],
  [
    pattern`reduce memory use below (-?)(%)(?: \((?:-?# bytes|[^()]{0,30})\))? by rematerialization; only reduced to (%)(?: \(# bytes\))?`,
    ([sign, roughBudget, budget, roughNeeds, needs]) => ({
      device: null,
      // People cut the byte counts from a paste.
      facts: {
        compiler: {
          budget: (sign ? -1 : 1) * Number(budget ?? nominalSize(roughBudget)),
          needs: Number(needs ?? nominalSize(roughNeeds)),
        },
      },
    }),
  ],

  // The driver's refusals of a region.
  [
    pattern`failed to allocate (?:[\d.]{1,10}\w{1,3} \()?# bytes\)? from device`,
    ([size]) => refusal(size, false),
  ],
  [
    pattern`Failed to allocate (device|host|collective) memory of % \(# bytes\)`,
    ([kind, size]) => refusal(size, kind === "host"),
  ],
  [
    pattern`Failed to allocate % \(# bytes\) of (pinned|unified)`,
    ([size, kind]) => refusal(size, kind === "pinned"),
  ],
  [pattern`failed to alloc # bytes unified memory`, ([size]) => refusal(size, false)],
  [
    pattern`(?:failed to alloc # bytes on host|could not allocate pinned host memory of size: #)`,
    ([one, other]) => refusal(one ?? other, true),
  ],

  // Errors that are not about BFC, or are no failure.
  [
    pattern`(?:[NX]PU|MPS backend) out of memory(?=\. Tried to allocate| \(MPS allocated)`,
    () => ({
      remark: "This is PyTorch's error for another device than a CUDA or HIP GPU; bfc-sim cannot explain it.",
    }),
  ],
  [
    pattern`Out of memory allocating [\d,]{1,30} bytes \(allocated so far`,
    () => ({
      remark:
        "This is an error of CuPy's memory pool, which is another allocator than BFC; bfc-sim cannot explain it.",
    }),
  ],
  [
    pattern`(?:Ran out of memory in memory space (?:hbm|[vs]mem)|Attempting to (?:allocate|reserve) [\d.]{1,10}[BKMGT](?: at the bottom of memory)?\. That was not possible)`,
    () => ({
      remark:
        "This is an error of a TPU, whose memory is not managed by BFC; bfc-sim cannot explain it. Smaller batches, or more devices to shard over, need less of it.",
    }),
  ],
  [
    pattern`Allocation of \d{1,20} exceeds \d{1,2}\x25 of (?:free )?system memory`,
    () => ({
      remark:
        'The warning that an allocation exceeds a share of "system memory" is about the machine\'s RAM, and is not a failure.',
    }),
  ],
];
