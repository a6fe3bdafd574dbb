import type { Range } from "../../../base/range.js";
import type { Probe, Prober } from "../../../model/replayer.js";

export const MAX_LIMIT = 2 ** 52;

/** What the replays of one search have shown so far, and what they have cost. */
export class Coverage {
  replays = 0;
  events = 0;
  cost = 0;
  leastFit: number | null = null;
  /** The limit just above the highest that is known to fail. */
  failsBelow = 0;
  readonly failing: Range[] = [];
  private readonly prober: Prober;
  private readonly onProbe: (() => void) | undefined;

  constructor(prober: Prober, onProbe?: () => void) {
    this.prober = prober;
    this.onProbe = onProbe;
  }

  probe(limit: number): Probe {
    const result = this.prober.probe(limit);
    this.replays++;
    this.events += result.events;
    this.cost += result.cost;
    if (result.fits) this.leastFit = Math.min(this.leastFit ?? Infinity, limit);
    else this.noteFailure(limit, limit + result.slack);
    this.onProbe?.();
    return result;
  }

  /** Covers every limit from one up to another, for as long as `goesOn`. Returns the first that it has not covered. */
  walk(from: number, to: number, goesOn: (limit: number) => boolean): number {
    let [limit, ample] = [from, 0];
    while (limit < to && goesOn(limit)) {
      const { slack, period } = this.probe(limit);
      ample = period === null ? 0 : ample + slack;
      limit = ample >= (period ?? Infinity) ? MAX_LIMIT : Math.min(MAX_LIMIT, limit + slack);
    }
    return limit;
  }

  private noteFailure(from: number, to: number): void {
    const end = Math.min(MAX_LIMIT, to);
    this.failing.push([from, end - 1]);
    this.failsBelow = Math.max(this.failsBelow, end);
  }
}
