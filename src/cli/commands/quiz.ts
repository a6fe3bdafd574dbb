import { type Command, Option } from "commander";
import { checkChoice } from "../../base/checks.js";
import { badOption } from "../../base/errors.js";
import { formatBytes, formatCount } from "../../base/units.js";
import { DIFFICULTIES, type Difficulty, makeQuiz, type QuizProblem, rulesFor } from "../../teach/quiz.js";
import type { Topic } from "../../teach/topics.js";
import { TOPICS } from "../../teach/topics.js";
import { countFlag, seedFlag, withExamples } from "../flags.js";
import { jsonLines, print } from "../terminal.js";
import type { Markup } from "../views/markup.js";
import { markupFor } from "../views/markup.js";
import { PICTURE_LEGEND, pictureView } from "../views/story-view.js";

const MAX_PROBLEMS = 200;

interface QuizFlags {
  seed?: string;
  difficulty: Difficulty;
  count: number;
  topics?: Topic[];
  answers?: boolean;
  markdown?: boolean;
  json?: boolean;
}

export function addQuizCommand(program: Command): void {
  const command = program
    .command("quiz")
    .description("pose problems about the allocator")
    .option("--seed <s>", "the same seed gives the same sheet (default: 1)", seedFlag)
    .addOption(
      new Option("--difficulty <level>", "easy shows the pool; hard has more operations")
        .choices(DIFFICULTIES)
        .default("easy"),
    )
    .option("--count <n>", "how many problems", countFlag, 5)
    .option("--topics <list>", `the kinds of problem, taken in turn: ${TOPICS.join(",")}`, topicsFlag)
    .option("--answers", "add worked solutions")
    .option("--markdown", "print a handout")
    .option("--json", "print the problems as JSON")
    .action(quiz);
  withExamples(
    command,
    "quiz --seed 7 --difficulty medium --answers --markdown",
    "quiz --topics growth,fragmentation",
  );
}

function topicsFlag(text: string): Topic[] {
  const names = text
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  return (names.length > 0 ? names : [text]).map((name) => checkChoice("a topic", name, TOPICS));
}

function quiz(flags: QuizFlags): Promise<void> {
  const { seed = "1", difficulty, count, answers } = flags;
  if (count < 1 || count > MAX_PROBLEMS) throw badOption(`--count must be from 1 to ${MAX_PROBLEMS}`);
  if (flags.markdown && flags.json) throw badOption("choose one of --markdown and --json");
  const problems = makeQuiz(seed, difficulty, count, flags.topics);
  if (!flags.json) return print(sheet(problems, { ...flags, seed }, markupFor(flags)));
  const listed = problems.map(
    ({ limit, allowGrowth, setup, operation, question: { kind, text, answer } }) => ({
      limit,
      allowGrowth,
      setup,
      operation,
      kind,
      question: text,
      answer: answers ? answer : undefined,
    }),
  );
  return print(jsonLines({ seed, difficulty, problems: listed }));
}

function* sheet(
  problems: QuizProblem[],
  { seed, difficulty, answers, topics }: QuizFlags,
  style: Markup,
): Generator<string> {
  yield style.heading(1, `BFC quiz: ${difficulty}, seed ${seed}`);
  yield* ["", ...style.paragraph(rulesFor(topics)), "", ...style.paragraph(PICTURE_LEGEND)];
  const poolBefore = ({ steps }: QuizProblem): string[] =>
    style.block([...pictureView("Before", steps[steps.length - 1].before, formatCount)]);
  for (const [index, problem] of problems.entries()) {
    const { limit, allowGrowth, setup, operation, showsPool, question } = problem;
    yield* ["", style.heading(2, `Problem ${index + 1}`), ""];
    yield* style.paragraph(
      `A pool ${allowGrowth ? `that grows, with a limit of ${formatBytes(limit)},` : `of ${formatCount(limit)} bytes`} has seen: ${setup.join(" ")}`,
    );
    if (showsPool) yield* ["", ...poolBefore(problem)];
    yield* ["", ...style.paragraph(`Next comes ${operation}. ${question.text}`)];
  }
  for (const [index, problem] of answers ? problems.entries() : []) {
    const { steps, setup, showsPool, question } = problem;
    yield* ["", style.heading(2, `Answer ${index + 1}: ${question.answer}`), ""];
    for (const [at, operation] of showsPool ? [] : setup.entries()) {
      yield* style.paragraph(
        `${operation}: ${steps[at].decisions
          .filter(({ kind }) => ["place", "free", "merge"].includes(kind))
          .map(({ text }) => text)
          .join(" ")}`,
        "- ",
      );
    }
    yield* [...(showsPool ? [] : [""]), ...poolBefore(problem), ""];
    for (const { text } of steps[steps.length - 1].decisions) yield* style.paragraph(text, "- ");
  }
}
