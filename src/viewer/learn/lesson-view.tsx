import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { formatCount } from "../../base/units.js";
import { LESSONS, type Lesson } from "../../teach/lessons.js";
import type { Step } from "../../teach/narrate.js";
import type { Picture } from "../../teach/picture.js";
import { type PlayedPart, playLesson } from "../../teach/play-lesson.js";
import { questionsAbout } from "../../teach/questions.js";
import { countIn, navigate, setView, view } from "../shell/fragment.js";
import { settingsText } from "../shell/settings-text.js";
import { Action } from "../shell/widgets.js";
import { PoolFigure } from "./pool-figure.js";
import { replaceScenario } from "./scenario.js";
import { Decisions, Prediction, pictureAfter } from "./step-teller.js";

/** What is on show after some number of presses of Next. */
interface Frame {
  part: PlayedPart;
  step: Step | null;
  told: number;
  picture: Picture;
  exhibit: string[] | null;
}

const NO_POOL: Picture = { chunks: [], hiddenChunks: 0, focus: null, bins: [] };

function framesOf(lesson: Lesson): Frame[] {
  const frames: Frame[] = [];
  for (const part of playLesson(lesson)) {
    const previous = frames.at(-1);
    const exhibit = part.exhibit ?? previous?.exhibit ?? null;
    if (part.steps.length === 0)
      frames.push({
        part,
        step: null,
        told: 0,
        picture: part.scene ?? previous?.picture ?? NO_POOL,
        exhibit,
      });
    for (const step of part.steps) {
      for (let told = 0; told <= step.decisions.length; told++) {
        frames.push({
          part,
          step,
          told,
          picture: pictureAfter(step, told),
          exhibit: told === step.decisions.length ? exhibit : null,
        });
      }
    }
  }
  return frames;
}

export function LessonView({ lesson }: { lesson: Lesson }): JSX.Element {
  const frames = useMemo(() => framesOf(lesson), [lesson]);
  const position = countIn(view.value.decision, frames.length - 1, 0);
  const [guesses, setGuesses] = useState(new Map<Step, string>());
  const { part, step, told, picture, exhibit } = frames[position];
  const number = LESSONS.indexOf(lesson);
  const following: Lesson | undefined = LESSONS[number + 1];
  // The first lesson has taught only bins, and merging comes in the fourth.
  const question =
    step &&
    part.isBfc &&
    questionsAbout(step).find(({ kind }) =>
      number === 0 ? kind === "bin" : kind !== "merge" || (number >= 3 && lesson.name !== "streams"),
    );
  const isDone = position === frames.length - 1;
  const next = (): void =>
    isDone
      ? navigate({ lesson: following?.name ?? "playground", decision: null })
      : setView({ decision: position + 1 });
  return (
    <section class="card lesson" aria-label="Lesson">
      <header>
        <h2>
          {number + 1}. {lesson.title}
        </h2>
        <progress aria-label="Progress through the lesson" value={position} max={frames.length - 1} />
      </header>
      <p class="prose">{part.text}</p>
      <PoolFigure picture={picture} where={formatCount} />
      <div class="controls">
        <Action isOff={position === 0} onClick={() => setView({ decision: position - 1 })}>
          Back
        </Action>
        <button type="button" class="primary" onClick={next}>
          {isDone
            ? `Done. On to ${following ? following.title.toLowerCase().replace("memorydump", "MemoryDump").replace("pytorch", "PyTorch") : "the playground"}`
            : "Next"}
        </button>
        {part.isBfc && (
          <button
            type="button"
            onClick={() => replaceScenario(part.scenario.operations, settingsText(part.scenario.settings))}
          >
            Try it in the playground
          </button>
        )}
      </div>
      {step && <Decisions step={step} told={told} />}
      {step && question && told === 0 && (
        <Prediction
          question={question}
          guess={guesses.get(step)}
          onGuess={(guess) => setGuesses(new Map(guesses).set(step, guess))}
        />
      )}
      {exhibit && <pre class="exhibit">{exhibit.join("\n")}</pre>}
    </section>
  );
}
