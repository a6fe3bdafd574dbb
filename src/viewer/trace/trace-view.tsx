import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Report } from "../../analysis/report.js";
import { HEADLINES } from "../../analysis/verdict.js";
import { formatAddress, formatBytes, formatCount, formatPercent, plural } from "../../base/units.js";
import type { SettingChoices } from "../../replay/settings.js";
import { settingsLine } from "../../replay/settings-line.js";
import { StepTeller } from "../learn/step-teller.js";
import { countIn, setView, view } from "../shell/fragment.js";
import { settingsOfText, settingsText } from "../shell/settings-text.js";
import { bytesOrNull, download, Facts } from "../shell/widgets.js";
import { type Client, showProblem, useAnswer } from "../shell/worker-client.js";
import type { RunPicture } from "../worker/run.js";
import type { Addresses, RunName, TraceFacts } from "../worker/session.js";
import { MomentPanel } from "./moment-panel.js";
import { Timeline } from "./timeline.js";
import { VerdictCard } from "./verdict-card.js";
import { WhatIf } from "./what-if.js";

export function TraceView({
  client,
  index,
  choices,
}: {
  client: Client;
  index: number;
  choices: SettingChoices;
}): JSX.Element | null {
  const facts = useAnswer(() => client.call("chooseTrace", index), [index]);
  const usual = facts?.hasAddresses && Object.keys(choices).length === 0 ? "recorded" : "simulated";
  const addresses: Addresses =
    (facts?.hasAddresses &&
      (["recorded", "simulated"] as const).find((kind) => kind === view.value.addresses)) ||
    usual;
  const original = useAnswer(
    () =>
      facts &&
      client
        .call("run", "original", addresses === "recorded" ? {} : choices, addresses)
        .then(async (run) => ({ run, report: await client.call("firstFailure", "original") })),
    [facts, addresses],
  );
  const changes = view.value.whatif === undefined ? null : settingsOfText(view.value.whatif);
  const whatIf = useAnswer(
    () => facts && changes && client.call("run", "whatIf", { ...choices, ...changes }, "simulated"),
    [facts, view.value.whatif],
  );
  if (!facts || !original) return null;

  const runs: [RunName, RunPicture][] = [["original", original.run]];
  if (whatIf && changes) runs.push(["whatIf", whatIf]);
  const [active, run] = runs.find(([name]) => name === view.value.run) ?? runs[0];
  const at = countIn(view.value.at, run.events, run.failuresAt[0] ?? run.peakAt);
  return (
    <>
      <Outcome client={client} facts={facts} {...original} />
      <Timeline
        client={client}
        runs={runs}
        active={active}
        at={at}
        addresses={facts.hasAddresses ? addresses : null}
      />
      <WhatIf
        client={client}
        events={run.events}
        choices={choices}
        changes={changes}
        settings={original.run.settings}
        onChange={(next) => setView({ whatif: next && settingsText(next), run: next && "whatIf" })}
      />
      <Moment
        client={client}
        name={active}
        run={run}
        at={at}
        isRescue={at - 1 === facts.firstFailure && !run.failuresAt.includes(at)}
      />
    </>
  );
}

function Outcome({
  client,
  facts,
  run,
  report,
}: {
  client: Client;
  facts: TraceFacts;
  run: RunPicture;
  report: Report | null;
}): JSX.Element {
  // Asked a little late, so that the first picture does not wait behind it.
  const remedies = useAnswer(
    () =>
      report &&
      new Promise((resolve) => setTimeout(resolve, 300)).then(() => client.call("remedies", "original")),
    [report],
  );
  const { failuresAt, fidelity, settings, sources, events } = run;
  const peak = run.curves.inUse[run.peakAt];
  const notes = [
    `With ${settingsLine(settings, sources)}.`,
    fidelity &&
      `${formatCount(fidelity.matched)} of ${formatCount(fidelity.compared)} addresses match the recording.`,
    ...facts.notes.map((note) => note.replace("--oom LOG puts", "opening it together with the log puts")),
  ];
  const smallPrint = <p class="note">{notes.filter(Boolean).join(" ")}</p>;
  if (report)
    return (
      <VerdictCard report={report} remedies={remedies}>
        {smallPrint}
      </VerdictCard>
    );
  const fits =
    run.isSimulated && facts.isMidRun
      ? "Estimated to fit"
      : run.isSimulated
        ? "No allocation fails"
        : "No failure was recorded";
  return (
    <section class={`card verdict ${failuresAt.length > 0 ? "bad" : "good"}`} aria-label="Verdict">
      <div>
        <h2>
          {failuresAt.length > 0
            ? `${plural(failuresAt.length, "request")} failed; simulated addresses show why`
            : fits}
        </h2>
        <Facts
          rows={[
            ["Peak in use", `${formatBytes(peak)}, ${formatPercent(peak, settings.limit)} of the limit`],
            ["Limit", formatBytes(settings.limit)],
            ["Pool at the peak", bytesOrNull(run.curves.pool?.[run.peakAt])],
            ["In use at the start", facts.isMidRun ? formatBytes(run.curves.inUse[0]) : null],
            ["Events", formatCount(events)],
          ]}
        />
        {smallPrint}
      </div>
    </section>
  );
}

interface MomentProps {
  client: Client;
  name: RunName;
  run: RunPicture;
  at: number;
  /** Whether the latest event failed in the recording, and succeeds in this run. */
  isRescue: boolean;
}

function Moment({ client, name, run, at, isRescue }: MomentProps): JSX.Element | null {
  const moment = useAnswer(async () => ({ at, ...(await client.call("moment", name, at)) }), [run, at]);
  const [isExplaining, setExplaining] = useState(false);
  const step = useAnswer(
    () => (isExplaining && at > 0 && run.isSimulated ? client.call("explain", name, at - 1) : null),
    [run, at, isExplaining],
  );
  // A zoom redraws the page, and should not rebuild these tables.
  const panel = useMemo(() => moment && <MomentPanel client={client} moment={moment} />, [moment]);
  if (!moment) return null;
  const save = (): Promise<void> =>
    client.call("dumpOfRun", name, at).then((bytes) => download(`after-${at}-events.pb`, bytes), showProblem);
  return (
    <section class="card" aria-label="Moment" data-at={moment.at}>
      <header>
        <h2>
          {name === "whatIf" ? "What if: after" : "After"} {plural(moment.at, "event")}
        </h2>
        {run.isSimulated ? (
          <div class="controls">
            <button
              type="button"
              aria-pressed={isExplaining}
              disabled={at === 0}
              onClick={() => setExplaining(!isExplaining)}
            >
              Explain this event
            </button>
            <button type="button" onClick={save}>
              Download dump
            </button>
          </div>
        ) : (
          <p class="note">Switch to simulated addresses for free chunks and a dump.</p>
        )}
      </header>
      {moment.report && <p class="failed">A request has just failed. {HEADLINES[moment.report.verdict]}.</p>}
      {isRescue && (
        <p>
          The request that failed in the recording has just been served. It is not drawn: the rest of the
          trace never held it, so it was freed at once.
        </p>
      )}
      {step && <StepTeller key={step.event} step={step} where={formatAddress} />}
      <Facts
        rows={[
          ["In use", bytesOrNull(moment.bytesInUse)],
          ["Pool", bytesOrNull(moment.poolBytes)],
          ["Largest free chunk", bytesOrNull(moment.largestFreeChunk)],
        ]}
      />
      {panel}
    </section>
  );
}
