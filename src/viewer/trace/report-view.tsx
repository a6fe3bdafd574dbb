import type { JSX } from "preact";
import { familyOf } from "../../families/families.js";
import type { Place, Report } from "../../questions/inspect/report.js";
import { answerOfReport } from "../../questions/inspect/wording/answer.js";
import type { Figures } from "../../questions/run/run.js";
import { setView } from "../shell/fragment.js";
import { download, SizeField } from "../shell/widgets.js";
import { type Client, showProblem, useAnswer } from "../shell/worker-client.js";
import type { MomentView } from "../worker/moment-view.js";
import { MomentPanel } from "./moment-panel.js";
import { VerdictCard } from "./verdict-card.js";

interface ReportViewProps {
  client: Client;
  index: number;
  /** The report without the figures that were typed for it, and with them. */
  untouched: Report;
  report: Report & Place;
  figures: Figures | null;
  refusal: string | null;
}

const FIELDS = [
  ["request", "Failed request", "requestedBytes"],
  ["limit", "Limit", "limit"],
] as const;

/** A dump, or one report of a log. */
export function ReportView({
  client,
  index,
  untouched,
  report,
  figures,
  refusal,
}: ReportViewProps): JSX.Element {
  const takesFigures =
    familyOf(report).canSuppose && (report.source === "dump" || untouched.verdict === "unknown");
  const moment = useAnswer(() => client.call("report", index), [report]);
  const type = (key: "request" | "limit", bytes: number | null): void =>
    setView({
      request: figures?.request ?? null,
      limit: figures?.limit ?? null,
      of: report.number,
      [key]: bytes,
    });
  return (
    <>
      <VerdictCard answer={answerOfReport(report)} report={report}>
        {takesFigures && (
          <div class="controls">
            {FIELDS.map(([key, label, known]) => (
              <SizeField
                key={key}
                label={label}
                value={figures?.[key] ?? untouched[known] ?? undefined}
                onChange={(bytes) => type(key, bytes)}
                onClear={() => type(key, null)}
              />
            ))}
            {figures && refusal && <small role="alert">Not used: {refusal}.</small>}
          </div>
        )}
      </VerdictCard>
      {moment && <ReportedPool client={client} index={index} moment={moment} />}
    </>
  );
}

function ReportedPool({
  client,
  index,
  moment,
}: {
  client: Client;
  index: number;
  moment: MomentView;
}): JSX.Element | null {
  if (moment.pictures.length === 0 && !moment.report?.bar && moment.holders.length === 0) return null;
  const save = (): Promise<void> =>
    client.call("dumpOfReport", index).then((bytes) => download("memory-dump.pb", bytes), showProblem);
  return (
    <section class="card" aria-label="Moment">
      <header>
        <h2>The pool</h2>
        {moment.complete && (
          <button type="button" onClick={save}>
            Download dump
          </button>
        )}
      </header>
      <MomentPanel client={client} moment={moment} />
    </section>
  );
}
