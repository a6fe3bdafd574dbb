import type { Kernel } from "./executor.js";
import { type DataType, isAlike, keptLike, type Tensor, tensorLike } from "./tensors.js";

export interface Weight extends Tensor {
  readonly name: string;
}

/** How an op uses memory, beyond its output. */
export interface Op {
  /** Default: that of its first input. */
  dataType?: DataType;
  /** What the gradient of an input reads, which must live until then. */
  saves?(input: Tensor, output: Tensor): Tensor[];
  /** Memory that it needs only while it runs, and only while a gradient of it does. */
  scratch?: Tensor[];
  gradientScratch?: Tensor[];
  /** Whether it, and its gradients, can work in place. */
  isElementwise?: boolean;
  /** A sum hands its gradient on as it is. */
  isSum?: boolean;
}

export const SAVES_INPUT: Op = { saves: (input) => [input] };
export const SAVES_OUTPUT: Op = { saves: (_, output) => [output] };

/** What a framework does with each weight's gradient. */
type OnGradient = (weight: Weight, gradient: Tensor) => void;

/** A forward pass, told by its shapes alone, as the kernels that run it and then its gradients. */
export class Graph {
  readonly kernels: Kernel[] = [];
  /** What the caller passes in, and holds until the step is over. */
  readonly inputs: Tensor[] = [];
  /** By name. They outlast the graph. */
  private readonly weights: Map<string, Weight>;
  private readonly dataType: DataType;
  /** An eager framework runs each op whole and in turn, and overwrites only the sum of two gradients. */
  private readonly isEager: boolean;
  private readonly trainable = new Set<Tensor>();
  private readonly gradients = new Map<Tensor, Tensor>();
  private tape: ((onGradient: OnGradient) => void)[] = [];

  constructor(weights: Map<string, Weight>, dataType: DataType, { isEager = false } = {}) {
    [this.weights, this.dataType, this.isEager] = [weights, dataType, isEager];
  }

  tensor(shape: readonly number[], dataType = this.dataType): Tensor {
    return { shape, dataType };
  }

  weight(name: string, shape: readonly number[]): Weight {
    const weight = this.weights.get(name) ?? { ...this.tensor(shape), name, isKept: true };
    this.weights.set(name, weight);
    this.trainable.add(weight);
    this.tape.push((onGradient) => onGradient(weight, this.gradients.get(weight) as Tensor));
    return weight;
  }

  input(name: string, shape: readonly number[], dataType?: DataType): Tensor {
    const input = this.source(`input/${name}`, keptLike(this.tensor(shape, dataType)));
    this.inputs.push(input);
    return input;
  }

  /** A tensor that needs no gradient, such as a dropout mask. */
  source(name: string, output: Tensor, more: Partial<Kernel> = {}): Tensor {
    this.kernels.push({ name, reads: [], output, ...more });
    return output;
  }

  /** Keeps tensors until here, as a variable of the program does. */
  hold(...reads: Tensor[]): void {
    this.kernels.push({ name: "", reads });
  }

  add(name: string, shape: readonly number[], inputs: Tensor[], op: Op = {}): Tensor {
    const output = this.tensor(shape, op.dataType ?? inputs[0].dataType);
    const overwrites = op.isElementwise && !this.isEager ? inputs : [];
    this.kernels.push({ name, reads: inputs, output, scratch: op.scratch, overwrites });
    const trained = inputs.filter((input) => this.trainable.has(input));
    if (trained.length === 0) return output;
    this.trainable.add(output);
    this.tape.push(() => this.differentiate(`gradients/${name}`, trained, output, op));
    return output;
  }

  /** An op on each element, of the first input's shape. */
  map(name: string, inputs: Tensor[], op: Op = {}): Tensor {
    return this.add(name, inputs[0].shape, inputs, { isElementwise: true, ...op });
  }

  sum(name: string, ...terms: Tensor[]): Tensor {
    return this.map(name, terms, { isSum: true });
  }

  /** A factor's gradient reads the other factor. With no shape, it is the product of elements. */
  product(name: string, factors: [Tensor, Tensor], shape?: readonly number[], op: Op = {}): Tensor {
    const saves = (input: Tensor): Tensor[] => factors.filter((factor) => factor !== input);
    return shape
      ? this.add(name, shape, factors, { saves, ...op })
      : this.map(name, factors, { saves, ...op });
  }

  /** Saves nothing but its input, and runs again when its gradient is due. */
  checkpointed(input: Tensor, block: (input: Tensor) => Tensor): Tensor {
    const record = (): [Tensor, Graph["tape"]] => {
      const outer = this.tape;
      this.tape = [];
      const recorded: [Tensor, Graph["tape"]] = [block(input), this.tape];
      this.tape = outer;
      return recorded;
    };
    const [output] = record();
    this.tape.push((onGradient) => {
      const [again, tape] = record();
      this.gradients.set(again, this.gradients.get(output) as Tensor);
      for (const undo of tape.toReversed()) undo(onGradient);
      this.hold(input);
    });
    return output;
  }

  backward(loss: Tensor, onGradient: OnGradient): void {
    this.gradients.set(loss, loss);
    for (const undo of this.tape.toReversed()) undo(onGradient);
  }

  private differentiate(name: string, inputs: Tensor[], output: Tensor, op: Op): void {
    const incoming = this.gradients.get(output) as Tensor;
    const readFor = (input: Tensor): Tensor[] => [incoming, ...(op.saves?.(input, output) ?? [])];
    const { isEager } = this;
    // A factor that was broadcast gets its gradient at full size, and then sums it.
    const isBroadcast = (input: Tensor): boolean =>
      op.isElementwise === true && !op.isSum && input.shape.join() !== output.shape.join();
    const fullSize = inputs.map((input) =>
      op.isSum && isAlike(input, output)
        ? incoming
        : this.source(name, tensorLike(isBroadcast(input) ? output : input), {
            reads: readFor(input),
            scratch: isEager ? [] : op.gradientScratch,
            overwrites: op.isElementwise && !isEager ? readFor(input) : [],
          }),
    );
    const gradients = inputs.map((input, at) =>
      isBroadcast(input) ? this.source(name, tensorLike(input), { reads: [fullSize[at]] }) : fullSize[at],
    );
    if (isEager) this.kernels.push({ name, reads: inputs.flatMap(readFor), scratch: op.gradientScratch });
    for (const [at, input] of inputs.entries()) {
      const earlier = this.gradients.get(input);
      const reads = [earlier as Tensor, gradients[at]];
      this.gradients.set(
        input,
        earlier ? this.source(name, tensorLike(input), { reads, overwrites: reads }) : gradients[at],
      );
    }
  }
}
