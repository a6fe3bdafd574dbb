import { firstIndexWhere, present } from "../../base/arrays.js";
import type { DeadRun, Program } from "../../model/program.js";
import { type Trace, withCautions } from "../../model/trace.js";
import * as column from "./memory-events.js";
import type { RequestNames, Unfinished } from "./name-requests.js";

const NAMES_LISTED = 3;

const listed = (names: Iterable<string>): string => {
  const all = [...new Set(names)];
  return all.slice(0, NAMES_LISTED).join(", ") + (all.length > NAMES_LISTED ? " and others" : "");
};

/** One GPU's trace, with the programs that ran on it and the runs of them that died. Its events are `rows`. */
export function withPrograms(
  trace: Trace,
  events: column.MemoryEvents,
  names: RequestNames,
  rows: number[],
  isOnlyGpu: boolean,
): Trace {
  const allocator = events.label(rows[0], column.ALLOCATOR);
  const dead = names.unfinished.filter(
    ({ rows: [first] }) => first === undefined || events.label(first, column.ALLOCATOR) === allocator,
  );
  const programs = [
    ...new Set<Program>([
      ...present(rows.map((row) => names.programs[row])),
      ...dead.flatMap((run) => run.programs),
    ]),
  ];
  const deadRuns = dead.map(
    (run): DeadRun => ({
      after: eventsBefore(run, events, rows),
      remainders: run.remainders,
      isOwn: run.rows.length > 0 || (isOnlyGpu && run.isNamed),
    }),
  );
  const shrunk = programs.filter(({ isRematerialized }) => isRematerialized).map(({ name }) => name);
  const notes = present([
    names.unread.size > 0 &&
      `The profile has no readable program for some runs of ${listed(names.unread)}, so their requests have only that name.`,
    names.tied.size > 0 &&
      `Several programs named ${listed(names.tied)} ask for the same sizes, so a shape or a line in which they differ is left out.`,
  ]);
  return withCautions(
    { ...trace, programs, deadRuns, notes: [...trace.notes, ...notes] },
    shrunk.length > 0
      ? [
          `XLA has already rematerialized ${listed(shrunk)}, to come closer to this run's limit. Under another limit its sizes will differ.`,
        ]
      : [],
  );
}

/** A request waits for other threads' frees before it fails. Then the run gives back what it had got. */
function eventsBefore({ rows: own, end }: Unfinished, events: column.MemoryEvents, rows: number[]): number {
  const firstAfter = (time: number): number =>
    firstIndexWhere(rows.length, (at) => events.get(rows[at], column.TIME) > time);
  const [last, addresses] = [firstAfter(end), new Set(own.map((row) => events.get(row, column.ADDRESS)))];
  let at = own.length > 0 ? rows.lastIndexOf(own[own.length - 1], last) + 1 : last;
  while (at < last && !addresses.has(events.get(rows[at], column.ADDRESS))) at++;
  return at;
}
