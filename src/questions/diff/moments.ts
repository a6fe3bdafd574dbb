import { sumOf } from "../../base/arrays.js";
import { badInput } from "../../base/errors.js";
import type { ChunkView } from "../../model/chunks.js";
import type { Snapshot } from "../../model/snapshot.js";
import { type Holder, holdersBySize, tallyOfChunks } from "../holders/tally.js";
import { type Report, reportOf } from "../inspect/report.js";

export const COMPARED = [
  "bytesInUse",
  "poolBytes",
  "freeBytes",
  "largestFreeChunk",
  "fragmentation",
] as const;
type Figures = Pick<Report, (typeof COMPARED)[number]>;

/** How the live chunks of one op, or of one size, changed. */
export interface Change {
  op: string | null;
  size: number | null;
  change: "appeared" | "went" | "grew" | "shrank";
  chunksBefore: number;
  chunksAfter: number;
  bytesBefore: number;
  bytesAfter: number;
}

/** How the live chunks of two dumps or reports differ. */
export interface SnapshotDifference {
  before: Figures;
  after: Figures;
  /** Live chunks that only one side has; null unless both list every chunk. */
  appeared: { chunks: number; bytes: number } | null;
  went: { chunks: number; bytes: number } | null;
  /** Largest change first. Null unless both sides have op names. */
  byOp: Change[] | null;
  bySize: Change[];
}

export function checkComparable(snapshot: Snapshot): Snapshot {
  const counted = sumOf(snapshot.inUseBySize, ({ size, count }) => size * count);
  if (snapshot.complete || counted === snapshot.bytesInUse) return snapshot;
  throw badInput("the report lists neither all its chunks nor all their sizes, so it cannot be compared");
}

export function compareSnapshots(before: Snapshot, after: Snapshot): SnapshotDifference {
  const [old, young] = [before, after].map(({ complete, chunks }) =>
    complete ? chunks?.filter((chunk) => chunk.inUse) : null,
  );
  const isNamed = (chunks: ChunkView[]): boolean =>
    chunks.length === 0 || chunks.some((chunk) => chunk.op !== null);
  const hasNames = old && young && isNamed(old) && isNamed(young);
  // Only what both sides state can tell two chunks at one address apart.
  const keyOf = (chunk: ChunkView): string =>
    `${chunk.address} ${chunk.size} ${hasNames ? `${chunk.actionCount} ${chunk.op}` : ""}`;
  const onlyIn = (these: ChunkView[], others: ChunkView[]): SnapshotDifference["went"] => {
    const known = new Set(others.map(keyOf));
    const own = these.filter((chunk) => !known.has(keyOf(chunk)));
    return { chunks: own.length, bytes: sumOf(own, (chunk) => chunk.size) };
  };
  return {
    before: figuresOf(before),
    after: figuresOf(after),
    appeared: old && young ? onlyIn(young, old) : null,
    went: old && young ? onlyIn(old, young) : null,
    byOp: hasNames ? changes(tallyOfChunks(old).holders(), tallyOfChunks(young).holders()) : null,
    bySize: changes(holdersBySize(before), holdersBySize(after)),
  };
}

function figuresOf(snapshot: Snapshot): Figures {
  const report = reportOf(snapshot);
  return Object.fromEntries(COMPARED.map((name) => [name, report[name]])) as Figures;
}

export function changes(before: Holder[], after: Holder[]): Change[] {
  const [old, young] = [before, after].map(
    (all) => new Map(all.map((holder) => [holder.size ?? holder.op, holder])),
  );
  const growth = (change: Change): number => Math.abs(change.bytesAfter - change.bytesBefore);
  return Array.from(new Map([...old, ...young]), ([key, { op, size }]): Change => {
    const [bytesBefore, bytesAfter] = [old.get(key)?.bytes ?? 0, young.get(key)?.bytes ?? 0];
    const direction = bytesAfter > bytesBefore ? "grew" : "shrank";
    return {
      op,
      size,
      change: bytesBefore === 0 ? "appeared" : bytesAfter === 0 ? "went" : direction,
      chunksBefore: old.get(key)?.chunks ?? 0,
      chunksAfter: young.get(key)?.chunks ?? 0,
      bytesBefore,
      bytesAfter,
    };
  })
    .filter((change) => growth(change) > 0)
    .sort((a, b) => growth(b) - growth(a));
}
