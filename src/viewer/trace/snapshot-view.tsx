import type { JSX } from "preact";
import { countIn, setView, view } from "../shell/fragment.js";
import { download, SizeField } from "../shell/widgets.js";
import { type Client, showProblem, useAnswer } from "../shell/worker-client.js";
import type { Suppositions } from "../worker/session.js";
import { MomentPanel } from "./moment-panel.js";
import { VerdictCard } from "./verdict-card.js";

/** A dump, or one report of a log. */
export function SnapshotView({
  client,
  index,
  given,
}: {
  client: Client;
  index: number;
  given: Suppositions;
}): JSX.Element | null {
  const [request, limit] = (["request", "limit"] as const).map(
    (key) => countIn(view.value[key], Number.MAX_SAFE_INTEGER, 0) || given[key],
  );
  const moment = useAnswer(
    () => client.call("snapshot", index, { ...given, request, limit }),
    [index, request, limit],
  );
  if (!moment?.report) return null;
  const { report, source, complete, picture } = moment;
  const advice =
    source === "dump" && report.verdict === "unknown"
      ? ['Give the request and the limit. A log has them after "rounded to" and "Limit:".']
      : report.advice;
  const save = (): Promise<void> =>
    client.call("dumpOfSnapshot", index).then((bytes) => download("memory-dump.pb", bytes), showProblem);
  return (
    <>
      <VerdictCard report={{ ...report, advice }}>
        {source === "dump" && (
          <div class="controls">
            <SizeField
              label="Failed request"
              value={request}
              onChange={(bytes) => setView({ request: bytes })}
            />
            <SizeField label="Limit" value={limit} onChange={(bytes) => setView({ limit: bytes })} />
            {limit !== undefined && report.limit === null && (
              <small role="alert">A limit cannot be below the pool's size.</small>
            )}
          </div>
        )}
      </VerdictCard>
      {(picture.kind.length > 0 || report.bar || report.holders.length > 0) && (
        <section class="card" aria-label="Moment">
          <header>
            <h2>The pool</h2>
            {complete && (
              <button type="button" onClick={save}>
                Download dump
              </button>
            )}
          </header>
          <MomentPanel client={client} moment={moment} />
        </section>
      )}
    </>
  );
}
