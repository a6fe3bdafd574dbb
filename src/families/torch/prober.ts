import { MIN_BLOCK_SIZE } from "../../allocator/torch/sizes.js";
import { sumOf } from "../../base/arrays.js";
import { roundUpTo } from "../../base/units.js";
import type { Probe, Prober } from "../../model/replayer.js";
import type { Trace } from "../../model/trace.js";
import type { Settings } from "../settings.js";
import { CacheReplayer } from "./replayer.js";

/** What it costs to set a replay up, in events. */
const REPLAY_OVERHEAD = 200;

/** A replay changes only once the card is large enough for something that it was refused, so each probe notes the least of those. */
export class CacheProber implements Prober {
  readonly leastLimit = 0;
  readonly neverSettles = false;
  private readonly trace: Trace;
  private readonly settings: Settings;

  constructor(trace: Trace, settings: Settings) {
    [this.trace, this.settings] = [trace, settings];
  }

  probe(limit: number): Probe {
    const { trace, settings } = this;
    let next = Infinity;
    const tipsAt = (total: number): void => {
      next = Math.min(next, Math.max(total, limit + 1));
    };
    const observer = {
      onRefused: tipsAt,
      onBound: (bytes: number, share: number) => tipsAt(Math.ceil(bytes / share)),
    };
    const replayer = new CacheReplayer(trace, { ...settings, limit, deviceCapacity: null }, { observer });
    // From this limit on, the stated first state is kept.
    if (replayer.start === "guessed" && trace.start?.isStated) {
      const reserved = sumOf(trace.recordedRegions, ({ size }) => size);
      if (reserved > limit) tipsAt(reserved);
    }
    if (replayer.failureCount === 0) replayer.run(Infinity, "failure");
    const events = replayer.events + REPLAY_OVERHEAD;
    return {
      fits: replayer.failureCount === 0,
      slack: roundUpTo(next - limit, MIN_BLOCK_SIZE),
      period: null,
      events,
      cost: events,
    };
  }
}
