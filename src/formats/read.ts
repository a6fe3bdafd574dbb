import { checkChoice, checkKeys } from "../base/checks.js";
import { badInput } from "../base/errors.js";
import { withInference } from "../families/families.js";
import { noEvents, type Trace } from "../model/trace.js";
import { type ByteSource, type Head, openInput } from "./byte-stream.js";
import type { Contents, Format, ReaderOptions } from "./format.js";
import { jsonLinesTrace } from "./json-lines.js";
import { lifetimesCsv } from "./lifetimes-csv.js";
import { log } from "./log/log.js";
import { mallocLab } from "./malloc-lab.js";
import { binaryDump, jsonDump, textDump } from "./memory-dump.js";
import { profile } from "./profile/profile.js";
import { torchSnapshot } from "./snapshot/snapshot.js";
import { traceCsv } from "./trace-csv.js";

/** Tried in order; the first that knows the file's start reads it. A log can be any text, so it is last. */
const FORMATS: readonly Format[] = [
  profile,
  torchSnapshot,
  binaryDump,
  jsonLinesTrace,
  jsonDump,
  textDump,
  mallocLab,
  traceCsv,
  lifetimesCsv,
  log,
];
export const FORMAT_NAMES = FORMATS.map((format) => format.name);

/** Files that people often try, and that cannot work. */
const DEAD_ENDS: [detect: (head: Head) => boolean, reason: string][] = [
  [({ bytes }) => bytes.length === 0, "the file is empty"],
  [
    ({ text }) =>
      text.startsWith("<!doctype html>") && text.slice(0, 1000).includes("<title>bfc-sim</title>"),
    "this is a page that bfc-sim wrote; open it in a browser, or give the files that it was made from",
  ],
  [
    ({ text }) => text.startsWith('{"otherData":{"writer":"bfc-sim"'),
    "this Chrome trace is for Perfetto, and cannot be read back; convert to .csv or .jsonl to keep a trace",
  ],
  [
    ({ text }) => /^\s*\{/.test(text) && /"traceEvents"\s*:/.test(text.slice(0, 2000)),
    "the profiler's trace.json never has memory events; use the .xplane.pb file beside it, which does",
  ],
  [
    ({ text }) => /^\s*\[\s*\{/.test(text) && /"event"\s*:\s*"alloc"/.test(text),
    "the events are in one JSON list; write one object a line, as jq -c '.[]' does",
  ],
  [
    ({ text }) => text.startsWith("PK\x03\x04"),
    "it is a zip archive or a workbook; unpack it, or save it as CSV",
  ],
];

/** How to read a file. */
export interface ReadOptions {
  /** The format's name, where its content is not to decide. */
  format?: string;
}

export function formatOf(head: Head): Format {
  return FORMATS.find(({ detect }) => detect(head)) ?? log;
}

export async function readContents(
  source: ByteSource,
  options: ReadOptions & ReaderOptions,
): Promise<Contents> {
  const input = await openInput(source);
  const deadEnd = DEAD_ENDS.find(([detect]) => detect(input.head));
  if (deadEnd) throw badInput(deadEnd[1]);
  const named = options.format === undefined ? null : checkChoice("format", options.format, FORMAT_NAMES);
  const format = FORMATS.find(({ name }) => name === named) ?? formatOf(input.head);
  return format.read(input, options);
}

/** Reads a file in any trace format, plain or gzipped. There is one trace for each allocator in it. */
export async function readTraces(source: ByteSource, options: ReadOptions = {}): Promise<Trace[]> {
  checkKeys(options, ["format"]);
  const { traces, snapshots, remark, card = {} } = await readContents(source, options);
  if (traces.length === 0) throw noEvents(snapshots, remark);
  return traces.map((trace) => withInference(trace, card));
}
