import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { capitalized, formatAddress, plural } from "../../base/units.js";
import { familyOf } from "../../families/families.js";
import type { TraceReport } from "../../questions/inspect/diagnosis.js";
import { answerOfTrace } from "../../questions/inspect/wording/answer.js";
import { StepTeller } from "../learn/step-teller.js";
import { countIn, setView, view } from "../shell/fragment.js";
import { settingsOfText, settingsText } from "../shell/settings-text.js";
import { Action, bytesOrNull, download, Facts } from "../shell/widgets.js";
import { type Client, showProblem, useAnswer } from "../shell/worker-client.js";
import type { RunPicture } from "../worker/run-picture.js";
import type { Addresses, RunName } from "../worker/session.js";
import { CompareCard } from "./compare-card.js";
import { DemandCard } from "./demand-card.js";
import type { TraceHandle } from "./limit-plot.js";
import { MomentPanel } from "./moment-panel.js";
import { Timeline } from "./timeline.js";
import { VerdictCard } from "./verdict-card.js";
import { WhatIf } from "./what-if.js";

interface TraceViewProps {
  client: Client;
  handle: TraceHandle;
  traces: TraceReport[];
  files: string[];
}

export function TraceView({ client, handle, traces, files }: TraceViewProps): JSX.Element | null {
  const { index } = handle;
  const finding = traces[index];
  const hasAddresses = useAnswer(() => client.call("chooseTrace", index), [index]);
  const isReady = hasAddresses !== null;
  const usual = hasAddresses && finding.isAsRecorded ? "recorded" : "simulated";
  const addresses: Addresses =
    (hasAddresses && (["recorded", "simulated"] as const).find((kind) => kind === view.value.addresses)) ||
    usual;
  const original = useAnswer(
    () => (isReady ? client.call("run", "original", {}, addresses) : null),
    [isReady, addresses],
  );
  const changes = view.value.whatif === undefined ? null : settingsOfText(view.value.whatif);
  const whatIf = useAnswer(
    () =>
      isReady && changes
        ? Promise.all([client.call("run", "whatIf", changes, "simulated"), client.call("outcome", "whatIf")])
        : null,
    [isReady, view.value.whatif],
  );
  const before = useAnswer(
    () => (original && changes ? client.call("outcome", "original") : null),
    [original, changes !== null],
  );
  if (!original) return null;

  const runs: [RunName, RunPicture][] = [["original", original]];
  if (whatIf && changes) runs.push(["whatIf", whatIf[0]]);
  const [active, run] = runs.find(([name]) => name === view.value.run) ?? runs[0];
  const { peakDemandEvent } = finding;
  const at = countIn(view.value.at, run.events, run.failuresAt[0] ?? peakDemandEvent);
  return (
    <>
      <VerdictCard
        answer={answerOfTrace(finding)}
        report={finding.outcome.failure}
        trace={finding}
        fidelity={original.fidelity}
      />
      <Timeline
        client={client}
        runs={runs}
        outcomes={{ original: before, whatIf: whatIf?.[1] ?? null }}
        active={active}
        at={at}
        peakDemandAt={peakDemandEvent}
        addresses={hasAddresses ? addresses : null}
      />
      {finding.unreplayable ? (
        <section class="card" aria-label="What if">
          <p>No other settings can be tried. {finding.unreplayable}</p>
        </section>
      ) : (
        <WhatIf
          trace={handle}
          events={run.events}
          isChanged={changes !== null}
          form={familyOf(finding).whatIf(finding.settings, changes ?? {})}
          outcome={changes && (whatIf?.[1] ?? null)}
          onChange={(next) => setView({ whatif: next && settingsText(next), run: next && "whatIf" })}
        />
      )}
      <Moment client={client} name={active} run={run} at={at} />
      <DemandCard finding={finding} />
      <CompareCard client={client} index={index} traces={traces} files={files} />
    </>
  );
}

interface MomentProps {
  client: Client;
  name: RunName;
  run: RunPicture;
  at: number;
}

function Moment({ client, name, run, at }: MomentProps): JSX.Element | null {
  const [isExplaining, setExplaining] = useState(false);
  // One answer holds all that the card shows, so no part of it can be of another run or moment.
  const moment = useAnswer(async () => {
    const isTold = isExplaining && at > 0 && run.isSimulated && run.canBeTold;
    const [shown, step] = await Promise.all([
      client.call("moment", name, at),
      isTold ? client.call("explain", name, at - 1) : null,
    ]);
    return { ...shown, at, name, step, isRescue: run.rescuesAt.includes(at) };
  }, [run, at, isExplaining]);
  // A zoom redraws the page, and should not rebuild these tables.
  const panel = useMemo(() => moment && <MomentPanel client={client} moment={moment} />, [moment]);
  if (!moment) return null;
  const save = (): Promise<void> =>
    client.call("dumpOfRun", name, at).then((bytes) => download(`after-${at}-events.pb`, bytes), showProblem);
  return (
    <section class="card" aria-label="Moment" data-at={moment.at}>
      <header>
        <h2>
          {moment.name === "whatIf" ? "What if: after" : "After"} {plural(moment.at, "event")}
        </h2>
        {run.isSimulated ? (
          <div class="controls">
            {run.canBeTold && (
              <Action
                aria-pressed={isExplaining}
                isOff={at === 0}
                onClick={() => setExplaining(!isExplaining)}
              >
                Explain this event
              </Action>
            )}
            <button type="button" onClick={save}>
              Download dump
            </button>
          </div>
        ) : (
          <p class="note">Switch to simulated addresses for free chunks and a dump.</p>
        )}
      </header>
      {moment.report && <p class="failed">A request has just failed. {moment.report.headline}.</p>}
      {moment.isRescue && (
        <p>
          The request that failed in the recording has just been served. It is not drawn: the rest of the
          trace never held it, so it was freed at once.
        </p>
      )}
      {moment.step && <StepTeller step={moment.step} where={formatAddress} />}
      <Facts
        rows={[
          [capitalized(moment.terms.inUse), bytesOrNull(moment.bytesInUse)],
          ["Pending", bytesOrNull(moment.pendingBytes || null)],
          [capitalized(moment.terms.pool), bytesOrNull(moment.poolBytes)],
          [`Largest free ${moment.terms.chunk}`, bytesOrNull(moment.largestFreeChunk)],
        ]}
      />
      {panel}
    </section>
  );
}
