import type { DumpEncoding } from "../dump/codec.js";

/** By the file's ending. TensorFlow's own dumps are binary and have none. */
export function dumpEncodingOf(path: string): DumpEncoding {
  if (/\.json(\.gz)?$/i.test(path)) return "json";
  return /\.(txtpb|pbtxt|textproto|txt)(\.gz)?$/i.test(path) ? "text" : "binary";
}
