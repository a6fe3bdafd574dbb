import { present } from "../../base/arrays.js";
import type { Inspection } from "../../questions/inspect/inspection.js";
import { repeatsText } from "../../questions/inspect/wording/report.js";
import type { Opening } from "../worker/session.js";

/** Where a trace or a report stands in the picker. Links count the traces first. */
export function itemOf({ traces, reports }: Inspection, chosen: Inspection["main"]): number | null {
  if (chosen === null) return null;
  if ("trace" in chosen) return chosen.trace;
  return traces.length + reports.findIndex(({ number }) => number === chosen.report);
}

export function itemNames({ traces, reports }: Inspection, files: readonly string[]): string[] {
  const inFile = (input: number): string | false => files.length > 1 && files[input];
  return [
    ...traces.map(({ allocator, input }) => [inFile(input), allocator]),
    ...reports.map((report) => [
      inFile(report.input),
      report.allocator,
      report.line !== null && `line ${report.line}`,
      repeatsText(report),
    ]),
  ].map((parts) => present(parts).join(", "));
}

/** A report's number once other inputs have gone; null if its own has. */
export function renumbered(number: number, before: Opening, after: Opening): number | null {
  const siblings = ({ reports, files }: Opening, file: string): number[] =>
    reports.filter(({ input }) => files[input] === file).map((report) => report.number);
  const file = before.files[before.reports.find((report) => report.number === number)?.input ?? -1];
  return siblings(after, file)[siblings(before, file).indexOf(number)] ?? null;
}
