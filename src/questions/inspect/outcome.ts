import { familyOf, resolveSettings, startReplay } from "../../families/families.js";
import { mayBeScratch } from "../../model/caveats.js";
import { asRecorded, upToLastFailure } from "../../model/edit.js";
import type { SettingChoices } from "../../model/family.js";
import { OLDER_THAN_TRACE } from "../../model/origin.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Trace } from "../../model/trace.js";
import { withProgram } from "../run/dead-runs.js";
import { withCard } from "../run/pairing.js";
import type { Report } from "./report.js";

/** What each finding about a trace comes to. It is "unknown" wherever the input cannot tell. */
export const STATES = {
  "none-failed": "fits",
  "none-fails": "fits",
  "request-fails": "fails",
  "not-reproduced": "fails",
  "start-too-large": "fails",
  "earlier-peak": "fails",
  "earlier-peak-unknown": "unknown",
  "none-recorded": "unknown",
  "died-unrecorded": "unknown",
  caught: "unknown",
  "cut-short": "unknown",
  "gets-past": "unknown",
  estimated: "unknown",
  "recorded-part-fits": "unknown",
} as const;

/** Whether a trace runs under some settings. */
export interface Outcome {
  state: "fits" | "fails" | "unknown";
  reason: keyof typeof STATES;
  headline: string;
  explanation: string;
  /** Why the first failure happened, and how many events came before it. Null without one, or where unknown. */
  failure: Report | null;
  failedEvent: number | null;
}

/** An outcome before it is worded, and the pool at its failure. */
export interface Trial extends Pick<Outcome, "reason" | "failedEvent"> {
  snapshot: Snapshot | null;
}

/** Whether the choices leave every setting as the recording had it. */
export function isAsRecorded(trace: Trace, choices: SettingChoices): boolean {
  const recorded = resolveSettings(trace, { framework: choices.framework });
  return familyOf(trace).isSameRun(resolveSettings(trace, choices).settings, recorded.settings);
}

/** Whether the job fails under a limit, in a part of the run that the trace does not cover. */
export function failsOutsideTrace({ start, endsBeforeFailure, settings }: Trace, limit: number): boolean {
  return (
    limit < (start?.earlierPeak ?? 0) || (endsBeforeFailure === true && limit <= (settings.limit ?? Infinity))
  );
}

/** What happened to a recording, or what would happen under other settings. */
export function tryTrace(trace: Trace, choices: SettingChoices): Trial {
  const found = (reason: Trial["reason"], failedEvent: number | null = null): Trial => ({
    reason,
    failedEvent,
    snapshot: null,
  });
  const { firstFailure, start, omitsFailures, cutShort } = trace;
  const isRecording = trace.hasAddresses && isAsRecorded(trace, choices);
  const unfinished = trace.endsBeforeFailure
    ? "died-unrecorded"
    : cutShort
      ? "cut-short"
      : trace.caughtFailures
        ? "caught"
        : null;
  if (isRecording && firstFailure === null)
    return found(unfinished ?? (omitsFailures ? "none-recorded" : "none-failed"));

  if (isRecording && trace.unreplayable) return found("not-reproduced", firstFailure);
  const replayer = startReplay(upToLastFailure(trace), choices);
  if (replayer.failureCount === 0) replayer.run(Infinity, "failure");
  const [failure] = replayer.failures;
  // An inferred layout leaves out free memory, on which a verdict depends, unless a report has listed the regions.
  const lacksFreeMemory = start !== null && (start.unknownBytes > 0 || trace.recordedRegions.length === 0);
  const hasStrayed = failure?.event !== firstFailure || replayer.fidelity?.firstMismatch !== null;
  if (isRecording && (hasStrayed || lacksFreeMemory)) return found("not-reproduced", firstFailure);
  if (failure?.op === OLDER_THAN_TRACE) return found("start-too-large", 0);
  if (failure) {
    const snapshot = { ...replayer.snapshot(failure), framework: choices.framework ?? trace.framework };
    return {
      ...found("request-fails", asRecorded(trace, failure.event)),
      snapshot: withProgram(withCard(snapshot, trace.card), trace, failure.event),
    };
  }
  if (resolveSettings(trace, choices).settings.limit < (start?.earlierPeak ?? 0))
    return found(mayBeScratch(trace) ? "earlier-peak-unknown" : "earlier-peak");
  if (firstFailure !== null) return found("gets-past");
  return found(unfinished ?? (start ? "estimated" : omitsFailures ? "recorded-part-fits" : "none-fails"));
}
