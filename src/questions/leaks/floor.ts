import { groupBy, largestOf, present, sumOf } from "../../base/arrays.js";
import type { Lives } from "./lives.js";
import { gapsOf, lowestOf } from "./steps.js";

/** The first part of the steps may still be making things that last. */
const WARM_UP = 1 / 3;
/** Steps may be the parts of larger ones, so they are also taken together, in so many groups. */
const FLOORS = 16;
/** A rise has stopped once it has paused for so many times its longest earlier pause. */
export const PAUSES_TO_STOP = 3;

/** How the floor moved over the later steps. */
export interface Rise {
  /** The moments of the first floor and the last, and the steps between them. */
  from: number;
  to: number;
  steps: number;
  bytes: number;
  /** How often it set a new height, and for how many steps it has set none. */
  heights: number;
  levelSteps: number;
  ending: "rises" | "stopped" | "let go";
}

/** The floor is the least that is live from one step to the next. Null if it has risen by no more than it ever fell. */
export function riseOf(lives: Lives, steps: readonly number[]): Rise | null {
  const rises = present(
    [1, Math.floor(steps.length / FLOORS) || 1].map((stride) => riseOver(lives, steps, stride)),
  );
  return rises.find(({ heights, ending }) => ending === "rises" && heights > 1) ?? rises.at(-1) ?? null;
}

function riseOver(lives: Lives, steps: readonly number[], stride: number): Rise | null {
  const { liveBytes, count } = lives;
  const marks = steps.filter((_, step) => (steps.length - 1 - step) % stride === 0);
  const all = marks.slice(1).map((end, mark) => lowestOf(liveBytes, marks[mark] + 1, end));
  const skipped = Math.floor(WARM_UP * marks.length);
  const moments = all.slice(skipped);
  if (moments.length < 2) return null;
  const heights = [0];
  let fall = 0;
  moments.forEach((moment, step) => {
    const highest = liveBytes[moments[heights[heights.length - 1]]];
    if (liveBytes[moment] > highest) heights.push(step);
    fall = Math.max(fall, highest - liveBytes[moment]);
  });
  const [from, to] = [moments[0], moments[moments.length - 1]];
  const bytes = liveBytes[to] - liveBytes[from];
  if (bytes <= fall) return null;
  const level = moments.length - 1 - heights[heights.length - 1];
  const isLetGo = liveBytes[count] < liveBytes[to] - bytes / 2 && !lives.shutsDown(from);
  const riseBefore = all.findLastIndex(
    (at, mark) => mark <= skipped && liveBytes[at] > liveBytes[all[mark - 1]],
  );
  const pause = largestOf(gapsOf(heights.with(0, riseBefore - skipped)), Number);
  const hasStopped = level > PAUSES_TO_STOP * pause;
  const ending = isLetGo ? "let go" : hasStopped ? "stopped" : "rises";
  return {
    from,
    to,
    steps: stride * (moments.length - 1),
    bytes,
    heights: heights.length - 1,
    levelSteps: stride * level,
    ending,
  };
}

/** An allocation of the op that holds most more at the end of a rise than at its start. */
export function riserOf({ all, bytes, freedAt }: Lives, { from, to }: Rise): number {
  const changeOf = (at: number): number => Number(freedAt[at] > to) - Number(at < from && freedAt[at] > from);
  const changed = Array.from({ length: to }, (_, at) => at).filter((at) => changeOf(at) !== 0);
  const kinds = Array.from(groupBy(changed, (at) => all.op[at]).values(), (kind) => ({
    last: kind[kind.length - 1],
    gain: sumOf(kind, (at) => changeOf(at) * bytes[at]),
  }));
  return kinds.reduce((most, each) => (each.gain > most.gain ? each : most)).last;
}
