import { type Command, Option } from "commander";
import { badOption } from "../base/errors.js";
import { passedOverTexts } from "../base/passed-over.js";
import { isRecordingFolder, readFolder } from "../formats/folder.js";
import type { Contents, ReaderOptions } from "../formats/format.js";
import { FORMAT_NAMES, readContents, tracesOf } from "../formats/read.js";
import { chooseTrace, NamedInput } from "../library/input.js";
import type { Snapshot } from "../model/snapshot.js";
import type { Trace } from "../model/trace.js";
import { restoreFailures, withOwnFailures } from "../questions/run/pairing.js";
import { folderAt, nameOf, type OnPiece, readFrom, STANDARD_STREAM, statOf } from "./files.js";
import { warn } from "./terminal.js";
import { addWorkloadFlags, isWorkload, refuseWorkloadFlags, workloadFromFlags } from "./workload-flags.js";

export interface TraceFlags {
  allocator?: string;
  format?: string;
  oom?: string;
}

export function addTraceFlags(command: Command): Command {
  const options = [
    new Option(
      "--allocator <name>",
      "which of a file's allocators to use, or the name for one that has none",
    ),
    new Option("--format <name>", "the file's format, if its content is not to decide").choices(FORMAT_NAMES),
    new Option("--oom <log>", "put the failed requests of this log back into a profile of the same run"),
  ];
  for (const option of options) command.addOption(option.helpGroup("Input:"));
  return addWorkloadFlags(command);
}

export function namesWorkload(source: string): boolean {
  return isWorkload(source) && !statOf(source);
}

/** What a file holds or, where no path has the name, a workload. */
export async function loadContents(
  source: string,
  flags: TraceFlags,
  options: ReaderOptions = {},
  onPiece?: OnPiece,
): Promise<Contents> {
  if (namesWorkload(source)) return { traces: [loadWorkload(source, flags)] };
  refuseWorkloadFlags(flags);
  const isDirectory = source !== STANDARD_STREAM && statOf(source)?.isDirectory();
  if (!isDirectory)
    return readFrom(source, (bytes) => readContents(bytes, { ...options, format: flags.format }), onPiece);
  const folder = folderAt(source);
  if (isWorkload(source) && !isRecordingFolder(folder.paths))
    throw badOption(
      `${source}: this directory has no *.xplane.pb profile, and it hides the workload of its name; for that, use run, or another working directory`,
    );
  const contents = await readFolder(folder, options);
  contents.choices?.forEach(warn);
  return contents;
}

/** The same, with the failed requests of `--oom`, or of a recorded folder's own log, put back into the traces. */
export async function loadWithFailures(
  source: string,
  flags: TraceFlags,
  options: ReaderOptions = {},
): Promise<Contents> {
  const reports: Snapshot[] = [];
  const hasOwnLog = flags.oom === undefined && source !== STANDARD_STREAM && statOf(source)?.isDirectory();
  const onSnapshot = (report: Snapshot): void => {
    if (hasOwnLog) reports.push(report);
    options.onSnapshot?.(report);
  };
  const contents = await loadContents(source, flags, { ...options, onSnapshot });
  passedOverTexts(contents.passedOver).forEach(warn);
  if (flags.oom === undefined) return { ...contents, traces: withOwnFailures(contents.traces, reports) };
  const traces = tracesOf(contents, nameOf(source));
  return readFrom(flags.oom, async (bytes) => {
    await readContents(bytes, { onSnapshot: (report) => reports.push(report) });
    return { ...contents, traces: restoreFailures(traces, reports) };
  });
}

export async function loadTraces(source: string, flags: TraceFlags): Promise<Trace[]> {
  return tracesOf(await loadWithFailures(source, flags), nameOf(source));
}

export async function loadTrace(source: string, flags: TraceFlags): Promise<Trace> {
  return chooseTrace(await loadTraces(source, flags), nameOf(source), flags.allocator, warn);
}

export function loadWorkload(name: string, flags: TraceFlags): Trace {
  if (flags.oom ?? flags.format) throw badOption("--oom and --format are for files, not workloads");
  return chooseTrace([workloadFromFlags(name, flags)], name, flags.allocator, warn);
}

export function inputAt(source: string, flags: TraceFlags): NamedInput {
  return new NamedInput(nameOf(source), (options) => loadWithFailures(source, flags, options));
}
