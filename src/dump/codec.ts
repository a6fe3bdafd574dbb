import { fromBinary, fromJsonString, toBinary, toJsonString } from "@bufbuild/protobuf";
import { fromText, toText } from "@bufbuild/protobuf/txtpb";
import type { AllocatorState } from "../allocator/engine.js";
import { checkChoice, checkFlag, checkKeys } from "../base/checks.js";
import { BfcError, badOption, messageOf } from "../base/errors.js";
import { type MemoryDump, MemoryDumpSchema } from "../gen/tensorflow/bfc_memory_map_pb.js";
import { type DumpOptions, dumpMessage } from "./message.js";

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

// What x86 makes of 0/0 as a 32-bit float. JavaScript engines choose their own bits for NaN.
const TENSORFLOW_NAN = [0x00, 0x00, 0xc0, 0xff];

/** An allocator's state as a `tensorflow.MemoryDump`. In binary, the very bytes that TensorFlow writes. */
export function encodeDump(
  allocator: AllocatorState,
  options: DumpOptions & EncodingOptions = {},
): Uint8Array {
  checkKeys(options, ["debugFields", "encoding"]);
  const { debugFields = true, encoding = "binary" } = options;
  return encodeMessage(dumpMessage(allocator, checkFlag("debugFields", debugFields)), encoding);
}

export function encodeMessage(dump: MemoryDump, encoding: DumpEncoding): Uint8Array {
  if (checkChoice("encoding", encoding, ENCODINGS) === "binary") {
    const bytes = toBinary(MemoryDumpSchema, dump);
    // The metric is the last field of the last field.
    const endsWithNan =
      Number.isNaN(dump.stats?.fragmentationMetric) && !dump.$unknown && !dump.stats?.$unknown;
    if (endsWithNan) bytes.set(TENSORFLOW_NAN, bytes.length - 4);
    return bytes;
  }
  return new TextEncoder().encode(
    encoding === "json"
      ? `${toJsonString(MemoryDumpSchema, dump, { prettySpaces: 2 })}\n`
      : toText(MemoryDumpSchema, dump),
  );
}

/** Reads a dump into the generated message, whose 64-bit fields are bigints. */
export function decodeDump(source: Uint8Array | ArrayBuffer, options: EncodingOptions = {}): MemoryDump {
  const bytes = source instanceof ArrayBuffer ? new Uint8Array(source) : source;
  if (!ArrayBuffer.isView(bytes)) throw badOption("decodeDump takes a file's bytes");
  checkKeys(options, ["encoding"]);
  const encoding = checkChoice("encoding", options.encoding ?? "binary", ENCODINGS);
  try {
    if (encoding === "binary") return fromBinary(MemoryDumpSchema, bytes);
    const text = new TextDecoder().decode(bytes);
    if (encoding === "text") return fromText(MemoryDumpSchema, text);
    return fromJsonString(MemoryDumpSchema, text, { ignoreUnknownFields: true });
  } catch (error) {
    throw new DamagedDump(messageOf(error).slice(0, 200));
  }
}
