import { checkKeys } from "../base/checks.js";
import { badOption } from "../base/errors.js";
import { allowedRise, guardRuns } from "../questions/diff/guard.js";
import { checkComparable, compareSnapshots, type SnapshotDifference } from "../questions/diff/moments.js";
import { compareTraces, type TraceDifference } from "../questions/diff/traces.js";
import { type Input, type NamedInput, named, Opened } from "./input.js";

/** How to compare two inputs. */
export interface DiffOptions {
  /** For traces: by how much the peak may rise, in bytes or as text such as `"5%"` or `"16MiB"`. It sets `guard`. */
  failAbove?: number | string;
  /** Which allocator's traces. Default: the likeliest of the first input. */
  allocator?: string;
  /** Which report of each log, counted from 1. Default: the first. */
  reportA?: number;
  reportB?: number;
}

/** The value of `diff --json`. */
export type Difference =
  ({ kind: "traces" } & TraceDifference) | ({ kind: "moments"; notes: string[] } & SnapshotDifference);

/** Compares two traces by their demand, or two dumps or reports by their live chunks. */
export async function diff(before: Input, after: Input, options: DiffOptions = {}): Promise<Difference> {
  checkKeys(options, ["failAbove", "allocator", "reportA", "reportB"]);
  return diffNamed(named(before, "the first input"), named(after, "the second input"), options);
}

/** A verbose log holds both. It is compared by its reports, unless `prefersTraces` or an option says otherwise. */
export async function diffNamed(
  before: NamedInput,
  after: NamedInput,
  { failAbove, allocator, reportA, reportB }: DiffOptions,
  prefersTraces = false,
): Promise<Difference> {
  if (failAbove !== undefined) allowedRise(failAbove, 0);
  const both = [await Opened.from(before, reportA), await Opened.from(after, reportB)];
  const [a, b] = both;
  const [asksForTraces, asksForReports] = [failAbove ?? allocator, reportA ?? reportB].map(
    (option) => option !== undefined,
  );
  if (asksForTraces && asksForReports)
    throw badOption("a threshold or an allocator is for traces, and a report's number is not");
  const [haveTraces, haveSnapshots] = [
    both.every(({ contents }) => contents.traces.length > 0),
    both.every((each) => each.hasSnapshots),
  ];
  if (asksForTraces || (haveTraces && !asksForReports && (prefersTraces || !haveSnapshots))) {
    if (failAbove !== undefined) {
      const [earlier, later] = both.map((each) => each.traces(allocator));
      return { kind: "traces", ...guardRuns(earlier, later, failAbove) };
    }
    const first = a.trace(allocator);
    const twin = b.contents.traces.find(
      (trace) => allocator === undefined && trace.allocator === first.allocator,
    );
    const { notes, ...difference } = compareTraces(first, twin ?? b.trace(allocator));
    return { kind: "traces", ...difference, notes: [...a.notes, ...b.notes, ...notes] };
  }
  const [old, young] = both.map((each) => each.withSnapshot(checkComparable));
  return { kind: "moments", ...compareSnapshots(old, young), notes: [...a.notes, ...b.notes] };
}
