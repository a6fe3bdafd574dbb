import { present } from "../../base/arrays.js";
import { formatAddress } from "../../base/units.js";
import { goesWithoutSaying, SETTING_NAMES, SETTINGS } from "../../families/settings.js";
import { MAX_EVENTS_WITH_IDS } from "../../model/builder.js";
import {
  ALLOC,
  CLEAR_STATS,
  COLUMN_KEYS,
  COLUMN_NAMES,
  COLUMNS,
  type ColumnKey,
  DETAILS,
  EMPTY_CACHE,
  type EventBatch,
  FAILED_ALLOC,
  FREE,
  FRONTIER,
  REGION_ADDED,
  REGION_RETURNED,
  RETIRE,
} from "../../model/events.js";
import type { Trace } from "../../model/trace.js";
import { guarded } from "../rows/csv-table.js";
import { CARD_KEYS, FORMAT_VERSION, START_KEYS } from "../rows/header.js";
import { programLines } from "../rows/program-lines.js";

type Cell = string | number | boolean | null | undefined;
export type Cells = Partial<Record<ColumnKey, Cell>>;

const EVENT_NAMES = {
  [ALLOC]: "alloc",
  [FAILED_ALLOC]: "alloc",
  [FREE]: "free",
  [FRONTIER]: "frontier",
  [CLEAR_STATS]: "clear",
  [RETIRE]: "retire",
  [EMPTY_CACHE]: "empty_cache",
  [REGION_ADDED]: "map",
  [REGION_RETURNED]: "unmap",
};

export function* writeTraceCsv(trace: Trace): Generator<string> {
  const comment = ([key, value]: [string, Cell]): string =>
    `${quoted(`# ${key}=${guarded(String(value))}`)}\n`;
  for (const line of headerOf(trace)) yield comment(line);
  const columns = usedColumns(trace);
  yield `${columns.join(",")}\n`;
  for (const cells of eventCells(trace))
    yield `${columns.map((column) => csvCell(cells[column])).join(",")}\n`;
  for (const line of programLines(trace)) yield comment(line);
}

export function* writeJsonLines(trace: Trace): Generator<string> {
  yield `${JSON.stringify(headerObject(trace))}\n`;
  for (const cells of eventCells(trace)) yield `${JSON.stringify(cells, (_, value) => value ?? undefined)}\n`;
  for (const [key, value] of programLines(trace)) yield `${JSON.stringify({ [key]: value })}\n`;
}

/** The first line of JSON Lines. */
export function headerObject(trace: Trace): Record<string, Cell | Cell[]> {
  const header: Record<string, Cell | Cell[]> = {};
  for (const [key, value] of headerOf(trace)) {
    header[key] = key === "note" || key === "region" ? [header[key] ?? [], value].flat() : value;
  }
  return header;
}

function csvCell(cell: Cell): string {
  return typeof cell === "string" ? quoted(guarded(cell)) : String(cell ?? "");
}

/** Semicolons and tabs are quoted too, as a spreadsheet may split at them. */
function quoted(text: string): string {
  return /[",;\t\r\n|]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function* headerOf(trace: Trace): Generator<[key: string, value: Cell]> {
  yield ["version", FORMAT_VERSION];
  if (trace.allocator !== null) yield ["allocator", trace.allocator];
  if (trace.framework !== null) yield ["framework", trace.framework];
  if (trace.release) yield ["release", trace.release];
  for (const [key, figure] of CARD_KEYS)
    if (trace.card[figure] !== undefined) yield [key, trace.card[figure]];
  for (const name of SETTING_NAMES) {
    const [{ key }, stated, assumed] = [SETTINGS[name], trace.settings[name], trace.assumedSettings[name]];
    if (goesWithoutSaying(name, stated ?? assumed)) continue;
    if (stated != null) yield [key, stated];
    else if (assumed != null) yield [`assumed_${key}`, assumed];
  }
  for (const { address, size, use } of trace.recordedRegions) {
    const more = use
      ? [use.isSmall ? "small" : "large", use.stream, use.pool, use.isExpandable && "expandable"]
      : [];
    yield ["region", present([formatAddress(address), size, ...more]).join(" ")];
  }
  if (trace.start) yield ["unknown_bytes_at_start", trace.start.unknownBytes];
  for (const [key, figure] of START_KEYS)
    if (trace.start?.[figure] !== undefined) yield [key, trace.start[figure]];
  if (trace.omitsFailures) yield ["omits_failures", true];
  if (trace.cutShort) yield ["cut_short", trace.cutShort];
  if (trace.caughtFailures) yield ["caught_failures", trace.caughtFailures];
  if (trace.endsBeforeFailure) yield ["ends_before_failure", true];
  for (const note of trace.notes) yield ["note", note];
}

function usedColumns(trace: Trace): ColumnKey[] {
  const used = new Set<ColumnKey | null>(["event", "id", "bytes"]);
  for (const block of trace.start?.blocks ?? [])
    used
      .add("chunk_bytes")
      .add(block.address === null ? "id" : "address")
      .add(block.op ? "op" : "id");
  for (const batch of trace.batches()) {
    if (batch.kind.subarray(0, batch.length).includes(FAILED_ALLOC)) used.add("failed");
    for (const name of COLUMN_NAMES) {
      const values = batch[name]?.subarray(0, batch.length);
      if (values instanceof Float64Array || values?.some(Boolean)) used.add(COLUMNS[name].key);
    }
  }
  return COLUMN_KEYS.filter((key) => used.has(key));
}

/** Allocations keep the file's own ids if it had them, and are otherwise numbered. */
export function* eventCells(trace: Trace): Generator<Cells> {
  const idBySlot: (string | number)[] = [];
  let numbered = 0;
  const newId = (slot: number, own: string | undefined): string | number => {
    idBySlot[slot] = (trace.events <= MAX_EVENTS_WITH_IDS ? own : undefined) ?? numbered++;
    return idBySlot[slot];
  };
  for (const { slot, id, bytes, chunkBytes, address, op } of trace.start?.blocks ?? []) {
    yield { event: "live", id: newId(slot, id), bytes, op, address: hex(address), chunk_bytes: chunkBytes };
  }
  for (const batch of trace.batches()) {
    for (let index = 0; index < batch.length; index++) {
      const kind = batch.kind[index] as keyof typeof EVENT_NAMES;
      const cells: Cells = { event: EVENT_NAMES[kind] };
      if (kind === EMPTY_CACHE) cells.optional = batch.number("optional", index) ? true : null;
      if (kind === REGION_ADDED || kind === REGION_RETURNED)
        [cells.address, cells.chunk_bytes] = [
          hex(batch.number("address", index)),
          batch.number("chunkBytes", index),
        ];
      if (kind === FREE || kind === RETIRE) cells.id = idBySlot[batch.slot[index]];
      if (kind === ALLOC) cells.id = newId(batch.slot[index], trace.labels.text(batch.label("id", index)));
      if (kind === ALLOC || kind === FAILED_ALLOC) addRequest(cells, trace, batch, index);
      cells.time = batch.number("time", index);
      cells.freed_before = batch.number("freedBefore", index);
      if (kind === FAILED_ALLOC) cells.failed = true;
      yield cells;
    }
  }
}

function addRequest(cells: Cells, { labels }: Trace, batch: EventBatch, index: number): void {
  const step = labels.step(batch.step[index]);
  cells.bytes = batch.bytes[index];
  cells.op = labels.text(batch.op[index]);
  cells.step = step !== undefined && step <= Number.MAX_SAFE_INTEGER ? Number(step) : step?.toString();
  for (const { name, key, detail } of DETAILS) {
    if (detail === "label") cells[key] = labels.text(batch.label(name, index));
    else if (detail === "address") cells[key] = hex(batch.number(name, index));
    else if (detail === "flag") cells[key] = batch.number(name, index) ? true : null;
    else cells[key] = batch.number(name, index);
  }
}

function hex(address: number | null): string | null {
  return address === null ? null : formatAddress(address);
}
