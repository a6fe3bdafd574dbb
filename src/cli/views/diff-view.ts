import { formatBytes, formatCount, formatPercent, plural } from "../../base/units.js";
import type { Difference } from "../../library/diff.js";
import { type Change, COMPARED, type SnapshotDifference } from "../../questions/diff/moments.js";
import type { TraceDifference } from "../../questions/diff/traces.js";
import { changeLists } from "../../questions/diff/traces.js";
import { colour, paragraphs, section, table, wrapped } from "../terminal.js";

const CHANGES_SHOWN = 15;
const LABELS = {
  bytesInUse: "In use",
  poolBytes: "Pool",
  freeBytes: "Free",
  largestFreeChunk: "Largest free chunk",
  fragmentation: "Fragmentation",
};

const signed = (change: number, format: (value: number) => string): string =>
  change === 0 ? "none" : `${change > 0 ? "+" : "-"}${format(Math.abs(change))}`;

export function* diffView(difference: Difference): Generator<string> {
  yield* difference.kind === "traces" ? tracesView(difference) : momentsView(difference);
}

function* tracesView(difference: TraceDifference): Generator<string> {
  const { headline, guard, notes } = difference;
  yield* wrapped(headline).map(colour.bold);
  if (guard) yield* wrapped(guard.text);
  for (const { title, of, changes } of changeLists(difference))
    yield* section(title, changeTable(changes, of));
  yield* paragraphs(notes);
}

function* momentsView({
  before,
  after,
  appeared,
  went,
  byOp,
  bySize,
}: SnapshotDifference): Generator<string> {
  const format = (name: string): ((value: number) => string) =>
    name === "fragmentation" ? formatPercent : formatBytes;
  const shown = (name: string, value: number | null): string => (value === null ? "-" : format(name)(value));
  yield* table(COMPARED, [
    { title: "", left: true, cell: (name) => LABELS[name] },
    { title: "Before", cell: (name) => shown(name, before[name]) },
    { title: "After", cell: (name) => shown(name, after[name]) },
    {
      title: "Change",
      cell: (name) =>
        before[name] === null || after[name] === null
          ? "-"
          : signed(after[name] - before[name], format(name)),
    },
  ]);
  if (appeared && went) {
    yield "";
    yield `${plural(appeared.chunks, "live chunk")} appeared (${formatBytes(appeared.bytes)}), and ${formatCount(went.chunks)} went (${formatBytes(went.bytes)}).`;
  }
  if (byOp) yield* section("By op", changeTable(byOp, "Op"));
  yield* section("By size", changeTable(bySize, "Bytes each"));
}

function* changeTable(changes: Change[], title: string): Generator<string> {
  if (changes.length === 0) {
    yield "No change.";
    return;
  }
  yield* table(changes.slice(0, CHANGES_SHOWN), [
    { title: "", left: true, cell: (row) => row.change },
    { title: "Change", cell: (row) => signed(row.bytesAfter - row.bytesBefore, formatBytes) },
    { title: "Now", cell: (row) => formatBytes(row.bytesAfter) },
    { title: "Chunks", cell: (row) => `${formatCount(row.chunksBefore)} -> ${formatCount(row.chunksAfter)}` },
    {
      title,
      left: title !== "Bytes each",
      cell: ({ op, size }) => (size === null ? (op ?? "(no name)") : formatCount(size)),
    },
  ]);
  if (changes.length > CHANGES_SHOWN)
    yield `and ${formatCount(changes.length - CHANGES_SHOWN)} more, which --json lists`;
}
