const MOST_KEPT = 100_000;
const utf8 = new TextDecoder();

/** The texts in a file's bytes. The same few come up again and again, and are decoded once. */
export class Texts {
  private readonly bytes: Uint8Array;
  /** The key is a hash of their bytes. */
  private readonly known = new Map<number, { start: number; length: number; text: string }>();

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
  }

  textAt(start: number, end: number): string {
    const { bytes } = this;
    const length = end - start;
    let hash = length;
    for (let at = start; at < end; at++) hash = (Math.imul(hash, 31) + bytes[at]) & 0x3fffffff;
    const known = this.known.get(hash);
    if (known?.length === length) {
      let same = 0;
      while (same < length && bytes[known.start + same] === bytes[start + same]) same++;
      if (same === length) return known.text;
    }
    const text = utf8.decode(bytes.subarray(start, end));
    if (this.known.size < MOST_KEPT) this.known.set(hash, { start, length, text });
    return text;
  }
}
