import type { JSX } from "preact";
import { present } from "../../base/arrays.js";
import { passedOverTexts } from "../../base/passed-over.js";
import { mayLackParts } from "../../questions/inspect/diagnosis.js";
import type { Figures } from "../../questions/run/run.js";
import { ReportView } from "../trace/report-view.js";
import { TraceView } from "../trace/trace-view.js";
import { countIn, FIGURE_KEYS, type Key, learningPart, navigate, only, view } from "./fragment.js";
import { InputList } from "./input-list.js";
import { itemNames, itemOf } from "./items.js";
import type { Open } from "./opening.js";
import { Prose } from "./widgets.js";
import { useAnswer } from "./worker-client.js";

const KEPT_ACROSS_ITEMS: Key[] = ["example", "file", "colour", ...FIGURE_KEYS];

/** What was opened, and a picker of its traces and reports. */
export function Opened({ client, source, diagnosis }: Open): JSX.Element {
  const names = itemNames(diagnosis, diagnosis.files);
  const { item } = view.value;
  const index =
    item !== undefined && item in names ? Number(item) || 0 : (itemOf(diagnosis, diagnosis.main) ?? 0);
  const reportIndex = index - diagnosis.traces.length;
  const figures = figuresInView(diagnosis.reports[reportIndex]?.number);
  const quick = useAnswer(() => client.call("examine", figures), [JSON.stringify(figures)]);
  // The rest is asked for late, so that the first picture does not wait behind it.
  const full = useAnswer(
    () =>
      quick && mayLackParts(quick.traces)
        ? client
            .whenIdle()
            .then(() => client.call("diagnosis"))
            .then((whole) => ({ quick, whole }))
        : null,
    [quick],
  );
  const examination = full?.quick === quick ? full.whole : (quick ?? diagnosis);
  const { traces, reports, remark, passedOver, refusal } = examination;
  const remarks = present([remark, ...passedOverTexts(passedOver)]);
  const pick = (picked: string): void =>
    navigate(
      { item: picked, of: figures?.number ?? null },
      { ...learningPart(), ...only(KEPT_ACROSS_ITEMS) },
    );
  return (
    <>
      <InputList source={source} />
      <p class="source">
        {names.length <= 1 ? (
          <span class="note">{(traces[0] ?? reports[0])?.allocator}</span>
        ) : (
          <select
            aria-label={present([traces.length > 0 && "Allocator", reports.length > 0 && "Report"]).join(
              " or ",
            )}
            value={index}
            onChange={(event) => pick(event.currentTarget.value)}
          >
            {names.map((name, at) => (
              <option key={at} value={at}>
                {name || `Item ${at + 1}`}
              </option>
            ))}
          </select>
        )}
      </p>
      {remarks.length > 0 && (
        <section class="card verdict" aria-label="Remark">
          <p>
            <Prose text={remarks.join(" ")} />
          </p>
        </section>
      )}
      {index < traces.length
        ? quick && (
            <TraceView
              key={`${index} ${JSON.stringify(quick.figures)}`}
              client={client}
              handle={{ source, figures: quick.figures, index }}
              traces={traces}
              files={diagnosis.files}
            />
          )
        : reportIndex in reports && (
            <ReportView
              key={index}
              client={client}
              index={reportIndex}
              untouched={diagnosis.reports[reportIndex]}
              report={reports[reportIndex]}
              figures={figures?.number === reports[reportIndex].number ? figures : null}
              refusal={refusal}
            />
          )}
    </>
  );
}

/** A link that does not say whose figures they are means the report that it shows. */
function figuresInView(shown: number | undefined): Figures | null {
  const [request, limit, of] = FIGURE_KEYS.map((key) => countIn(view.value[key], Number.MAX_SAFE_INTEGER, 0));
  const number = of || shown;
  return number && (request || limit)
    ? { number, ...(request > 0 && { request }), ...(limit > 0 && { limit }) }
    : null;
}
