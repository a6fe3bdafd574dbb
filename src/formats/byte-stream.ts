import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { grown, joined } from "../base/arrays.js";
import { BfcError, badInput, badOption } from "../base/errors.js";
import { formatBytes, GiB, KiB, MiB } from "../base/units.js";
import { inflate } from "./inflate.js";

/** A file's text or bytes, whole or as a stream. Node's readable streams and the web's both work. */
export type ByteSource =
  string | Uint8Array | ArrayBuffer | AsyncIterable<Uint8Array> | ReadableStream<Uint8Array>;
export type Bytes = AsyncIterable<Uint8Array>;

/** The start of a file, to tell its format by. */
export interface Head {
  bytes: Uint8Array;
  text: string;
}

export interface Input {
  head: Head;
  /** Everything, the head included. It can be read once. */
  body: Bytes;
}

const PIECE_BYTES = 64 * KiB;
const HEAD_BYTES = 64 * KiB;
const MAX_STREAM_BYTES = 64 * GiB;
export const MAX_PROTOBUF_BYTES = 2 * GiB;

export function isGzip(bytes: Uint8Array): boolean {
  return bytes[0] === 0x1f && bytes[1] === 0x8b;
}

/** Opens a source, unpacks it if it is gzipped, and recodes text whose byte-order mark says that it is not UTF-8. */
export async function openInput(source: ByteSource): Promise<Input> {
  const raw = await peek(pieces(source));
  const input = isGzip(raw.head.bytes) ? await peek(pieces(gunzip(raw.body))) : raw;
  const encoding = getBOMEncoding(input.head.bytes) ?? "utf-8";
  return encoding === "utf-8" ? input : peek(pieces(asUtf8(input.body, encoding)));
}

async function* asUtf8(body: Bytes, encoding: string): AsyncGenerator<Uint8Array> {
  const [decoder, encoder] = [new TextDecoder(encoding), new TextEncoder()];
  for await (const piece of body) yield encoder.encode(decoder.decode(piece, { stream: true }));
}

/** The whole of a stream, for formats that cannot be read in one pass. */
export async function readWhole(body: Bytes, maxBytes: number): Promise<Uint8Array> {
  let [whole, length] = [new Uint8Array(MiB), 0];
  for await (const part of body) {
    const end = length + part.length;
    if (end > maxBytes) throw tooLarge(maxBytes);
    // Memory that is never written costs nothing, so large steps only save copies.
    if (end > whole.length) whole = grown(whole, Math.min(maxBytes, Math.max(end, 4 * whole.length)));
    whole.set(part, length);
    length = end;
  }
  return whole.subarray(0, length);
}

function tooLarge(maxBytes: number): BfcError {
  return new BfcError(
    "limit-exceeded",
    `it holds more than ${formatBytes(maxBytes)}, the limit for its format`,
  );
}

/** Small pieces, so that no reader has to turn a whole file into one string. */
async function* pieces(source: ByteSource): AsyncGenerator<Uint8Array> {
  const data =
    typeof source === "string"
      ? new TextEncoder().encode(source)
      : source instanceof ArrayBuffer
        ? new Uint8Array(source)
        : source;
  const parts = ArrayBuffer.isView(data) ? [data] : data;
  let total = 0;
  for await (const part of Symbol.asyncIterator in Object(parts) || Array.isArray(parts) ? parts : [parts]) {
    if (!ArrayBuffer.isView(part)) throw badOption("expected a file's text or bytes, or a stream of bytes");
    total += part.length;
    if (total > MAX_STREAM_BYTES) throw tooLarge(MAX_STREAM_BYTES);
    for (let start = 0; start < part.length; start += PIECE_BYTES)
      yield part.subarray(start, start + PIECE_BYTES);
  }
}

async function peek(stream: AsyncGenerator<Uint8Array>): Promise<Input> {
  const parts: Uint8Array[] = [];
  let length = 0;
  while (length < HEAD_BYTES) {
    const next = await stream.next();
    if (next.done) break;
    parts.push(next.value);
    length += next.value.length;
  }
  const start = joined(parts);
  async function* body(): AsyncGenerator<Uint8Array> {
    yield start;
    yield* stream;
  }
  const bytes = start.subarray(0, HEAD_BYTES);
  return { head: { bytes, text: new TextDecoder().decode(bytes) }, body: body() };
}

async function* gunzip(packed: Bytes): AsyncGenerator<Uint8Array> {
  try {
    yield* inflate(packed);
  } catch (error) {
    if (error instanceof BfcError) throw error;
    throw badInput("the gzip data is cut off or fails its checksum");
  }
}
