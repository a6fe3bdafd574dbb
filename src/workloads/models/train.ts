import type { TraceBuilder } from "../../model/builder.js";
import { allocateTensor, type Graph, type Op, type Tensor } from "./graph.js";

/** Trains with Adam for ever, and yields after each step. `graphAt` gives a step's forward pass. */
export function* train(out: TraceBuilder, graphAt: (stepId: number) => Graph): Generator<void> {
  for (let stepId = 1; ; stepId++) {
    const { ops } = graphAt(stepId);
    if (stepId === 1) allocateState(out, ops);
    new Step(out, stepId).run(ops);
    yield;
  }
}

function allocateState(out: TraceBuilder, ops: Op[]): void {
  const step = out.labels.internStep(0);
  for (const owner of ["variables", "adam/momentum", "adam/velocity"]) {
    for (const { name, weights } of ops) {
      for (const weight of weights) allocateTensor(out, weight, `${owner}/${name}`, step);
    }
  }
}

/** A tensor is freed when its last reader has run, as TensorFlow's executor does. */
class Step {
  private readonly out: TraceBuilder;
  private readonly step: number;
  private readonly readers = new Map<Tensor, number>();
  private readonly slots = new Map<Tensor, number>();
  private readonly gradients = new Map<Tensor, number>();

  constructor(out: TraceBuilder, stepId: number) {
    this.out = out;
    this.step = out.labels.internStep(stepId);
  }

  run(ops: Op[]): void {
    for (const tensor of ops.flatMap((op) => [op.output, ...op.inputs, ...op.saved])) {
      this.readers.set(tensor, (this.readers.get(tensor) ?? 0) + 1);
    }
    for (const op of ops) this.forward(op);
    const trainable = new Set(
      ops.filter((op) => op.inputs.length + op.weights.length > 0).map((op) => op.output),
    );
    const updates = ops.toReversed().flatMap((op) => this.backward(op, trainable));
    for (const { name, weight, gradient } of updates) {
      // Adam works out a change to each moment before it applies them.
      this.withScratch([weight, weight], `adam/update/${name}`, () => this.out.free(gradient));
    }
  }

  private forward({ name, output, inputs, scratch }: Op): void {
    this.slots.set(output, this.allocate(output, name));
    this.withScratch(scratch, name);
    for (const tensor of [...inputs, output]) this.release(tensor);
  }

  private backward(op: Op, trainable: Set<Tensor>): { name: string; weight: Tensor; gradient: number }[] {
    const name = `gradient_tape/${op.name}`;
    const updates = op.weights.map((weight) => ({
      name: op.name,
      weight,
      gradient: this.allocate(weight, name),
    }));
    for (const input of op.inputs.filter((tensor) => trainable.has(tensor))) {
      const gradient = this.allocate(input, name);
      // A second gradient of one tensor is added to the first.
      if (this.gradients.has(input)) this.out.free(gradient);
      else this.gradients.set(input, gradient);
    }
    if (trainable.has(op.output)) this.withScratch(op.scratch, name);
    const incoming = this.gradients.get(op.output);
    if (incoming !== undefined) this.out.free(incoming);
    for (const tensor of op.saved) this.release(tensor);
    return updates;
  }

  private withScratch(tensors: Tensor[], name: string, work?: () => void): void {
    const slots = tensors.map((tensor) => this.allocate(tensor, name));
    work?.();
    for (const slot of slots) this.out.free(slot);
  }

  private allocate(tensor: Tensor, name: string): number {
    return allocateTensor(this.out, tensor, name, this.step);
  }

  private release(tensor: Tensor): void {
    const left = Number(this.readers.get(tensor)) - 1;
    this.readers.set(tensor, left);
    if (left === 0) this.out.free(Number(this.slots.get(tensor)));
  }
}
