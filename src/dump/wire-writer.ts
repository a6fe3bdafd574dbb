import { grown } from "../base/arrays.js";

/** Writes protobuf's wire format. For speed it never checks for room, so its user calls `reserve`. */
export class WireWriter {
  bytes: Uint8Array;
  length = 0;

  constructor(capacity: number) {
    this.bytes = new Uint8Array(capacity);
  }

  reserve(count: number): void {
    if (this.length + count > this.bytes.length) this.bytes = grown(this.bytes, 2 * this.length + count);
  }

  varint(value: number): void {
    let rest = value;
    for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) this.bytes[this.length++] = (rest & 0x7f) | 0x80;
    this.bytes[this.length++] = rest;
  }

  /** As in proto3, a zero is left out. */
  field(tag: number, value: number | bigint): void {
    if (value) this.stated(tag, value);
  }

  /** A member of a oneof is written even if it is zero. The only negative number is a bin of -1, which takes all 64 bits. */
  stated(tag: number, value: number | bigint): void {
    this.varint(tag);
    if (value === -1) {
      this.bytes.fill(0xff, this.length, this.length + 9);
      this.length += 9;
      this.varint(1);
    } else if (value <= Number.MAX_SAFE_INTEGER) {
      this.varint(Number(value));
    } else {
      let rest = BigInt(value);
      for (; rest >= 0x80n; rest >>= 7n) this.bytes[this.length++] = Number(rest & 0x7fn) | 0x80;
      this.varint(Number(rest));
    }
  }

  delimited(tag: number, bytes: Uint8Array, length: number): void {
    this.varint(tag);
    this.varint(length);
    this.raw(bytes, length);
  }

  raw(bytes: ArrayLike<number>, length = bytes.length): void {
    for (let at = 0; at < length; at++) this.bytes[this.length++] = bytes[at];
  }
}
