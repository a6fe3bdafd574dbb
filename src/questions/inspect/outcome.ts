import { formatBytes } from "../../base/units.js";
import { isSameRun } from "../../families/bfc/settings/reconcile.js";
import { resolveSettings, type SettingChoices } from "../../families/bfc/settings/resolve.js";
import type { Settings } from "../../families/bfc/settings/table.js";
import { upToLastFailure } from "../../model/edit.js";
import { OLDER_THAN_TRACE } from "../../model/origin.js";
import { type Snapshot, snapshotOfState } from "../../model/snapshot.js";
import { bytesAtStart, type Trace } from "../../model/trace.js";
import { replay } from "../replay/replay.js";
import { type Report, reportOf } from "./report.js";

/** Whether a trace runs under some settings. It is "unknown" wherever the input cannot tell. */
export interface Outcome {
  state: "fits" | "fails" | "unknown";
  headline: string;
  explanation: string;
  /** Why the first failure happened, and how many events came before it. Null without one, or where unknown. */
  failure: Report | null;
  failedEvent: number | null;
}

/** An outcome, and the pool at its failure. */
export interface Trial {
  outcome: Outcome;
  snapshot: Snapshot | null;
}

export function stateOf({ verdict }: Report): Outcome["state"] {
  return verdict === "fits" || verdict === "unknown" ? verdict : "fails";
}

export function failedWith(failure: Report, failedEvent: number | null): Outcome {
  const { headline, explanation } = failure;
  return { state: "fails", headline, explanation, failure, failedEvent };
}

/** Whether the choices leave every setting as the recording had it. */
export function isAsRecorded(trace: Trace, choices: SettingChoices): boolean {
  const [chosen, recorded] = [choices, { framework: choices.framework }].map(
    (each) => resolveSettings(trace, each).settings,
  );
  return isSameRun(chosen, recorded);
}

/** Whether the job fails under a limit, in a part of the run that the trace does not cover. */
export function failsOutsideTrace(trace: Trace, limit: number): boolean {
  return (
    isBelowEarlierPeak(trace, limit) ||
    (trace.endsBeforeFailure === true && limit <= (trace.settings.limit ?? Infinity))
  );
}

function isBelowEarlierPeak({ start }: Trace, limit: number): boolean {
  return limit < (start?.earlierPeak ?? 0);
}

/** What happened to a recording, or what would happen under other settings. */
export function tryTrace(trace: Trace, choices: SettingChoices): Trial {
  const said = (
    state: Outcome["state"],
    headline: string,
    explanation: string,
    failedEvent: number | null = null,
  ): Trial => ({
    outcome: { state, headline, explanation, failure: null, failedEvent },
    snapshot: null,
  });
  const { firstFailure, start, omitsFailures } = trace;
  const isRecording = trace.hasAddresses && isAsRecorded(trace, choices);
  if (isRecording && firstFailure === null) {
    if (trace.cutShort)
      return said(
        "unknown",
        `No failure was recorded, but ${trace.cutShort}`,
        "The rest of the job may need more than its trace shows.",
      );
    return omitsFailures
      ? said("unknown", "No failure was recorded", "The profile cannot tell whether the run went on to fail.")
      : said("fits", "No allocation failed", "Every request in the recording was served.");
  }

  const result = replay(upToLastFailure(trace), { ...choices, stopOnOom: true });
  const [failure] = result.firstFailures;
  const { limit } = result.settings;
  // A replay that has strayed from the recording cannot say why the real run failed.
  if (
    isRecording &&
    (failure?.event !== firstFailure || result.fidelity?.firstMismatch !== null || lacksFreeMemory(trace))
  ) {
    return said(
      "fails",
      "A request failed in the recording",
      "A replay does not reproduce the pool at that moment. The run's out-of-memory report would say why it failed.",
      firstFailure,
    );
  }
  if (failure?.op === OLDER_THAN_TRACE)
    return said(
      "fails",
      `The ${formatBytes(bytesAtStart(trace))} in use at the start does not fit`,
      startText(trace, result.settings),
      0,
    );
  if (failure) {
    const snapshot = { ...snapshotOfState(result, failure), framework: choices.framework ?? trace.framework };
    return {
      outcome: failedWith(reportOf(snapshot, resolveSettings(trace, choices).targets), failure.event),
      snapshot,
    };
  }
  if (isBelowEarlierPeak(trace, limit)) {
    return said(
      "fails",
      `The earlier peak of ${formatBytes(Number(start?.earlierPeak))} does not fit`,
      `The recorded part fits in ${formatBytes(limit)}, but the profile states that more was in use before it starts.`,
    );
  }
  if (firstFailure !== null) {
    return said(
      "unknown",
      "It gets past the recorded failure",
      "The program died there, so the trace says nothing of what the rest of the job needs.",
    );
  }
  if (start)
    return said(
      "unknown",
      "Estimated to fit",
      "No request fails in a simulation, but the real first layout is unknown.",
    );
  if (trace.cutShort)
    return said(
      "unknown",
      `The recorded requests fit, but ${trace.cutShort}`,
      `Each is served within ${formatBytes(limit)}. The rest of the job may need more.`,
    );
  if (omitsFailures)
    return said(
      "unknown",
      "The recorded requests fit",
      `Each is served within ${formatBytes(limit)}. If the run died, it needed more than its profile shows.`,
    );
  return said(
    "fits",
    "No allocation fails",
    `Every request of the trace is served within ${formatBytes(limit)}.`,
  );
}

/** An inferred layout leaves out free memory, on which a verdict depends, unless a report has listed the regions. */
function lacksFreeMemory({ start, recordedRegions }: Trace): boolean {
  return start !== null && (start.unknownBytes > 0 || recordedRegions.length === 0);
}

function startText(trace: Trace, { limit, deviceCapacity }: Settings): string {
  const room = Math.min(limit, deviceCapacity ?? Infinity);
  const short = bytesAtStart(trace) - room;
  return short > 0
    ? `The trace starts in mid-run, with ${formatBytes(short)} more in use than the ${formatBytes(room)} that there is room for.`
    : `The trace starts in mid-run, and the layout that was guessed for that memory needs more than ${formatBytes(room)}.`;
}
