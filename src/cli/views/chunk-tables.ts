import { formatAddress, formatBytes, formatCount, formatPercent } from "../../base/units.js";
import { binTotals } from "../../dump/state.js";
import { type ChunkView, type PlainChunk, stepText } from "../../model/chunks.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Holder } from "../../questions/holders/tally.js";
import { ageOf, type ChunkRow } from "../../questions/inspect/chunk-list.js";
import { type TableColumn, table } from "../terminal.js";

export interface ColumnChoices {
  /** False shows each chunk's action count in place of its age. */
  age?: boolean;
  freedAt?: boolean;
}

const count = (value: number | null | undefined): string => (value == null ? "" : formatCount(value));

/** A column that is left out when no row fills it. */
function optional<Row>(rows: readonly Row[], column: TableColumn<Row>): TableColumn<Row>[] {
  return rows.some((row, index) => column.cell(row, index) !== "") ? [column] : [];
}

/** A free chunk shows what its record last held, as TensorFlow's own reader does. */
function ownerColumns<Row extends PlainChunk>(
  rows: readonly Row[],
  snapshot: Snapshot,
  showsAge = true,
): TableColumn<Row>[] {
  const columns: TableColumn<Row>[] = [
    showsAge
      ? { title: "Age", cell: (row) => count(ageOf(row, snapshot)) }
      : { title: "Action", cell: (row) => count(row.actionCount) },
    { title: "Step", cell: stepText },
    { title: "Tensor", left: true, cell: (row) => `${row.dataType ?? ""}${row.shape ?? ""}` },
    {
      title: "Op",
      left: true,
      cell: (row) => (row.op !== null && !row.inUse ? `(was ${row.op})` : (row.op ?? "")),
    },
  ];
  return columns.flatMap((column) => optional(rows, column));
}

export function briefChunkTable(chunks: readonly PlainChunk[], snapshot: Snapshot): Iterable<string> {
  return table(chunks, [
    { title: "Address", cell: (chunk) => formatAddress(chunk.address) },
    { title: "Size", cell: (chunk) => formatBytes(chunk.size) },
    ...ownerColumns(chunks, snapshot),
  ]);
}

export function chunkTable(
  rows: ChunkRow[],
  snapshot: Snapshot,
  { age, freedAt }: ColumnChoices,
): Iterable<string> {
  const stamps: TableColumn<ChunkRow> = {
    title: "Freed at",
    cell: (row) => count(row.freedAtCount ?? (freedAt ? 0 : null)),
  };
  return table(rows, [
    { title: "Address", cell: (row) => formatAddress(row.address) },
    ...optional(rows, { title: "Gap before", cell: (row) => count(row.gapBefore || null) }),
    { title: "State", left: true, cell: (row) => (row.inUse ? "used" : "free") },
    { title: "Bytes", cell: (row) => count(row.size) },
    ...optional(rows, { title: "Requested", cell: (row) => count(row.inUse ? row.requestedSize : null) }),
    ...optional(rows, { title: "Padding", cell: (row) => count(row.padding) }),
    { title: "So far", cell: (row) => formatPercent(row.cumulativeShare) },
    ...optional(rows, stamps),
    ...ownerColumns(rows, snapshot, age),
  ]);
}

export function holderTable(holders: readonly Holder[], total: number | null): Iterable<string> {
  return table(holders, [
    { title: "Held", cell: (holder) => formatBytes(holder.bytes) },
    ...optional(holders, {
      title: "Share",
      cell: (holder) => (total ? formatPercent(holder.bytes, total) : ""),
    }),
    {
      title: holders.some(({ pass }) => pass !== undefined) ? "Values" : "Chunks",
      cell: (holder) => formatCount(holder.chunks),
    },
    ...optional(holders, { title: "Each", cell: ({ size }) => (size === null ? "" : formatBytes(size)) }),
    ...optional(holders, { title: "Largest", left: true, cell: ({ shapes }) => shapes?.[0] ?? "" }),
    ...optional(holders, { title: "Line", left: true, cell: ({ source }) => source ?? "" }),
    ...optional(holders, { title: "Pass", left: true, cell: ({ pass }) => pass ?? "" }),
    ...optional(holders, {
      title: "Op",
      left: true,
      cell: ({ op, size, source }) => op ?? ((size ?? source) === null ? "(no name)" : ""),
    }),
  ]);
}

export function binTable(chunks: readonly ChunkView[]): Iterable<string> {
  return table(
    binTotals(chunks).filter((totals) => totals.chunks > 0),
    [
      { title: "Bin", cell: ({ bin }) => String(bin) },
      { title: "From", cell: ({ start }) => formatBytes(start) },
      { title: "Chunks", cell: (totals) => count(totals.chunks) },
      { title: "In use", cell: (totals) => count(totals.chunksInUse) },
      { title: "Bytes", cell: (totals) => count(totals.bytes) },
      { title: "In use", cell: (totals) => count(totals.bytesInUse) },
      { title: "Share", cell: (totals) => formatPercent(totals.bytesInUse, totals.bytes) },
    ],
  );
}

export function historyTable(history: Snapshot["history"]): Iterable<string> {
  return table(history, [
    { title: "Action", cell: (entry) => count(entry.actionCount) },
    { title: "Bytes in use", cell: (entry) => count(entry.size) },
  ]);
}
