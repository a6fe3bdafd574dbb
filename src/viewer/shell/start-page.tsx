import type { JSX } from "preact";
import { openFiles, openText } from "./dropping.js";
import { learningPart, navigate } from "./fragment.js";
import { embedded } from "./opening.js";

export function FileButton({ label }: { label: string }): JSX.Element {
  return (
    <label class="button">
      {label}
      <input
        type="file"
        multiple
        onChange={({ currentTarget: input }) => {
          openFiles(input.files ?? []);
          input.value = "";
        }}
      />
    </label>
  );
}

export function StartPage(): JSX.Element {
  return (
    <>
      <section class="card start">
        <h2>See where the memory went</h2>
        <p class="prose">
          Drop a file anywhere on this page: an out-of-memory error or log, a MemoryDump, a PyTorch snapshot,
          a profile (*.xplane.pb), the folder that record wrote, or a trace. Drop a profile together with its
          log to see the failure too. Nothing leaves this computer.
        </p>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            openText(String(new FormData(event.currentTarget).get("log")));
          }}
        >
          <textarea
            name="log"
            rows={5}
            aria-label="A log"
            placeholder="Or paste the error or the log: CUDA out of memory… or ResourceExhaustedError…"
          />
          <div class="controls">
            <button type="submit" class="primary">
              Read the text
            </button>
            <FileButton label="Choose files" />
          </div>
        </form>
      </section>
      <div class="examples">
        {embedded.examples.map(({ title, about }, index) => (
          <button
            key={title}
            type="button"
            class="card"
            onClick={() => navigate({ example: index }, learningPart())}
          >
            <b>{title}</b>
            <span class="note">{about}</span>
          </button>
        ))}
      </div>
    </>
  );
}
