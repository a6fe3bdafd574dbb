import { createInterface } from "node:readline/promises";
import type { Command } from "commander";
import { badOption, quote } from "../../base/errors.js";
import { formatCount, plural } from "../../base/units.js";
import { familyOf, resolveSettings } from "../../families/families.js";
import { caveats } from "../../model/caveats.js";
import { eventsUntil, type Until } from "../../questions/holders/demand.js";
import { replay } from "../../questions/replay/replay.js";
import { chooseTrace, tracesIn } from "../../questions/run/run.js";
import { LESSONS, type Lesson } from "../../teach/lessons.js";
import { Story, storyOfOperations } from "../../teach/narrate.js";
import { MAX_OPERATIONS, OPERATION_FORMS } from "../../teach/operations.js";
import { type PlayedPart, playLesson } from "../../teach/play-lesson.js";
import { STANDARD_STREAM, statOf } from "../files.js";
import {
  addSettingFlags,
  countFlag,
  isInGroup,
  refuseFlags,
  settingChoices,
  untilFlag,
  withExamples,
} from "../flags.js";
import { addInputFlags, type InputFlags, loadRun } from "../load-run.js";
import { colour, fields, print, warn } from "../terminal.js";
import { type Markup, markupFor } from "../views/markup.js";
import { PICTURE_LEGEND, pictureView, stepView } from "../views/story-view.js";
import { isWorkload } from "../workload-flags.js";

const DEFAULT_EVENTS_TOLD = 3;

interface ExplainFlags extends InputFlags {
  from?: number;
  until?: Until;
  list?: boolean;
  markdown?: boolean;
}

export function addExplainCommand(program: Command): void {
  const command = program
    .command("explain")
    .description("tell what the allocator decides, and why")
    .argument("[what...]", `a lesson, a trace, or typed operations: ${OPERATION_FORMS}`)
    .option("--list", "list the lessons")
    .option(
      "--from <n>",
      "the first event to tell, counting from 0 (default: a trace's first failure, else its start)",
      countFlag,
    )
    .option(
      "--until <n>",
      "stop after n events (default: one after --from); peak tells the event at the peak of demand",
      untilFlag,
    )
    .option("--markdown", "print a handout")
    // A free looks like a flag.
    .allowUnknownOption()
    .action(explain);
  withExamples(
    addSettingFlags(addInputFlags(command)),
    "explain",
    'explain "a=1000 b=4KiB -a c=300" --limit 16KiB',
    "explain examples/unet.xplane.pb.gz --from 17000 --until 17002",
  );
}

async function explain(words: string[], flags: ExplainFlags, command: Command): Promise<void> {
  const flag = words.find((word) => word.startsWith("--"));
  if (flag) throw badOption(`unknown option ${quote(flag)}`);
  if (flags.list)
    return print(
      fields(LESSONS.map(({ name, title }, index) => [`${String(index + 1).padStart(2)}  ${name}`, title])),
    );
  const text = words.join(" ").trim();
  const isPath = text !== "" && text.length < 200 && statOf(text) !== undefined;
  const lesson = LESSONS.find(({ name }, index) =>
    [name, String(index + 1)].includes(text.toLowerCase() || "1"),
  );
  if (lesson && !isPath) {
    if (Object.keys(flags).some((name) => name !== "markdown"))
      throw badOption("a lesson has its own settings, and takes no flags but --markdown");
    return giveLesson(lesson, flags);
  }
  const isTrace =
    text === STANDARD_STREAM ||
    isWorkload(text) ||
    (text.length < 1000 && !/^[^=]*=\S*\s/.test(text) && statOf(text) !== undefined);
  if (words.length > 1 && words.every((word) => word.length < 200 && statOf(word)))
    return explainTrace(words, flags);
  if (isTrace || (!/[=\s]/.test(text) && /\/|\.[a-z]/i.test(text))) return explainTrace([text], flags);
  if (/^\w[\w-]*$/.test(text)) {
    throw badOption(`${quote(text)} is not a lesson (see --list), a file, or an operation such as a=1000`);
  }
  refuseFlags(
    command,
    (option) => !isInGroup(option, "Settings") && !["from", "until", "markdown"].includes(option.name()),
    "is not for typed operations",
  );
  return print(operationsView(text, flags));
}

function* operationsView(text: string, flags: ExplainFlags): Generator<string> {
  const markup = markupFor(flags);
  const { story, trace, events } = storyOfOperations(text, settingChoices(flags));
  const { settings, sources } = resolveSettings(trace, settingChoices(flags));
  yield* [
    ...markup.paragraph(
      familyOf(trace).describe(settings, sources).replace("(file)", "(as the operations need)"),
      "With ",
    ),
    ...markup.paragraph(PICTURE_LEGEND),
  ];
  const until = Math.min(events, eventsUntil(trace, flags.until));
  for (let event = flags.from ?? 0; event < until; event++) {
    yield* stepView(story.tell(event), story.where, markup, { showsBefore: true });
  }
}

async function explainTrace(sources: string[], flags: ExplainFlags): Promise<void> {
  const { trace } = chooseTrace(tracesIn(await loadRun(sources, flags)), warn);
  const choices = settingChoices(flags);
  const failure =
    flags.from === undefined && flags.until === undefined
      ? replay(trace, { ...choices, stopOnOom: true }).firstFailures[0]
      : undefined;
  const end = flags.until === undefined ? undefined : eventsUntil(trace, flags.until);
  const from = flags.from ?? failure?.event ?? (flags.until === "peak" ? Math.max(0, (end ?? 0) - 1) : 0);
  const until = Math.min(
    trace.events,
    end ?? from + (flags.from === undefined && !failure ? DEFAULT_EVENTS_TOLD : 1),
  );
  if (from >= until)
    throw badOption(
      `there is no event from ${from} until ${flags.until ?? "the end"}; the trace has ${plural(trace.events, "event")}`,
    );
  if (until - from > MAX_OPERATIONS)
    throw badOption(`explain tells ${MAX_OPERATIONS} events at most; narrow --from and --until`);

  const story = new Story(trace, choices);
  const markup = markupFor(flags);
  await print(markup.paragraph(PICTURE_LEGEND));
  for (let event = from; event < until; event++) {
    await print(
      stepView(story.tell(event), story.where, markup, {
        showsBefore: true,
        number: `Event ${formatCount(event)}: `,
      }),
    );
  }
  await print(
    caveats(trace, story.simulation.start === "inferred").flatMap((note) => ["", ...markup.paragraph(note)]),
  );
}

async function giveLesson(lesson: Lesson, flags: ExplainFlags): Promise<void> {
  const markup = markupFor(flags);
  const index = LESSONS.indexOf(lesson);
  await print([
    markup.heading(1, `Lesson ${index + 1} of ${LESSONS.length}: ${lesson.title}`),
    ...markup.paragraph(PICTURE_LEGEND),
  ]);
  const parts = playLesson(lesson);
  for (const part of parts) {
    await print(partView(part, markup));
    if (!flags.markdown && part !== parts.at(-1) && (part.scene || part.steps.length > 0)) await pause();
  }
  if (flags.markdown) return;
  const next: Lesson | undefined = LESSONS[index + 1];
  await print([
    "",
    next ? `Next: bfc-sim explain ${next.name}` : "That was the last lesson. Test yourself: bfc-sim quiz",
  ]);
}

function* partView({ text, scene, steps, exhibit }: PlayedPart, markup: Markup): Generator<string> {
  yield* ["", ...markup.paragraph(text)];
  if (scene) yield* ["", ...markup.block(pictureView("Pool", scene, formatCount))];
  for (const step of steps) yield* stepView(step, formatCount, markup, { showsBefore: false });
  if (exhibit) yield* ["", ...markup.block(exhibit.map((line) => `  ${line}`))];
}

async function pause(): Promise<void> {
  if (!process.stdin.isTTY || !process.stdout.isTTY) return;
  const prompt = createInterface({ input: process.stdin, output: process.stdout, terminal: false });
  prompt.once("close", () => process.stdin.readableEnded && process.exit());
  await prompt.question(colour.dim("\nPress Enter to go on."));
  prompt.close();
}
