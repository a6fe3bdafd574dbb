import { type Chunk, type Chunks, NONE } from "./chunks.js";
import { MIN_CHUNK_SIZE } from "./sizes.js";

/**
 * Finds a live chunk by its address: a hash table whose chains run through the chunk records. A
 * `Map` would box every address, and stops at 2^24 entries.
 */
export class AddressIndex {
  private readonly chunks: Chunks;
  private heads = new Int32Array(256).fill(NONE);
  private shift = 32 - 8;
  private count = 0;

  constructor(chunks: Chunks) {
    this.chunks = chunks;
  }

  add(chunk: Chunk): void {
    if (++this.count * 4 > this.heads.length) this.grow();
    this.prepend(chunk);
  }

  get(address: number): Chunk {
    let chunk = this.heads[this.bucketOf(address)];
    while (chunk !== NONE && this.chunks.address(chunk) !== address) chunk = this.chunks.nextInBucket(chunk);
    return chunk;
  }

  /** Removes and returns the chunk at `address`, or returns NONE. */
  take(address: number): Chunk {
    const { chunks } = this;
    const bucket = this.bucketOf(address);
    let before = NONE;
    for (let chunk = this.heads[bucket]; chunk !== NONE; chunk = chunks.nextInBucket(chunk)) {
      if (chunks.address(chunk) === address) {
        if (before === NONE) this.heads[bucket] = chunks.nextInBucket(chunk);
        else chunks.setNextInBucket(before, chunks.nextInBucket(chunk));
        this.count--;
        return chunk;
      }
      before = chunk;
    }
    return NONE;
  }

  /** Losing the top bits of a huge address costs only a collision. */
  private bucketOf(address: number): number {
    return Math.imul(address / MIN_CHUNK_SIZE, 0x9e3779b1) >>> this.shift;
  }

  private prepend(chunk: Chunk): void {
    const bucket = this.bucketOf(this.chunks.address(chunk));
    this.chunks.setNextInBucket(chunk, this.heads[bucket]);
    this.heads[bucket] = chunk;
  }

  private grow(): void {
    const old = this.heads;
    this.heads = new Int32Array(old.length * 2).fill(NONE);
    this.shift--;
    for (let chunk of old) {
      while (chunk !== NONE) {
        const next = this.chunks.nextInBucket(chunk);
        this.prepend(chunk);
        chunk = next;
      }
    }
  }
}
