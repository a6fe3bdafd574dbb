import { badOption } from "../base/errors.js";
import { MiB } from "../base/units.js";
import type { DumpEncoding } from "../dump/codec.js";
import { type TraceOutput, traceFile } from "../formats/write.js";
import type { SettingChoices } from "../model/family.js";
import type { Trace } from "../model/trace.js";
import { STANDARD_STREAM, writeTo } from "./files.js";
import { withProgress } from "./progress.js";
import { warn } from "./terminal.js";

const TRACE_ENDINGS: [RegExp, TraceOutput][] = [
  [/(?<!lifetimes)\.csv$/i, "csv"],
  [/\.csv$/i, "lifetimes"],
  [/\.(jsonl|ndjson)$/i, "jsonl"],
  [/\.json$/i, "chrome"],
  [/\.xplane\.pb$/i, "xplane"],
  [/\.(pickle|pkl)$/i, "pickle"],
];
export const TRACE_NAMES = ".csv, .jsonl, .lifetimes.csv, .json, .xplane.pb or .pickle";

/** By the file's ending. TensorFlow's own dumps are binary and have none. */
export function dumpEncodingOf(path: string): DumpEncoding {
  if (/\.json(\.gz)?$/i.test(path)) return "json";
  return /\.(txtpb|pbtxt|textproto|txt)(\.gz)?$/i.test(path) ? "text" : "binary";
}

export function traceOutputOf(path: string): TraceOutput | undefined {
  return TRACE_ENDINGS.find(
    ([ending]) => path === STANDARD_STREAM || ending.test(path.replace(/\.gz$/i, "")),
  )?.[1];
}

/** Endings that promise what the output is not. Any other name will do. */
const MISLEADING_ENDINGS = {
  dump: {
    ending: /\.(csv|tsv|jsonl|ndjson|rep|html|xplane\.pb|pickle|pkl)(\.gz)?$/i,
    instead: ".pb, .json or .txtpb",
  },
  trace: {
    ending: /(?:(?<!\.xplane)\.pb|\.(?:txtpb|pbtxt|textproto|tsv|rep|html))(\.gz)?$/i,
    instead: TRACE_NAMES,
  },
  table: { ending: /\.(pb|txtpb|jsonl?|tsv|html|pickle)(\.gz)?$/i, instead: ".csv" },
};

export function checkOutputName(path: string | undefined, kind: keyof typeof MISLEADING_ENDINGS): void {
  const { ending, instead } = MISLEADING_ENDINGS[kind];
  if (ending.test(path ?? "")) throw badOption(`${path}: a ${kind} goes to ${instead}`);
}

/** Writes a file, with progress if it comes in pieces. */
export function save(path: string, content: Uint8Array | Iterable<string>): Promise<void> {
  if (content instanceof Uint8Array || path === STANDARD_STREAM) return writeTo(path, content);
  return withProgress("Writing, in MiB:", (progress) => {
    function* counted(pieces: Iterable<string>): Generator<string> {
      let length = 0;
      for (const piece of pieces) {
        yield piece;
        length += piece.length;
        progress(Math.floor(length / MiB));
      }
    }
    return writeTo(path, counted(content));
  });
}

export function saveTrace(path: string, trace: Trace, choices: SettingChoices): Promise<void> {
  return save(path, traceFile(trace, traceOutputOf(path) ?? "csv", choices, warn));
}
