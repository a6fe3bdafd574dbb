import { firstIndexWhere, sumOf } from "../../base/arrays.js";
import type { Pile } from "./pile.js";
import { roundsOf } from "./pile.js";
import { areSteps } from "./steps.js";
import type { Work } from "./work.js";

const PARTS = 6;
/** Every part must add this share of an even rise, which a cache that is filling up does not. */
const LEAST_RISE = 0.5;
/** If the other ops' bytes in a step rise by more than this, the batch is growing. */
const MOST_OTHER_GROWTH = 1.25;
/** What a script concatenates by hand is no batch, and the ops that read it grow with it. */
const EAGER_CONCAT = "ConcatV2";

/**
 * Finds an op that holds ever more although it frees too: a tensor that is concatenated onto itself, or a
 * queue that is filled faster than it is emptied. No one allocation of these stays, so they make no pile.
 */
export function swellAmong(work: Work, kind: number[]): Pile | null {
  const size = work.bytes;
  const [from, to] = [kind[0], kind[kind.length - 1]];
  if (kind.length < 2 * PARTS || work.bytesBetween(to, work.last) > work.bytesBetween(from, to) / PARTS)
    return null;
  const freed = kind.map((at) => work.freedAt(at));
  const released = new Float64Array(kind.length + 1);
  kind.forEach((at, rank) => {
    released[firstIndexWhere(kind.length, (later) => kind[later] >= freed[rank])] += size[at];
  });
  // What the op still holds as it makes each request. The least in each part of the trace must rise.
  const floors = new Array<number>(PARTS).fill(Infinity);
  let held = 0;
  kind.forEach((at, rank) => {
    const part = Math.floor((rank * PARTS) / kind.length);
    held -= released[rank];
    // In mid-run, what it holds at its first request is older than the trace, and has no name.
    if (rank > 0) floors[part] = Math.min(floors[part], held);
    held += size[at];
  });
  const even = (floors[PARTS - 1] - floors[0]) / (PARTS - 1);
  const rises = floors.slice(1).map((floor, part) => floor - floors[part]);
  // The last part must rise too, from its first request to its last.
  const lastRise = (held - size[to] - floors[PARTS - 1]) / (1 - PARTS / kind.length);
  if (even <= 0 || [...rises, lastRise].some((rise) => rise < LEAST_RISE * even)) return null;
  // In mid-run a window drops blocks that are older than the trace, and nothing tells which op made those.
  const older = Array.from({ length: work.first }, (_, at) => at).filter(
    (at) => work.freedAt(at) > kind[1] && work.freedAt(at) <= to,
  );
  if (sumOf(older, (at) => size[at]) > held / 2) return null;

  const othersEach = (part: number[]): number =>
    (work.bytesBetween(part[0], part[part.length - 1]) - sumOf(part.slice(1), (at) => size[at])) /
    (part.length - 1);
  const third = Math.floor(kind.length / 3);
  if (
    work.opOf(from) !== EAGER_CONCAT &&
    othersEach(kind.slice(-third)) > MOST_OTHER_GROWTH * othersEach(kind.slice(third, 2 * third))
  )
    return null;
  const marks = roundsOf(work, kind).map(([at]) => at);
  if (marks.length < 2 * PARTS || !areSteps(work, marks)) return null;
  return {
    members: kind.filter((_, rank) => freed[rank] > to).slice(0, -1),
    bytesPerRound: (held - size[to] - floors[0]) / (marks.length - 2),
    rounds: marks.length - 1,
    doubt: null,
  };
}
