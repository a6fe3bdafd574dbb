import { formatBytes } from "../../../base/units.js";
import { resolveSettings } from "../../../families/families.js";
import { EARLIER_SCRATCH } from "../../../model/caveats.js";
import type { SettingChoices } from "../../../model/family.js";
import { bytesAtStart, type Trace } from "../../../model/trace.js";
import { type Outcome, STATES, type Trial } from "../outcome.js";
import type { Report } from "../report.js";

export function outcomeOf(
  { reason, failedEvent }: Trial,
  failure: Report | null,
  trace: Trace,
  choices: SettingChoices,
): Outcome {
  const { settings } = resolveSettings(trace, choices);
  const [limit, atStart] = [formatBytes(settings.limit), bytesAtStart(trace)];
  const room = Math.min(settings.limit, settings.deviceCapacity ?? Infinity);
  const texts: Record<Outcome["reason"], [headline: string, explanation: string]> = {
    "none-failed": ["No allocation failed", "Every request in the recording was served."],
    "none-fails": ["No allocation fails", `Every request of the trace is served within ${limit}.`],
    "request-fails": [failure?.headline ?? "", failure?.explanation ?? ""],
    "not-reproduced": [
      "A request failed in the recording",
      "A replay does not reproduce the pool at that moment. The run's out-of-memory report would say why it failed.",
    ],
    "start-too-large": [
      `The ${formatBytes(atStart)} in use at the start does not fit`,
      atStart > room
        ? `The trace starts in mid-run, with ${formatBytes(atStart - room)} more in use than the ${formatBytes(room)} that there is room for.`
        : `The trace starts in mid-run, and the layout that was guessed for that memory needs more than ${formatBytes(room)}.`,
    ],
    "earlier-peak": [
      `The earlier peak of ${formatBytes(trace.start?.earlierPeak ?? 0)} does not fit`,
      `The recorded part fits in ${limit}, but the profile states that more was in use before it starts.`,
    ],
    "earlier-peak-unknown": [
      `The recorded part fits, but an earlier peak of ${formatBytes(trace.start?.earlierPeak ?? 0)} would not`,
      `Each recorded request is served within ${limit}. ${EARLIER_SCRATCH}`,
    ],
    "none-recorded": [
      "No failure was recorded",
      "A profile leaves failed requests out. If the run died, give its log too.",
    ],
    "died-unrecorded": [
      "The run had a failure that is not in this trace",
      `The recorded requests fit in ${limit}, which says nothing of the one that failed.`,
    ],
    caught: ["A request failed, and the job went on to its end", `All the other requests fit in ${limit}.`],
    "cut-short": [
      `The run was cut short: ${trace.cutShort}`,
      `The recorded requests fit in ${limit}. The rest of the job may need more.`,
    ],
    "gets-past": [
      "It gets past the recorded failure",
      `This is a replay, with a limit of ${limit}. The program died at that failure, so the trace says nothing of what the rest of the job needs.`,
    ],
    estimated: [
      "Estimated to fit",
      "No request fails in a simulation, but the real first layout is unknown.",
    ],
    "recorded-part-fits": [
      "The recorded requests fit",
      `Each is served within ${limit}. If the run died, it needed more than its profile shows.`,
    ],
  };
  const [headline, explanation] = texts[reason];
  return { state: STATES[reason], reason, headline, explanation, failure, failedEvent };
}
