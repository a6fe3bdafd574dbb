import { roundUp } from "../allocator/sizes.js";
import { badInput } from "../base/errors.js";
import { plural } from "../base/units.js";
import type { Snapshot } from "../dump/snapshot.js";
import { inferSettings } from "../replay/infer-settings.js";
import { resolveSettings } from "../replay/settings.js";
import { type FailedRequest, firstEvents, withFailedRequests } from "../trace/edit.js";
import type { Trace } from "../trace/trace.js";
import { MomentFinder } from "./moment.js";
import { findRemedies, type Remedies } from "./remedies.js";

/** Puts the failed requests of a log's reports back into the traces of the same run. */
export function restoreFailures(traces: readonly Trace[], snapshots: readonly Snapshot[]): Trace[] {
  const reports = snapshots.filter((snapshot) => snapshot.request !== null);
  if (reports.length === 0)
    throw badInput("it names no failed request; --oom takes a log with an out-of-memory report");
  if (traces.some((trace) => trace.firstFailure !== null)) {
    throw badInput("the trace already has its failed requests, so --oom is not needed");
  }
  const restored = traces.map((trace) => {
    const own = reports.filter(
      ({ allocator }) => allocator === null || (trace.allocator?.endsWith(allocator) ?? true),
    );
    const requests = own.length > 0 ? placed(trace, own) : [];
    if (requests.length === 0) return trace;
    const lost = own.length - requests.length;
    const notes =
      lost > 0
        ? [...trace.notes, `Not found in the trace: ${plural(lost, "failure")} of the log.`]
        : trace.notes;
    // A failure is evidence too: with collection on, it might not have happened.
    return inferSettings({ ...withFailedRequests(trace, requests), notes });
  });
  if (restored.some((trace, index) => trace !== traces[index])) return restored;
  throw badInput(
    reports.some((report) => report.bytesInUse !== null)
      ? "none of its failures matches a moment of the trace; both must come from one run, with the profiler on at the time"
      : "its reports have no statistics, so their moments cannot be found; run again with TF_CPP_MIN_LOG_LEVEL=0",
  );
}

function placed(trace: Trace, reports: readonly Snapshot[]): FailedRequest[] {
  const finder = new MomentFinder(trace);
  return reports.flatMap((report) => {
    const after = finder.find(report);
    const [least, most] = report.request ?? [0, 0];
    return after === null ? [] : { after, bytes: roundUp((least + most) / 2), op: report.op };
  });
}

/** Tries other settings on the trace, with a report's failed request put back after `events`. */
export function remediesForReport(
  trace: Trace,
  { request, op, limit, allowGrowth, poolBytes }: Snapshot,
  events: number,
): Remedies | null {
  if (request === null) return null;
  const failed = inferSettings(
    withFailedRequests(firstEvents(trace, events), [{ after: events, bytes: request[1], op }]),
  );
  const { settings } = resolveSettings(failed, {
    limit: limit ?? undefined,
    allowGrowth: allowGrowth ?? undefined,
  });
  // If the pool could have grown, the device refused: all that it is known to give is the pool.
  const wasRefused = poolBytes !== null && request[1] <= settings.limit - poolBytes;
  const deviceCapacity = settings.deviceCapacity ?? (wasRefused ? poolBytes : null);
  return findRemedies(failed, { ...settings, deviceCapacity }, events);
}
