import { roundDown } from "../../../../allocator/sizes.js";
import { firstIndexWhere } from "../../../../base/arrays.js";
import type { Extent } from "../../../../base/extents.js";
import { Heap } from "../../../../base/heap.js";
import { type Hypothesis, mergeLinked, type Repair, type Span, spanIndexAt, spansOf } from "./spans.js";
import { type Conflict, type Puzzle, Walk } from "./walk.js";

/** Spans that explain every event, and the walk that showed it. */
export interface Solution {
  hypothesis: Hypothesis;
  spans: Span[];
  walk: Walk;
}

interface DeadEnd {
  hypothesis: Hypothesis;
  event: number;
  /** What might get past that event, likeliest first. */
  repairs: Repair[];
}

/** Real traces settle in two or three walks. One that takes more is chasing a contradiction. */
const MAX_WALKS = 16;
const REPAIRS_TRIED = 24;
/** The search may look at this many events and chunks, and so many more for each event of the trace. */
const BUDGET = 600_000;
const BUDGET_FOR_EACH_EVENT = 24;
const WALK_OVERHEAD = 200;

/** Tries each hypothesis, and then repairs whichever has come furthest. */
export class LayoutSearch {
  /** The furthest event at which an attempt has failed. */
  unexplainedEvent = 0;
  private budget: number;
  private readonly puzzle: Puzzle;
  private readonly deadEnds = new Heap<DeadEnd>(
    (a, b) => (a.event - b.event || b.hypothesis.repairs.size - a.hypothesis.repairs.size) > 0,
  );
  private readonly tried = new Set<string>();

  constructor(puzzle: Puzzle) {
    this.puzzle = puzzle;
    this.budget = BUDGET + BUDGET_FOR_EACH_EVENT * puzzle.trace.events;
  }

  run(hypotheses: readonly Hypothesis[]): Solution | null {
    let candidates = hypotheses;
    for (;;) {
      for (const hypothesis of candidates) {
        const solution = this.budget > 0 ? this.attempt(hypothesis) : null;
        if (solution) return solution;
      }
      const best = this.deadEnds.first;
      if (!best || this.budget <= 0) return null;
      this.deadEnds.pop();
      const { hypothesis, repairs } = best;
      candidates = repairs.map((repair) => ({
        ...hypothesis,
        repairs: new Set(hypothesis.repairs).add(repair),
      }));
    }
  }

  /** Walks until nothing changes. */
  settle(hypothesis: Hypothesis, first: Span[]): Solution | (Conflict & { spans: Span[] }) {
    let spans = first;
    for (let walks = 1; ; walks++) {
      const walk = new Walk(this.puzzle, hypothesis, spans);
      const conflict = walk.run();
      this.budget -= walk.work + WALK_OVERHEAD;
      const hasLinks = spans.some((span) => span.isLinked);
      spans = mergeLinked(spans);
      if (conflict && !hasLinks) return { ...conflict, spans };
      if (!walk.firstChange) return { hypothesis, spans, walk };
      if (walks === MAX_WALKS) return { ...walk.firstChange, spans };
    }
  }

  private attempt(hypothesis: Hypothesis): Solution | null {
    const key = JSON.stringify({ ...hypothesis, repairs: [...hypothesis.repairs].sort() });
    if (this.tried.has(key)) return null;
    this.tried.add(key);
    this.budget -= this.puzzle.boundaries.length;
    const result = this.settle(hypothesis, spansOf(this.puzzle, hypothesis));
    if ("walk" in result) return result;
    const { event, suspects, spans } = result;
    this.unexplainedEvent = Math.max(this.unexplainedEvent, event);
    // Any span may be to blame at a remove, for instance by hiding the growth that gave a suspect back.
    const everywhere = spans.map(({ base, end }) => ({ address: base, size: end - base }));
    const repairs = [
      ...new Set([suspects, everywhere].flatMap((extents) => this.repairsFor(extents, spans))),
    ].filter((repair) => !hypothesis.repairs.has(repair) && !(hypothesis.gap && repair.startsWith("edge")));
    this.deadEnds.push({ hypothesis, event, repairs: repairs.slice(0, REPAIRS_TRIED) });
    return null;
  }

  /** A suspect may be two chunks with an edge between them, or may have been stretched because of one that is. */
  private repairsFor(suspects: Extent[], spans: Span[]): Repair[] {
    const { boundaries } = this.puzzle;
    const edges = new Set<number>();
    const involved = new Set<Span>();
    const queue = [...suspects];
    for (const { address, size } of queue) {
      let at = firstIndexWhere(boundaries.length, (each) => boundaries[each].address >= address);
      for (; boundaries[at]?.address <= address + size; at++, this.budget--) {
        const { isStraddled, address: inner } = boundaries[at];
        const { base, end } = spans[spanIndexAt(spans, inner)];
        if (!isStraddled && base < inner && inner < end) edges.add(inner);
      }
      const span = spans[spanIndexAt(spans, address)];
      if (!involved.has(span)) queue.push(...span.rivals);
      involved.add(span);
    }
    // Devices give regions at round addresses.
    const roundest = [...edges].sort((a, b) => roundness(b) - roundness(a)).slice(0, REPAIRS_TRIED / 2);
    return [
      ...roundest.map((address): Repair => `edge ${address}`),
      ...[...involved].flatMap((span) => [...span.guesses]),
    ];
  }
}

/** The largest power of two that divides an address, leaving aside the few bytes by which a region may be offset. */
function roundness(address: number): number {
  const units = BigInt(roundDown(address));
  return Number(units & -units);
}
