import { checkKeys } from "../base/checks.js";
import { badInput } from "../base/errors.js";
import { inferSettings } from "../replay/infer-settings.js";
import type { Trace } from "../trace/trace.js";
import { type ByteSource, openInput } from "./byte-stream.js";
import type { Format, ReaderOptions } from "./format.js";
import { profile } from "./profile/profile.js";
import { traceCsv } from "./trace-csv.js";

/** Tried in order; the first that knows the file's start reads it. */
const FORMATS: readonly Format[] = [profile, traceCsv];

/** Reads a file in any trace format, plain or gzipped. There is one trace for each allocator in it. */
export async function readTraces(source: ByteSource, options: ReaderOptions = {}): Promise<Trace[]> {
  checkKeys(options, ["keepIds"]);
  const input = await openInput(source);
  if (input.head.bytes.length === 0) throw badInput("the file is empty");
  const format = FORMATS.find((candidate) => candidate.detect(input.head));
  if (!format) throw badInput("not a profile (*.xplane.pb) or a CSV with the columns event, id and bytes");
  const { traces } = await format.read(input, options);
  return traces.map(inferSettings);
}
