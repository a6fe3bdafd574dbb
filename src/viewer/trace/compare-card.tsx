import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../../base/errors.js";
import { formatBytes, parseSize, plural } from "../../base/units.js";
import type { BatchPrediction } from "../../questions/batch/prediction.js";
import { batchFigures } from "../../questions/batch/wording.js";
import type { Change } from "../../questions/diff/moments.js";
import { changeLists } from "../../questions/diff/traces.js";
import type { TraceReport } from "../../questions/inspect/diagnosis.js";
import { Table } from "../shell/table.js";
import { Facts, Prose } from "../shell/widgets.js";
import { type Client, useAnswer } from "../shell/worker-client.js";
import { Notes } from "./verdict-card.js";

const CHANGES_SHOWN = 15;

interface CompareProps {
  client: Client;
  index: number;
  traces: TraceReport[];
  files: string[];
}

/** With traces of one allocator from several files: what changed between them, and what batch they predict. */
export function CompareCard({ client, index, traces, files }: CompareProps): JSX.Element | null {
  const runs = [...traces.keys()].filter((at) => traces[at].allocator === traces[index].allocator);
  const others = runs.filter((at) => at !== index);
  const [other, setOther] = useState(others.findLast((at) => at < index) ?? others[0]);
  const [earlier, later] = [Math.min(other, index), Math.max(other, index)];
  const fileOf = (at: number): string => files[traces[at].input];
  const difference = useAnswer(
    () => (others.length > 0 ? client.call("compare", earlier, later) : null),
    [other],
  );
  if (!difference) return null;
  return (
    <section class="card" aria-label="Comparison">
      <header>
        <h2>
          What changed from {fileOf(earlier)} to {fileOf(later)}
        </h2>
        {others.length > 1 && (
          <label>
            Compare with{" "}
            <select value={other} onChange={(event) => setOther(Number(event.currentTarget.value))}>
              {others.map((at) => (
                <option key={at} value={at}>
                  {fileOf(at)}
                </option>
              ))}
            </select>
          </label>
        )}
      </header>
      <p>
        <b>
          <Prose text={difference.headline} />.
        </b>
      </p>
      <div class="columns">
        {changeLists(difference).map(({ title, changes }) => (
          <Changes key={title} title={title} changes={changes} />
        ))}
      </div>
      <Notes notes={difference.notes} />
      <BatchForm client={client} runs={runs.map((at) => ({ index: at, file: fileOf(at) }))} />
    </section>
  );
}

function Changes({ title, changes }: { title: string; changes: Change[] }): JSX.Element {
  return (
    <section>
      <h3>{title}</h3>
      {changes.length === 0 && <p>No change.</p>}
      <Table
        most={CHANGES_SHOWN}
        rows={changes.map(({ op, size, change, bytesBefore, bytesAfter }) => [
          size === null ? op : plural(size, "byte"),
          change,
          formatBytes(Math.abs(bytesAfter - bytesBefore)),
        ])}
      />
    </section>
  );
}

function BatchForm({
  client,
  runs,
}: {
  client: Client;
  runs: { index: number; file: string }[];
}): JSX.Element {
  const [answer, setAnswer] = useState<BatchPrediction | string | null>(null);
  const predict = async (form: FormData): Promise<BatchPrediction> =>
    client.call(
      "batch",
      runs.map(({ index }) => ({ index, batch: Number(form.get(String(index))) })),
      { limit: parseSize(String(form.get("limit"))) },
    );
  return (
    <details>
      <summary>If these are one job at different batch sizes: what batch fits?</summary>
      <form
        class="controls"
        onSubmit={(event) => {
          event.preventDefault();
          void predict(new FormData(event.currentTarget)).catch(messageOf).then(setAnswer);
        }}
      >
        {runs.map(({ index, file }) => (
          <label key={index}>
            Batch of {file} <input name={String(index)} type="number" min={1} required />
          </label>
        ))}
        <label>
          Memory <input name="limit" size={13} placeholder="16 GiB" required />
        </label>
        <button type="submit">Predict</button>
      </form>
      {typeof answer === "string" && <p role="alert">{answer}</p>}
      {answer && typeof answer !== "string" && (
        <div role="status">
          <p>
            <b>
              <Prose text={answer.headline} />
            </b>
          </p>
          <Facts rows={batchFigures(answer)} />
          <Notes notes={[`With ${answer.settingsLine}.`, ...answer.notes]} />
        </div>
      )}
    </details>
  );
}
