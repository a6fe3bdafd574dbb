import { groupBy, sumOf } from "../../base/arrays.js";

/** How a request's size follows the batch: along a line through two runs, or as the batch squared. */
export interface Law {
  /** The size at a batch of n is `base + slope * n ** power`. */
  base: number;
  slope: number;
  power: 1 | 2;
}

/** One run's requests, in order, each with a law where the other run shows one. */
export interface Alignment {
  laws: (Law | null)[];
  /** The shares of the requested bytes that were paired, that grow with the batch, and that do so in proportion. */
  paired: number;
  growing: number;
  proportional: number;
}

export interface Request {
  op: string | null;
  bytes: number;
}

export interface Requests {
  batch: number;
  list: Request[];
}

/** Two runs differ by a few requests here and there, as when one reuses an input's buffer and the other does not. */
const MAX_SKIPPED = 24;
/** Rounding lets a size grow a little faster than the batch does. */
const ROUNDING = 1.02;

/**
 * Pairs each op's requests in one run with that op's in another. Threads change the order between
 * ops, and seldom within one. Requests with no name count as one op.
 */
export function align(own: Requests, other: Requests): Alignment {
  const laws = new Array<Law | null>(own.list.length).fill(null);
  const pairer = new Pairer(own.batch, other.batch);
  const others = groupBy(other.list, ({ op }) => op);
  for (const [op, indexes] of groupBy(own.list.keys(), (at) => own.list[at].op)) {
    const sizes = indexes.map((at) => own.list[at].bytes);
    const found = pairer.pair(sizes, others.get(op)?.map(({ bytes }) => bytes) ?? []);
    // A run may have more steps than the other, and those repeat the sizes of the earlier ones.
    const bySize = new Map(found.flatMap((law, at) => (law ? [[sizes[at], law]] : [])));
    indexes.forEach((at, position) => {
      laws[at] = found[position] ?? bySize.get(sizes[position]) ?? null;
    });
  }
  const total = sumOf(own.list, ({ bytes }) => bytes) || 1;
  const shareOf = (counts: (law: Law) => boolean): number =>
    sumOf(laws.entries(), ([at, law]) => (law && counts(law) ? own.list[at].bytes : 0)) / total;
  return {
    laws,
    paired: shareOf(() => true),
    growing: shareOf(({ slope }) => slope > 0),
    proportional: shareOf(({ base, slope }) => slope > 0 && base === 0),
  };
}

export function sizeAt({ base, slope, power }: Law, batch: number): number {
  return Math.max(1, Math.round(base + slope * batch ** power));
}

export class Pairer {
  private readonly ownBatch: number;
  private readonly otherBatch: number;

  constructor(ownBatch: number, otherBatch: number) {
    this.ownBatch = ownBatch;
    this.otherBatch = otherBatch;
  }

  /** Nearly every size is constant, or in proportion to the batch. Such a pair is unlikely to be chance. */
  exactLaw(own: number, other: number): Law | null {
    const { ownBatch, otherBatch } = this;
    if (own === other) return { base: own, slope: 0, power: 1 };
    const power = ([1, 2] as const).find((each) => own * otherBatch ** each === other * ownBatch ** each);
    return power ? { base: 0, slope: own / ownBatch ** power, power } : null;
  }

  /** Any other size that rises with the batch, and no faster, is a constant and a part in proportion. */
  lineThrough(own: number, other: number): Law | null {
    const { ownBatch, otherBatch } = this;
    const slope = (other - own) / (otherBatch - ownBatch);
    const most = Math.max(own / ownBatch, other / otherBatch);
    return slope >= 0 && slope <= most * ROUNDING ? { base: own - slope * ownBatch, slope, power: 1 } : null;
  }

  /** Walks both lists. Where a pair is not exact, it skips the fewest requests after which pairs are exact again. */
  pair(own: number[], other: number[]): (Law | null)[] {
    const laws = new Array<Law | null>(own.length).fill(null);
    const isExact = (i: number, j: number): boolean => this.exactLaw(own[i], other[j]) !== null;
    const resumesAt = (i: number, j: number): boolean =>
      i < own.length &&
      j < other.length &&
      isExact(i, j) &&
      (i + 1 === own.length || j + 1 === other.length || isExact(i + 1, j + 1));
    for (let [i, j] = [0, 0]; i < own.length && j < other.length; ) {
      const line = this.exactLaw(own[i], other[j]) ?? this.lineThrough(own[i], other[j]);
      const [skipsOwn, skipsOther] = isExact(i, j)
        ? [1, 1]
        : shortestSkip((di, dj) => resumesAt(i + di, j + dj));
      const staysInStep =
        skipsOwn === skipsOther ||
        (line !== null && own.length - i === other.length - j && skipsOwn + skipsOther > 2);
      if (staysInStep) laws[i] = line;
      [i, j] = staysInStep ? [i + 1, j + 1] : [i + skipsOwn, j + skipsOther];
    }
    return laws;
  }
}

function shortestSkip(resumes: (own: number, other: number) => boolean): [number, number] {
  for (let both = 1; both <= MAX_SKIPPED; both++) {
    if (both % 2 === 0 && resumes(both / 2, both / 2)) return [1, 1];
    for (let own = 0; own <= both; own++) if (resumes(own, both - own)) return [own, both - own];
  }
  return [1, 1];
}
