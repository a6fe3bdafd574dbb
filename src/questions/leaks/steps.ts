import { sumOf } from "../../base/arrays.js";
import type { Work } from "./work.js";

/** Without names there is less to go by, so the work must repeat more often. */
const MIN_UNNAMED_ROUNDS = 8;
/** So many periods are compared with the next, which is enough for a share. */
const PERIODS_COMPARED = 32;
/** The first step compiles, and an evaluation may come now and then, so not all periods need be alike. */
const SHARE_ALIKE = 0.6;

/**
 * Whether the same work runs from each of these allocations to the next. The layers of a model repeat
 * too, both as it is built and in its forward pass, and must not pass for steps.
 */
export function areSteps(work: Work, marks: number[]): boolean {
  const [from, to] = [marks[0], marks[marks.length - 1]];
  const calls = [...work.labelsBetween("step", from, to)].filter((label) => work.trace.labels.step(label));
  if (calls.length === 1) return false;
  const latest = marks.slice(-PERIODS_COMPARED);
  const periods = latest
    .slice(1)
    .map((end, index) => ({ length: end - latest[index], ops: work.opsBetween(latest[index], end - 1) }));
  type Period = (typeof periods)[number];
  const mostly = (areAlike: (a: Period, b: Period) => boolean): boolean =>
    periods.slice(1).filter((period, index) => areAlike(period, periods[index])).length >=
    Math.round(SHARE_ALIKE * (periods.length - 1));

  // A name with a scope stands for one node of a graph, which runs once in a step.
  const scoped = ({ ops }: Period): string[] => ops.filter((op) => op.includes("/"));
  if (mostly((a, b) => overlap(scoped(a), scoped(b)))) return true;

  const kinds = ({ ops }: Period): string[] => ops.map(withoutNumbers);
  const isRegular = mostly(
    (a, b) =>
      Math.abs(a.length - b.length) <= 1 + a.length / 4 && (!work.hasNames || overlap(kinds(a), kinds(b))),
  );
  return (
    isRegular &&
    marks.length >= (work.hasNames ? 0 : MIN_UNNAMED_ROUNDS) &&
    work.isMostOfTheTrace(from, to) &&
    !mayBeLayers(work, marks)
  );
}

export function withoutNumbers(op: string): string {
  return op.replace(/\d+/g, "*");
}

/** Whether two lists of names have most of them in common. */
function overlap(these: string[], those: string[]): boolean {
  const [a, b] = [new Set(these), new Set(those)];
  return [...a].filter((name) => b.has(name)).length > 0.7 * Math.max(a.size, b.size);
}

/**
 * A forward pass keeps much of what it makes, and has older weights for each of its layers. Building
 * a model comes first of all, and its temporaries have the sizes of the weights that it keeps.
 */
function mayBeLayers(work: Work, marks: number[]): boolean {
  const { unknownBytes } = work.all;
  const [from, to] = [marks[0], marks[marks.length - 1]];
  const made = Array.from({ length: to - from }, (_, offset) => from + offset);
  const kept = made.filter((at) => work.freedAt(at) > to + 1);
  const bytesOf = (some: number[]): number => sumOf(some, (at) => work.bytes[at]);
  if (work.liveBefore[from] >= marks.length || unknownBytes > bytesOf(kept))
    return bytesOf(kept) >= bytesOf(made) / 4;
  if (work.hasNames || work.trace.start) return false;
  // The last step's temporaries are live at its mark, and are not kept for that.
  const keptSizes = new Set(
    kept.filter((at) => at < marks[marks.length - 2]).map((at) => work.all.requested[at]),
  );
  const comesFirst = work.bytesBetween(work.first, from) < bytesOf(made) / marks.length;
  return (
    comesFirst && bytesOf(made.filter((at) => keptSizes.has(work.all.requested[at]))) >= 0.9 * bytesOf(made)
  );
}
