import { holds } from "../../base/range.js";
import { familyOf, resolveSettings } from "../../families/families.js";
import { rangeOf, type Snapshot } from "../../model/snapshot.js";
import type { Trace } from "../../model/trace.js";
import type { Pairing } from "./pairing.js";

// People change something and rerun, so a failure that is not found in a trace may be of another run.

/** A snapshot as its files tell of it, and where it was put. */
export interface Sighted {
  snapshot: Snapshot;
  inputs: ReadonlySet<number>;
  pairing: Pairing;
}

export const OF_ANOTHER_RUN = "A failure in the other files is of another run, and plays no part here.";

/** Those that cannot be of the run in which a trace was recorded. */
export function ofOtherRuns<T extends Sighted>(all: readonly T[], trace: Trace, input: number): Set<T> {
  const logs = all.filter(
    ({ snapshot, inputs, pairing }) =>
      snapshot.source === "log" && pairing.trace === trace && (pairing.event !== null || inputs.has(input)),
  );
  const ownFiles = new Set([input, ...logs.flatMap(({ inputs }) => [...inputs])]);
  const limit = familyOf(trace).isLimitTheCard(resolveSettings(trace, {}).settings)
    ? undefined
    : trace.settings.limit;
  const isOther = ({ snapshot, inputs, pairing }: Sighted): boolean => {
    if (pairing.event !== null || [...inputs].some((each) => ownFiles.has(each))) return false;
    if ((snapshot.framework ?? trace.framework) !== (trace.framework ?? snapshot.framework)) return true;
    if (pairing.trace !== trace) return false;
    const stated = rangeOf(snapshot, "limit");
    return logs.length > 0 || (stated !== null && limit !== undefined && !holds(stated, limit));
  };
  return new Set(all.filter(isOther));
}
