import { create } from "@bufbuild/protobuf";
import { type AllocatorState, HISTORY_LENGTH } from "../allocator/engine.js";
import { type AllocatorView, viewOf } from "../allocator/view.js";
import { fragmentationOf } from "../base/extents.js";
import {
  type MemChunk,
  type MemoryDump,
  MemoryDumpSchema,
  type SnapShot,
} from "../gen/tensorflow/bfc_memory_map_pb.js";
import type { ChunkView } from "../model/chunks.js";
import { binTotals, eachChunkView, statedBin } from "./state.js";

/** What goes into a dump. */
export interface DumpOptions {
  /** Op names, steps, action counts and the size history. A released TensorFlow writes none. Default: true. */
  debugFields?: boolean;
}

export const UNKNOWN_OP = "UNKNOWN";

/** A `MemChunk` with numbers for its bigints, but for the step. */
export type ChunkFields = Omit<MemChunk, "$typeName" | "$unknown" | CountField> & Record<CountField, number>;
type CountField = "address" | "size" | "requestedSize" | "freedAtCount" | "actionCount";

/** The message that TensorFlow would write for this state. */
export function dumpMessage(state: AllocatorState, debugFields: boolean): MemoryDump {
  return {
    ...dumpFrame(state, debugFields),
    chunk: Array.from(dumpChunks(state, debugFields), chunkMessage),
  };
}

/** Its chunks, made one at a time. */
export function* dumpChunks(state: AllocatorState, debugFields: boolean): Generator<ChunkFields> {
  for (const chunk of eachChunkView(state)) yield chunkFields(chunk, debugFields);
}

/** All of it but the chunks. */
export function dumpFrame(state: AllocatorState, debugFields: boolean): MemoryDump {
  const allocator = viewOf(state);
  const stats = allocator.stats();
  const dump = create(MemoryDumpSchema, {
    allocatorName: allocator.options.name.toWellFormed(),
    binSummary: binSummaryFields(eachChunkView(state)),
    stats: {
      numAllocs: BigInt(stats.numAllocs),
      bytesInUse: BigInt(stats.bytesInUse),
      peakBytesInUse: BigInt(stats.peakBytesInUse),
      largestAllocSize: BigInt(stats.largestAllocSize),
      fragmentationMetric: Math.fround(
        fragmentationOf(stats.poolBytes - stats.bytesInUse, allocator.pool.bins.largestSize()),
      ),
    },
  });
  if (debugFields) dump.snapShot = sizeHistory(allocator);
  return dump;
}

export function binSummaryFields(chunks: Iterable<ChunkView>): MemoryDump["binSummary"] {
  return binTotals(chunks).map((totals) => ({
    $typeName: "tensorflow.BinSummary",
    bin: totals.bin,
    totalBytesInUse: BigInt(totals.bytesInUse),
    totalBytesInBin: BigInt(totals.bytes),
    totalChunksInUse: BigInt(totals.chunksInUse),
    totalChunksInBin: BigInt(totals.chunks),
  }));
}

export function chunkFields(chunk: ChunkView, debugFields: boolean): ChunkFields {
  return {
    address: chunk.address,
    size: chunk.size,
    requestedSize: chunk.requestedSize ?? 0,
    bin: statedBin(chunk),
    // Protobuf's strings are UTF-8, which has no half of a surrogate pair.
    opName: debugFields ? (chunk.op?.toWellFormed() ?? UNKNOWN_OP) : "",
    freedAtCount: chunk.inUse ? 0 : (chunk.freedAtCount ?? 0),
    actionCount: debugFields ? (chunk.actionCount ?? 0) : 0,
    inUse: chunk.inUse,
    stepId: debugFields ? (chunk.step ?? 0n) : 0n,
  };
}

export function chunkMessage(chunk: ChunkFields): MemChunk {
  return { $typeName: "tensorflow.MemChunk", ...withCounts(chunk, BigInt) };
}

export function fieldsOfMessage(chunk: MemChunk): ChunkFields {
  return withCounts(chunk, Number);
}

function withCounts<Count>(
  chunk: ChunkFields | MemChunk,
  convert: (count: number | bigint) => Count,
): Omit<ChunkFields, CountField> & Record<CountField, Count> {
  return {
    address: convert(chunk.address),
    size: convert(chunk.size),
    requestedSize: convert(chunk.requestedSize),
    bin: chunk.bin,
    opName: chunk.opName,
    freedAtCount: convert(chunk.freedAtCount),
    actionCount: convert(chunk.actionCount),
    inUse: chunk.inUse,
    stepId: chunk.stepId,
  };
}

/** TensorFlow reads its ring one action late: the newest is left out, or shows in the oldest's place. */
function sizeHistory({ actionCount, history }: AllocatorView): SnapShot[] {
  const first = Math.max(0, actionCount - HISTORY_LENGTH);
  return Array.from({ length: actionCount - first }, (_, offset) => ({
    $typeName: "tensorflow.SnapShot",
    actionCount: BigInt(first + offset),
    size: BigInt(history[(first + offset) % HISTORY_LENGTH]),
  }));
}

export function withoutDebugFields(dump: MemoryDump): MemoryDump {
  return {
    ...dump,
    snapShot: [],
    chunk: dump.chunk.map((chunk) => ({ ...chunk, opName: "", actionCount: 0n, stepId: 0n })),
  };
}
