import { checkKeys } from "../base/checks.js";
import { badOption } from "../base/errors.js";
import { allowedRise, guardRuns } from "../questions/diff/guard.js";
import { checkComparable, compareSnapshots, type SnapshotDifference } from "../questions/diff/moments.js";
import { compareTraces, type TraceDifference } from "../questions/diff/traces.js";
import { type Evidence, type Given, withSnapshot } from "../questions/run/evidence.js";
import { chooseTrace, tracesIn } from "../questions/run/run.js";
import { allNamed, gather, type Input } from "./input.js";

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
  | ({ kind: "traces" } & TraceDifference)
  | ({ kind: "moments"; headline?: undefined; notes: string[] } & SnapshotDifference);

/** Compares two traces by their demand, or two dumps or reports by their live chunks. */
export async function diff(
  before: Input | readonly Input[],
  after: Input | readonly Input[],
  options: DiffOptions = {},
): Promise<Difference> {
  checkKeys(options, ["failAbove", "allocator", "reportA", "reportB"]);
  const inputs = [allNamed(before, "the first input"), allNamed(after, "the second input")];
  return diffRuns((side, given) => gather(inputs[side], given), options);
}

/** A verbose log holds both. It is compared by its reports, unless an option says otherwise. */
export async function diffRuns(
  open: (side: number, given: Given) => Promise<Evidence>,
  { failAbove, allocator, reportA, reportB }: DiffOptions,
): Promise<Difference> {
  if (failAbove !== undefined) allowedRise(failAbove, 0);
  const [asksForTraces, asksForReports] = [failAbove ?? allocator, reportA ?? reportB].map(
    (option) => option !== undefined,
  );
  if (asksForTraces && asksForReports)
    throw badOption("a threshold or an allocator is for traces, and a report's number is not");
  const both = [await open(0, { allocator, report: reportA }), await open(1, { allocator, report: reportB })];
  const notes: string[] = [];
  const onNote = (note: string): void => void notes.push(note);
  const areLogs = both.every(
    ({ sightings, snapshotCount, traces }) =>
      snapshotCount > 0 &&
      !sightings.some(({ snapshot }) => snapshot?.followsTrace) &&
      traces.every(({ trace }) => !trace.omitsFailures && !trace.hasStacks),
  );
  if (!asksForTraces && (asksForReports || areLogs || both.some(({ traces }) => traces.length === 0))) {
    const [old, young] = both.map((each) => withSnapshot(each, onNote, checkComparable));
    return { kind: "moments", ...compareSnapshots(old, young), notes };
  }
  const [earlier, later] = both.map(tracesIn);
  if (failAbove !== undefined) {
    const [old, young] = [earlier, later].map((all) => all.map(({ trace }) => trace));
    return { kind: "traces", ...guardRuns(old, young, failAbove) };
  }
  const first = chooseTrace(earlier, onNote).trace;
  const twin = later.find(({ trace }) => trace.allocator === first.allocator) ?? chooseTrace(later, onNote);
  const difference = compareTraces(first, twin.trace);
  return { kind: "traces", ...difference, notes: [...notes, ...difference.notes] };
}
