import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { formatCount } from "../../base/units.js";
import type { Step } from "../../teach/narrate.js";
import type { Picture } from "../../teach/picture.js";
import type { Question } from "../../teach/questions.js";
import { Action } from "../shell/widgets.js";
import { PoolFigure, type Where } from "./pool-figure.js";

/** The pool once `told` of a step's decisions have been made. */
export function pictureAfter(step: Step, told: number): Picture {
  return told === 0 ? { ...step.before, focus: null } : step.decisions[told - 1].picture;
}

export function Decisions({ step, told }: { step: Step; told: number }): JSX.Element {
  return (
    <div class="decisions">
      <h3>{step.title}</h3>
      <ol aria-live="polite">
        {step.decisions.slice(0, told).map(({ text, kind }, index) => (
          <li key={index} class={`${index === told - 1 ? "latest" : ""} ${kind === "fail" ? "failed" : ""}`}>
            {text}
          </li>
        ))}
      </ol>
    </div>
  );
}

/** Asks for a guess, and then says only whether it was right: the decisions that follow say why. */
export function Prediction({
  question,
  guess,
  onGuess,
}: {
  question: Question;
  guess: string | undefined;
  onGuess(guess: string): void;
}): JSX.Element {
  return (
    <fieldset class="prediction">
      <legend>Predict: {question.text}</legend>
      {question.choices.map((choice) => (
        <button
          key={choice}
          type="button"
          aria-pressed={choice === guess}
          onClick={() => guess === undefined && onGuess(choice)}
        >
          {choice}
        </button>
      ))}
      <span role="status">
        {guess !== undefined &&
          (guess === question.answer
            ? "Right. Step on to see why."
            : `No: the answer is “${question.answer}”. Step on to see why.`)}
      </span>
    </fieldset>
  );
}

/** One event of a real trace, with all its decisions shown at first. */
export function StepTeller({ step, where }: { step: Step; where: Where }): JSX.Element {
  const [place, setPlace] = useState<{ step: Step; told: number } | null>(null);
  const told = place?.step === step ? place.told : step.decisions.length;
  const setTold = (count: number): void => setPlace({ step, told: count });
  return (
    <div class="teller">
      <p class="note">Event {formatCount(step.event)}, counted from 0</p>
      <Decisions step={step} told={told} />
      <PoolFigure
        picture={told === step.decisions.length ? step.after : pictureAfter(step, told)}
        where={where}
      />
      <div class="controls">
        <Action isOff={told === 0} onClick={() => setTold(told - 1)}>
          Back
        </Action>
        <Action isOff={told === step.decisions.length} onClick={() => setTold(told + 1)}>
          Next
        </Action>
      </div>
    </div>
  );
}
