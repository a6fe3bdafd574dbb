import { formatBytes, formatCount } from "../../base/units.js";
import type { TraceReport } from "../../questions/inspect/diagnosis.js";
import { table } from "../terminal.js";

export function traceTable(summaries: readonly TraceReport[], files: string[]): Iterable<string> {
  const orDash = (value: number | null, format: (value: number) => string): string =>
    value === null ? "-" : format(value);
  return table(summaries, [
    { title: "Allocator", left: true, cell: (trace) => trace.allocator ?? "(not named)" },
    { title: "Events", cell: (trace) => formatCount(trace.events) },
    { title: "Allocations", cell: (trace) => formatCount(trace.allocations) },
    { title: "Failed", cell: (trace) => orDash(trace.failures, formatCount) },
    { title: "Unmatched frees", cell: (trace) => formatCount(trace.unmatchedFrees) },
    { title: "Limit", cell: (trace) => orDash(trace.limit, formatBytes) },
    { title: "At start", cell: (trace) => formatBytes(trace.bytesInUseAtStart) },
    {
      title: summaries.every((trace) => trace.hasChunkSizes) ? "Peak" : "Peak, unpadded",
      cell: (trace) => formatBytes(trace.peakBytesInUse),
    },
    ...(new Set(summaries.map(({ input }) => input)).size > 1
      ? [{ title: "File", left: true, cell: (trace: TraceReport) => files[trace.input] }]
      : []),
  ]);
}
