import type { Extent } from "../../base/extents.js";
import type { PoolEnd } from "./rules.js";

export type Tag = PoolEnd | "central_gap";

/**
 * Where the two ends of a pool have got to. XLA tags each chunk, but the lower chunks always lie
 * below the gap and the upper ones above it, so two addresses tell every tag.
 */
export class Ends {
  /** The start of the first region. Any other region belongs to the upper end. */
  base = 0;
  /** The gap is the one free chunk between these. There is none while they are equal. */
  lowerEnd = 0;
  upperStart = 0;
  /** The lower end never passes this: the end of the pool before it first grew. */
  fence = 0;

  get gapBytes(): number {
    return this.upperStart - this.lowerEnd;
  }

  tagOf(address: number): Tag {
    return tagAt(this, address);
  }

  /** Makes a free chunk the gap. */
  openAt({ address, size }: Extent): void {
    this.lowerEnd = address;
    this.upperStart = address + size;
  }
}

export function tagAt(
  { base, lowerEnd, upperStart }: Pick<Ends, "base" | "lowerEnd" | "upperStart">,
  address: number,
): Tag {
  if (address < base || address >= upperStart) return "upper";
  return address < lowerEnd ? "lower" : "central_gap";
}
