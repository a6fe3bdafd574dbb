import { BfcError } from "../base/errors.js";
import { type Labels, unsignedStep } from "../base/labels.js";

const MAX_LABELS = 16_000_000;

class Interner<T> {
  readonly values: (T | undefined)[] = [undefined];
  private readonly indexes = new Map<T, number>();

  indexOf(value: T): number {
    let index = this.indexes.get(value);
    if (index === undefined) {
      if (this.values.length > MAX_LABELS) {
        throw new BfcError("limit-exceeded", "a trace can have 16 million distinct names or steps at most");
      }
      index = this.values.push(value) - 1;
      this.indexes.set(value, index);
    }
    return index;
  }
}

/** Gives each distinct name and step id a small index. Index 0 stands for none. */
export class LabelTable implements Labels {
  private readonly texts = new Interner<string>();
  private readonly steps = new Interner<bigint>();

  internText(text: string): number {
    return text === "" ? 0 : this.texts.indexOf(text);
  }

  internStep(stepId: number | bigint): number {
    return this.steps.indexOf(unsignedStep(stepId));
  }

  text(index: number): string | undefined {
    return this.texts.values[index];
  }

  step(index: number): bigint | undefined {
    return this.steps.values[index];
  }
}
