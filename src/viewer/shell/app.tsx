import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { LearnTab } from "../learn/learn-tab.js";
import { openDrop, openFiles, openText } from "./dropping.js";
import { learningPart, navigate, view } from "./fragment.js";
import { InputList } from "./input-list.js";
import { Opened } from "./opened.js";
import { awaited, current, followView, wanted } from "./opening.js";
import { StartPage } from "./start-page.js";
import { isDark, toggleTheme } from "./theme.js";
import { problem, progress, showProblem } from "./worker-client.js";

export function App(): JSX.Element {
  const { tab, file, example } = view.value;
  useEffect(() => {
    followView();
    addEventListener("dragover", (event) => event.preventDefault());
    addEventListener("drop", (event) => {
      event.preventDefault();
      if (event.dataTransfer) openDrop(event.dataTransfer).catch(showProblem);
    });
    addEventListener("paste", (event) => {
      const { target, clipboardData } = event;
      if (target instanceof HTMLInputElement || !clipboardData || view.peek().tab === "learn") return;
      event.preventDefault();
      if (clipboardData.files.length > 0) openFiles(clipboardData.files);
      else openText(clipboardData.getData("text"));
    });
  }, []);
  const isLearning = tab === "learn";
  return (
    <>
      <header class="top">
        <h1>bfc-sim</h1>
        <nav aria-label="Sections">
          <button type="button" aria-current={!isLearning} onClick={() => navigate({ tab: null })}>
            Memory
          </button>
          <button type="button" aria-current={isLearning} onClick={() => navigate({ tab: "learn" })}>
            Learn
          </button>
        </nav>
        <div class="controls">
          {(file ?? example) !== undefined && (
            <button type="button" onClick={() => navigate({ tab: null }, learningPart())}>
              {file === undefined ? "Examples" : "Start over"}
            </button>
          )}
          <button type="button" onClick={toggleTheme}>
            {isDark.value ? "Light" : "Dark"}
          </button>
        </div>
      </header>
      <Status />
      <main>
        <div hidden={isLearning}>
          {awaited.value && (file ?? example) === undefined && (
            <p class="card" role="status">
              The link that opened this page is to what was dropped or pasted on it. Drop that file again,
              with any others, to see the linked view.
            </p>
          )}
          {current.value ? (
            <Opened key={current.value.id} {...current.value} />
          ) : (
            (wanted.value === null || problem.value) && (
              <>
                {wanted.value && file !== undefined && <InputList source={wanted.value} />}
                <StartPage />
              </>
            )
          )}
        </div>
        {isLearning && <LearnTab />}
      </main>
    </>
  );
}

function Status(): JSX.Element {
  return (
    <>
      {progress.value && (
        <label class="progress">
          {progress.value.label}{" "}
          <progress
            {...(progress.value.share === null ? {} : { value: progress.value.share })}
            key={progress.value.share === null}
          />
        </label>
      )}
      {problem.value && (
        <div class="problem" role="alert">
          <span>{problem.value}</span>
          <button type="button" onClick={() => (problem.value = null)}>
            Dismiss
          </button>
        </div>
      )}
    </>
  );
}
