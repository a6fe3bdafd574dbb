import seedrandom from "seedrandom";

// Enough to reach every whole number in a range of a million to one.
const ROOT_COUNT = 24;

/**
 * Seeded draws that are the same in every JavaScript engine. They use only arithmetic and square
 * roots, which IEEE 754 fixes to the bit; `Math.pow`, `Math.exp` and `Math.log` vary.
 */
export class RandomSource {
  /** From 0 up to, but not including, 1. */
  readonly uniform: () => number;

  constructor(seed: string) {
    this.uniform = seedrandom.alea(seed);
  }

  below(count: number): number {
    return Math.floor(this.uniform() * count);
  }

  /** Both ends included. */
  between(low: number, high: number): number {
    return low + this.below(high - low + 1);
  }

  chance(probability: number): boolean {
    return this.uniform() < probability;
  }

  shuffled<T>(items: readonly T[]): T[] {
    const mixed = [...items];
    for (let last = mixed.length - 1; last > 0; last--) {
      const other = this.below(last + 1);
      [mixed[last], mixed[other]] = [mixed[other], mixed[last]];
    }
    return mixed;
  }

  /** Draws whole numbers from `low` to `high`, each doubling as likely as the next. */
  logUniform(low: number, high: number): () => number {
    // ratio^u is the product of the ratio's 2nd, 4th, 8th… roots, picked by the binary digits of u.
    const factors = new Float64Array(ROOT_COUNT * 2).fill(1);
    for (let digit = 0, root = (high + 1) / low; digit < ROOT_COUNT; digit++) {
      root = Math.sqrt(root);
      factors[digit * 2 + 1] = root;
    }
    return () => {
      const digits = this.below(1 << ROOT_COUNT);
      let value = low;
      for (let digit = 0; digit < ROOT_COUNT; digit++) value *= factors[digit * 2 + ((digits >> digit) & 1)];
      return Math.min(high, Math.floor(value));
    };
  }

  /** Exponential with mean 1, by von Neumann's method: accept a draw if its falling run has odd length. */
  exponential(): number {
    for (let whole = 0; ; whole++) {
      const first = this.uniform();
      let length = 1;
      for (let last = first, next = this.uniform(); next < last; last = next, next = this.uniform()) length++;
      if (length % 2 === 1) return whole + first;
    }
  }
}
