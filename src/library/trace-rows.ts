import { checkKeys, checkText } from "../base/checks.js";
import { badInput, badOption, located, quote } from "../base/errors.js";
import { chosenFamily, resolveSettings, withInference } from "../families/families.js";
import { namesIn, pickSettings, SETTING_NAMES, type Settings } from "../families/settings.js";
import { EventRows } from "../formats/rows/event-rows.js";
import { addToHeader, rowOf } from "../formats/rows/objects.js";
import { withChoices } from "../formats/write.js";
import { eventCells, headerObject } from "../formats/writers/event-table.js";
import type { Framework } from "../model/recorder.js";
import { checkTrace, NO_FACTS, type Trace } from "../model/trace.js";

/** One event, as a row of JSON Lines has it. */
export interface TraceRow {
  /** `live` is an allocation older than the trace, and comes before all other rows. */
  event: "alloc" | "free" | "frontier" | "clear" | "live" | "retire" | "empty_cache" | "map" | "unmap";
  /** Pairs a free with its allocation. It may be used again once freed. */
  id?: string | number;
  /** The requested size. */
  bytes?: number;
  op?: string;
  /** Any 64-bit integer. `traceEvents` gives one above 2^53 as text. */
  step?: number | bigint | string;
  shape?: string | readonly number[];
  dtype?: string;
  /** Where a real allocator put it, and the size of that chunk. `traceEvents` gives the address as text in hexadecimal. */
  address?: number | string;
  chunk_bytes?: number;
  /** Nanoseconds from the start. */
  time?: number;
  /** With the timing counter: take no chunk stamped later than this. For `frontier`, the new safe frontier. */
  freed_before?: number;
  /** Whether the request failed when it was recorded. */
  failed?: boolean;
  alignment?: number;
  collective?: boolean;
  optional?: boolean;
  stream?: number;
  pool?: number;
}

/** A list in a variable has lost its literal types, so its events are only checked when it is read. */
type RowOf<Event> = Omit<TraceRow, "event"> & {
  event: Event & (string extends Event ? string : TraceRow["event"]);
};

/** What a trace says besides its events. */
export interface TraceOptions extends Partial<Settings> {
  /** The allocator's name. */
  allocator?: string | null;
  framework?: Framework | null;
}

/** The trace that each result of `traceEvents` comes from. */
const SOURCES = new WeakMap<object, Trace>();

/**
 * Builds a trace from rows. Given the very result of `traceEvents`, it also keeps that trace's
 * settings. If `options` changes one of them, the recorded addresses are dropped.
 * A bad row throws a `BfcError` with its number, counted from 1.
 */
export function createTrace<Event extends string = TraceRow["event"]>(
  rows: Iterable<RowOf<Event>>,
  options?: TraceOptions,
): Trace;
export function createTrace(rows: Iterable<object>, options: TraceOptions = {}): Trace {
  if (typeof rows !== "object" || typeof rows?.[Symbol.iterator] !== "function")
    throw badOption("createTrace takes a list or another iterable of rows; for a file, use readTraces");
  checkKeys(options, [...SETTING_NAMES, "allocator", "framework"]);
  const { allocator, framework, ...settings } = options;
  const choices = { ...settings, framework: framework ?? undefined };
  resolveSettings(NO_FACTS, choices);
  if (allocator != null) checkText("allocator", allocator);

  const out = new EventRows({ keepIds: true }, true);
  const origin = SOURCES.get(rows);
  if (origin) addToHeader(out.header, headerObject(origin));
  let number = 0;
  for (const row of rows) {
    try {
      number++;
      if (typeof row !== "object" || row === null || Array.isArray(row))
        throw badInput(`a row must be an object, not ${quote(row)}`);
      if (number === 1 && "version" in row && !("event" in (row as object))) addToHeader(out.header, row);
      else out.add(rowOf(row));
    } catch (error) {
      throw located(error, `row ${number}`);
    }
  }
  const trace = { ...out.build(), ...(origin && { programs: origin.programs }) };
  // Options are a what-if where the rows come with settings of their own, and else say how the rows were recorded.
  if (namesIn(trace.settings).length > 0)
    return withChoices(withInference({ ...trace, allocator: allocator ?? trace.allocator }), choices);
  return withInference({
    ...trace,
    family: chosenFamily(choices, trace.family),
    allocator: allocator ?? trace.allocator,
    framework: framework ?? trace.framework,
    settings: pickSettings(settings),
  });
}

/** A trace's events, one at a time, as the rows of JSON Lines. A field that an event lacks is left out. */
export function traceEvents(trace: Trace): IterableIterator<TraceRow> {
  function* rows(): Generator<TraceRow> {
    for (const cells of eventCells(trace))
      yield Object.fromEntries(
        Object.entries(cells).filter(([, cell]) => cell != null),
      ) as unknown as TraceRow;
  }
  const result = rows();
  SOURCES.set(result, checkTrace(trace));
  return result;
}
