import { groupBy } from "../../base/arrays.js";
import { exactPower, isPolynomial, type Point } from "./curves.js";

export interface Request {
  op: string | null;
  bytes: number;
  /** Whether it was freed at once, with all that was asked for meanwhile. */
  isScratch?: boolean;
}

/** One run's requests, in order. */
export interface Requests {
  batch: number;
  list: Request[];
}

/** Two runs differ by a few requests here and there, as when one reuses an input's buffer and the other does not. */
const MAX_SKIPPED = 24;

/**
 * The size that each request has in another run; null where that has no such request. Threads change the
 * order between ops, and seldom within one, so each op is paired apart. Requests with no name count as one op.
 */
export function partnersOf(own: Requests, other: Requests): (number | null)[] {
  const partners = new Array<number | null>(own.list.length).fill(null);
  const others = groupBy(other.list, ({ op }) => op);
  const pairUp = (indexes: number[], theirs: Request[]): void => {
    const points = indexes.map((at): Point => [own.batch, own.list[at].bytes]);
    const found = pair(
      points,
      theirs.map(({ bytes }) => [other.batch, bytes]),
    );
    // A run may have more steps than the other, and those repeat the sizes of the earlier ones.
    const bySize = new Map(found.flatMap((size, at) => (size === null ? [] : [[points[at][1], size]])));
    indexes.forEach((at, position) => {
      partners[at] = found[position] ?? bySize.get(points[position][1]) ?? null;
    });
  };
  for (const [op, indexes] of groupBy(own.list.keys(), (at) => own.list[at].op)) {
    const theirs = others.get(op) ?? [];
    // A larger batch may choose kernels that take more scratch. Where that is the whole difference, it is paired apart.
    const [lasting, scratch] = [false, true].map((isScratch): [number[], Request[]] => [
      indexes.filter((at) => Boolean(own.list[at].isScratch) === isScratch),
      theirs.filter((request) => Boolean(request.isScratch) === isScratch),
    ]);
    const isApart =
      indexes.length !== theirs.length &&
      lasting[0].length === lasting[1].length &&
      lasting[0].every((at, position) =>
        isPolynomial([own.batch, own.list[at].bytes], [other.batch, lasting[1][position].bytes]),
      );
    for (const part of isApart ? [lasting, scratch] : [[indexes, theirs] as const]) pairUp(part[0], part[1]);
  }
  return partners;
}

/** Walks both lists. Where a pair is not exact, it skips the fewest requests after which pairs are exact again. */
function pair(own: Point[], other: Point[]): (number | null)[] {
  if (own.length === other.length && own.every((point, at) => isPolynomial(point, other[at])))
    return other.map(([, size]) => size);
  const sizes = new Array<number | null>(own.length).fill(null);
  const isExact = (i: number, j: number): boolean => exactPower(own[i], other[j]) !== undefined;
  const resumesAt = (i: number, j: number): boolean =>
    i < own.length &&
    j < other.length &&
    isExact(i, j) &&
    (i + 1 === own.length || j + 1 === other.length || isExact(i + 1, j + 1));
  for (let [i, j] = [0, 0]; i < own.length && j < other.length; ) {
    const [skipsOwn, skipsOther] = isExact(i, j)
      ? [1, 1]
      : shortestSkip((di, dj) => resumesAt(i + di, j + dj));
    const isPlausible = isPolynomial(own[i], other[j]);
    const areEven = own.length - i === other.length - j;
    const staysInStep = skipsOwn === skipsOther || (isPlausible && areEven && skipsOwn + skipsOther > 2);
    if (staysInStep && (isPlausible || areEven)) sizes[i] = other[j][1];
    [i, j] = staysInStep ? [i + 1, j + 1] : [i + skipsOwn, j + skipsOther];
  }
  return sizes;
}

function shortestSkip(resumes: (own: number, other: number) => boolean): [number, number] {
  for (let both = 1; both <= MAX_SKIPPED; both++) {
    if (both % 2 === 0 && resumes(both / 2, both / 2)) return [1, 1];
    for (let own = 0; own <= both; own++) if (resumes(own, both - own)) return [own, both - own];
  }
  return [1, 1];
}
