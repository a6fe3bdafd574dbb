import type { JSX } from "preact";
import { messageOf } from "../../base/errors.js";
import { familyOf } from "../../families/families.js";
import type { Report } from "../../questions/inspect/report.js";
import { answerOfReport } from "../../questions/inspect/wording/answer.js";
import type { Given } from "../../questions/run/evidence.js";
import { countIn, setView, view } from "../shell/fragment.js";
import { download, SizeField } from "../shell/widgets.js";
import { type Client, showProblem, useAnswer } from "../shell/worker-client.js";
import type { MomentView } from "../worker/moment-view.js";
import { MomentPanel } from "./moment-panel.js";
import { VerdictCard } from "./verdict-card.js";

interface ReportViewProps {
  client: Client;
  index: number;
  finding: Report;
  given: Given;
}

/** A dump, or one report of a log. */
export function ReportView({ client, index, finding, given }: ReportViewProps): JSX.Element {
  const [request, limit] = (["request", "limit"] as const).map(
    (key) => countIn(view.value[key], Number.MAX_SAFE_INTEGER, 0) || undefined,
  );
  const takesFigures =
    familyOf(finding).canSuppose && (finding.source === "dump" || finding.verdict === "unknown");
  const typed =
    takesFigures && (request ?? limit)
      ? { request: request ?? given.request, limit: limit ?? given.limit }
      : null;
  const answer = useAnswer(
    () =>
      client.call("report", index, typed).then(
        (moment) => ({ moment, refusal: null }),
        async (error) => ({
          moment: await client.call("report", index, typed && { request: typed.request }),
          refusal: messageOf(error),
        }),
      ),
    [request, limit],
  );
  const report = typed && answer ? answer.moment.report : finding;
  return (
    <>
      <VerdictCard answer={answerOfReport(report)} report={report}>
        {takesFigures && (
          <div class="controls">
            <SizeField
              label="Failed request"
              value={request ?? given.request}
              onChange={(bytes) => setView({ request: bytes })}
              onClear={() => setView({ request: null })}
            />
            <SizeField
              label="Limit"
              value={limit ?? given.limit}
              onChange={(bytes) => setView({ limit: bytes })}
              onClear={() => setView({ limit: null })}
            />
            {answer?.refusal && <small role="alert">Not used: {answer.refusal}.</small>}
          </div>
        )}
      </VerdictCard>
      {answer && <ReportedPool client={client} index={index} moment={answer.moment} />}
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
