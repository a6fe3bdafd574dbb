import { present } from "../../base/arrays.js";
import type { Inspection } from "../../questions/inspect/inspection.js";
import { repeatsText } from "../../questions/inspect/wording/report.js";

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
