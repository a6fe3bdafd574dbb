import type { JSX } from "preact";
import { openText } from "./dropping.js";
import { view } from "./fragment.js";
import { inputsOf, type PageSource } from "./inputs.js";
import { removeInput } from "./opening.js";
import { FileButton } from "./start-page.js";

/** What is open, and a place for the next input. The first that a user gives takes the place of an example. */
export function InputList({ source }: { source: PageSource }): JSX.Element {
  const isExample = view.value.file === undefined && view.value.example !== undefined;
  return (
    <section class="inputs" aria-label="Inputs">
      <ul>
        {inputsOf(source).map((input) => (
          <li key={input}>
            <b>{input}</b>
            {!isExample && (
              <button type="button" aria-label={`Remove ${input}`} onClick={() => removeInput(input)}>
                ×
              </button>
            )}
          </li>
        ))}
      </ul>
      <div class="controls">
        <textarea
          rows={1}
          aria-label="Paste another error or log"
          placeholder={isExample ? "Paste or drop your own" : "Paste or drop the next"}
          onInput={({ currentTarget: box, inputType }) => {
            // Text that is typed, and not pasted, is read at the end of its line.
            if (
              inputType === "insertText" ||
              inputType.startsWith("delete") ||
              inputType.includes("Composition")
            )
              return;
            openText(box.value);
            box.value = "";
          }}
        />
        <FileButton label="Add files" />
      </div>
    </section>
  );
}
