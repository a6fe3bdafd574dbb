import { badInput, messageOf, quote } from "../base/errors.js";
import type { Format } from "./format.js";
import { normalName } from "./rows/cells.js";
import { BLANK_ROW, type Column, EventRows } from "./rows/event-rows.js";
import { forEachLine } from "./text-stream.js";

const FIRST_OBJECT = /^\s*(?:(?:#|\/\/)[^\r\n]*\s+)*\{/;
const SIGNS =
  /"\s*event\s*"\s*:\s*"\s*(?:alloc|free|live|frontier|clear)\s*"|"event"\s*:[^\n]{0,200}"bytes"\s*:|^\{"version":\d+[,}]/i;
/** A number with more digits than a double holds. */
const LONG_NUMBER = /("(?:step|id)"\s*:\s*)(-?\d{16,20})(?=\s*[,}])/gi;

/** The trace CSV's rows as JSON objects, one a line, under an optional object of settings. */
export const jsonLinesTrace: Format = {
  name: "jsonl",
  detect: ({ text }) => FIRST_OBJECT.test(text) && SIGNS.test(text),
  async read({ body }, options) {
    const rows = new EventRows(options, true);
    let hasEvents = false;
    await forEachLine(body, (text) => {
      if (text.startsWith("#") || text.startsWith("//")) return;
      const fields = Object.entries(objectOf(text));
      const row = { ...BLANK_ROW };
      for (const [key, value] of fields) {
        const name = Object.hasOwn(row, key) ? key : normalName(key);
        if (Object.hasOwn(row, name)) row[name as Column] = cellOf(name, value);
      }
      hasEvents ||= row.event !== "" || row.id !== "" || row.bytes !== "";
      if (hasEvents) return rows.add({ ...row, event: row.event.trim() });
      for (const [key, values] of fields) {
        for (const value of [values].flat()) if (value !== null) rows.header.set(key, cellOf(key, value));
      }
    });
    return { traces: [rows.build()] };
  },
};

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

function cellOf(name: string, value: unknown): string {
  if (typeof value !== "object") return String(value);
  if (value === null) return "";
  if (name === "shape" && Array.isArray(value) && value.every((item) => Object(item) !== item))
    return JSON.stringify(value);
  throw badInput(`${quote(name)} is nested; it must be text or a number`);
}
