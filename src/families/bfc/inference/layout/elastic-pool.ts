import { type Chunk, IN_USE, NONE, UNBINNED } from "../../../../allocator/chunks.js";
import { Pool } from "../../../../allocator/pool.js";
import { type Extent, tileRegion } from "../../../../base/extents.js";
import type { Footprint } from "./footprint.js";
import { AT_START, type Span } from "./spans.js";

/** A span as it stands at one moment of a walk. */
export interface Stretchable {
  readonly span: Span;
  readonly index: number;
  /** Empty chunks that are always in use, so that nothing merges past the span's ends. */
  readonly floor: Chunk;
  readonly roof: Chunk;
  top: number;
  /** The key in the span's `tops` that holds now. */
  since: number;
}

/** The allocator's own chunks and bins, laid over spans whose ends can be moved in mid-run. */
export class ElasticPool {
  readonly parts: Stretchable[];
  /** The chunk of each live slot. */
  readonly bySlot: Chunk[] = [];
  private readonly pool = new Pool(null, null);
  private readonly byWall = new Map<Chunk, Stretchable>();
  readonly chunks = this.pool.chunks;
  readonly bins = this.pool.bins;

  constructor(spans: readonly Span[], older: Footprint["older"]) {
    this.parts = spans.map((span, index) => {
      const top = span.tops.get(AT_START) as number;
      const floor = this.insertAfter(NONE, span.bottom, 0);
      let last = floor;
      for (const { address, size, live } of tileRegion(
        { address: span.bottom, size: top - span.bottom },
        older,
      )) {
        last = this.insertAfter(last, address, size);
        if (live) this.bySlot[live.slot] = last;
        else this.bins.add(last);
      }
      const part = { span, index, floor, roof: this.insertAfter(last, top, 0), top, since: AT_START };
      this.byWall.set(floor, part).set(part.roof, part);
      return part;
    });
  }

  /** The span whose highest chunk this is, if it is one's. */
  toppedBy(chunk: Chunk): Stretchable | undefined {
    return this.byWall.get(this.chunks.next(chunk));
  }

  foundedOn(chunk: Chunk): Stretchable | undefined {
    return this.byWall.get(this.chunks.previous(chunk));
  }

  /** Where the free memory at the top of a span starts. */
  tailOf({ roof, top }: Stretchable): number {
    const last = this.chunks.previous(roof);
    return this.chunks.isInUse(last) ? top : this.chunks.address(last);
  }

  extentOf(chunk: Chunk): Extent {
    return { address: this.chunks.address(chunk), size: this.chunks.size(chunk) };
  }

  /** Adds free memory above a span, and returns the chunk that holds it. */
  raise(part: Stretchable, top: number): Chunk {
    const added = this.insertAfter(this.chunks.previous(part.roof), part.top, top - part.top);
    part.top = top;
    part.span.tops.set(part.since, top);
    return this.release(added);
  }

  lower({ span, floor }: Stretchable, bytes: number): Chunk {
    span.bottom -= bytes;
    return this.release(this.insertAfter(floor, span.bottom, bytes));
  }

  take(chunk: Chunk, size: number, slot: number): void {
    if (size < this.chunks.size(chunk)) this.pool.split(chunk, size);
    else this.bins.remove(chunk);
    this.chunks.setState(chunk, IN_USE);
    this.bySlot[slot] = chunk;
  }

  release(chunk: Chunk): Chunk {
    this.chunks.setState(chunk, UNBINNED);
    return this.pool.coalesce(chunk, false);
  }

  /** Takes a span out of the bins if all of it is free, and says whether it was. */
  removeIfEmpty(part: Stretchable): boolean {
    const isEmpty = part.top > part.span.bottom && this.tailOf(part) === part.span.bottom;
    if (isEmpty) this.bins.remove(this.chunks.next(part.floor));
    return isEmpty;
  }

  private insertAfter(previous: Chunk, address: number, size: number): Chunk {
    const { chunks } = this;
    const chunk = chunks.acquire();
    const next = previous === NONE ? NONE : chunks.next(previous);
    chunks.setAddress(chunk, address);
    chunks.setSize(chunk, size);
    chunks.setState(chunk, IN_USE);
    chunks.setPrevious(chunk, previous);
    chunks.setNext(chunk, next);
    if (previous !== NONE) chunks.setNext(previous, chunk);
    if (next !== NONE) chunks.setPrevious(next, chunk);
    return chunk;
  }
}
