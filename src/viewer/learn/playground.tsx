import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { FIRST_REGION_SIZE } from "../../allocator/growth.js";
import { messageOf } from "../../base/errors.js";
import { formatCount } from "../../base/units.js";
import { reconciledChanges } from "../../families/families.js";
import type { Settings } from "../../families/settings.js";
import { NO_FACTS } from "../../model/trace.js";
import { type Step, storyOfOperations } from "../../teach/narrate.js";
import { OPERATION_FORMS, OperationError, splitOperations } from "../../teach/operations.js";
import { questionsAbout } from "../../teach/questions.js";
import { countIn, link, setView, view } from "../shell/fragment.js";
import { settingsText } from "../shell/settings-text.js";
import { Action, Check, SettingField } from "../shell/widgets.js";
import { PoolFigure } from "./pool-figure.js";
import { canUndo, editScenario, playScenario, replaceScenario, undo, withDefaults } from "./scenario.js";
import { Decisions, Prediction, pictureAfter } from "./step-teller.js";

const CONTROLS = ["limit", "rules", "allowGrowth", "garbageCollection", "timingCounter"] as const;

export function Playground(): JSX.Element {
  const { ops = "", with: settingsInLink = "" } = view.value;
  const { operations, given, settings, problem, steps, dumps, empty } = useMemo(
    () => playScenario(ops, settingsInLink),
    [ops, settingsInLink],
  );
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
    const lead = `${operations.join(" ")} `;
    try {
      storyOfOperations(lead + typed, withDefaults(given));
    } catch (thrown) {
      input.current?.focus();
      if (thrown instanceof OperationError)
        input.current?.setSelectionRange(thrown.start - lead.length, thrown.end - lead.length);
      setError(messageOf(thrown));
      return false;
    }
    setError(null);
    editScenario({
      ops: [...operations, ...splitOperations(typed)].join(" "),
      decision: predicts ? frames.length : null,
    });
    return true;
  };
  const free = (name: string): void => {
    add(`-${name}`);
    input.current?.focus({ preventScroll: true });
  };
  const change = (more: Partial<Settings>): void =>
    editScenario({
      with: settingsText(
        reconciledChanges(NO_FACTS, settings, {
          ...given,
          ...(more.rules && { allowGrowth: false, garbageCollection: false }),
          ...more,
        }),
      ),
    });
  const [question] = predicts && frame?.told === 0 ? questionsAbout(frame.step) : [];
  const isAtEnd = position === frames.length - 1;
  const growthIsIdle =
    settings.allowGrowth && settings.rules === "classic" && settings.limit <= FIRST_REGION_SIZE;

  return (
    <section class="card lesson" aria-label="Playground">
      <header>
        <h2>Playground</h2>
        <div class="controls">
          {CONTROLS.slice(0, settings.rules === "classic" ? undefined : 3).map((name) => (
            <SettingField key={name} name={name} settings={settings} edition={ops} onChange={change} />
          ))}
        </div>
      </header>
      {growthIsIdle && <p class="note">The first region is 2 MiB, so growth shows only above that limit.</p>}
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
        <Action isOff={!canUndo(operations)} onClick={() => undo(operations)}>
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
