import type { Extent } from "../../base/extents.js";
import type { Labels } from "../../base/labels.js";
import { type Chunk, NONE } from "../chunks.js";
import { type AllocatorOptions, checkedOptions } from "../options.js";
import { AlignedEngine } from "./aligned-engine.js";
import { alignedDown, alignedUp } from "./alignment.js";
import { Ends } from "./ends.js";
import { endFor, type PoolEnd, type Terms } from "./rules.js";
import { TwoEndedGrowth } from "./two-ended-growth.js";

/**
 * A pool that is filled from both ends: ordinary buffers from one, and collective ones from the other.
 * The gap between them stays in the bins like any free chunk, and only the search treats it apart.
 */
export class TwoEndedEngine extends AlignedEngine {
  override readonly ends = new Ends();
  declare growth: TwoEndedGrowth;

  constructor(options: Required<AllocatorOptions>, labels: Labels) {
    super(options, labels);
    this.growth = new TwoEndedGrowth(this.pool, options, this.ends, () => this.terms);
    if (options.rules === "two-ended-swapped") this.pool.bins.preferHighAddresses();
  }

  /** A chunk that is freed at the inner edge of its end goes back to the gap, with its free neighbours. */
  override free(chunk: Chunk): void {
    const { ends, pool } = this;
    const { chunks } = pool;
    const address = chunks.address(chunk);
    const previous = chunks.previous(chunk);
    // A region that was not joined to the first is no part of the gap, even if it touches it.
    const startsLaterRegion = previous === NONE && address >= ends.fence;
    const isAtEdge =
      (address + chunks.size(chunk) === ends.lowerEnd && address >= ends.base) ||
      (address === ends.upperStart && !startsLaterRegion);
    const merged = previous === NONE || chunks.isInUse(previous) ? chunk : previous;
    super.free(chunk);
    if (isAtEdge) ends.openAt({ address: chunks.address(merged), size: chunks.size(merged) });
  }

  protected override find(rounded: number): Chunk {
    if (this.options.allowGrowth && this.pool.bytes === 0) this.growth.takeInitialSize();
    return this.search(this.terms, rounded, 0, null);
  }

  protected override carve(source: Chunk, rounded: number): Chunk {
    const { ends, terms } = this;
    const part = this.cutOf(terms, source, rounded);
    if (ends.tagOf(part.address) === "central_gap") {
      if (this.endOf(terms) === "lower") ends.lowerEnd = part.address + part.size;
      else ends.upperStart = part.address;
    }
    return this.cut(source, part);
  }

  /** The smallest hole of the request's own end. The gap serves only if there is none, however small it is. */
  protected override search(
    terms: Terms,
    rounded: number,
    _freedBefore: number,
    except: number | null,
  ): Chunk {
    const { chunks, bins } = this.pool;
    const end = this.endOf(terms);
    // The bins of a swapped pool put high addresses first, and its lower end wants the lowest.
    const takesLastOfSize = end === "lower" && this.options.rules === "two-ended-swapped";
    let [hole, gap] = [NONE, NONE];
    for (let chunk = bins.bestFit(rounded); chunk !== NONE; chunk = bins.after(chunk)) {
      if (hole !== NONE && chunks.size(chunk) > chunks.size(hole)) break;
      const address = chunks.address(chunk);
      if (address === except || alignedUp(address, terms.alignment) + rounded > this.reachIn(chunk, end))
        continue;
      const tag = this.ends.tagOf(address);
      if (tag === "central_gap") gap = chunk;
      if (tag !== end) continue;
      hole = chunk;
      if (!takesLastOfSize) break;
    }
    return hole === NONE ? gap : hole;
  }

  /** Each end cuts from its own side. Ordinary buffers follow the classic split rule, and collective ones get no padding. */
  protected override cutOf(terms: Terms, chunk: Chunk, rounded: number): Extent {
    const end = this.endOf(terms);
    const top = this.reachIn(chunk, end);
    const first = alignedUp(this.pool.chunks.address(chunk), terms.alignment);
    const sizeFrom = (address: number): number =>
      terms.collective ? rounded : this.looseSize(top - address, rounded);
    const address =
      end === "lower" || sizeFrom(first) > rounded ? first : alignedDown(top - rounded, terms.alignment);
    return { address, size: sizeFrom(address) };
  }

  private endOf({ collective }: Terms): PoolEnd {
    return endFor(this.options.rules, collective);
  }

  /** Where a free chunk ends, as far as one end of the pool may use it. */
  private reachIn(chunk: Chunk, end: PoolEnd): number {
    const top = this.pool.chunks.address(chunk) + this.pool.chunks.size(chunk);
    return end === "lower" ? Math.min(top, this.ends.fence) : top;
  }
}

export function createEngine(options: AllocatorOptions, labels: Labels): AlignedEngine {
  const checked = checkedOptions(options);
  return checked.rules === "classic"
    ? new AlignedEngine(checked, labels)
    : new TwoEndedEngine(checked, labels);
}
