import { badInput, quote } from "../../base/errors.js";
import type { ColumnKey } from "../../model/events.js";
import { normalName } from "./cells.js";
import { AT, blankRow, type Row } from "./event-rows.js";
import type { TraceHeader } from "./header.js";

/** An object of JSON Lines, or one that a program gives, as a row of text. `freedBefore` is `freed_before`, and unknown fields are ignored. */
export function rowOf(object: object): Row {
  const row = blankRow();
  for (const [key, value] of Object.entries(object)) {
    const name = Object.hasOwn(AT, key) ? key : normalName(key.replace(/([a-z])([A-Z])/g, "$1_$2"));
    if (Object.hasOwn(AT, name)) row[AT[name as ColumnKey]] = cellOf(name, value);
  }
  row[AT.event] = row[AT.event].trim();
  return row;
}

export function addToHeader(header: TraceHeader, object: object): void {
  for (const [key, values] of Object.entries(object)) {
    for (const value of [values].flat()) if (value != null) header.set(key, cellOf(key, value));
  }
}

function cellOf(name: string, value: unknown): string {
  if (value == null) return "";
  if (typeof value !== "object") return String(value);
  if (name === "shape" && Array.isArray(value) && value.every((item) => Object(item) !== item))
    return JSON.stringify(value);
  throw badInput(`${quote(name)} is nested; it must be text or a number`);
}
