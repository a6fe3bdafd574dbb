import { sumOf } from "../base/arrays.js";
import type { Range } from "../base/range.js";
import type { Settings } from "../families/settings.js";
import type { PoolEnd } from "../families/types.js";
import type { MemoryDump } from "../gen/tensorflow/bfc_memory_map_pb.js";
import { type BinTotals, type ChunkView, countBySize } from "./chunks.js";
import type { Clues } from "./clues.js";
import { occupancyBar } from "./occupancy.js";
import { UNKNOWN_STRETCH } from "./origin.js";
import type { Recorder } from "./recorder.js";

/** Totals that a log may give to a few digits only. `unallocatedBytes` is the limit less the pool. */
export type Total = "limit" | "bytesInUse" | "poolBytes" | "peakBytesInUse" | "largestAllocSize";
export type RoundedTotals = Partial<Record<Total | "freeBytes" | "unallocatedBytes", Range>>;

/** One way in which a dump contradicts itself. */
export interface Problem {
  rule: string;
  message: string;
}

export interface SizeCount {
  size: number;
  count: number;
}

/** A pool at one moment, from a dump, a log or a simulation. What the source does not tell is null. */
export interface Snapshot extends Recorder {
  readonly source: "dump" | "log" | "simulation";
  /** Where a report starts in its log. */
  readonly line: number | null;
  /** The request that failed, rounded up. Old logs give it to a few digits only. */
  readonly request: Range | null;
  readonly op: string | null;
  /** Whether that request is known to have failed here. A user may ask about any other. */
  readonly hasFailed: boolean;
  /** The end of the pool that it was for, where the source says. */
  readonly requestEnd: PoolEnd | null;
  /** Whether the pool is known to be filled from both ends. */
  readonly isTwoEnded: boolean;
  readonly limit: number | null;
  /** Whether the user has put that limit in place of the one that the run had. */
  readonly isLimitSupposed: boolean;
  /** The other settings that the source shows. */
  readonly settings: Partial<Settings>;
  readonly bytesInUse: number | null;
  readonly poolBytes: number | null;
  readonly peakBytesInUse: number | null;
  readonly numAllocs: number | null;
  readonly largestAllocSize: number | null;
  /** Bounds on the totals that are null above, and on others that a log rounds. */
  readonly rounded: RoundedTotals;
  readonly clues: Clues;
  /** The chunks that the source lists, by address. */
  readonly chunks: readonly ChunkView[] | null;
  /** Whether those are all the chunks of the pool. */
  readonly complete: boolean;
  /** A log's count of live chunks by size, which often survives where its chunk list is cut. */
  readonly inUseBySize: readonly SizeCount[];
  /** A log's own table of bins, where its chunks are not all listed. Bytes are the least that its rounding allows. */
  readonly statedBins?: readonly BinTotals[];
  /** Bytes in use beyond those that were asked for. */
  readonly padding: Range | null;
  readonly bar: string | null;
  /** The count of the latest action, from which ages are measured. */
  readonly lastAction: number | null;
  /** The bytes in use after each recent action. */
  readonly history: readonly { actionCount: number; size: number }[];
  readonly problems: readonly Problem[];
  /** Whether it is the pool at the end of a trace in the same file. */
  readonly followsTrace?: boolean;
  /** The message that a dump was read from. */
  readonly dump?: () => MemoryDump;
}

export const BLANK_SNAPSHOT: Snapshot = {
  source: "log",
  family: "bfc",
  line: null,
  allocator: null,
  framework: null,
  request: null,
  op: null,
  hasFailed: false,
  requestEnd: null,
  isTwoEnded: false,
  rounded: {},
  clues: {},
  limit: null,
  isLimitSupposed: false,
  settings: {},
  bytesInUse: null,
  poolBytes: null,
  peakBytesInUse: null,
  numAllocs: null,
  largestAllocSize: null,
  chunks: null,
  complete: false,
  inUseBySize: [],
  padding: null,
  bar: null,
  lastAction: null,
  history: [],
  problems: [],
};

/** A total as far as it is known: exactly, within bounds, or not at all. */
export function rangeOf(snapshot: Snapshot, total: Total): Range | null {
  const exact = snapshot[total];
  return exact === null ? (snapshot.rounded[total] ?? null) : [exact, exact];
}

export function liveBytes(chunks: readonly ChunkView[]): number {
  return sumOf(chunks, (chunk) => (chunk.inUse ? chunk.size : 0));
}

/** The parts of a snapshot that follow from a whole list of chunks with their requested sizes. */
export function fromChunks(chunks: readonly ChunkView[]): Snapshot {
  const padding = sumOf(chunks, ({ inUse, size, requestedSize }) =>
    inUse ? Math.max(0, size - (requestedSize || size)) : 0,
  );
  return {
    ...BLANK_SNAPSHOT,
    chunks,
    complete: true,
    bytesInUse: liveBytes(chunks),
    poolBytes: sumOf(chunks, (chunk) => chunk.size),
    padding: [padding, padding],
    bar: occupancyBar(chunks),
  };
}

/** How many live chunks there are of each size, most bytes first. A cut log's own count says more than its chunks. */
export function pilesOf({ chunks, complete, inUseBySize }: Snapshot): SizeCount[] {
  // The sizes of the pieces that stand for unknown memory are made up.
  const known = chunks?.filter(({ op }) => op !== UNKNOWN_STRETCH) ?? [];
  const counts = !complete && inUseBySize.length > 0 ? inUseBySize : countBySize(known);
  return counts.toSorted((a, b) => b.size * b.count - a.size * a.count);
}
