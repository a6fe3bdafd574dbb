import { create } from "@bufbuild/protobuf";
import { BfcError } from "../base/errors.js";
import type { MemoryDump } from "../gen/tensorflow/bfc_memory_map_pb.js";
import { MemChunkSchema } from "../gen/tensorflow/bfc_memory_map_pb.js";
import type { ChunkView } from "../model/chunks.js";
import type { ChunkFields } from "./message.js";
import { fieldsOfMessage, UNKNOWN_OP } from "./message.js";

/** What a dump says, right or wrong, with its chunks in its own order. */
export interface StatedDump {
  /** All but the chunks. */
  frame: Omit<MemoryDump, "chunk">;
  chunks: ChunkView[];
  /** The bin that each chunk is marked with. */
  bins: number[];
  whole(): MemoryDump;
}

export class ChunkList {
  readonly chunks: ChunkView[] = [];
  readonly bins: number[] = [];

  constructor() {
    // V8 rebuilds every object of a shape when one of them first gets a size above 2^31. The last chunk often does.
    viewOfFields({ ...fieldsOfMessage(create(MemChunkSchema)), address: 2 ** 40, size: 2 ** 40 });
  }

  add(chunk: ChunkFields): void {
    this.chunks.push(viewOfFields(chunk));
    this.bins.push(chunk.bin);
  }
}

export function statedDump(dump: MemoryDump): StatedDump {
  const list = new ChunkList();
  for (const chunk of dump.chunk) list.add(fieldsOfMessage(chunk));
  return { frame: dump, chunks: list.chunks, bins: list.bins, whole: () => dump };
}

function viewOfFields(chunk: ChunkFields): ChunkView {
  const { address, size } = chunk;
  if (!Number.isSafeInteger(address + Math.abs(size))) {
    throw new BfcError("limit-exceeded", "a chunk of the MemoryDump ends beyond address 2^53");
  }
  const hasDebugFields = chunk.opName !== "" || chunk.actionCount > 0;
  return {
    address,
    size,
    inUse: chunk.inUse,
    startsRegion: false,
    requestedSize: chunk.requestedSize || null,
    op: chunk.opName === "" || chunk.opName === UNKNOWN_OP ? null : chunk.opName,
    step: hasDebugFields || chunk.stepId > 0n ? chunk.stepId || 0n : null,
    actionCount: hasDebugFields ? chunk.actionCount : null,
    freedAtCount: chunk.freedAtCount || null,
  };
}
