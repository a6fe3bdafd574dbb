import type { Command } from "commander";
import { mainTrace } from "../analysis/trace-summary.js";
import { badOption, quote } from "../base/errors.js";
import { readTraces } from "../formats/read.js";
import type { Trace } from "../trace/trace.js";
import { nameOf, readFrom, statOf } from "./files.js";
import { warn } from "./terminal.js";
import { addWorkloadFlags, isWorkload, refuseWorkloadFlags, workloadFromFlags } from "./workload-flags.js";

export interface TraceFlags {
  allocator?: string;
}

export function addTraceFlags(command: Command): Command {
  command.option(
    "--allocator <name>",
    "which of a file's allocators to use, or the name for one that has none",
  );
  return addWorkloadFlags(command);
}

export function loadWorkload(name: string, flags: TraceFlags): Trace {
  return chooseTrace([workloadFromFlags(name, flags)], name, flags);
}

/** One trace, from a file or, where no file has the name, from a workload. */
export async function loadTrace(source: string, flags: TraceFlags): Promise<Trace> {
  if (isWorkload(source) && !statOf(source)?.isFile()) return loadWorkload(source, flags);
  refuseWorkloadFlags(flags);
  return chooseTrace(await readFrom(source, readTraces), source, flags);
}

function chooseTrace(traces: Trace[], source: string, { allocator }: TraceFlags): Trace {
  const names = traces.map((trace) => trace.allocator).join(", ");
  if (allocator === undefined) {
    const trace = mainTrace(traces);
    if (traces.length > 1)
      warn(`Using ${trace.allocator}, the busiest of ${names}. --allocator picks another.`);
    return trace;
  }
  const trace = traces.find((candidate) => (candidate.allocator ?? allocator) === allocator);
  if (!trace)
    throw badOption(`${nameOf(source)}: no allocator is named ${quote(allocator)}; it has ${names}`);
  return { ...trace, allocator };
}
