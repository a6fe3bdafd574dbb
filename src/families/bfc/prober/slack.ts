import { MIN_CHUNK_SIZE, roundDown, roundUp } from "../../../allocator/sizes.js";
import { limitToWaste, splitReason } from "../../../allocator/split-rule.js";
import type { AllocatorView } from "../../../allocator/view.js";
import { alignedUp } from "../../../allocator/xla/alignment.js";
import { ORDINARY } from "../../../allocator/xla/rules.js";
import type { Probe } from "../../../model/replayer.js";
import type { Settings } from "../../settings.js";

export type Reach = Pick<Probe, "slack" | "period">;

/** Watches a replay for the least increase of the limit that would tip one of its decisions. */
export class Slack {
  protected slack = Infinity;
  protected readonly settings: Settings;
  protected allocator!: AllocatorView;
  /** The rounded size of the request being served; 0 between requests. */
  protected request = 0;

  constructor(settings: Settings) {
    this.settings = settings;
  }

  attach(allocator: AllocatorView): void {
    this.allocator = allocator;
  }

  reach(): Reach {
    return { slack: this.slack, period: null };
  }

  onRequest(_bytes: number, rounded: number): void {
    this.request = rounded;
  }

  /** No increase is needed for a threshold that is already passed, and more only takes it further. */
  tipsAt(increase: number): void {
    if (increase > 0 && increase < this.slack) this.slack = roundUp(increase);
  }

  /** The bytes that the request's alignment skips at the start of a chunk. */
  protected leadAt(address: number): number {
    const { terms } = this.allocator;
    return terms === ORDINARY ? 0 : alignedUp(address, terms.alignment) - address;
  }

  /** With a fraction the cap rises with the limit, and a split that it alone forced stops happening. */
  protected weighWasteCap(size: number): void {
    const { fragmentationFraction, limit } = this.settings;
    if (fragmentationFraction > 0 && splitReason(size, this.request, this.allocator.wasteCap) === "cap") {
      this.tipsAt(
        Math.max(MIN_CHUNK_SIZE, roundDown(limitToWaste(size - this.request, fragmentationFraction) - limit)),
      );
    }
  }
}
