import type { JSX } from "preact";
import { present } from "../../base/arrays.js";
import { passedOverTexts } from "../../base/passed-over.js";
import { mayLackParts } from "../../questions/inspect/diagnosis.js";
import { repeatsText } from "../../questions/inspect/wording/report.js";
import { choicesIn } from "../../questions/run/evidence.js";
import { ReportView } from "../trace/report-view.js";
import { TraceView } from "../trace/trace-view.js";
import { type Key, learningPart, navigate, only, view } from "./fragment.js";
import type { Open } from "./opening.js";
import { useAnswer } from "./worker-client.js";

const KEPT_ACROSS_ITEMS: Key[] = ["example", "file", "request", "limit", "colour"];

/** What was opened, and a picker of its traces and reports. Links count the traces first. */
export function Opened({ client, source, diagnosis }: Open): JSX.Element {
  // The rest is asked for late, so that the first picture does not wait behind it.
  const full = useAnswer(
    () => (mayLackParts(diagnosis.traces) ? client.whenIdle().then(() => client.call("diagnosis")) : null),
    [],
  );
  const { traces, reports, main, remark, passedOver } = full ?? diagnosis;
  const remarks = present([remark, ...passedOverTexts(passedOver)]);
  const { files } = diagnosis;
  const inFile = (input: number): string | false => source.files.length > 1 && files[input];
  const names = [
    ...traces.map(({ allocator, input }) => [allocator, inFile(input)]),
    ...reports.map((report) => [
      report.allocator ?? "Not named",
      inFile(report.input),
      report.line !== null && `line ${report.line}`,
      repeatsText(report),
    ]),
  ].map((parts) => present(parts).join(", "));
  const first =
    main && "report" in main
      ? traces.length + reports.findIndex(({ number }) => number === main.report)
      : (main?.trace ?? 0);
  const index =
    view.value.item !== undefined && view.value.item in names ? Number(view.value.item) || 0 : first;
  const given = source.given ?? {};
  return (
    <>
      <p class="source">
        <b>{source.name}</b>
        {names.length <= 1 ? (
          <span class="note">{names[0]}</span>
        ) : (
          <select
            aria-label={present([traces.length > 0 && "Allocator", reports.length > 0 && "Report"]).join(
              " or ",
            )}
            value={index}
            onChange={(event) =>
              navigate({ item: event.currentTarget.value }, { ...learningPart(), ...only(KEPT_ACROSS_ITEMS) })
            }
          >
            {names.map((name, at) => (
              <option key={at} value={at}>
                {name}
              </option>
            ))}
          </select>
        )}
      </p>
      {remarks.length > 0 && (
        <section class="card verdict" aria-label="Remark">
          <p>{remarks.join(" ")}</p>
        </section>
      )}
      {index < traces.length ? (
        <TraceView
          key={index}
          client={client}
          source={source}
          index={index}
          traces={traces}
          files={files}
          choices={choicesIn(given)}
        />
      ) : (
        main && (
          <ReportView
            key={index}
            client={client}
            index={index - traces.length}
            finding={reports[index - traces.length]}
            given={given}
          />
        )
      )}
    </>
  );
}
