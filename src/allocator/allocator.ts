import { checkCount, checkFlag, checkKeys, checkText, isCount } from "../base/checks.js";
import { badOption, quote } from "../base/errors.js";
import { isStepId, unsignedStep } from "../base/labels.js";
import { AddressIndex } from "./address-index.js";
import { type Chunk, NONE } from "./chunks.js";
import { type AllocatorState, type AllocatorStats, ENGINE } from "./engine.js";
import type { AllocatorOptions } from "./options.js";
import { badSize, notAllocated } from "./refusals.js";
import type { AlignedEngine } from "./xla/aligned-engine.js";
import { checkAlignment, termsOf } from "./xla/rules.js";
import { createEngine } from "./xla/two-ended-engine.js";

/** Who asks for memory, and on what terms. */
export interface AllocateOptions {
  opName?: string;
  /** Any 64-bit value, signed or not. */
  stepId?: number | bigint;
  /** With the timing counter: take no chunk stamped later than this. 0 takes any. */
  freedBefore?: number;
  /** A power of two that the address must be a multiple of. Up to 256 it changes nothing. */
  alignment?: number;
  /** Take it from the end that a pool with two ends keeps for collective buffers. The classic rules ignore it. */
  collective?: boolean;
}

const ALLOCATE_OPTIONS = ["opName", "stepId", "freedBefore", "alignment", "collective"];

/** TensorFlow's best-fit-with-coalescing allocator. A refused call throws `BfcError` and changes nothing. */
export class BfcAllocator implements AllocatorState {
  readonly [ENGINE]: AlignedEngine;
  private readonly live: AddressIndex;
  private lastAllocationId = 0;
  // Each record has its own label, one above its index, so names are never interned and never pile up.
  private readonly opNames: (string | undefined)[] = [];
  private readonly stepIds: (number | bigint | undefined)[] = [];

  constructor(options: AllocatorOptions) {
    this[ENGINE] = createEngine(options, {
      text: (label) => this.opNames[label],
      step: (label) => unsignedStep(this.stepIds[label] ?? 0),
    });
    this.live = new AddressIndex(this[ENGINE].pool.chunks);
  }

  /** A copy of the statistics as they stand. */
  get stats(): AllocatorStats {
    return this[ENGINE].stats();
  }

  /** The address of a new allocation. Null when out of memory, and for zero bytes. */
  allocate(bytes: number, options?: AllocateOptions): number | null {
    if (!isCount(bytes)) throw badSize(bytes);
    if (options !== undefined) checkAllocateOptions(options);
    const { chunks } = this[ENGINE].pool;
    const chunk =
      options === undefined
        ? this[ENGINE].allocate(bytes, 0, 0, 0)
        : this[ENGINE].allocateOn(
            termsOf(options.alignment, options.collective ?? false),
            bytes,
            0,
            0,
            options.freedBefore ?? 0,
          );
    if (chunk === NONE) return null;

    if (options !== undefined) this.label(chunk, bytes, options);
    chunks.setAllocationId(chunk, ++this.lastAllocationId);
    this.live.add(chunk);
    return chunks.address(chunk);
  }

  /** Frees an allocation. As in TensorFlow, freeing the null of a failed one does nothing. */
  free(address: number | null): void {
    if (address === null) return;
    const chunk = typeof address === "number" ? this.live.take(address) : NONE;
    if (chunk === NONE) throw notAllocated(address);
    this[ENGINE].free(chunk);
  }

  /** The size of the chunk that serves an allocation, padding included. */
  allocatedSize(address: number): number {
    return this[ENGINE].pool.chunks.size(this.chunkAt(address));
  }

  requestedSize(address: number): number {
    return this[ENGINE].pool.chunks.requestedSize(this.chunkAt(address));
  }

  /** 1 for the first successful allocation, 2 for the second, and so on. */
  allocationId(address: number): number {
    return this[ENGINE].pool.chunks.allocationId(this.chunkAt(address));
  }

  /** Declares the frees stamped below `count` safe to merge. The frontier never falls. */
  setSafeFrontier(count: number): void {
    this[ENGINE].setSafeFrontier(checkCount("the safe frontier", count));
  }

  /** Zeroes the allocation count and the largest allocation, and lowers the peak to the bytes in use. */
  clearStats(): void {
    this[ENGINE].clearStats();
  }

  private label(chunk: Chunk, bytes: number, { opName, stepId }: AllocateOptions): void {
    const label = chunk + 1;
    this.opNames[label] = opName;
    this.stepIds[label] = stepId;
    this[ENGINE].pool.chunks.setOwner(chunk, bytes, label, label);
  }

  private chunkAt(address: number): Chunk {
    const chunk = typeof address === "number" ? this.live.get(address) : NONE;
    if (chunk === NONE) throw notAllocated(address);
    return chunk;
  }
}

function checkAllocateOptions(options: AllocateOptions): void {
  checkKeys(options, ALLOCATE_OPTIONS);
  const { opName, stepId, freedBefore, alignment, collective } = options;
  if (alignment !== undefined) checkAlignment(alignment);
  if (collective !== undefined) checkFlag("collective", collective);
  if (opName !== undefined) checkText("opName", opName);
  if (freedBefore !== undefined) checkCount("freedBefore", freedBefore);
  if (stepId !== undefined && !isStepId(stepId)) {
    throw badOption(`stepId must be a safe integer or a 64-bit bigint, not ${quote(stepId)}`);
  }
}
