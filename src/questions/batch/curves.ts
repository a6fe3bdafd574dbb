/** A size, or a count, at one batch. */
export type Point = [batch: number, value: number];

/** How a size follows the batch: what the runs suggest, and the most that they allow. */
export interface Curves {
  likely(batch: number): number;
  most(batch: number): number;
  /** `line` and `power` are proved by three runs or by a size that stays. A `guess` rests on two, and `bent` on three that are in no line. */
  shape: "line" | "power" | "guess" | "bent";
}

/** Sizes are taken to be polynomials of the batch up to this degree, with no negative coefficient. */
const DEGREE = 3;
/** Rounding lets a size grow a little faster than it would. */
const ROUNDING = 0.05;
/** A size in exact proportion to the batch is taken at its word up to so many times the largest run. */
export const TRUSTED_REACH = 2;

/** The power of the batch by which a size grows from one point to another. */
export function exponentOf([fromBatch, from]: Point, [toBatch, to]: Point): number {
  return Math.log(to / from) / Math.log(toBatch / fromBatch);
}

export function isPolynomial(a: Point, b: Point): boolean {
  return a[1] === b[1] || (exponentOf(a, b) >= 0 && exponentOf(a, b) <= DEGREE + ROUNDING);
}

/** Nearly every size is constant, or in proportion to the batch or its square. Such a pair is unlikely to be chance. */
export function exactPower([fromBatch, from]: Point, [toBatch, to]: Point): number | undefined {
  return [0, 1, 2].find((power) => from * toBatch ** power === to * fromBatch ** power);
}

/** The sum of two powers of the batch that passes through two points. */
function through([x1, y1]: Point, [x2, y2]: Point, low: number, high: number): (batch: number) => number {
  const slope = (y2 / x2 ** low - y1 / x1 ** low) / (x2 ** (high - low) - x1 ** (high - low));
  return (batch) => batch ** low * (y1 / x1 ** low + slope * (batch ** (high - low) - x1 ** (high - low)));
}

/**
 * The first point is the run's own, the second that of the run furthest from it, and any third is a check.
 * A compiler packs many values into one buffer, whose size then strays a little from its line.
 */
export function curvesOf(points: readonly Point[], isPacked = false): Curves {
  const [own, far, third] = points;
  const [lower, upper] = points.toSorted((a, b) => a[0] - b[0]).slice(-2);
  const largest = Math.max(...points.map(([, value]) => value));
  if (!far || !isPolynomial(own, far)) {
    // It shrinks, as scratch can, or it leaps. One with no partner may be anything.
    const power = far ? Math.max(0, exponentOf(own, far)) : DEGREE;
    return {
      likely: (batch) => own[1] * (batch / own[0]) ** Math.min(1, power),
      most: (batch) => largest * Math.max(1, batch / (upper ?? own)[0]) ** Math.min(power, 2 ** 6),
      shape: "bent",
    };
  }
  const exponent = exponentOf(own, far) || 0;
  const degree = exponent <= 1 + (isPacked ? 0.5 : ROUNDING) ? 1 : Math.max(2, Math.round(exponent));
  const pair = through(own, far, degree - 1, degree);
  const power = exactPower(own, far);
  const isOnIt = third ? Math.abs(pair(third[0]) - third[1]) < 0.5 : power === 0;
  if (isOnIt && (degree === 1 || power !== undefined))
    return { likely: pair, most: pair, shape: degree === 1 ? "line" : "power" };

  // Between two runs such a polynomial lies below their line, and outside them below a constant and a cube.
  const [line, cubic] = [1, DEGREE].map((high) => through(lower, upper, 0, high));
  const bound = (batch: number): number =>
    Math.max(line(batch), cubic(batch), batch < upper[0] ? 0 : largest);
  if (!third) {
    const isTrusted = (batch: number): boolean => power !== undefined && batch <= TRUSTED_REACH * upper[0];
    return {
      likely: pair,
      most: (batch) => Math.max(pair(batch), isTrusted(batch) ? 0 : bound(batch)),
      shape: "guess",
    };
  }
  const likely =
    isOnIt || power !== undefined || !isPolynomial(far, third) || !isPolynomial(own, third)
      ? pair
      : parabola(points, lower, upper);
  return {
    likely,
    most: (batch) => Math.max(likely(batch), bound(batch), batch < lower[0] ? lower[1] : 0),
    shape: "bent",
  };
}

/** Through three points. Where they bend down, as scratch does at its cap, it goes on along the last two. */
function parabola(points: readonly Point[], lower: Point, upper: Point): (batch: number) => number {
  const least = points.find((point) => point !== lower && point !== upper) as Point;
  const [early, late] = [through(least, lower, 0, 1), through(lower, upper, 0, 1)];
  const bend = (least[1] - late(least[0])) / ((least[0] - lower[0]) * (least[0] - upper[0]));
  if (bend > 0) return (batch) => late(batch) + bend * (batch - lower[0]) * (batch - upper[0]);
  return (batch) => (batch < lower[0] ? early(batch) : Math.max(late(batch), Math.min(lower[1], upper[1])));
}
