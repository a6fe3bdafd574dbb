import { formatBytes, formatCount, plural } from "../base/units.js";
import type { MidRunStart, Trace } from "./trace.js";

const STATED_START =
  "The trace starts in mid-run, from a pool that the file states. Under other settings that pool would have differed, so their figures are estimates.";

/** What limits the trust that a result on this trace deserves. A result is as recorded if no setting was changed for it. */
export function caveats(trace: Trace, isAsRecorded = false): string[] {
  const notes = [...trace.notes];
  if (trace.firstFailure !== null) {
    notes.push(
      `The recorded run failed after ${plural(trace.firstFailure, "event")}. What it would have needed beyond ` +
        `${trace.stillToCome ? "that step" : "its failed requests"} is not in the trace, so a setting that works here is only known to get that far.`,
    );
  }
  if (trace.start) notes.push(trace.start.isStated ? STATED_START : startText(trace.start, isAsRecorded));
  if (trace.start?.earlierPeak !== undefined) notes.push(earlierPeakText(trace));
  if (trace.omitsFailures)
    notes.push("A profile never records failed requests. If the run died, only its log has them.");
  return notes;
}

function startText({ layout, unexplainedEvent }: MidRunStart, isAsRecorded: boolean): string {
  const recordAgain = "For an exact replay, record the run from its start with bfc-sim record.";
  if (layout && isAsRecorded) {
    return (
      "The trace starts in mid-run. Its first layout was chosen to explain the recorded addresses, and other layouts may explain them too. " +
      `Stretches that the trace never touches are unknown, and free memory among them is left out, so the real pool may be larger and its regions different. ${recordAgain}`
    );
  }
  const why =
    unexplainedEvent === undefined
      ? ""
      : `No layout was found that explains its addresses: none got past event ${formatCount(unexplainedEvent)}. Events may be lost, or the allocator may have other rules or settings. `;
  return `The trace starts in mid-run, so the first layout of a simulated pool is not the real one, and its figures are estimates. ${why}${recordAgain}`;
}

export const EARLIER_SCRATCH =
  "That peak may be autotuning's scratch, which a job can do without, or real work. Only a recording from the start can tell.";

/** On a GPU, a job tries out its kernels as it starts, with as much scratch memory as it can get. */
export function mayBeScratch({ allocator }: Trace): boolean {
  return /(?:GPU|XLA_backend)_\d+_bfc$/.test(allocator ?? "");
}

export function earlierPeakText(trace: Trace): string {
  const { allocator, start } = trace;
  const meaning = mayBeScratch(trace) ? EARLIER_SCRATCH : "Expect the job to fail under any lower limit.";
  return `Before the trace, the memory in use${allocator === null ? "" : ` on ${allocator}`} had peaked at ${formatBytes(start?.earlierPeak ?? 0)}. ${meaning}`;
}
