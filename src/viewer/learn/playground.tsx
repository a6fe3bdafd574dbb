import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/errors.js";
import { formatCount } from "../../base/units.js";
import type { Settings } from "../../families/settings.js";
import type { Step } from "../../teach/narrate.js";
import { OPERATION_FORMS, OperationError } from "../../teach/operations.js";
import { playScenario, withOperations, withSetting } from "../../teach/playground.js";
import { questionsAbout } from "../../teach/questions.js";
import { countIn, link, setView, view } from "../shell/fragment.js";
import { settingsOfText, settingsText } from "../shell/settings-text.js";
import { Action, Check, SettingField } from "../shell/widgets.js";
import { PoolFigure } from "./pool-figure.js";
import { canUndo, editScenario, replaceScenario, undo } from "./scenario.js";
import { Decisions, Prediction, pictureAfter } from "./step-teller.js";

export function Playground(): JSX.Element {
  const { ops = "", with: settingsInLink = "" } = view.value;
  const played = useMemo(() => playScenario(ops, settingsOfText(settingsInLink)), [ops, settingsInLink]);
  const { written, operations, settings, controls, problem, notes, steps, dumps, empty } = played;
  const frames = steps.flatMap((step) =>
    Array.from({ length: step.decisions.length + 1 }, (_, told) => ({ step, told })),
  );
  const position = countIn(view.value.decision, frames.length - 1, frames.length - 1);
  const frame: (typeof frames)[number] | undefined = frames[position];
  const done = frame ? frame.step.event + Number(frame.told === frame.step.decisions.length) : 0;

  const input = useRef<HTMLInputElement | null>(null);
  const [error, setError] = useState<string | null>(null);
  const [predicts, setPredicts] = useState(false);
  const [guess, setGuess] = useState<{ step: Step; text: string } | null>(null);
  const add = (typed: string): boolean => {
    try {
      editScenario({ ops: withOperations(played, typed), decision: predicts ? frames.length : null });
    } catch (thrown) {
      input.current?.focus();
      if (thrown instanceof OperationError) input.current?.setSelectionRange(thrown.start, thrown.end);
      setError(messageOf(thrown));
      return false;
    }
    setError(null);
    return true;
  };
  const free = (name: string): void => {
    add(`-${name}`);
    input.current?.focus({ preventScroll: true });
  };
  const change = (more: Partial<Settings>): void =>
    editScenario({ with: settingsText(withSetting(played, more)) });
  const [question] = predicts && frame?.told === 0 ? questionsAbout(frame.step) : [];
  const isAtEnd = position === frames.length - 1;

  return (
    <section class="card lesson" aria-label="Playground">
      <header>
        <h2>Playground</h2>
        <div class="controls">
          {controls.map((name) => (
            <SettingField key={name} name={name} settings={settings} edition={ops} onChange={change} />
          ))}
        </div>
      </header>
      {notes.length > 0 && <p role="status">{notes.join(" ")}</p>}
      {problem && <p role="alert">Part of this scenario is left out: {problem}.</p>}
      <form
        class="controls"
        onSubmit={(event) => {
          event.preventDefault();
          if (input.current?.value.trim() && add(input.current.value)) event.currentTarget.reset();
        }}
      >
        <input
          ref={input}
          class="wide"
          aria-label="Operations"
          placeholder="a=1000 b=4KiB -a"
          autocapitalize="off"
          spellcheck={false}
          aria-invalid={error !== null}
        />
        <button type="submit" class="primary">
          Run
        </button>
        <Check label="Let me predict" checked={predicts} onChange={setPredicts} />
      </form>
      {error ? <p role="alert">{error}</p> : <p class="note">{OPERATION_FORMS}. Click a chunk to free it.</p>}
      <PoolFigure
        picture={frame ? pictureAfter(frame.step, frame.told) : empty}
        where={formatCount}
        onFree={isAtEnd ? free : undefined}
      />
      <div class="controls">
        <Action isOff={position <= 0} onClick={() => setView({ decision: position - 1 })}>
          Back
        </Action>
        <Action isOff={position >= frames.length - 1} onClick={() => setView({ decision: position + 1 })}>
          Next
        </Action>
        <Action isOff={!canUndo(written)} onClick={() => undo(written)}>
          Undo
        </Action>
        <Action isOff={!frame} onClick={() => replaceScenario("", settingsInLink)}>
          Clear
        </Action>
        <output class="typed" aria-label="Operations so far">
          {operations.map((operation, index) => (
            <code key={index} class={index === frame?.step.event ? "latest" : ""}>
              {operation}
            </code>
          ))}
        </output>
      </div>
      <div class="columns">
        <div>
          {frame && <Decisions step={frame.step} told={frame.told} />}
          {question && frame && (
            <Prediction
              question={question}
              guess={guess?.step === frame.step ? guess.text : undefined}
              onGuess={(text) => setGuess({ step: frame.step, text })}
            />
          )}
        </div>
        <section aria-label="MemoryDump">
          <h3>MemoryDump</h3>
          <div class="exhibit dump">
            {dumps[done].map((line) =>
              done > 0 && !dumps[done - 1].includes(line) ? (
                <mark key={line}>{line}</mark>
              ) : (
                <div key={line}>{line}</div>
              ),
            )}
          </div>
          {dumps[done].at(-1)?.includes("nan") && (
            <p class="note">With nothing free, the metric is 0/0, which TensorFlow writes as nan.</p>
          )}
        </section>
      </div>
      <label class="share">
        Link to this scenario
        <input class="wide" readOnly value={link()} onFocus={(event) => event.currentTarget.select()} />
      </label>
    </section>
  );
}
