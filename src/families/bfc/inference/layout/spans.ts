import { firstIndexWhere } from "../../../../base/arrays.js";
import type { Extent } from "../../../../base/extents.js";
import type { Boundary, Footprint } from "./footprint.js";

/** The key of a span's top at the start of the trace. Later tops are keyed by the event at which the pool grew. */
export const AT_START = -1;

/** What an attempt takes for granted. The addresses prove none of it. */
export interface Hypothesis {
  /** Whether the pool may gain regions, extend the ones that it has, and give empty ones back. */
  readonly grows: boolean;
  readonly joins: boolean;
  readonly collects: boolean;
  /** For the ordinary end of a pool with two ends: whether its gap is the top of the highest span, or lies beyond. */
  readonly gap?: "touched" | "beyond";
  readonly repairs: ReadonlySet<Repair>;
}

/**
 * A further edge of a region at an address. Or a ban for the span that ends or starts there: on
 * stretching it up or down to outgrow another chunk, or on linking it to the span above.
 */
export type Repair = `${"edge" | "not up" | "not down" | "not linked"} ${number}`;

/** Touched bytes that lie together in one region, and the free memory that must lie around them. */
export interface Span {
  readonly base: number;
  end: number;
  /** How far down free memory must reach. */
  bottom: number;
  /** How far up it must reach, from each event at which the span grew. `base` means that it is not there yet. */
  tops: Map<number, number>;
  /** Free memory below a span would have been taken first, so none lies below one whose base is allocated. */
  readonly mayGoDown: boolean;
  mayGoUp: boolean;
  lastUse: number;
  /** Whether all between it and the next span has turned out to be free. */
  isLinked: boolean;
  /** The guesses that shaped it, and the latest chunks that it was stretched to outgrow. */
  readonly guesses: Set<Repair>;
  rivals: Extent[];
}

export function spansOf({ boundaries }: Footprint, { grows, joins, gap, repairs }: Hypothesis): Span[] {
  const spans: Span[] = [];
  let span: Span | undefined;
  let reach = 0;
  let olderEnd = 0;
  for (const boundary of boundaries) {
    const { address, isStraddled, isKnownEdge } = boundary;
    reach = Math.max(reach, boundary.reach);
    // Where regions join, what was once the end of one need not stay an edge.
    const isEnd = (isKnownEdge || boundary.endsAlone) && !joins;
    const isEdge = !isStraddled && !gap && (isEnd || boundary.startsAlone || repairs.has(`edge ${address}`));
    if (span && (isEdge || reach === address)) {
      // A span that holds nothing at the start may be a later region, and one whose regions join may be shorter.
      const mayBeLater = grows && span.lastUse >= 0 && (joins || olderEnd === span.base);
      Object.assign(span, { end: address, mayGoUp: !isKnownEdge }).tops.set(
        AT_START,
        mayBeLater ? olderEnd : address,
      );
      span = undefined;
    }
    if (reach === address) continue;
    if (!span) {
      span = spanAt(boundary);
      spans.push(span);
      olderEnd = address;
    }
    span.lastUse = Math.max(span.lastUse, boundary.lastUse);
    if (boundary.olderSize > 0) olderEnd = address + boundary.olderSize;
  }
  return spans;
}

function spanAt({ address, isAllocated, isKnownEdge }: Boundary): Span {
  return {
    base: address,
    end: address,
    bottom: address,
    tops: new Map(),
    mayGoDown: !isAllocated && !isKnownEdge,
    mayGoUp: true,
    lastUse: -1,
    isLinked: false,
    guesses: new Set(),
    rivals: [],
  };
}

/** Makes one span of each run of linked ones. */
export function mergeLinked(spans: readonly Span[]): Span[] {
  const merged: Span[] = [];
  for (const span of spans) {
    const lower = merged.at(-1);
    if (!lower?.isLinked) {
      merged.push(span);
      continue;
    }
    const { end, tops, mayGoUp, isLinked, rivals } = span;
    Object.assign(lower, { end, tops, mayGoUp, isLinked, lastUse: Math.max(lower.lastUse, span.lastUse) });
    lower.rivals.push(...rivals);
    for (const guess of span.guesses) lower.guesses.add(guess);
  }
  return merged;
}

/** The index of the span that holds an address, or that is the last below it. */
export function spanIndexAt(spans: readonly Span[], address: number): number {
  return firstIndexWhere(spans.length, (at) => spans[at].bottom > address) - 1;
}

export function highestTop({ tops, end }: Span): number {
  return [...tops.values()].reduce((highest, top) => Math.max(highest, top), end);
}
