import { utf8Of } from "../base/arrays.js";
import { checkChoice, checkFlag, checkKeys } from "../base/checks.js";
import { encodeMessage } from "../dump/codec.js";
import { dumpOfSnapshot } from "../dump/dump-snapshot.js";
import { CHOICE_NAMES } from "../families/settings.js";
import { TRACE_OUTPUTS, type TraceOutput, traceFile } from "../formats/write.js";
import { caveats } from "../model/caveats.js";
import type { SettingChoices } from "../model/family.js";
import { cutAt, type Until } from "../questions/holders/demand.js";
import { type Evidence, type OnNote, withSnapshot } from "../questions/run/evidence.js";
import { chooseTrace, tracesIn } from "../questions/run/run.js";
import { allNamed, gather, type Input } from "./input.js";

const DUMP_OUTPUTS = { dump: "binary", "dump-json": "json", "dump-text": "text" } as const;

/** The formats that can be written. A dump holds one moment, and the others a trace or its replay. */
export type OutputFormat = TraceOutput | keyof typeof DUMP_OUTPUTS;
export const OUTPUT_FORMATS = [...TRACE_OUTPUTS, ...Object.keys(DUMP_OUTPUTS)] as OutputFormat[];

/** What to write. Settings go into a trace's file. */
export interface ConvertOptions extends SettingChoices {
  to: OutputFormat;
  /** The input's format, where its content is not to decide. */
  format?: string;
  /** For a trace: which allocator's, and where to stop. */
  allocator?: string;
  until?: Until;
  /** For a dump: which report of a log, counted from 1, and whether to keep op names, steps and history. */
  report?: number;
  debugFields?: boolean;
}

/** Writes a trace in another format, or a dump or a report as a dump. */
export async function convert(input: Input | readonly Input[], options: ConvertOptions): Promise<Uint8Array> {
  const isDump = isDumpFormat(checkChoice("to", options?.to, OUTPUT_FORMATS));
  checkKeys(options, [
    "to",
    "format",
    ...(isDump ? ["report", "debugFields"] : ["allocator", "until", ...CHOICE_NAMES]),
  ]);
  const { format, report, allocator } = options;
  const evidence = await gather(
    allNamed(input, "the input", format),
    { report, allocator },
    { keepIds: true },
  );
  const content = converted(evidence, options, () => {});
  return content instanceof Uint8Array ? content : utf8Of(content);
}

export function isDumpFormat(format: OutputFormat): format is keyof typeof DUMP_OUTPUTS {
  return format in DUMP_OUTPUTS;
}

/** A trace comes in pieces, so that the command need never hold it whole. */
export function converted(
  evidence: Evidence,
  options: ConvertOptions,
  onNote: OnNote,
): Uint8Array | Iterable<string> {
  const { to, format, allocator, until, report, debugFields = true, ...choices } = options;
  if (isDumpFormat(to)) {
    checkFlag("debugFields", debugFields);
    return withSnapshot(evidence, onNote, (snapshot) =>
      encodeMessage(dumpOfSnapshot(snapshot, debugFields), DUMP_OUTPUTS[to]),
    );
  }
  const trace = cutAt(chooseTrace(tracesIn(evidence), onNote).trace, until);
  caveats(trace).forEach(onNote);
  return traceFile(trace, to, choices, onNote);
}
