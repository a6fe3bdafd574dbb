import { firstIndexWhere, largestOf, sumOf } from "../../base/arrays.js";
import { areSteps } from "./steps.js";
import type { Work } from "./work.js";

/** With fewer rounds than this, a pile cannot be told from a model and its optimizer being built. */
export const MIN_ROUNDS = 4;
/** A program lets go of its lists as it ends, so a free in this last share of the trace may be only that. */
const ENDING = 0.1;
/** A pile has stopped once this many of its own gaps pass with nothing added. One that grows at random moments gets longer. */
const [GAPS_TO_STOP, UNEVEN_GAPS_TO_STOP] = [2, 4];
/** An allocation that is so many times the third largest of a pile is no part of it. */
const OUTLIER = 8;
const MOST_STRAGGLERS = 3;
const STEADY_GAPS = 6;

/** Allocations of one kind that outlive the work that made them, and are added to until the trace ends. */
export interface Pile {
  members: number[];
  /** What each round adds, where that is not an even share of the members. */
  bytesPerRound?: number;
  /** How often it was added to. */
  rounds: number;
  /**
   * Why it may be no leak: weights being built, one step's activations or a model's numbered layers look
   * the same; it fills as a cache does; or the work that fed it has ended.
   */
  doubt: "few steps" | "layers" | "slowing" | "work ended" | null;
}

/** Looks for a pile among allocations of one kind, such as those of one op. Time is counted in allocations. */
export function pileAmong(work: Work, kind: number[]): Pile | null {
  const { overdue, young, horizon } = survivors(work, kind);
  if (overdue.length < MIN_ROUNDS) return null;
  const rounds = withoutWeights(work, roundsOf(work, withoutStragglers(overdue, kind)));
  const members = rounds.flat();
  const [from, to] = [members[0], members[members.length - 1]];
  if (members.length < MIN_ROUNDS || work.last - horizon > to - from) return null;
  const fate = fateOf(work, members, horizon);
  if (fate === "stopped" || !raisesTheTotal(work, members)) return null;
  const marks = rounds.map(([at]) => at);
  const isCertain = rounds.length >= MIN_ROUNDS && areSteps(work, marks);
  if (!isCertain && (fate !== "grows" || !work.isMostOfTheTrace(from, to))) return null;
  const series = [members, marks];
  const isSlowing = fate === "paused" || (series.some(isSlowingDown) && !series.some(endsSteadily));
  if (fate === "work ended") return isSlowing ? null : { members, rounds: rounds.length, doubt: fate };
  const due = Math.ceil(((members.length - 1) * (work.last - horizon)) / (to - from));
  return {
    members: withoutOutliers(work, [...members, ...young.slice(0, due)]),
    rounds: rounds.length + Math.round((Math.min(due, young.length) * rounds.length) / members.length),
    doubt: isCertain ? (isSlowing ? "slowing" : null) : "few steps",
  };
}

/**
 * Those that are live at the end. One is overdue if it is older than its kind gets before it is freed.
 * So a window, or a list that is emptied at each epoch, has none. Only those from before `horizon` can be.
 */
function survivors(work: Work, kind: number[]): { overdue: number[]; young: number[]; horizon: number } {
  const ending = Math.max(kind[kind.length - 1], work.last - ENDING * (work.last - work.first));
  const [kept, lifetimes]: number[][] = [[], []];
  for (const at of kind) {
    const freed = work.freedAt(at);
    if (freed > ending) kept.push(at);
    else lifetimes.push(freed - at);
  }
  // A few that lived long, such as a copy for a checkpoint, do not excuse many.
  const usual =
    Float64Array.from(lifetimes)
      .sort()
      .at(-1 - Math.floor(kept.length / 5)) ?? 0;
  const horizon = work.last - usual;
  return { overdue: kept.filter((at) => at <= horizon), young: kept.filter((at) => at > horizon), horizon };
}

/** The last step's input is still live at the end too, and must not lend its bytes to a pile of small constants. */
function withoutOutliers({ bytes: size }: Work, members: number[]): number[] {
  const third = Float64Array.from(members, (at) => size[at]).sort()[members.length - 3];
  return members.filter((at) => size[at] <= OUTLIER * third);
}

/** The last step's results are still live at the end. They do not revive a pile that the steps before it had passed by. */
function withoutStragglers(overdue: number[], kind: number[]): number[] {
  const ranks = overdue
    .slice(overdue.length >> 1)
    .map((at) => firstIndexWhere(kind.length, (rank) => kind[rank] >= at));
  const gaps = gapsOf(ranks);
  for (let count = 1; count <= Math.min(MOST_STRAGGLERS, gaps.length / 3); count++) {
    if (gaps[gaps.length - count] > 1 + longestPause(gaps.slice(0, -count))) return overdue.slice(0, -count);
  }
  return overdue;
}

/** How long a pile with these gaps may go without an addition, and still be growing. */
function longestPause(gaps: number[]): number {
  return (areUneven(gaps) ? UNEVEN_GAPS_TO_STOP : GAPS_TO_STOP) * largestOf(gaps, Number);
}

/** Steps give gaps of one length, and bursts add very short ones. Only chance gives lengths in between. */
function areUneven(gaps: number[]): boolean {
  const largest = largestOf(gaps, Number);
  return gaps.filter((gap) => gap > 0.3 * largest && gap < 0.7 * largest).length >= 2;
}

function gapsOf(members: number[]): number[] {
  return members.slice(1).map((at, index) => at - members[index]);
}

/** Groups those that were made together, as the weights of one model are. */
export function roundsOf(work: Work, members: number[]): number[][] {
  const gaps = gapsOf(members).sort((a, b) => a - b);
  let half = sumOf(gaps, Number) / 2;
  const typical = gaps.find((gap) => {
    half -= gap;
    return half <= 0;
  });
  const splitAt = (least: number): number[][] => {
    const rounds = [[members[0]]];
    for (let index = 1; index < members.length; index++) {
      const [before, at] = [members[index - 1], members[index]];
      if (at - before >= least && work.worksBetween(before, at)) rounds.push([]);
      rounds[rounds.length - 1].push(at);
    }
    return rounds;
  };
  // One long pause, as for compiling, may take up most of the time.
  const rounds = splitAt(Number(typical) / 4);
  return rounds.length >= MIN_ROUNDS ? rounds : splitAt(0);
}

/** The same op may have made the weights, in a first round unlike the others. */
function withoutWeights(work: Work, rounds: number[][]): number[][] {
  const [first, ...later] = rounds;
  const bytesOf = (round: number[]): number => sumOf(round, (at) => work.bytes[at]);
  const isUnlike =
    first.length > 2 * largestOf(later, ({ length }) => length) ||
    bytesOf(first) > 4 * largestOf(later, bytesOf);
  return later.length >= MIN_ROUNDS && isUnlike ? later : rounds;
}

function fateOf(
  work: Work,
  members: number[],
  horizon: number,
): "grows" | "paused" | "stopped" | "work ended" {
  const late = members.slice(Math.floor((members.length - 1) / 2));
  const [from, to] = [members[0], members[members.length - 1]];
  const lateBytes = late.slice(1).map((at, index) => work.bytesBetween(late[index], at));
  // A compiled step makes few allocations, so bytes are a clock too.
  const isDue =
    horizon - to < longestPause(gapsOf(late)) && work.bytesBetween(to, horizon) < longestPause(lateBytes);
  if (isDue) return "grows";
  // If the work that fed the pile has ended too, as training does before a short evaluation, the pile did not stop by itself.
  const feeding = work.labelsBetween("op", late[late.length - 2], to);
  const after = work.labelsBetween("op", to + 1, work.last).add(work.all.op[to]);
  const goesOn = [...feeding].filter((op) => after.has(op)).length >= 0.8 * feeding.size;
  // One that grew at random moments, and for longer than it has rested, may yet go on.
  if (goesOn) return areUneven(gapsOf(members)) && horizon - to < to - from ? "paused" : "stopped";
  return horizon - to > (to - from) / 2 ? "work ended" : "grows";
}

/** In mid-run a window drops blocks that are older than the trace, and nothing tells which op made those. */
function raisesTheTotal({ liveBefore }: Work, members: number[]): boolean {
  const third = Math.ceil(members.length / 3);
  const floorOf = (part: number[]): number =>
    liveBefore.subarray(part[0], part[part.length - 1] + 1).reduce((least, live) => Math.min(least, live));
  return floorOf(members.slice(-third)) - floorOf(members.slice(0, third)) >= (members.length - third) / 2;
}

/** A cache fills ever more slowly, as more of what is asked for is in it. */
function isSlowingDown(marks: number[]): boolean {
  const gaps = gapsOf(marks);
  const half = gaps.length >> 1;
  return sumOf(gaps.slice(-half), Number) > 2.5 * sumOf(gaps.slice(0, half), Number);
}

/** A leak may start with a burst, and then go on at one pace, which a cache never keeps. */
function endsSteadily(marks: number[]): boolean {
  const gaps = gapsOf(marks.slice(-1 - STEADY_GAPS));
  return gaps.length === STEADY_GAPS && Math.max(...gaps) <= 1.3 * Math.min(...gaps);
}
