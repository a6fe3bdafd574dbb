import { type Chunk, type Chunks, NONE } from "./chunks.js";
import { MIN_CHUNK_SIZE } from "./sizes.js";

/** Scatters addresses over 32 bits. Losing the top bits of a huge address costs only a collision. */
function hashOf(address: number): number {
  return Math.imul(address / MIN_CHUNK_SIZE, 0x9e3779b1);
}

/**
 * Finds a live chunk by its address: a hash table with linear probing. A `Map` would box every
 * address, and stops at 2^24 entries.
 */
export class AddressIndex {
  private readonly chunks: Chunks;
  /** Pairs of a chunk and its hash. */
  private slots = new Int32Array(2 * 64).fill(NONE);
  private shift = 32 - 6;
  private count = 0;

  constructor(chunks: Chunks) {
    this.chunks = chunks;
  }

  add(chunk: Chunk): void {
    if (++this.count * 4 > this.slots.length) this.grow();
    this.place(chunk, hashOf(this.chunks.address(chunk)));
  }

  get(address: number): Chunk {
    return this.slots[this.slotOf(address)];
  }

  /** Removes and returns the chunk at `address`, or returns NONE. */
  take(address: number): Chunk {
    const { slots } = this;
    const mask = slots.length - 1;
    let hole = this.slotOf(address);
    const chunk = slots[hole];
    if (chunk === NONE) return NONE;
    // Pull later entries back, so that no search stops early at the hole.
    for (let slot = (hole + 2) & mask; slots[slot] !== NONE; slot = (slot + 2) & mask) {
      if (((slot - this.homeOf(slots[slot + 1])) & mask) < ((slot - hole) & mask)) continue;
      slots[hole] = slots[slot];
      slots[hole + 1] = slots[slot + 1];
      hole = slot;
    }
    slots[hole] = NONE;
    this.count--;
    return chunk;
  }

  private homeOf(hash: number): number {
    return (hash >>> this.shift) << 1;
  }

  /** The slot that holds `address`, or the empty one that ends the search. */
  private slotOf(address: number): number {
    const { slots } = this;
    const hash = hashOf(address);
    let slot = this.homeOf(hash);
    while (
      slots[slot] !== NONE &&
      (slots[slot + 1] !== hash || this.chunks.address(slots[slot]) !== address)
    ) {
      slot = (slot + 2) & (slots.length - 1);
    }
    return slot;
  }

  private place(chunk: Chunk, hash: number): void {
    const { slots } = this;
    let slot = this.homeOf(hash);
    while (slots[slot] !== NONE) slot = (slot + 2) & (slots.length - 1);
    slots[slot] = chunk;
    slots[slot + 1] = hash;
  }

  private grow(): void {
    const old = this.slots;
    this.slots = new Int32Array(old.length * 2).fill(NONE);
    this.shift--;
    for (let slot = 0; slot < old.length; slot += 2) {
      if (old[slot] !== NONE) this.place(old[slot], old[slot + 1]);
    }
  }
}
