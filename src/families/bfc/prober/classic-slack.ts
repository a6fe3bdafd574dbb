import { NONE } from "../../../allocator/chunks.js";
import { doubledToHold, FIRST_REGION_SIZE } from "../../../allocator/growth.js";
import type { AllocatorObserver } from "../../../allocator/observer.js";
import { MIN_CHUNK_SIZE } from "../../../allocator/sizes.js";
import { smallestSplitSize } from "../../../allocator/split-rule.js";
import type { Settings } from "../../settings.js";
import { type Reach, Slack } from "./slack.js";

export const NOT_IN_POOL = -1;

/** What the observer knows between two events. */
export interface Elastic {
  address: number;
  size: number;
  isFree: boolean;
}

/**
 * Extra bytes of limit would all be in one place. Either they are unused, or they are in the one
 * region that the limit cut short, where they lengthen one chunk: the elastic one. This follows that
 * chunk, and at each decision works out how many extra bytes would have tipped it.
 */
export class ClassicSlack extends Slack implements AllocatorObserver {
  private elasticAddress = NOT_IN_POOL;
  private elasticSize = 0;
  private elasticIsFree = false;
  /** A restored pool gets its regions unasked, and the last of them is the one that the limit ends. */
  private nextRegionIsElastic = true;
  private hasAligned = false;
  /** Whether the limit has moved a region, or the regions after it. */
  private hasMovedRegions = false;

  constructor(settings: Settings) {
    super(settings);
    if (settings.allowGrowth) this.tipsAt(FIRST_REGION_SIZE - settings.limit);
  }

  /** Where requests are aligned, a region that moves at all may change any decision. */
  override reach(): Reach {
    if (this.hasAligned && this.hasMovedRegions) this.tipsAt(MIN_CHUNK_SIZE);
    return super.reach();
  }

  get elastic(): Elastic {
    return { address: this.elasticAddress, size: this.elasticSize, isFree: this.elasticIsFree };
  }

  /** Goes on from an earlier replay, and forgets what it saw while the pool was being laid out. */
  resume({ address, size, isFree }: Elastic, slack: number): void {
    [this.elasticAddress, this.elasticSize, this.elasticIsFree] = [address, size, isFree];
    this.slack = slack;
  }

  onChoose(address: number, size: number): void {
    const { request, allocator } = this;
    const usable = size - this.leadAt(address);
    const isAligned = allocator.terms.alignment > MIN_CHUNK_SIZE;
    this.hasAligned ||= isAligned;
    if (address === this.elasticAddress) {
      this.weighRunnerUp(address, size);
      this.tipsAt(smallestSplitSize(request, allocator.wasteCap) - usable);
    } else if (this.elasticIsFree && (size > request || address > this.elasticAddress)) {
      this.tipsAt(request + this.leadAt(this.elasticAddress) - this.elasticSize);
    }
    this.weighWasteCap(usable);
    this.request = 0;
  }

  onAllocate(address: number): void {
    if (address === this.elasticAddress) this.elasticIsFree = false;
  }

  onSplit(address: number, frontSize: number, restSize: number): void {
    if (address === this.elasticAddress) this.follow(address + frontSize, restSize);
  }

  onFree(address: number): void {
    if (address === this.elasticAddress) this.elasticIsFree = true;
  }

  onMerge(address: number, lowerSize: number, upperSize: number): void {
    if (address !== this.elasticAddress && address + lowerSize !== this.elasticAddress) return;
    this.follow(address, lowerSize + upperSize);
    // A forced merge stops as soon as its result holds the request.
    this.tipsAt(this.request - this.elasticSize);
  }

  onExtend(rounded: number, available: number): void {
    this.nextRegionIsElastic = false;
    this.hasAligned ||= this.allocator.terms.alignment > MIN_CHUNK_SIZE;
    if (this.elasticIsFree) this.tipsAt(rounded + this.leadAt(this.elasticAddress) - this.elasticSize);
    if (this.elasticAddress !== NOT_IN_POOL) return;
    this.tipsAt(rounded - available);
    const wanted = doubledToHold(this.allocator.growth.nextRegionSize, rounded);
    const takesWholeLimit = !this.settings.allowGrowth || this.settings.limit < FIRST_REGION_SIZE;
    this.nextRegionIsElastic = takesWholeLimit || available < wanted;
    if (!takesWholeLimit && rounded <= available) this.tipsAt(wanted - available);
  }

  onRegionAdded(address: number, size: number): void {
    if (!this.nextRegionIsElastic) return;
    this.hasMovedRegions ||=
      this.settings.allowGrowth ||
      this.settings.regions === "down" ||
      (this.allocator.actionCount > 0 && this.hasAligned);
    this.follow(address, size);
  }

  onRegionReturned(address: number, size: number): void {
    if (!this.holdsElastic({ address, size })) return;
    this.elasticAddress = NOT_IN_POOL;
    this.elasticIsFree = false;
  }

  /** Collection was skipped for lack of room, and extra bytes may count towards that room. */
  onFailure(_bytes: number, rounded: number): void {
    const { pool, growth } = this.allocator;
    // The request may have got a new region, and not have fitted in it for its alignment.
    if (this.elasticIsFree) this.tipsAt(rounded + this.leadAt(this.elasticAddress) - this.elasticSize);
    const empty = this.settings.garbageCollection ? pool.emptyRegions() : [];
    if (empty.some((region) => this.elasticAddress === NOT_IN_POOL || this.holdsElastic(region))) {
      this.tipsAt(rounded - growth.roomWithout(empty));
    }
  }

  /** The elastic chunk stops being the best fit once it outgrows the next best. */
  private weighRunnerUp(address: number, size: number): void {
    const { bins, chunks } = this.allocator.pool;
    const next = bins.runnerUp(address, size);
    if (next !== NONE)
      this.tipsAt(chunks.size(next) - size + (chunks.address(next) < address ? 0 : MIN_CHUNK_SIZE));
  }

  private holdsElastic({ address, size }: { address: number; size: number }): boolean {
    return address <= this.elasticAddress && this.elasticAddress < address + size;
  }

  private follow(address: number, size: number): void {
    this.elasticAddress = address;
    this.elasticSize = size;
    this.elasticIsFree = true;
  }
}
