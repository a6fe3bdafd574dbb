import { FIRST_REGION_SIZE } from "../allocator/growth.js";
import { SPLIT_RULE_TEXT } from "../allocator/split-rule.js";
import { present } from "../base/arrays.js";
import { formatBytes, KiB, MiB } from "../base/units.js";
import { RandomSource } from "../workloads/random-source.js";
import { type Step, storyOfOperations } from "./narrate.js";
import type { Question } from "./questions.js";
import { BASIC_TOPICS, FURTHER_RULES, PROBLEM_RECIPES, type ProblemRecipe, type Topic } from "./topics.js";

/** An easy problem shows the pool. The others give only the operations that made it. */
const LEVELS = {
  easy: { operations: 6, limit: 6 * KiB, unit: 256, showsPool: true },
  medium: { operations: 7, limit: 8 * KiB, unit: 100, showsPool: false },
  hard: { operations: 13, limit: 10 * KiB, unit: 1, showsPool: false },
};
export type Difficulty = keyof typeof LEVELS;
export const DIFFICULTIES = Object.keys(LEVELS) as Difficulty[];

const LARGEST_REQUEST = 2 * KiB;

/** After many more operations, the pool would seldom be small enough to grow again. */
const GROWING = { operations: 5, limit: 64 * MiB, unit: 256 * KiB, largest: FIRST_REGION_SIZE };

const RULES_OF_EVERY_SHEET =
  "Each problem has a fresh pool of one region, from address 0. a=1000 allocates 1,000 bytes, and -a frees them. Requests round up to a " +
  "multiple of 256. Bin n starts at 256 times 2 to the n. A request takes the smallest free chunk that holds it, lowest address first, " +
  `and ${SPLIT_RULE_TEXT}. Free neighbours merge.`;

export function rulesFor(topics: readonly Topic[] = []): string {
  return present([RULES_OF_EVERY_SHEET, ...[...new Set(topics)].map((topic) => FURTHER_RULES[topic])]).join(
    " ",
  );
}

export interface QuizProblem {
  limit: number;
  allowGrowth: boolean;
  /** None of these fails. */
  setup: string[];
  /** The operation that the question is about. */
  operation: string;
  showsPool: boolean;
  question: Question;
  /** Every operation told, the last being the one in question. */
  steps: Step[];
}

/** The same seed gives the same sheet, and a longer sheet starts with the shorter one. */
export function makeQuiz(
  seed: string,
  difficulty: Difficulty,
  count: number,
  topics: readonly Topic[] = BASIC_TOPICS,
): QuizProblem[] {
  const random = new RandomSource(`${difficulty} ${seed}`);
  return Array.from({ length: count }, (_, index) => {
    const topic = topics[index % topics.length];
    const recipe = PROBLEM_RECIPES[topic];
    const answer: string | undefined = recipe.wanted[random.below(recipe.wanted.length)];
    for (;;) {
      const problem = attempt(random, difficulty, topic, recipe);
      if (problem && problem.question.answer === (answer ?? problem.question.answer)) return problem;
    }
  });
}

function attempt(
  random: RandomSource,
  difficulty: Difficulty,
  topic: Topic,
  recipe: ProblemRecipe,
): QuizProblem | null {
  const allowGrowth = topic === "growth";
  const { operations, limit, unit, showsPool, largest } = {
    ...LEVELS[difficulty],
    largest: LARGEST_REQUEST,
    ...(allowGrowth && GROWING),
  };
  const mayFail = topic === "fit" || topic === "fragmentation";
  const live: string[] = [];
  const typed = Array.from({ length: operations + 1 }, (_, index) => {
    const frees = index === operations ? topic === "merge" : index >= 3 && random.chance(0.45);
    if (frees && live.length > 0) return `-${live.splice(random.below(live.length), 1)[0]}`;
    const name = String.fromCharCode("a".charCodeAt(0) + index);
    const most = index === operations && mayFail ? 2 * largest : largest;
    const bytes = unit * random.between(1, Math.floor(most / unit));
    live.push(name);
    return `${name}=${allowGrowth ? formatBytes(bytes).replace(" ", "") : bytes}`;
  });
  const { story } = storyOfOperations(typed.join(" "), { limit, allowGrowth });
  const steps = typed.map((_, event) => story.tell(event));
  const question = recipe.ask(steps[operations], story.simulation);
  if (!question || story.simulation.failures.some(({ event }) => event < operations)) return null;
  return {
    limit,
    allowGrowth,
    setup: typed.slice(0, -1),
    operation: typed[operations],
    showsPool,
    question,
    steps,
  };
}
