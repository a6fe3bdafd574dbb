import { caveats } from "../model/caveats.js";
import type { SettingChoices } from "../model/family.js";
import type { Trace } from "../model/trace.js";
import { cutAt, type Until } from "../questions/holders/demand.js";
import { failsOutsideTrace } from "../questions/inspect/outcome.js";
import { findRemedies, type Remedies } from "../questions/inspect/remedies.js";
import type { ReplayResult } from "../questions/replay/replay.js";
import type { RunTrace } from "../questions/run/run.js";

/** What `replay --json` adds to a result. Remedies must suit the run's other GPUs too, as those of `inspect` do. */
export function adviceAfter(
  { trace, peers }: { trace: Trace; peers: readonly RunTrace[] },
  { firstFailures: [failure], estimate }: ReplayResult,
  choices: SettingChoices,
  { until, advice }: { until?: Until; advice: boolean },
): { remedies: Remedies | null; notes: string[] } {
  const others = peers.map((peer) => peer.trace);
  const remedies =
    failure && advice ? findRemedies(cutAt(trace, until), choices, failure.event, others) : null;
  return { remedies, notes: caveats(trace, !estimate) };
}

/** Whether the job fails under the replay's settings, in its trace or outside it. */
export function hasFailed(trace: Trace, { failures, settings }: ReplayResult): boolean {
  return failures > 0 || failsOutsideTrace(trace, settings.limit);
}
