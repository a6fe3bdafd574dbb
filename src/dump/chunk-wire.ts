import { unsignedStep } from "../base/labels.js";
import { MiB } from "../base/units.js";
import type { ChunkFields } from "./message.js";
import { DELIMITED, tagOf, VARINT, WireCursor } from "./wire-cursor.js";
import { WireWriter } from "./wire-writer.js";

// A dump may have millions of chunks. The protobuf runtime makes several objects for each field of
// each, so their wire format is written and read here. It handles every other part of a dump.

const CHUNK = tagOf(3, DELIMITED);
const ADDRESS = tagOf(1, VARINT);
const SIZE = tagOf(2, VARINT);
const REQUESTED_SIZE = tagOf(3, VARINT);
const BIN = tagOf(4, VARINT);
const OP_NAME = tagOf(5, DELIMITED);
const FREED_AT_COUNT = tagOf(6, VARINT);
const ACTION_COUNT = tagOf(7, VARINT);
const IN_USE = tagOf(8, VARINT);
const STEP_ID = tagOf(9, VARINT);

/** More than a chunk takes without its op's name. */
const MOST_BYTES = 128;
const PIECE_BYTES = MiB;

/** The `chunk` fields of a MemoryDump, in pieces. */
export function* chunkBytes(chunks: Iterable<ChunkFields>): Generator<Uint8Array> {
  const utf8 = new TextEncoder();
  let [piece, one] = [new WireWriter(4096), new WireWriter(MOST_BYTES)];
  let name = new Uint8Array(0);
  for (const chunk of chunks) {
    if (name.length < 3 * chunk.opName.length) {
      name = new Uint8Array(3 * chunk.opName.length);
      one = new WireWriter(name.length + MOST_BYTES);
    }
    one.length = 0;
    one.field(ADDRESS, chunk.address);
    one.field(SIZE, chunk.size);
    one.field(REQUESTED_SIZE, chunk.requestedSize);
    one.field(BIN, chunk.bin);
    if (chunk.opName !== "") one.delimited(OP_NAME, name, utf8.encodeInto(chunk.opName, name).written);
    one.field(FREED_AT_COUNT, chunk.freedAtCount);
    one.field(ACTION_COUNT, chunk.actionCount);
    one.field(IN_USE, Number(chunk.inUse));
    one.field(STEP_ID, chunk.stepId);
    if (piece.length + one.length + MOST_BYTES > piece.bytes.length) {
      yield piece.bytes.subarray(0, piece.length);
      piece = new WireWriter(one.length + PIECE_BYTES);
    }
    piece.delimited(CHUNK, one.bytes, one.length);
  }
  yield piece.bytes.subarray(0, piece.length);
}

/** Hands over each chunk of a binary dump, and returns the bytes of all else. */
export function readChunks(
  bytes: Uint8Array,
  errorFor: (position: number) => Error,
  onChunk: (chunk: ChunkFields) => void,
): Uint8Array {
  const cursor = new WireCursor(bytes, errorFor);
  const rest = new Uint8Array(bytes.length);
  let restLength = 0;
  while (cursor.isBefore(bytes.length)) {
    const start = cursor.position;
    const tag = cursor.varint();
    if (tag === CHUNK) {
      onChunk(readChunk(cursor, cursor.enter()));
    } else {
      cursor.skip(tag);
      rest.set(bytes.subarray(start, cursor.position), restLength);
      restLength += cursor.position - start;
    }
  }
  return rest.subarray(0, restLength);
}

/** How many chunks, bins and entries of history a binary dump has, up to the first fault in it. */
export function countParts(bytes: Uint8Array, most: number): number {
  const cursor = new WireCursor(bytes, () => new RangeError());
  let count = 0;
  try {
    for (; count <= most && cursor.isBefore(bytes.length); count++) cursor.skip(cursor.varint());
  } catch {
    // Whatever reads the dump next says what the fault is.
  }
  return count;
}

function readChunk(cursor: WireCursor, end: number): ChunkFields {
  const chunk = {
    address: 0,
    size: 0,
    requestedSize: 0,
    bin: 0,
    opName: "",
    freedAtCount: 0,
    actionCount: 0,
    inUse: false,
    stepId: 0n,
  };
  while (cursor.isBefore(end)) {
    const tag = cursor.varint();
    if (tag === ADDRESS) chunk.address = cursor.varint();
    else if (tag === SIZE) chunk.size = cursor.signedVarint();
    else if (tag === REQUESTED_SIZE) chunk.requestedSize = cursor.signedVarint();
    else if (tag === BIN) chunk.bin = cursor.int32();
    else if (tag === OP_NAME) chunk.opName = cursor.string();
    else if (tag === FREED_AT_COUNT) chunk.freedAtCount = cursor.varint();
    else if (tag === ACTION_COUNT) chunk.actionCount = cursor.varint();
    else if (tag === IN_USE) chunk.inUse = cursor.varint() !== 0;
    else if (tag === STEP_ID) chunk.stepId = unsignedStep(cursor.bigVarint());
    else cursor.skip(tag);
  }
  return chunk;
}
