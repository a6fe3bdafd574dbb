import type { GrowthStep } from "../../../../allocator/restore.js";
import type { Extent } from "../../../../base/extents.js";

/** A pool in mid-run, from which the allocator gives every address of a trace. Other layouts may do so too. */
export interface Layout {
  /** In order of address. Whatever in them is not a start block or unknown is free. */
  readonly regions: readonly Extent[];
  /** Memory that the trace never touches. It stands for the bytes in use that no free accounts for. */
  readonly unknown: readonly Extent[];
  /** What the pool did for each request that no free chunk could serve, in order. */
  readonly growth: readonly GrowthStep[];
  readonly peakPoolBytes: number;
  /** For a pool with two ends: the free memory between them, which may be none. */
  readonly gap?: Extent;
  /** For a preallocated pool: its fraction, and the least limit that leaves some free memory above all that is live at the start. */
  readonly preallocated?: { readonly fragmentationFraction: number; readonly leastLimit: number };
}
