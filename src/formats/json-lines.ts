import { badInput, messageOf, quote } from "../base/errors.js";
import type { Format } from "./format.js";
import { AT, EventRows } from "./rows/event-rows.js";
import { addToHeader, rowOf } from "./rows/objects.js";
import { isProgramKey } from "./rows/program-lines.js";
import { forEachLine } from "./text-stream.js";

const OWN_EVENT =
  /"\s{0,9}event\s{0,9}"\s{0,99}:\s{0,99}"\s{0,9}(?:alloc|free|live|frontier|clear|map)\s{0,9}"|^\{"version":\d{1,9}[,}]/i;
/** A misspelt event is still a trace's, so that the error can name it. A structured log's event is a sentence. */
const OTHER_EVENT = /"event"\s{0,99}:\s{0,99}"\w{1,20}"[^\n]{0,200}"bytes"\s{0,99}:/i;
/** A number with more digits than a double holds. */
const LONG_NUMBER = /("(?:step|id)"\s*:\s*)(-?\d{16,20})(?=\s*[,}])/gi;

/** The trace CSV's rows as JSON objects, one a line, under an optional object of settings. */
export const jsonLinesTrace: Format = {
  name: "jsonl",
  detect: ({ text }) =>
    startsWithObject(text) &&
    (OWN_EVENT.test(text) || (OTHER_EVENT.test(text) && !/memory|allocator/i.test(text))),
  async read({ body }, options) {
    const rows = new EventRows(options, true);
    let hasEvents = false;
    await forEachLine(body, (text) => {
      if (isComment(text)) return;
      const object = objectOf(text);
      const row = rowOf(object);
      hasEvents ||= row[AT.event] + row[AT.id] + row[AT.bytes] !== "";
      if (hasEvents && (row[AT.event] !== "" || !Object.keys(object).some(isProgramKey))) rows.add(row);
      else addToHeader(rows.header, object);
    });
    const trace = rows.build();
    if (!hasEvents && rows.header.hasUnknownKeys)
      throw badInput("the JSON is neither a trace, nor a dump, nor a log with an out-of-memory error");
    return { traces: [trace] };
  },
};

function isComment(line: string): boolean {
  return line.startsWith("#") || line.startsWith("//");
}

function startsWithObject(text: string): boolean {
  const lines = text.split(/[\r\n]/).map((line) => line.trim());
  return lines.find((line) => line !== "" && !isComment(line))?.startsWith("{") ?? false;
}

function objectOf(text: string): object {
  let value: unknown;
  try {
    value = JSON.parse(text.replace(LONG_NUMBER, '$1"$2"'));
  } catch (error) {
    throw badInput(
      `the JSON is cut off or malformed, or an object spans several lines (${messageOf(error)})`,
    );
  }
  if (typeof value === "object" && value !== null && !Array.isArray(value)) return value;
  throw badInput(`each line must be a JSON object, not ${quote(value)}`);
}
