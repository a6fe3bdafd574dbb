import { FIRST_REGION_SIZE } from "../../allocator/growth.js";
import { roundUp } from "../../allocator/sizes.js";
import { present } from "../../base/arrays.js";
import type { Extent } from "../../base/extents.js";
import { formatBytes, plural } from "../../base/units.js";
import { familyOf } from "../../families/families.js";
import type { Settings } from "../../families/settings.js";
import { TraceBuilder } from "../../model/builder.js";
import type { Framework, Recorder } from "../../model/recorder.js";
import type { StartBlock, Trace } from "../../model/trace.js";
import { LiveIds } from "../live-ids.js";
import { pairByReuse } from "./pair-frees.js";

/** The history of one allocator, as the lines of a verbose log arrive. */
export class History {
  readonly out = new TraceBuilder();
  private readonly regions: Extent[] = [];
  readonly settings: Partial<Settings> = {};
  /** Calls to allocate that have not returned, and how many lines came from other threads meanwhile. */
  openCalls = 0;
  overlaps = 0;
  private optionalRequests = 0;
  nextFailureIsOptional = false;
  failedOp: string | null = null;
  framework: Framework | null = null;
  statedLimit: number | undefined;
  firstRequest = 0;
  private poolBytes = 0;
  /** The pool when a region was cut short, which is then the limit. */
  private cappedPool = 0;
  private readonly name: string;
  private readonly isFresh: boolean;
  private readonly slotByAddress = new LiveIds<number>();
  private readonly slotsBySize = new Map<number, number[]>();
  private readonly older: StartBlock[] = [];
  private guesses = 0;

  constructor(name: string, isFresh: boolean) {
    this.name = name;
    this.isFresh = isFresh;
  }

  allocate(bytes: number, address: number, freesHaveAddresses: boolean): void {
    const slot = this.out.allocate(bytes);
    this.out.setNumber("address", address);
    // The line that reveals level 4 follows the first allocation.
    if (freesHaveAddresses || this.out.events === 1) this.slotByAddress.set(address, slot);
    if (!freesHaveAddresses && !this.slotsBySize.get(bytes)?.push(slot)) this.slotsBySize.set(bytes, [slot]);
  }

  fail(bytes: number): void {
    if (this.nextFailureIsOptional) this.optionalRequests++;
    else this.out.failedRequest(bytes, this.out.labels.internText(this.failedOp ?? ""));
    this.nextFailureIsOptional = false;
    this.failedOp = null;
  }

  /** Without an address, it takes the newest block of that size, for now. */
  free(bytes: number, address: number | null): void {
    const candidates = this.slotsBySize.get(bytes) ?? [];
    if (address === null && candidates.length > 1) this.guesses++;
    let slot = address === null ? candidates.pop() : this.slotByAddress.take(address);
    if (slot === undefined) {
      slot = this.out.newSlot();
      this.older.push({ slot, bytes, chunkBytes: roundUp(bytes), address });
    }
    this.out.free(slot);
  }

  addRegion(address: number, size: number): void {
    this.regions.push({ address, size });
    this.poolBytes += size;
    if (!isPowerOfTwo(size)) this.cappedPool = Math.max(this.cappedPool, this.poolBytes);
  }

  returnRegion(address: number): void {
    this.settings.garbageCollection = true;
    this.poolBytes -= this.regions.findLast((region) => region.address === address)?.size ?? 0;
  }

  holds(bytes: number): boolean {
    return Boolean(this.slotsBySize.get(bytes)?.length);
  }

  build(): Trace {
    const { statedLimit, settings, regions, overlaps, guesses, optionalRequests } = this;
    const isFresh = this.isFresh && this.older.length === 0;
    if (isFresh && regions.length > 0) {
      const first = regions[0].size;
      settings.allowGrowth =
        isPowerOfTwo(first) && first <= Math.max(FIRST_REGION_SIZE, 2 * this.firstRequest);
    }
    const recorder: Recorder = { family: "bfc", allocator: this.name, framework: this.framework };
    const { usualLimit: usual } = familyOf(recorder).targetOf(recorder);
    const limit =
      settings.allowGrowth === false ? regions[0].size : this.cappedPool || Math.max(usual, this.poolBytes);
    const notes = [
      guesses > 0 &&
        `A level 3 log gives no address for a free, so ${plural(guesses, "free")} had to be paired by guess. ` +
          "Requested bytes are exact, but addresses and fragmentation are not; level 4 has the addresses.",
      overlaps > 0 &&
        `Threads overlapped in ${plural(overlaps, "place")}, so some lines may be out of order.`,
      statedLimit === undefined &&
        `The log does not state the limit, so ${formatBytes(limit)} is assumed unless you give one.`,
      optionalRequests > 0 &&
        `Left out: ${plural(optionalRequests, "failed request")} marked "not a failure".`,
    ];
    const trace = this.out.build({
      ...recorder,
      settings: statedLimit === undefined ? settings : { ...settings, limit: statedLimit },
      assumedSettings: statedLimit === undefined ? { limit } : {},
      start: isFresh ? null : { blocks: this.older, unknownBytes: 0 },
      recordedRegions: isFresh ? regions : [],
      notes: present(notes),
      cautions: present(notes.slice(0, 1)),
    });
    if (guesses > 0) pairByReuse(trace);
    return trace;
  }
}

function isPowerOfTwo(size: number): boolean {
  return size > 0 && 2 ** Math.round(Math.log2(size)) === size;
}
