import type { TraceBuilder } from "../../model/builder.js";
import type { RandomSource } from "../random-source.js";
import { allocateTensor, isAlike, type Tensor } from "./tensors.js";

/** One piece of work, told by the memory that it touches. */
export interface Kernel {
  name: string;
  reads: readonly Tensor[];
  output?: Tensor;
  /** Memory that it needs only while it runs. */
  scratch?: readonly Tensor[];
  /** Inputs whose place the output may take, if nothing else will read them. */
  overwrites?: readonly Tensor[];
}

/** Runs kernels, and frees each tensor when its last reader has run. */
export class Executor {
  private readonly out: TraceBuilder;
  private readonly slots = new Map<Tensor, number>();

  constructor(out: TraceBuilder) {
    this.out = out;
  }

  run(kernels: readonly Kernel[], stepId: number): void {
    const step = this.out.labels.internStep(stepId);
    const lastReaders = new Map<Tensor, Kernel>();
    for (const kernel of kernels) {
      for (const tensor of kernel.reads) lastReaders.set(tensor, kernel);
      if (kernel.output) lastReaders.set(kernel.output, kernel);
    }
    for (const kernel of kernels) {
      const { name, reads, output, scratch = [], overwrites } = kernel;
      const isDone = (tensor: Tensor): boolean => lastReaders.get(tensor) === kernel && !tensor.isKept;
      if (output) {
        const spent = overwrites?.find((tensor) => isDone(tensor) && isAlike(tensor, output));
        this.slots.set(output, spent ? this.take(spent) : allocateTensor(this.out, output, name, step));
      }
      for (const slot of scratch.map((tensor) => allocateTensor(this.out, tensor, name, step)))
        this.out.free(slot);
      for (const tensor of output ? [...reads, output] : reads)
        if (isDone(tensor) && this.slots.has(tensor)) this.free(tensor);
    }
  }

  free(tensor: Tensor): void {
    this.out.free(this.take(tensor));
  }

  private take(tensor: Tensor): number {
    const slot = Number(this.slots.get(tensor));
    this.slots.delete(tensor);
    return slot;
  }
}

/**
 * One of the orders in which TensorFlow may run a graph. A thread goes on with the work that its last kernel
 * made ready, and nothing fixes which of several comes first.
 */
export function inDataflowOrder(kernels: readonly Kernel[], random: RandomSource): Kernel[] {
  const makers = new Map(kernels.map((kernel) => [kernel.output, kernel]));
  const followers = new Map(kernels.map((kernel): [Kernel, Kernel[]] => [kernel, []]));
  const waits = new Map<Kernel, number>();
  for (const kernel of kernels) {
    const earlier = kernel.reads.flatMap((tensor) => makers.get(tensor) ?? []);
    for (const each of earlier) followers.get(each)?.push(kernel);
    waits.set(kernel, earlier.length);
  }
  const isReadyNow = (kernel: Kernel): boolean =>
    waits.set(kernel, Number(waits.get(kernel)) - 1).get(kernel) === 0;
  const ready = random.shuffled(kernels.filter((kernel) => waits.get(kernel) === 0));
  const order: Kernel[] = [];
  for (let next = ready.pop(); next; next = ready.pop()) {
    order.push(next);
    ready.push(...random.shuffled(followers.get(next)?.filter(isReadyNow) ?? []));
  }
  return order;
}
