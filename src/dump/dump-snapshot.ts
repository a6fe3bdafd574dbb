import { create } from "@bufbuild/protobuf";
import { HISTORY_LENGTH } from "../allocator/engine.js";
import { badInput } from "../base/errors.js";
import { fragmentationOf } from "../base/extents.js";
import { type MemoryDump, MemoryDumpSchema } from "../gen/tensorflow/bfc_memory_map_pb.js";
import { type ChunkView, largestFreeChunk } from "../model/chunks.js";
import { fromChunks, type Snapshot } from "../model/snapshot.js";
import { dumpProblems } from "./consistency.js";
import { binSummaryFields, chunkFields, chunkMessage, withoutDebugFields } from "./message.js";
import { tagEnds } from "./state.js";
import type { StatedDump } from "./stated-dump.js";

export function snapshotOfDump(stated: StatedDump): Snapshot {
  const { frame: dump, chunks, bins } = stated;
  const problems = dumpProblems(stated);
  // A free chunk that is in no bin is the gap of a pool with two ends.
  const gap = problems.length === 0 && chunks.find(({ inUse }, at) => !inUse && bins[at] === -1);
  chunks.sort((a, b) => a.address - b.address);
  if (gap) tagEnds(chunks, gap.address, gap.address + gap.size);
  markRegions(chunks);
  const history = historyOf(dump);
  const lastAction = chunks.reduce(
    (last, chunk) => Math.max(last, chunk.actionCount ?? 0),
    dump.snapShot.length > 0 ? Number(dump.snapShot[dump.snapShot.length - 1].actionCount) + 1 : 0,
  );
  const { stats } = dump;
  return {
    ...fromChunks(chunks),
    source: "dump",
    allocator: dump.allocatorName || null,
    peakBytesInUse: stats ? Number(stats.peakBytesInUse) : null,
    numAllocs: stats ? Number(stats.numAllocs) : null,
    largestAllocSize: stats ? Number(stats.largestAllocSize) : null,
    lastAction: lastAction || null,
    history,
    problems,
    isTwoEnded: Boolean(gap),
    dump: stated.whole,
  };
}

/** A log has no requested sizes, so those are left out. */
export function dumpOfSnapshot(snapshot: Snapshot, debugFields: boolean): MemoryDump {
  if (snapshot.dump) return debugFields ? snapshot.dump() : withoutDebugFields(snapshot.dump());
  const { chunks, complete, bytesInUse, poolBytes } = snapshot;
  if (!complete || chunks === null || bytesInUse === null || poolBytes === null) {
    throw badInput("the report does not list every chunk, so it cannot become a MemoryDump");
  }
  const dump = create(MemoryDumpSchema, {
    allocatorName: snapshot.allocator ?? "",
    binSummary: binSummaryFields(chunks),
    stats: {
      numAllocs: BigInt(snapshot.numAllocs ?? 0),
      bytesInUse: BigInt(bytesInUse),
      peakBytesInUse: BigInt(snapshot.peakBytesInUse ?? bytesInUse),
      largestAllocSize: BigInt(snapshot.largestAllocSize ?? 0),
      fragmentationMetric: Math.fround(fragmentationOf(poolBytes - bytesInUse, largestFreeChunk(chunks))),
    },
  });
  const hasNames = debugFields && snapshot.lastAction !== null;
  dump.chunk = chunks.map((chunk) => chunkMessage(chunkFields(chunk, hasNames)));
  return dump;
}

/** A gap marks a new region. So do two free chunks side by side, unless stamps or alignment keep them apart. */
export function markRegions(chunks: readonly ChunkView[]): void {
  const mayStayApart = chunks.some((chunk) => chunk.freedAtCount || chunk.tag);
  chunks.forEach((chunk, index) => {
    const below: ChunkView | undefined = chunks[index - 1];
    chunk.startsRegion ||=
      !below ||
      below.address + below.size !== chunk.address ||
      (!mayStayApart && !below.inUse && !chunk.inUse);
  });
}

/** Once TensorFlow's ring has wrapped, its first entry holds the newest size. This puts it last. */
function historyOf({ snapShot, stats }: StatedDump["frame"]): Snapshot["history"] {
  const history = snapShot.map((entry) => ({
    actionCount: Number(entry.actionCount),
    size: Number(entry.size),
  }));
  if (history.length === HISTORY_LENGTH && snapShot[0].size === stats?.bytesInUse) {
    history.push({ actionCount: history[0].actionCount + HISTORY_LENGTH, size: history[0].size });
    history.shift();
  }
  return history;
}
