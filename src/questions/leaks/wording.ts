import { present } from "../../base/arrays.js";
import { formatBytes, formatCount, plural } from "../../base/units.js";
import { type Tip, WHERE_LEAKS_ARE } from "../../model/cause.js";
import { outlineOf } from "../../model/origin.js";
import type { Rise } from "./floor.js";
import type { Leak } from "./leak.js";

type Holder = Pick<Leak, "op" | "source" | "shapes">;

export type Finding =
  | {
      kind: "leaks";
      leaks: Leak[];
      isEachStep: boolean;
      bytesPerRound: number;
      limit: number;
      roundsToLimit: number | null;
      /** Whether the trace asks for more than a run at this limit could be given. */
      isPastLimit: boolean;
    }
  | { kind: "ended"; leak: Leak; isEachStep: boolean }
  | { kind: "rise"; rise: Rise; riser: Holder; isLongEnough: boolean; areLayers: boolean }
  | { kind: "level" | "too-short" };

export const LEAK_HEADLINE = "Memory keeps piling up";
export const LEAK_TIP: Tip = {
  id: "find-leak",
  text: `${WHERE_LEAKS_ARE} A buffer or a cache that is still filling looks the same; if it has a bound, the limit must hold it when full.`,
  isSetting: false,
  isUntested: false,
};

/** The measurement comes first, and then what follows from it. */
export function findingText(finding: Finding, steps: number, searchedEvents: number | null): string {
  const span =
    searchedEvents === null ? "" : ` Only the first ${plural(searchedEvents, "event")} were searched.`;
  const tooFew = "Too few steps were found to tell whether it leaks; record ten or more.";
  switch (finding.kind) {
    case "level":
      return `No leak: what stays live from one step to the next is level, over ${plural(steps, "step")}.${span}`;
    case "too-short":
      return tooFew;
    case "ended":
      return `${pileText(finding.leak, finding.isEachStep, "kept")}, until the work that fed it ended. If this is not meant, it is a leak.`;
    case "rise": {
      const { rise, riser, isLongEnough, areLayers } = finding;
      const rising = rise.steps - rise.levelSteps;
      const measured = `What stays live between steps rose by ${formatBytes(rise.bytes)} in ${plural(rising, "step")}, or ${formatBytes(Math.round(rise.bytes / rising))} a step${riser.op === null ? "" : `, mostly from ${nameOf(riser)}`}.`;
      const conclusions = {
        rises: "The trace does not show whether that has a bound.",
        stopped: `It has been level for the last ${plural(rise.levelSteps, "step")}, so no leak shows.`,
        "let go": "It was let go at the end, while older memory stayed, so it is no leak.",
      };
      const doubt = areLayers
        ? "Those may be only the layers of one pass; record ten or more whole steps."
        : tooFew;
      const conclusion = isLongEnough ? conclusions[rise.ending] : doubt;
      return `${measured} ${conclusion}${span}`;
    }
    case "leaks": {
      const { leaks, isEachStep, bytesPerRound, limit, roundsToLimit, isPastLimit } = finding;
      return present([
        `${pileText(leaks[0], isEachStep, "keeps")}${isPastLimit ? ", if every request were served" : ""}.`,
        leaks.length > 1 &&
          `With ${plural(leaks.length - 1, "other op")}, that is ${formatBytes(bytesPerRound)} ${isEachStep ? "a step" : "each time"}.`,
        roundsToLimit !== null &&
          (roundsToLimit === 0
            ? isPastLimit
              ? `The limit of ${formatBytes(limit)} runs out before that.`
              : `That has reached the limit of ${formatBytes(limit)}.`
            : `At that rate the limit of ${formatBytes(limit)} lasts ${plural(roundsToLimit, isEachStep ? "more step" : "more time")} at most.`),
        "If this is not meant, it is a leak, and no limit is enough.",
      ]).join(" ");
    }
  }
}

function nameOf({ op, source, shapes }: Holder): string {
  if (op === null) return "A request with no name";
  return source === null ? `\`${op}\`` : `\`${outlineOf(op)}\` (${[...shapes, source].join(", from ")})`;
}

function pileText(leak: Leak, isEachStep: boolean, verb: string): string {
  const when = isEachStep ? "each step" : `each time, ${formatCount(leak.rounds)} times so far`;
  return `${nameOf(leak)} ${verb} ${formatBytes(leak.bytesPerRound)} more ${when}: ${formatBytes(leak.bytes)} in ${plural(leak.chunks, "chunk")}`;
}
