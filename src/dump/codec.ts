import { create, fromBinary, fromJsonString, isMessage, toBinary, toJson } from "@bufbuild/protobuf";
import { fromText, toText } from "@bufbuild/protobuf/txtpb";
import type { AllocatorState } from "../allocator/engine.js";
import { HISTORY_LENGTH } from "../allocator/engine.js";
import type { CachingState } from "../allocator/torch/engine.js";
import { joined, utf8Of } from "../base/arrays.js";
import { checkChoice, checkFlag, checkKeys } from "../base/checks.js";
import { BfcError, badInput, badOption, messageOf } from "../base/errors.js";
import type { MemChunk } from "../gen/tensorflow/bfc_memory_map_pb.js";
import { MemChunkSchema, type MemoryDump, MemoryDumpSchema } from "../gen/tensorflow/bfc_memory_map_pb.js";
import type { Problem } from "../model/snapshot.js";
import { isCachingState, snapshotOfCache } from "./cache-state.js";
import { chunkBytes, countParts, readChunks } from "./chunk-wire.js";
import { dumpProblems } from "./consistency.js";
import { dumpOfSnapshot } from "./dump-snapshot.js";
import type { ChunkFields } from "./message.js";
import { chunkMessage, type DumpOptions, dumpChunks, dumpFrame, withoutDebugFields } from "./message.js";
import type { StatedDump } from "./stated-dump.js";
import { ChunkList, statedDump } from "./stated-dump.js";

const ENCODINGS = ["binary", "json", "text"] as const;
/** Protobuf's wire format, its JSON mapping, or its text format. The last two are UTF-8. */
export type DumpEncoding = (typeof ENCODINGS)[number];

export interface EncodingOptions {
  /** Default: `"binary"`. */
  encoding?: DumpEncoding;
}

/** A dump that cannot be read to its end. */
export class DamagedDump extends BfcError {
  constructor(detail: string) {
    super("invalid-input", `the MemoryDump is truncated or damaged (${detail})`);
  }
}

const GROUP_SIZE = 4096;
/** Six million chunks, with room for the bins and the history. */
const MAX_PARTS = 6_000_000 + 2 * HISTORY_LENGTH;
/** The characters that open a message in JSON or in the text format, by their codes. */
const OPENERS = Uint8Array.from({ length: 256 }, (_, code) =>
  Number("{<".includes(String.fromCharCode(code))),
);
// What x86 makes of 0/0 as a 32-bit float. JavaScript engines choose their own bits for NaN.
const TENSORFLOW_NAN = [0x00, 0x00, 0xc0, 0xff];

/**
 * A `tensorflow.MemoryDump`, of an allocator's state or of a message, edited or not. In binary, the
 * very bytes that TensorFlow writes. A message is not checked, so a broken dump can be made on purpose.
 */
export function encodeDump(
  source: AllocatorState | CachingState | MemoryDump,
  options: DumpOptions & EncodingOptions = {},
): Uint8Array {
  checkKeys(options, ["debugFields", "encoding"]);
  const { debugFields = true, encoding = "binary" } = options;
  checkFlag("debugFields", debugFields);
  checkChoice("encoding", encoding, ENCODINGS);
  if (isCachingState(source))
    return encodeMessage(dumpOfSnapshot(snapshotOfCache(source), debugFields), encoding);
  if (!isMessage(source, MemoryDumpSchema)) {
    const [frame, chunks] = [dumpFrame(source, debugFields), dumpChunks(source, debugFields)];
    if (encoding !== "binary") return encodeAsText(frame, messagesOf(chunks), encoding);
    const [head, tail] = aroundChunks(frame).map(encodeAsBinary);
    return joined([head, ...chunkBytes(chunks), tail]);
  }
  const dump = tidied(source);
  return encodeMessage(debugFields ? dump : withoutDebugFields(dump), encoding);
}

/** Each rule that a dump breaks, with the first place where it does. A sound dump gives an empty list. */
export function checkDump(dump: MemoryDump): Problem[] {
  if (!isMessage(dump, MemoryDumpSchema))
    throw badOption("checkDump takes a message, such as decodeDump gives");
  return dumpProblems(statedDump(tidied(dump)));
}

/** A program may have added plain objects, or numbers where the message has bigints. */
function tidied({ $typeName, ...fields }: MemoryDump): MemoryDump {
  try {
    const whole = Object.assign(create(MemoryDumpSchema, fields), { $unknown: fields.$unknown });
    return fromBinary(MemoryDumpSchema, toBinary(MemoryDumpSchema, whole));
  } catch (error) {
    throw badInput(`the message is not a valid MemoryDump (${messageOf(error).slice(0, 200)})`);
  }
}

export function encodeMessage(dump: MemoryDump, encoding: DumpEncoding): Uint8Array {
  return encoding === "binary" ? encodeAsBinary(dump) : encodeAsText(dump, dump.chunk, encoding);
}

function* messagesOf(chunks: Iterable<ChunkFields>): Generator<MemChunk> {
  for (const chunk of chunks) yield chunkMessage(chunk);
}

/** The fields that are written before the chunks, and those after them. */
function aroundChunks({ allocatorName, binSummary, snapShot, stats }: MemoryDump): MemoryDump[] {
  return [
    { allocatorName, binSummary },
    { snapShot, stats },
  ].map((fields) => create(MemoryDumpSchema, fields));
}

function encodeAsBinary(dump: MemoryDump): Uint8Array {
  const bytes = toBinary(MemoryDumpSchema, dump);
  // The metric is the last field of the last field.
  const endsWithNan =
    Number.isNaN(dump.stats?.fragmentationMetric) && !dump.$unknown && !dump.stats?.$unknown;
  if (endsWithNan) bytes.set(TENSORFLOW_NAN, bytes.length - 4);
  return bytes;
}

/** A large dump's text is longer than a string can be, so it is made in pieces. */
function encodeAsText(frame: MemoryDump, chunks: Iterable<MemChunk>, encoding: "json" | "text"): Uint8Array {
  const pieces = (encoding === "json" ? jsonPieces : textPieces)(aroundChunks(frame), groupsOf(chunks));
  return utf8Of(pieces);
}

function* groupsOf(chunks: Iterable<MemChunk>): Generator<MemChunk[]> {
  let group: MemChunk[] = [];
  for (const chunk of chunks) {
    if (group.push(chunk) < GROUP_SIZE) continue;
    yield group;
    group = [];
  }
  if (group.length > 0) yield group;
}

function* textPieces([head, tail]: MemoryDump[], groups: Iterable<MemChunk[]>): Generator<string> {
  yield toText(MemoryDumpSchema, head);
  for (const chunk of groups) yield toText(MemoryDumpSchema, { ...create(MemoryDumpSchema), chunk });
  yield toText(MemoryDumpSchema, tail);
}

/** What `JSON.stringify` makes of the whole, with an indent of two. */
function* jsonPieces([head, tail]: MemoryDump[], groups: Iterable<MemChunk[]>): Generator<string> {
  const indented = (value: unknown, indent: string): string =>
    JSON.stringify(value, null, 2).replaceAll("\n", `\n${indent}`);
  const fieldsOf = (part: MemoryDump): string[] =>
    Object.entries(toJson(MemoryDumpSchema, part) as object).map(
      ([key, value]) => `\n  "${key}": ${indented(value, "  ")}`,
    );
  const [before, after] = [fieldsOf(head), fieldsOf(tail)];
  let hasChunks = false;
  for (const group of groups) {
    const items = group.map((chunk) => `\n    ${indented(toJson(MemChunkSchema, chunk), "    ")}`);
    yield (hasChunks ? "," : `{${[...before, '\n  "chunk": ['].join()}`) + items.join();
    hasChunks = true;
  }
  const rest = hasChunks ? ["\n  ]", ...after].join() : `{${[...before, ...after].join()}`;
  yield rest === "{" ? "{}\n" : `${rest}\n}\n`;
}

/** Reads a dump into the generated message, whose 64-bit fields are bigints. */
export function decodeDump(source: Uint8Array | ArrayBuffer, options: EncodingOptions = {}): MemoryDump {
  const bytes = source instanceof ArrayBuffer ? new Uint8Array(source) : source;
  if (!ArrayBuffer.isView(bytes)) throw badOption("decodeDump takes a file's bytes");
  checkKeys(options, ["encoding"]);
  const encoding = checkChoice("encoding", options.encoding ?? "binary", ENCODINGS);
  checkDumpSize(bytes, encoding);
  try {
    if (encoding === "binary") return fromBinary(MemoryDumpSchema, bytes);
    const text = new TextDecoder().decode(bytes);
    if (encoding === "text") return fromText(MemoryDumpSchema, text);
    return fromJsonString(MemoryDumpSchema, text, { ignoreUnknownFields: true });
  } catch (error) {
    throw new DamagedDump(messageOf(error).slice(0, 200));
  }
}

/** A dump as it is stated. A binary one is read without a message for each chunk. */
export function readDump(bytes: Uint8Array, encoding: DumpEncoding): StatedDump {
  if (encoding !== "binary") return statedDump(decodeDump(bytes, { encoding }));
  checkDumpSize(bytes, encoding);
  const list = new ChunkList();
  const rest = readChunks(
    bytes,
    (position) => new DamagedDump(`at byte ${position}`),
    (chunk) => list.add(chunk),
  );
  return { frame: decodeDump(rest), chunks: list.chunks, bins: list.bins, whole: () => decodeDump(bytes) };
}

/** An empty chunk takes two bytes in a file and hundreds in memory, so they are counted first. */
function checkDumpSize(bytes: Uint8Array, encoding: DumpEncoding): void {
  let count = 0;
  if (encoding === "binary") count = countParts(bytes, MAX_PARTS);
  else for (let at = 0; at < bytes.length && count <= MAX_PARTS; at++) if (OPENERS[bytes[at]]) count++;
  if (count > MAX_PARTS)
    throw new BfcError("limit-exceeded", "a MemoryDump can have 6 million chunks at most");
}
