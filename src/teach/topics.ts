import type { AllocatorState } from "../allocator/engine.js";
import { GROWTH_RULE_TEXT } from "../allocator/growth.js";
import { binOf } from "../allocator/sizes.js";
import { sumOf } from "../base/arrays.js";
import { snapshotOfState } from "../dump/state.js";
import { verdictOf } from "../families/bfc/verdict/verdict.js";
import type { Step } from "./narrate.js";
import { exactSize } from "./picture.js";
import { decisionOf, type Question, type QuestionKind, questionsAbout } from "./questions.js";

/** The kinds of problem that a quiz can have. */
export const TOPICS = ["bin", "address", "split", "merge", "fit", "growth", "fragmentation"] as const;
export type Topic = (typeof TOPICS)[number];

/** How to pose one kind of problem. */
export interface ProblemRecipe {
  /** One of these is drawn first, as chance alone would favour the easy answer. Empty where any will do. */
  wanted: string[];
  /** The question about the last step, with the allocator as that step left it. */
  ask(step: Step, state: AllocatorState): Question | undefined;
}

const FITS = "it fits";
const NO_GROWTH = "it does not grow";
const CAUSES = [FITS, "fragmentation", "exhaustion"];
const GROWTHS = [NO_GROWTH, "4 MiB", "8 MiB"];

const usual = (kind: QuestionKind, ...wanted: string[]): ProblemRecipe => ({
  wanted,
  ask: (step) => questionsAbout(step).find((question) => question.kind === kind),
});

/** The topics of a quiz that names none. They need no rule beyond those of every sheet. */
export const BASIC_TOPICS = TOPICS.slice(0, 5);

export const PROBLEM_RECIPES: Record<Topic, ProblemRecipe> = {
  address: usual("address"),
  split: usual("split", "yes", "no"),
  merge: usual("merge", "0", "1", "2"),
  fit: usual("fit", "yes", "no"),
  bin: {
    wanted: ["1", "2", "3", "4"],
    ask(step) {
      const { picture } = decisionOf(step, "choose") ?? {};
      const chunk = picture?.chunks.find(({ address }) => address === picture.focus);
      return (
        chunk && {
          kind: "bin",
          text: "From which bin does it take its chunk?",
          choices: [],
          answer: String(binOf(chunk.size)),
        }
      );
    },
  },
  growth: {
    wanted: GROWTHS,
    ask(step) {
      const [before, after] = [step.before, step.after].map(({ chunks }) =>
        sumOf(chunks, ({ size }) => size),
      );
      const answer = after > before ? exactSize(after - before) : NO_GROWTH;
      return (
        decisionOf(step, "place") && {
          kind: "growth",
          text: "By how much does the pool grow, if at all?",
          choices: GROWTHS,
          answer,
        }
      );
    },
  },
  fragmentation: {
    wanted: CAUSES,
    ask: (step, state) => ({
      kind: "fragmentation",
      text: "Does it fit, or does it fail from fragmentation or from exhaustion?",
      choices: CAUSES,
      answer: decisionOf(step, "place")
        ? FITS
        : verdictOf(snapshotOfState(state, { requestedBytes: Number(step.bytes), op: null })),
    }),
  },
};

/** What a student must know for a topic, beyond the rules of every sheet. */
export const FURTHER_RULES: Partial<Record<Topic, string>> = {
  growth: `A pool that grows starts with no region instead. ${GROWTH_RULE_TEXT} Chunks never merge across regions.`,
  fragmentation:
    "A request fails from exhaustion if it is more than all the free bytes together, and otherwise from fragmentation.",
};
