import { firstIndexWhere, groupBy, largestOf, present, sumOf } from "../../base/arrays.js";
import { PAUSES_TO_STOP } from "./floor.js";
import type { Lives } from "./lives.js";
import { gapsOf, mayBeLayers } from "./steps.js";

/** It takes so many rounds that are alike, or so many of any kind, to show a habit. */
export const LEAST_ROUNDS = 3;
const LEAST_UNEVEN_ROUNDS = 8;
/** Rounds are alike if their sizes, and their gaps, lie within these factors. */
const [ALIKE_SIZES, ALIKE_GAPS] = [1.25, 2];
/** A cache fills ever more slowly. Its later half adds less than this share of what the earlier one did. */
const SLOWING = 0.4;
/** Work has ended once this share of the bytes that it requested have been requested without it. */
const ENDED_AFTER = 0.75;
/** In this first share of the steps, a job may still be compiling and making its weights. */
const SETTING_UP = 1 / 5;
/** A freed scalar says nothing of how long tensors live. */
const FAR_SMALLER = 1 / 500;
const REQUESTS_SAMPLED = 1000;
/** A model and one pass through it keep fewer than this. */
const MOST_TENSORS = 2000;

/** Allocations of one kind that are live at the end, and that were added again and again. */
export interface Pile {
  members: number[];
  /** Where its rounds begin. */
  from: number;
  /** How often it was added to; and of late, by how much and how many requests apart. */
  rounds: number;
  bytesPerRound: number;
  period: number;
  /** The steps over which it grew. */
  steps: number;
  /** Whether the work that fed it ended long before the trace did. */
  hasEnded: boolean;
}

/** The requests of one op. Those with no name, or with one that hardly recurs, are one mixed kind. */
interface Kind {
  requests: number[];
  isMixed: boolean;
}

export function findPiles(lives: Lives, steps: readonly number[]): Pile[] {
  const byOp = groupBy(lives.made, (at) => lives.all.op[at]);
  const opOf = (at: number): number =>
    Number(byOp.get(lives.all.op[at])?.length) < LEAST_ROUNDS ? 0 : lives.all.op[at];
  const kinds = Array.from(groupBy(lives.made, opOf), ([op, requests]) => ({ requests, isMixed: op === 0 }));
  const find = (end: number): Pile[] => present(kinds.map((kind) => pileAmong(lives, steps, kind, end)));
  // A free after the last request lets go of a pile, unless it is only the program's end.
  const piles = find(lives.count);
  const start = piles.reduce((first, { from }) => Math.min(first, from), steps[0] ?? lives.count);
  return piles.length === 0 || lives.shutsDown(start) ? piles : find(Infinity);
}

/** What is not freed before `end` is kept. Of that, only what has outlived every freed one of its kind counts, so a window has nothing. */
function pileAmong(
  lives: Lives,
  steps: readonly number[],
  { requests, isMixed }: Kind,
  end: number,
): Pile | null {
  const { freedAt, bytes, requested } = lives;
  const bytesOf = (some: number[]): number => sumOf(some, (at) => bytes[at]);
  const settled = steps[Math.floor(SETTING_UP * steps.length)] ?? 0;
  const kept = requests.filter((at) => freedAt[at] >= end);
  const least = (FAR_SMALLER * bytesOf(kept)) / kept.length;
  const lifetime = largestOf(requests, (at) =>
    freedAt[at] < end && freedAt[at] > settled && bytes[at] >= least ? freedAt[at] - at : 0,
  );
  const horizon = lives.count - lifetime;
  const overdue = kept.filter((at) => at < horizon && (at >= settled || !isMixed));
  if (overdue.length < LEAST_ROUNDS) return null;

  const stepOf = (time: number): number => firstIndexWhere(steps.length, (step) => steps[step] >= time);
  const all = roundsOf(overdue, stepOf);
  // The same op may have made the weights, in first rounds that are far larger than the later ones.
  const most = 2 * largestOf(all.slice(all.length >> 1), bytesOf);
  const rounds = all.slice(all.findIndex((round) => bytesOf(round) <= most));
  const marks = rounds.map(([at]) => at);
  const [from, to, last] = [marks[0], marks[marks.length - 1], requests[requests.length - 1]];
  const isPile =
    isHabit(rounds.map(bytesOf), gapsOf(marks)) &&
    lifetime <= to - from &&
    keepsItsPace(marks, [...kept.filter((at) => at >= to), last]) &&
    !dropsOlderBlocks(lives, marks[1], bytesOf(overdue)) &&
    !mayBeLayers(lives, marks) &&
    !mayBeBuilding(lives, marks, isMixed);
  if (!isPile) return null;

  // What the last step still holds must not lend its bytes to the pile.
  const sizes = new Set(rounds.flat().map((at) => bytes[at]));
  const members = kept.filter((at) => (isMixed ? sizes.has(bytes[at]) : at >= from && bytes[at] <= most));
  const half = (rounds.length - 1) >> 1;
  const stepsIn = stepOf(members[members.length - 1]) - stepOf(members[0]) + 1;
  const idleUntil = Math.max(horizon, last + 1);
  return {
    members,
    from,
    rounds: Math.round((rounds.length * members.length) / rounds.flat().length),
    bytesPerRound: sumOf(rounds.slice(half, -1), bytesOf) / (rounds.length - 1 - half),
    period: (to - marks[half]) / (rounds.length - 1 - half),
    steps: stepsIn,
    hasEnded:
      stepOf(idleUntil) - stepOf(last + 1) > stepsIn ||
      requested[idleUntil] - requested[last + 1] > ENDED_AFTER * (requested[to] - requested[from]),
  };
}

/** The last round may be cut short. */
function isHabit(sizes: number[], gaps: number[]): boolean {
  const areAlike = (values: number[], factor: number): boolean =>
    Math.max(...values) <= factor * Math.min(...values);
  return (
    sizes.length >= LEAST_UNEVEN_ROUNDS ||
    (sizes.length >= LEAST_ROUNDS &&
      areAlike(sizes.slice(-4, -1), ALIKE_SIZES) &&
      areAlike(gaps.slice(-3), ALIKE_GAPS))
  );
}

/** Whether it has neither slowed down nor stopped. `since` has the later ones that are kept, and then the kind's last request. */
function keepsItsPace(marks: number[], since: number[]): boolean {
  const gaps = gapsOf(marks);
  const recent = gaps.slice(-Math.max(LEAST_UNEVEN_ROUNDS, gaps.length >> 1), -1);
  const pause = Math.max(gaps[gaps.length - 1], largestOf(gapsOf(since), Number));
  const late = marks.filter((at) => 2 * at > marks[0] + marks[marks.length - 1]).length;
  return pause <= PAUSES_TO_STOP * largestOf(recent, Number) && late >= SLOWING * (marks.length - late);
}

/** In mid-run a window drops blocks that are older than the trace, and nothing tells which op made those. */
function dropsOlderBlocks({ olderFreed, count }: Lives, from: number, pileBytes: number): boolean {
  return olderFreed[count - 1] - olderFreed[from] > pileBytes / 3;
}

/** Groups those that were made together. The gaps between rounds are those in which most of the time passes. */
function roundsOf(members: number[], stepOf: (time: number) => number): number[][] {
  const gaps = Int32Array.from(gapsOf(members)).sort();
  // One long pause, as for compiling, must not pass for the usual one.
  const usual = gaps.subarray(0, Math.max(1, gaps.length - 1));
  let half = sumOf(usual, Number) / 2;
  const typical = usual.find((gap) => {
    half -= gap;
    return half <= 0;
  });
  const splitWhere = (isApart: (before: number, at: number) => boolean): number[][] => {
    const rounds: number[][] = [];
    members.forEach((at, index) => {
      if (index === 0 || isApart(members[index - 1], at)) rounds.push([]);
      rounds[rounds.length - 1].push(at);
    });
    return rounds;
  };
  const isFar = (before: number, at: number): boolean => at - before >= Number(typical) / 4;
  // Among many rounds at random, some come close together.
  return splitWhere(isFar).length < LEAST_UNEVEN_ROUNDS
    ? splitWhere(isFar)
    : splitWhere((before, at) => isFar(before, at) || stepOf(before) < stepOf(at));
}

/**
 * Building a model keeps tensors of several sizes, and makes nothing else but drafts of them. Without
 * names, weights cannot be told from a first forward pass, which keeps a quarter of what it makes or more.
 */
function mayBeBuilding({ all, freedAt, count }: Lives, marks: number[], isMixed: boolean): boolean {
  const to = marks[marks.length - 1];
  const sizes: number[] = [];
  let [requests, drafts, total] = [0, 0, 0];
  for (let at = to; at > marks[0] && requests < REQUESTS_SAMPLED; at--, requests++) {
    const size = all.requested[at];
    if (freedAt[at] >= count) sizes.push(size);
    if (size === sizes.at(-1)) drafts += size;
    total += size;
  }
  if (sizes.length === requests) return true;
  const isOneSize = largestOf(groupBy(sizes, Number).values(), ({ length }) => length) > 0.8 * sizes.length;
  const isHeavy = isMixed && marks.length < MOST_TENSORS && sumOf(sizes, Number) >= total / 4;
  return !isOneSize && (drafts >= 0.9 * total || isHeavy);
}
