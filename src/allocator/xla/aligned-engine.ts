import type { Extent } from "../../base/extents.js";
import { type Chunk, NONE } from "../chunks.js";
import { Engine } from "../engine.js";
import { smallestSplitSize } from "../split-rule.js";
import { alignedUp } from "./alignment.js";
import type { Ends } from "./ends.js";
import { ORDINARY, type Terms } from "./rules.js";

/** The classic rules, for requests that may also ask for an alignment, as they can since JAX 0.10.1. */
export class AlignedEngine extends Engine {
  /** Those of the request that is being served. */
  terms = ORDINARY;
  /** Null for a pool with one end. */
  readonly ends: Ends | null = null;

  allocateOn(terms: Terms, bytes: number, op: number, step: number, freedBefore: number): Chunk {
    if (terms !== ORDINARY && this.ends === null) this.heedAlignment();
    this.terms = terms;
    try {
      return this.allocate(bytes, op, step, freedBefore);
    } finally {
      this.terms = ORDINARY;
    }
  }

  /** Where a request would go in the pool as it stands; null if no free chunk can serve it. It changes nothing. */
  preview(terms: Terms, rounded: number): Extent | null {
    const chunk = this.search(terms, rounded, 0, null);
    return chunk === NONE ? null : this.cutOf(terms, chunk, rounded);
  }

  /** The best free chunk for the present request, besides the one at `address`. */
  runnerUp(address: number, rounded: number, freedBefore: number): Chunk {
    return this.search(this.terms, rounded, freedBefore, address);
  }

  /** Overriding these two from the start would cost every classic request a twentieth of its time. */
  private heedAlignment(): void {
    this.find = this.findAligned;
    this.carve = this.carveAligned;
  }

  private findAligned(rounded: number, freedBefore: number): Chunk {
    return this.terms === ORDINARY
      ? super.find(rounded, freedBefore)
      : this.search(this.terms, rounded, freedBefore, null);
  }

  private carveAligned(chunk: Chunk, rounded: number): Chunk {
    return this.terms === ORDINARY
      ? super.carve(chunk, rounded)
      : this.cut(chunk, this.cutOf(this.terms, chunk, rounded));
  }

  protected search({ alignment }: Terms, rounded: number, freedBefore: number, except: number | null): Chunk {
    const { chunks, bins } = this.pool;
    for (let chunk = bins.bestFit(rounded); chunk !== NONE; chunk = bins.after(chunk)) {
      const address = chunks.address(chunk);
      if (address === except || (freedBefore > 0 && chunks.stamp(chunk) > freedBefore)) continue;
      if (alignedUp(address, alignment) + rounded <= address + chunks.size(chunk)) return chunk;
    }
    return NONE;
  }

  /** The part of a free chunk that a request gets. */
  protected cutOf({ alignment }: Terms, chunk: Chunk, rounded: number): Extent {
    const { chunks } = this.pool;
    const address = alignedUp(chunks.address(chunk), alignment);
    return { address, size: this.looseSize(chunks.address(chunk) + chunks.size(chunk) - address, rounded) };
  }

  /** What the classic split rule hands out of so many bytes. */
  protected looseSize(bytes: number, rounded: number): number {
    return bytes >= smallestSplitSize(rounded, this.wasteCap) ? rounded : bytes;
  }

  /** Cuts a part out of a binned chunk. What lies below and above it stays free. */
  protected cut(source: Chunk, { address, size }: Extent): Chunk {
    const { pool } = this;
    let chunk = source;
    if (address > pool.chunks.address(source)) {
      pool.split(source, address - pool.chunks.address(source));
      pool.bins.add(source);
      chunk = pool.chunks.next(source);
    }
    if (size < pool.chunks.size(chunk)) pool.split(chunk, size);
    else pool.unbin(chunk);
    return chunk;
  }
}
