import { NONE } from "../../../allocator/chunks.js";
import { FIRST_REGION_SIZE } from "../../../allocator/growth.js";
import type { AllocatorObserver } from "../../../allocator/observer.js";
import { MIN_CHUNK_SIZE } from "../../../allocator/sizes.js";
import { smallestSplitSize } from "../../../allocator/split-rule.js";
import { alignedDown } from "../../../allocator/xla/alignment.js";
import { endFor } from "../../../allocator/xla/rules.js";
import type { Extent } from "../../../base/extents.js";
import { firstSizes } from "../settings/reconcile.js";
import { type Reach, Slack } from "./slack.js";

/**
 * In a pool with two ends, extra bytes of limit lie in the gap, which never competes with a hole. So they
 * matter only where the gap is too small to serve a request or to be split, or where they move the upper end.
 */
export class TwoEndedSlack extends Slack implements AllocatorObserver {
  private upperAlignment = MIN_CHUNK_SIZE;
  /** The least increase that would move an aligned request at the upper end, or change its choice of hole. */
  private upperSlack = Infinity;
  /** The address of a live chunk that took the whole gap, and the extra bytes with it. */
  private wholeGap: number | null = null;
  private isTakingWholeGap = false;
  private hasGrown = false;
  private hasFeltLimit = false;

  override reach(): Reach {
    const { settings, upperAlignment } = this;
    if (settings.allowGrowth) return this.reachWithGrowth();
    if (upperAlignment === MIN_CHUNK_SIZE) return super.reach();
    return {
      slack: Math.min(this.slack, this.upperSlack),
      period: this.slack === Infinity ? upperAlignment : null,
    };
  }

  override onRequest(bytes: number, rounded: number): void {
    super.onRequest(bytes, rounded);
    if (!this.isForLowerEnd())
      this.upperAlignment = Math.max(this.upperAlignment, this.allocator.terms.alignment);
  }

  onChoose(address: number, size: number): void {
    const { terms, ends, wasteCap } = this.allocator;
    this.weighUpperEnd({ address, size });
    if (terms.collective) return;
    const usable = size - this.leadAt(address);
    this.weighWasteCap(usable);
    const lacking = smallestSplitSize(this.request, wasteCap) - usable;
    if (ends?.tagOf(address) !== "central_gap") return;
    // Once the end has grown past that chunk, the extra bytes may become a part of a hole.
    if (this.wholeGap !== null) this.tipsAt(MIN_CHUNK_SIZE);
    this.isTakingWholeGap = lacking > 0;
    this.tipsAt(lacking);
  }

  onAllocate(address: number): void {
    if (this.isTakingWholeGap) this.wholeGap = address;
    this.isTakingWholeGap = false;
  }

  onFree(address: number): void {
    if (address === this.wholeGap) this.wholeGap = null;
  }

  onExtend(_need: number, available: number): void {
    const { pool, growth, terms } = this.allocator;
    if (pool.bytes === 0) return;
    this.hasGrown = true;
    if (this.isForLowerEnd()) return;
    this.hasFeltLimit ||=
      available < 2 * Math.max(growth.nextRegionSize, this.request + terms.alignment + this.settings.grain);
  }

  onFailure(): void {
    const { pool, ends } = this.allocator;
    this.weighUpperEnd(null);
    this.hasFeltLimit ||= pool.bytes === 0 || !this.isForLowerEnd();
    this.tipsAt(Math.max(MIN_CHUNK_SIZE, pool.bytes === 0 ? 0 : this.request - Number(ends?.gapBytes)));
  }

  /** The lower end never moves with the limit, and a pool never grows for it. */
  private isForLowerEnd(): boolean {
    return endFor(this.settings.rules, this.allocator.terms.collective) === "lower";
  }

  /** Until the highest aligned place for a collective buffer moves up, extra bytes only lengthen the pool's last hole. */
  private weighUpperEnd(chosen: Extent | null): void {
    const { terms, pool } = this.allocator;
    const region = pool.regions.at(-1);
    if (this.isForLowerEnd() || !region) return;
    const top = region.address + region.size;
    const highest = top - this.request;
    const increases = [
      terms.collective ? alignedDown(highest, terms.alignment) + terms.alignment - highest : 0,
    ];
    if (terms.collective && chosen && chosen.address + chosen.size === top) {
      const next = this.allocator.runnerUp(chosen.address, this.request, 0);
      if (next !== NONE && pool.chunks.size(next) > chosen.size)
        increases.push(pool.chunks.size(next) - chosen.size);
    }
    this.upperSlack = Math.max(MIN_CHUNK_SIZE, Math.min(this.upperSlack, ...increases));
  }

  /** A pool that grows sees its limit only in whole grains. Its first size is a share of the limit, unless one is given. */
  private reachWithGrowth(): Reach {
    const { limit, initialSize, grain: wanted, fragmentationFraction } = this.settings;
    const { grain } = firstSizes(this.settings);
    const isAmple =
      initialSize === null
        ? this.slack === Infinity && !this.hasGrown
        : !this.hasFeltLimit && limit >= Math.max(initialSize, FIRST_REGION_SIZE, wanted);
    const step = fragmentationFraction > 0 ? MIN_CHUNK_SIZE : grain - (limit % grain);
    if (!isAmple) return { slack: step, period: null };
    if (initialSize === null && this.upperAlignment > grain)
      return { slack: step, period: grain === wanted ? 2 * this.upperAlignment : null };
    return { slack: grain === wanted ? Infinity : wanted - limit, period: null };
  }
}
