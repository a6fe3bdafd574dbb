import type { TraceBuilder } from "../../model/builder.js";
import { count } from "../definition.js";
import { RandomSource } from "../random-source.js";
import { Executor, inDataflowOrder, type Kernel } from "./executor.js";
import { Graph, type Weight } from "./graph.js";
import { type DataType, keptLike, type Tensor, tensorLike } from "./tensors.js";

export const STEPS = count(12, 1e9, "training steps; --events overrides the default");

/** Builds a step's forward pass, and returns its loss. */
type Model = (graph: Graph, stepId: number) => Tensor;

/** Trains with Adam as Keras does under TensorFlow, for ever, and yields after each step. */
export function* train(
  out: TraceBuilder,
  random: RandomSource,
  dataType: DataType,
  model: Model,
): Generator<void> {
  const executor = new Executor(out);
  // A process keeps to much the same order in every step, and the next process finds another.
  const orderSeed = String(random.uniform());
  const [weights, moments] = [new Map<string, Weight>(), new Map<string, Tensor[]>()];
  for (let stepId = 1; ; stepId++) {
    const graph = new Graph(weights, dataType);
    const loss = model(graph, stepId);
    if (stepId === 1) {
      const made = [...weights.values()];
      executor.run([...made.flatMap(initialise), ...made.map((weight) => zeroMoments(weight, moments))], 0);
    }
    graph.backward(loss, (weight, gradient) => {
      const updated = adamUpdate(graph.kernels, weight, moments.get(weight.name) ?? [], gradient);
      weights.set(weight.name, updated.weight);
      moments.set(weight.name, updated.moments);
    });
    executor.run(inDataflowOrder(graph.kernels, new RandomSource(orderSeed)), stepId);
    for (const input of graph.inputs) executor.free(input);
    yield;
  }
}

/** A matrix is drawn, scaled and shifted. The first two results leave a hole below it. */
function initialise(weight: Weight): Kernel[] {
  const name = `variables/${weight.name}`;
  if (weight.shape.length === 1) return [{ name, reads: [], output: weight }];
  const [drawn, scaled] = [tensorLike(weight), tensorLike(weight)];
  return [
    { name, reads: [], output: drawn },
    { name, reads: [drawn], output: scaled },
    { name, reads: [scaled, drawn], output: weight },
  ];
}

/** Both moments start as one constant, until the first update parts them. */
function zeroMoments(weight: Weight, moments: Map<string, Tensor[]>): Kernel {
  const output = keptLike(weight);
  moments.set(weight.name, [output, output]);
  return { name: `adam/moments/${weight.name}`, reads: [], output };
}

/** It works out a change to each moment, and then one to the weight from a term of each. */
function adamUpdate(
  kernels: Kernel[],
  weight: Weight,
  moments: readonly Tensor[],
  gradient: Tensor,
): { weight: Weight; moments: Tensor[] } {
  const made = (part: string, reads: Tensor[], overwrites: Tensor[] = []): Tensor => {
    const output = tensorLike(weight);
    kernels.push({ name: `adam/${part}/${weight.name}`, reads, output, overwrites });
    return output;
  };
  // A variable that another kernel has yet to read is copied. It then stays wherever there was room in
  // mid-step, and pins the holes of later steps.
  const assigned = (owner: string, variable: Tensor, change: Tensor): Tensor => {
    const output = keptLike(variable);
    variable.isKept = false;
    kernels.push({
      name: `${owner}/${weight.name}`,
      reads: [variable, change],
      output,
      overwrites: [variable],
    });
    return output;
  };
  const updated = moments.map((moment) =>
    assigned("adam/moments", moment, made("change", [gradient], [gradient])),
  );
  const terms = updated.map((moment) => made("term", [moment]));
  const next = assigned("variables", weight, made("step", terms, terms));
  return { weight: Object.assign(next, { name: weight.name }), moments: updated };
}
