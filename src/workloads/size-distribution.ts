import { badOption } from "../base/errors.js";
import { formatBytes, MiB } from "../base/units.js";
import { choice, size, type ValuesOf } from "./definition.js";
import type { RandomSource } from "./random-source.js";

export const SIZE_PARAMETERS = {
  sizes: choice(["log-uniform", "uniform", "powers-of-two", "bimodal"], "how request sizes are spread"),
  minSize: size(1, "the smallest request"),
  maxSize: size(16 * MiB, "the largest request"),
};
type SizeValues = ValuesOf<typeof SIZE_PARAMETERS>;

export function checkSizeRange({ sizes, minSize, maxSize }: SizeValues): void {
  const range = `${formatBytes(minSize)} and ${formatBytes(maxSize)}`;
  if (minSize > maxSize) throw badOption(`the smallest and largest sizes, ${range}, are the wrong way round`);
  if (sizes === "powers-of-two" && powersOfTwo(minSize, maxSize).length === 0) {
    throw badOption(`no power of two lies between ${range}`);
  }
}

export function sizeDistribution(
  random: RandomSource,
  { sizes, minSize, maxSize }: SizeValues,
): () => number {
  switch (sizes) {
    case "uniform":
      return () => random.between(minSize, maxSize);
    case "powers-of-two": {
      const powers = powersOfTwo(minSize, maxSize);
      return () => powers[random.below(powers.length)];
    }
    case "bimodal": {
      // Nine in ten come from the bottom thousandth of the range, and the rest from its top half.
      const span = maxSize - minSize;
      return () =>
        random.chance(0.9) ? minSize + random.below(span / 1000) : maxSize - random.below(span / 2);
    }
    default:
      return random.logUniform(minSize, maxSize);
  }
}

function powersOfTwo(low: number, high: number): number[] {
  const powers: number[] = [];
  for (let power = 1; power <= high; power *= 2) if (power >= low) powers.push(power);
  return powers;
}
