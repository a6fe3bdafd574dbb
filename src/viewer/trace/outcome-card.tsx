import type { JSX } from "preact";
import { present } from "../../base/arrays.js";
import { formatBytes, formatCount } from "../../base/units.js";
import type { Fidelity } from "../../families/bfc/replayer/simulation.js";
import { settingsLine } from "../../families/bfc/wording/settings-line.js";
import type { Finding, TraceFinding } from "../../questions/inspect/diagnosis.js";
import { bytesOrNull, Facts } from "../shell/widgets.js";
import { Advice, Notes, TONES, VerdictCard } from "./verdict-card.js";

interface OutcomeProps {
  finding: TraceFinding;
  /** The report that the outcome is taken from. */
  report: Finding | undefined;
  fidelity: Fidelity | null;
}

export function OutcomeCard({ finding, report, fidelity }: OutcomeProps): JSX.Element {
  const { outcome, settings, settingSources } = finding;
  // A leak has a card of its own, which says why nothing is offered.
  const remedies = finding.leaks.length > 0 ? null : finding.remedies;
  const notes = present([
    ...(report?.notes ?? []),
    `With ${settingsLine(settings, settingSources)}.`,
    fidelity &&
      `${formatCount(fidelity.matched)} of ${formatCount(fidelity.compared)} addresses match the recording.`,
    ...finding.caveats,
  ]);
  if (outcome.failure) return <VerdictCard report={outcome.failure} remedies={remedies} notes={notes} />;
  return (
    <section class={`card verdict ${TONES[outcome.state]}`} aria-label="Verdict">
      <div>
        <h2>{outcome.headline}</h2>
        <p>{outcome.explanation}</p>
        <Facts
          rows={[
            ["Peak of demand", formatBytes(finding.peakDemandBytes)],
            ["Recorded peak in use", finding.hasChunkSizes ? formatBytes(finding.peakBytesInUse) : null],
            ["Limit", formatBytes(settings.limit)],
            ["In use at the start", finding.startsMidRun ? formatBytes(finding.bytesInUseAtStart) : null],
            ["Peak before the trace", bytesOrNull(finding.peakBeforeTrace)],
            ["Events", formatCount(finding.events)],
          ]}
        />
        <Notes notes={notes} />
      </div>
      <Advice tips={[]} remedies={remedies} />
    </section>
  );
}
