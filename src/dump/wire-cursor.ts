import { Texts } from "../base/texts.js";
export const VARINT = 0;
export const FIXED64 = 1;
export const DELIMITED = 2;
const FIXED32 = 5;

export function tagOf(field: number, wireType: number): number {
  return field * 8 + wireType;
}

/**
 * Walks protobuf's wire format in place. A profile or a dump holds millions of small fields, and the
 * runtime's reader makes a bigint or a subarray for each, which would be most of a command's time.
 */
export class WireCursor {
  position = 0;
  private readonly bytes: Uint8Array;
  private readonly view: DataView;

  private readonly errorFor: (position: number, detail?: string) => Error;
  private readonly texts: Texts;

  constructor(bytes: Uint8Array, errorFor: WireCursor["errorFor"]) {
    this.errorFor = errorFor;
    this.bytes = bytes;
    this.texts = new Texts(bytes);
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Whether the message that ends at `end` has another field. */
  isBefore(end: number): boolean {
    if (this.position > end) throw this.damaged();
    return this.position < end;
  }

  /** An unsigned varint, exact up to 2^53. */
  varint(): number {
    const first = this.bytes[this.position++];
    return first < 0x80 ? first : this.longVarint(first);
  }

  /** All 64 bits of a varint, as a signed number. */
  bigVarint(): bigint {
    const start = this.position;
    const rough = this.varint();
    if (rough <= Number.MAX_SAFE_INTEGER) return BigInt(rough);
    let value = 0n;
    for (let at = this.position - 1; at >= start; at--) value = (value << 7n) | BigInt(this.bytes[at] & 0x7f);
    return BigInt.asIntN(64, value);
  }

  /** Steps over a varint if it is the same as the one at an earlier position. */
  repeats(earlier: number): boolean {
    const { bytes, position } = this;
    for (let at = 0; earlier >= 0 && bytes[position + at] === bytes[earlier + at]; at++) {
      if (bytes[position + at] >= 0x80) continue;
      this.position += at + 1;
      return true;
    }
    return false;
  }

  /** The low 32 bits of a varint, as a signed number. */
  int32(): number {
    const start = this.position;
    this.varint();
    let value = 0;
    for (let at = Math.min(this.position, start + 5) - 1; at >= start; at--)
      value = (value << 7) | (this.bytes[at] & 0x7f);
    return value;
  }

  signedVarint(): number {
    const start = this.position;
    const value = this.varint();
    if (value <= Number.MAX_SAFE_INTEGER) return value;
    this.position = start;
    return Number(this.bigVarint());
  }

  double(): number {
    return this.view.getFloat64(this.advance(8), true);
  }

  /** Steps into a length-delimited field, and returns where it ends. */
  enter(): number {
    const length = this.varint();
    if (length > this.bytes.length - this.position) {
      throw this.errorFor(this.position, `a field runs past its end, at byte ${this.bytes.length}`);
    }
    return this.position + length;
  }

  string(): string {
    const end = this.enter();
    return this.textAt({ start: this.advance(end - this.position), end });
  }

  textAt({ start, end }: { start: number; end: number }): string {
    return this.texts.textAt(start, end);
  }

  skip(tag: number): void {
    const wireType = tag & 7;
    if (wireType === VARINT && tag !== 0) this.varint();
    else if (wireType === DELIMITED) this.position = this.enter();
    else if (wireType === FIXED64) this.advance(8);
    else if (wireType === FIXED32) this.advance(4);
    else throw this.damaged();
  }

  private longVarint(first: number): number {
    let value = first & 0x7f;
    for (let scale = 0x80; scale < 2 ** 64 && this.position < this.bytes.length; scale *= 0x80) {
      const byte = this.bytes[this.position++];
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw this.damaged();
  }

  private advance(length: number): number {
    if (length > this.bytes.length - this.position) throw this.damaged();
    this.position += length;
    return this.position - length;
  }

  private damaged(): Error {
    return this.errorFor(Math.min(this.position, this.bytes.length));
  }
}
