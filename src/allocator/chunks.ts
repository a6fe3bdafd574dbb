import { grown } from "../base/arrays.js";
import { BfcError } from "../base/errors.js";

/** The index of a chunk's record. TensorFlow's log prints the same index as `next N`. */
export type Chunk = number;
export const NONE: Chunk = -1;

/** A free chunk's state is its size class, from 0 up. These are the other states. */
export const IN_USE = -1;
export const UNBINNED = -2;

// A record is 64 bytes, seen both as 8 doubles and as 16 integers.
const ADDRESS = 0;
const SIZE = 1;
const REQUESTED = 2;
const ACTION = 3;
const LEFT = 8;
/** Twice the parent, plus 1 for a red node. */
const PARENT = 10;
// A chunk in use is in no tree, and these take the place of its links.
const ALLOCATION_ID = 4;
const NEXT_IN_BUCKET = 10;
const STATE = 11;
const PREVIOUS = 12;
const NEXT = 13;
const OP = 14;
const STEP = 15;

const FIRST_CAPACITY = 64;
// Beyond this, `chunk << 4` would overflow.
const MAX_RECORDS = 2 ** 27;

/**
 * All chunk records. As in TensorFlow, a released record is the next to be reused and is not
 * wiped, which is why a dump shows stale requested sizes and op names on free chunks.
 */
export class Chunks {
  private doubles = new Float64Array(FIRST_CAPACITY * 8);
  private integers = new Int32Array(this.doubles.buffer);
  private stamps = new Float64Array(FIRST_CAPACITY);
  private recordCount = 0;
  private lastReleased: Chunk = NONE;

  /** A record for a new chunk, which is neither in use nor in a bin. */
  acquire(): Chunk {
    const chunk = this.lastReleased;
    if (chunk === NONE) return this.append();
    this.lastReleased = this.next(chunk);
    return chunk;
  }

  release(chunk: Chunk): void {
    this.setNext(chunk, this.lastReleased);
    this.lastReleased = chunk;
  }

  private append(): Chunk {
    if (this.recordCount === this.stamps.length) this.grow(this.recordCount * 2);
    this.setState(this.recordCount, UNBINNED);
    return this.recordCount++;
  }

  private grow(capacity: number): void {
    if (capacity > MAX_RECORDS) throw new BfcError("limit-exceeded", "a pool can hold 2^27 chunks at most");
    // Copied as integers: a pair of links can look like a NaN, whose bits a copy may change.
    this.integers = grown(this.integers, capacity * 16);
    this.doubles = new Float64Array(this.integers.buffer);
    this.stamps = grown(this.stamps, capacity);
  }

  address(chunk: Chunk): number {
    return this.doubles[(chunk << 3) | ADDRESS];
  }
  setAddress(chunk: Chunk, address: number): void {
    this.doubles[(chunk << 3) | ADDRESS] = address;
  }
  size(chunk: Chunk): number {
    return this.doubles[(chunk << 3) | SIZE];
  }
  setSize(chunk: Chunk, size: number): void {
    this.doubles[(chunk << 3) | SIZE] = size;
  }
  state(chunk: Chunk): number {
    return this.integers[(chunk << 4) | STATE];
  }
  setState(chunk: Chunk, state: number): void {
    this.integers[(chunk << 4) | STATE] = state;
  }
  isInUse(chunk: Chunk): boolean {
    return this.state(chunk) === IN_USE;
  }
  isBinned(chunk: Chunk): boolean {
    return this.state(chunk) >= 0;
  }

  // Neighbours by address, NONE at the edge of a region.
  previous(chunk: Chunk): Chunk {
    return this.integers[(chunk << 4) | PREVIOUS];
  }
  setPrevious(chunk: Chunk, previous: Chunk): void {
    this.integers[(chunk << 4) | PREVIOUS] = previous;
  }
  next(chunk: Chunk): Chunk {
    return this.integers[(chunk << 4) | NEXT];
  }
  setNext(chunk: Chunk, next: Chunk): void {
    this.integers[(chunk << 4) | NEXT] = next;
  }

  // What the record's latest allocation asked for, and who asked.
  setOwner(chunk: Chunk, requestedSize: number, op: number, step: number): void {
    this.doubles[(chunk << 3) | REQUESTED] = requestedSize;
    this.integers[(chunk << 4) | OP] = op;
    this.integers[(chunk << 4) | STEP] = step;
  }
  requestedSize(chunk: Chunk): number {
    return this.doubles[(chunk << 3) | REQUESTED];
  }
  op(chunk: Chunk): number {
    return this.integers[(chunk << 4) | OP];
  }
  step(chunk: Chunk): number {
    return this.integers[(chunk << 4) | STEP];
  }
  actionCount(chunk: Chunk): number {
    return this.doubles[(chunk << 3) | ACTION];
  }
  setActionCount(chunk: Chunk, count: number): void {
    this.doubles[(chunk << 3) | ACTION] = count;
  }

  // What `BfcAllocator` keeps for a chunk, valid only while in use.
  allocationId(chunk: Chunk): number {
    return this.doubles[(chunk << 3) | ALLOCATION_ID];
  }
  setAllocationId(chunk: Chunk, id: number): void {
    this.doubles[(chunk << 3) | ALLOCATION_ID] = id;
  }
  nextInBucket(chunk: Chunk): Chunk {
    return this.integers[(chunk << 4) | NEXT_IN_BUCKET];
  }
  setNextInBucket(chunk: Chunk, next: Chunk): void {
    this.integers[(chunk << 4) | NEXT_IN_BUCKET] = next;
  }

  // TensorFlow's `freed_at_count`. Always 0 without the timing counter.
  stamp(chunk: Chunk): number {
    return this.stamps[chunk];
  }
  setStamp(chunk: Chunk, stamp: number): void {
    this.stamps[chunk] = stamp;
  }

  // The links of a search tree, valid only while binned. Side 0 is left and side 1 is right.
  child(chunk: Chunk, side: number): Chunk {
    return this.integers[(chunk << 4) | LEFT | side];
  }
  setChild(chunk: Chunk, side: number, child: Chunk): void {
    this.integers[(chunk << 4) | LEFT | side] = child;
  }
  parent(chunk: Chunk): Chunk {
    return this.integers[(chunk << 4) | PARENT] >> 1;
  }
  setParent(chunk: Chunk, parent: Chunk): void {
    const at = (chunk << 4) | PARENT;
    this.integers[at] = (parent << 1) | (this.integers[at] & 1);
  }
  isRed(chunk: Chunk): boolean {
    return chunk !== NONE && (this.integers[(chunk << 4) | PARENT] & 1) === 1;
  }
  setRed(chunk: Chunk, red: boolean): void {
    const at = (chunk << 4) | PARENT;
    this.integers[at] = (this.integers[at] & ~1) | (red ? 1 : 0);
  }
  makeLeaf(chunk: Chunk, parent: Chunk, red: boolean): void {
    const { integers } = this;
    integers[(chunk << 4) | LEFT] = integers[(chunk << 4) | LEFT | 1] = NONE;
    integers[(chunk << 4) | PARENT] = (parent << 1) | (red ? 1 : 0);
  }
}
