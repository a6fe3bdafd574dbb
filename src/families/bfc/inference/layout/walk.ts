import { type Chunk, NONE } from "../../../../allocator/chunks.js";
import type { GrowthStep } from "../../../../allocator/restore.js";
import { MIN_CHUNK_SIZE, roundDown, roundUp } from "../../../../allocator/sizes.js";
import { smallestSplitSize } from "../../../../allocator/split-rule.js";
import { sumOf } from "../../../../base/arrays.js";
import type { Extent } from "../../../../base/extents.js";
import { ALLOC, FAILED_ALLOC, FREE } from "../../../../model/events.js";
import type { Trace } from "../../../../model/trace.js";
import { ElasticPool, type Stretchable } from "./elastic-pool.js";
import type { Footprint } from "./footprint.js";
import { type Hypothesis, highestTop, type Span, spanIndexAt } from "./spans.js";

/** An event that the spans cannot explain, and the free chunks that are to blame. */
export interface Conflict {
  event: number;
  suspects: Extent[];
}

/** What stays the same from one walk to the next. */
export interface Puzzle extends Footprint {
  trace: Trace;
  wasteCap: number;
  /** The most that the spans may hold in all: at the start, and at any time. */
  roomAtStart: number;
  room: number;
}

const RIVALS_KEPT = 3;

/**
 * One pass over the events, which follows the recorded addresses. Wherever the allocator would have
 * chosen otherwise, it adds just enough free memory to the end of a span. Memory is only ever added,
 * so a walk that adds none has found the least layout that the hypothesis allows.
 */
export class Walk {
  /** The first event at which this walk added memory; null if it added none. */
  firstChange: Conflict | null = null;
  readonly growth: GrowthStep[] = [];
  peakBytes = 0;
  /** The free bytes at the top of each span, at the start. */
  readonly tails: number[];
  /** Counts events and chunks that were looked at, for the search's budget. */
  work = 0;
  private event = 0;
  private bytes: number;
  private overflow: number | null = null;
  private readonly puzzle: Puzzle;
  private readonly hypothesis: Hypothesis;
  private readonly spans: readonly Span[];
  private readonly pool: ElasticPool;
  /** The spans that could yet be given back, with the one that is used last at the front. */
  private readonly mayReturn: Stretchable[];

  constructor(puzzle: Puzzle, hypothesis: Hypothesis, spans: readonly Span[]) {
    this.puzzle = puzzle;
    this.hypothesis = hypothesis;
    this.spans = spans;
    this.pool = new ElasticPool(spans, puzzle.older);
    const { parts } = this.pool;
    this.mayReturn = hypothesis.collects ? parts.toSorted((a, b) => b.span.lastUse - a.span.lastUse) : [];
    this.bytes = this.peakBytes = sumOf(parts, ({ span, top }) => top - span.bottom);
    this.tails = parts.map((part) => part.top - this.pool.tailOf(part));
    this.work = puzzle.older.length + spans.length;
    if (this.bytes > puzzle.roomAtStart) this.overflow = 0;
  }

  run(): Conflict | null {
    const { pool } = this;
    for (const { kind, slot, bytes, address, chunkBytes, length } of this.puzzle.trace.batches()) {
      for (let index = 0; index < length; index++, this.event++, this.work++) {
        const rounded = roundUp(bytes[index]);
        let suspects: Extent[] | null = null;
        if (kind[index] === FREE) {
          if ((pool.bySlot[slot[index]] ?? NONE) !== NONE) pool.release(pool.bySlot[slot[index]]);
        } else if (rounded === 0) {
          if (kind[index] === ALLOC) pool.bySlot[slot[index]] = NONE;
        } else if (kind[index] === FAILED_ALLOC) {
          suspects = this.fail(rounded);
        } else {
          suspects = this.allocate(
            rounded,
            Number(address?.[index]),
            Number(chunkBytes?.[index]),
            slot[index],
          );
        }
        if (suspects) return { event: this.event, suspects };
      }
    }
    // A region whose end is known had reached it by the end.
    for (const part of pool.parts) if (part.top < part.span.end) this.raise(part, part.span.end, []);
    return this.overflow === null ? null : { event: this.overflow, suspects: [] };
  }

  private fail(rounded: number): Extent[] | null {
    const fitting = this.pool.bins.bestFit(rounded);
    if (fitting !== NONE) return [this.pool.extentOf(fitting)];
    this.growth.push({ returned: this.giveBack(), added: null });
    return null;
  }

  /** Returns the chunks to blame if the request cannot have gone where it did. */
  private allocate(rounded: number, address: number, size: number, slot: number): Extent[] | null {
    const { pool } = this;
    const { chunks, bins } = pool;
    let chunk = bins.bestFit(rounded);
    const fitting = chunk;
    for (; chunk !== NONE && chunks.address(chunk) !== address; this.work++) chunk = bins.after(chunk);
    if (chunk === NONE || chunks.size(chunk) < size) chunk = this.extend(address, size, fitting);
    const splitFrom = smallestSplitSize(rounded, this.puzzle.wasteCap);
    if (chunk === NONE || size < rounded || size >= splitFrom) return [];

    if (chunks.size(chunk) > size && (size > rounded || chunks.size(chunk) < splitFrom)) {
      // A chunk that was split is at least so large. One that was handed out whole is no larger than it was.
      const part = size === rounded ? pool.toppedBy(chunk) : undefined;
      const chosen = [pool.extentOf(chunk)];
      if (!part || !this.raiseOrLink(part, address + roundUp(splitFrom), chosen)) return chosen;
    }
    if (this.isGap(chunk)) {
      const best = bins.bestFit(rounded);
      const other = best === chunk ? bins.after(chunk) : best;
      if (other !== NONE) return [pool.extentOf(other)];
    }
    for (let better = bins.bestFit(rounded); better !== chunk; this.work++) {
      const next = bins.after(better);
      const suspects = [pool.extentOf(chunk), pool.extentOf(better)];
      if (!this.isGap(better) && !this.outgrow(better, suspects[0])) return suspects;
      better = next;
    }
    pool.take(chunk, size, slot);
    return null;
  }

  /** The gap serves only a request that no hole can. */
  private isGap(chunk: Chunk): boolean {
    return this.hypothesis.gap === "touched" && this.pool.toppedBy(chunk)?.index === this.spans.length - 1;
  }

  /** The request lies beyond the top of its span. The pool grew for it, unless some chunk could have served. */
  private extend(address: number, size: number, fitting: Chunk): Chunk {
    const { pool } = this;
    const part = pool.parts[spanIndexAt(this.spans, address)];
    const { span, top } = part;
    if (pool.tailOf(part) !== address || address + size <= top) return NONE;
    const least = this.hypothesis.joins ? address + size : span.end;
    if (fitting !== NONE) return this.raise(part, least, [pool.extentOf(fitting)]);

    const returned = this.giveBack();
    part.since = this.event;
    const chunk = pool.raise(part, Math.max(least, span.tops.get(this.event) ?? 0));
    this.growth.push({ returned, added: { address: top, size: part.top - top, joins: top > span.bottom } });
    this.bytes += part.top - top;
    this.peakBytes = Math.max(this.peakBytes, this.bytes);
    if (this.bytes > this.puzzle.room) this.overflow ??= this.event;
    return chunk;
  }

  /** Garbage collection may have taken any span that is empty and is never used again. */
  private giveBack(): Extent[] {
    const { mayReturn, pool } = this;
    const returned: Extent[] = [];
    while (mayReturn.length > 0 && mayReturn[mayReturn.length - 1].span.lastUse < this.event) {
      const part = mayReturn.pop() as Stretchable;
      if (pool.removeIfEmpty(part))
        returned.push({ address: part.span.bottom, size: part.top - part.span.bottom });
    }
    this.bytes -= sumOf(returned, ({ size }) => size);
    return returned;
  }

  /** Stretches a chunk that was passed over until it is a worse fit than the chosen one. */
  private outgrow(chunk: Chunk, chosen: Extent): boolean {
    const { pool, spans } = this;
    const { repairs } = this.hypothesis;
    const { address, size } = pool.extentOf(chunk);
    const lacking = chosen.size - size + (address < chosen.address ? MIN_CHUNK_SIZE : 0);
    const [highest, lowest] = [pool.toppedBy(chunk), pool.foundedOn(chunk)];
    // The next walk will see it as a part of something larger.
    if (highest?.span.isLinked || (lowest && spans[lowest.index - 1]?.isLinked)) return true;

    let [up, down] = [highest, lowest?.span.mayGoDown ? lowest : undefined];
    if (up && down) {
      const [notUp, notDown] = [`not up ${up.span.end}`, `not down ${up.span.base}`] as const;
      up.span.guesses.add(notUp).add(notDown);
      if (repairs.has(notUp)) up = undefined;
      else if (repairs.has(notDown)) down = undefined;
    }
    const [above, below] = [up ? this.roomAbove(up) : 0, down ? this.roomBelow(down) : 0];
    if (above + below < lacking) {
      return (
        (up !== undefined && this.link(up.index, [chosen])) ||
        (down !== undefined && this.link(down.index - 1, [chosen]))
      );
    }
    // A chunk at the bottom of such a span is never chosen, so memory that is added there does least harm.
    const downward = below >= lacking || above < lacking ? Math.min(below, lacking) : 0;
    if (up && downward < lacking) this.raise(up, up.top + lacking - downward, [chosen]);
    if (down && downward > 0) {
      pool.lower(down, downward);
      this.noteChange(down.span, [chosen]);
    }
    return true;
  }

  private raiseOrLink(part: Stretchable, top: number, rivals: Extent[]): boolean {
    if (top - part.top > this.roomAbove(part)) return this.link(part.index, rivals);
    this.raise(part, top, rivals);
    return true;
  }

  private raise(part: Stretchable, top: number, rivals: Extent[]): Chunk {
    this.noteChange(part.span, rivals);
    return this.pool.raise(part, top);
  }

  /** Takes all between a span and the next to be free. */
  private link(index: number, rivals: Extent[]): boolean {
    const [lower, upper]: (Span | undefined)[] = [this.spans[index], this.spans[index + 1]];
    if (!lower?.mayGoUp || !upper?.mayGoDown) return false;
    const [gap, ban] = [upper.base - lower.end, `not linked ${lower.end}` as const];
    if (gap === 0 || gap % MIN_CHUNK_SIZE !== 0 || this.hypothesis.repairs.has(ban)) return false;
    lower.isLinked = true;
    lower.guesses.add(ban);
    this.noteChange(lower, rivals);
    return true;
  }

  private roomAbove({ span, index, top }: Stretchable): number {
    const ceiling = span.mayGoUp ? (this.spans[index + 1]?.bottom ?? Number.MAX_SAFE_INTEGER) : span.end;
    return roundDown(ceiling - top);
  }

  private roomBelow({ span, index }: Stretchable): number {
    return roundDown(span.bottom - (index === 0 ? 0 : highestTop(this.spans[index - 1])));
  }

  private noteChange(span: Span, rivals: Extent[]): void {
    span.rivals = [...span.rivals, ...rivals].slice(-RIVALS_KEPT);
    this.firstChange ??= { event: this.event, suspects: [...rivals, { address: span.base, size: 0 }] };
  }
}
