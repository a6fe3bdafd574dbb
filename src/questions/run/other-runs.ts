import { holds } from "../../base/range.js";
import { familyOf, resolveSettings } from "../../families/families.js";
import { mayShareFramework } from "../../model/recorder.js";
import { rangeOf, type Snapshot } from "../../model/snapshot.js";
import type { Trace } from "../../model/trace.js";
import { caughtAmong, isOwnCaught, withOwnCaught } from "./caught.js";
import { isFindable } from "./moment-finder.js";
import type { Pairing } from "./pairing.js";

// People change something and rerun, so a failure that is not found in a trace may be of another run.

/** A snapshot as its files tell of it, and where it was put. */
export interface Sighted {
  snapshot: Snapshot;
  inputs: ReadonlySet<number>;
  pairing: Pairing;
}

export const NO_TRACE_OF_RUN = "The trace in the other files is of another run, and plays no part here.";
export const OF_ANOTHER_RUN = "A failure in the other files is of another run, and plays no part here.";

/** Those that cannot be of the run that one file recorded, with all its allocators. */
export function ofOtherRuns<T extends Sighted>(
  all: readonly T[],
  traces: readonly Trace[],
  input: number,
): Set<T> {
  const found = all.filter(
    ({ pairing }) => pairing.event !== null && traces.includes(pairing.trace as Trace),
  );
  const logFiles = found.flatMap(({ snapshot, inputs }) => (snapshot.source === "log" ? [...inputs] : []));
  const ownFiles = new Set([input, ...logFiles]);
  const isOwn = ({ inputs }: Sighted): boolean => [...inputs].some((each) => ownFiles.has(each));
  const doubted = all.filter((each) => each.pairing.event === null && !isOwn(each));
  if (doubted.length === 0) return new Set();
  const others = traces.flatMap((trace) => {
    const recorded = withOwnCaught(trace);
    const logged = all.filter(
      ({ snapshot, pairing }) => snapshot.source === "log" && pairing.trace === trace,
    );
    const caught = caughtAmong(
      trace,
      logged.map(({ pairing }) => pairing),
    );
    const hasLoggedDeath = logged.some(
      (each) => isOwn(each) && !caught.includes(each.pairing) && !isOwnCaught(recorded, each.pairing),
    );
    return doubted.filter(
      ({ snapshot, pairing }) =>
        !mayShareFramework(snapshot, trace) ||
        (pairing.trace === trace &&
          (hasLoggedDeath ||
            hasOtherLimit(snapshot, trace) ||
            (recorded.firstFailure !== null && isFindable(snapshot, trace)))),
    );
  });
  return new Set(others);
}

function hasOtherLimit(snapshot: Snapshot, trace: Trace): boolean {
  const [stated, { limit }] = [rangeOf(snapshot, "limit"), trace.settings];
  // A message gives the whole card, and a trace only the allocator's part of it.
  if (familyOf(trace).isLimitTheCard(resolveSettings(trace, {}).settings)) return false;
  return stated !== null && limit !== undefined && !holds(stated, limit);
}
