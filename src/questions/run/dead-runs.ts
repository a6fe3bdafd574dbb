import type { Range } from "../../base/range.js";
import { roundUpTo } from "../../base/units.js";
import { familyOf } from "../../families/families.js";
import type { FailedRequest } from "../../model/edit.js";
import { Origins } from "../../model/origin.js";
import { programOfBuffer, type Request } from "../../model/program.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Trace } from "../../model/trace.js";

/** A log and a profile may place one failure a few frees apart. */
const EVENTS_APART = 64;

/** A failed request, with itself and all that its program had yet to ask for, where that is known. */
export interface Death extends FailedRequest {
  remainder?: Request[];
}

/** What the program that died was still to ask for, at the failure that a log tells of. */
export function remainderAt(trace: Trace, event: number, [least, most]: Range): Request[] | undefined {
  const { grain } = familyOf(trace);
  return trace.deadRuns
    ?.filter(({ after }) => Math.abs(after - event) <= EVENTS_APART)
    .sort((a, b) => Math.abs(a.after - event) - Math.abs(b.after - event))
    .flatMap(({ remainders }) => remainders)
    .find(([{ bytes }]) => roundUpTo(bytes, grain) >= least && roundUpTo(bytes, grain) <= most);
}

/** The failures that a profile shows without a log: where only one program can be the one that stopped. */
export function deathsIn({ deadRuns = [] }: Trace): Death[] {
  return deadRuns.flatMap(({ after, remainders: [remainder, ...others], isOwn }) =>
    isOwn && others.length === 0 ? { after, ...remainder[0], remainder } : [],
  );
}

/** A failure, with what the trace's programs tell of its request. */
export function withProgram(snapshot: Snapshot, trace: Trace, event: number | null): Snapshot {
  const { request } = snapshot;
  if (request === null || event === null) return snapshot;
  const op = remainderAt(trace, event, request)?.[0].op ?? snapshot.op;
  const sizes: Range = [request[0] - familyOf(trace).grain + 1, request[1]];
  const isBuffer = op !== null && programOfBuffer(trace.programs, new Origins().ofName(op).path, sizes);
  return {
    ...snapshot,
    op,
    clues: isBuffer ? { ...snapshot.clues, temporaryBytes: request } : snapshot.clues,
  };
}
