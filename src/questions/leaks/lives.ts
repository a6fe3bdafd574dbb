import { firstIndexWhere } from "../../base/arrays.js";
import { roundUpTo } from "../../base/units.js";
import { familyOf } from "../../families/families.js";
import type { Trace } from "../../model/trace.js";
import { BEFORE_TRACE, type Placements, recordedPlacements } from "../replay/placements.js";

/** A trace's allocations, each known by its index. That index is also the clock: time is counted in requests. */
export class Lives {
  readonly trace: Trace;
  readonly all: Placements;
  /** The first allocation that the trace itself makes, and how many there are with the older ones. */
  readonly first: number;
  readonly count: number;
  readonly made: number[];
  /** Each request, rounded. A chunk's own size would not do, as its padding comes and goes. */
  readonly bytes: Float64Array;
  /** The request before which each was freed; `count` if that was after the last, and Infinity if never. */
  readonly freedAt: Float64Array;
  /** What is live just before each request, and in the last entry, at the very end. */
  readonly liveBytes: Float64Array;
  readonly liveCount: Int32Array;
  /** By then, the bytes requested; and the bytes freed that were older than the trace. */
  readonly requested: Float64Array;
  readonly olderFreed: Float64Array;

  constructor(trace: Trace) {
    const all = recordedPlacements(trace);
    const { grain } = familyOf(trace);
    [this.trace, this.all, this.count] = [trace, all, all.length];
    this.first = firstIndexWhere(all.length, (at) => all.start[at] !== BEFORE_TRACE);
    this.made = Array.from({ length: this.count - this.first }, (_, offset) => this.first + offset);
    this.bytes = all.requested.map((bytes) => roundUpTo(bytes, grain));
    this.freedAt = new Float64Array(all.length).fill(Infinity);
    this.liveBytes = new Float64Array(all.length + 1);
    this.liveCount = new Int32Array(all.length + 1);
    this.requested = new Float64Array(all.length + 1);
    this.olderFreed = new Float64Array(all.length + 1);
    let [now, live, liveCount, olderFreed] = [0, all.unknownBytes, 0, 0];
    const tick = (): void => {
      this.liveBytes[now] = live;
      this.liveCount[now] = liveCount++;
      this.olderFreed[now] = olderFreed;
      if (now > 0) this.requested[now] = this.requested[now - 1] + this.bytes[now - 1];
      live += this.bytes[now++];
    };
    while (now < this.first) tick();
    for (let event = 0; event < trace.events; event++) {
      const at = all.ofEvent[event];
      if (at === now) tick();
      else if (at >= 0) {
        this.freedAt[at] = now;
        live -= this.bytes[at];
        liveCount--;
        if (at < this.first) olderFreed += this.bytes[at];
      }
    }
    tick();
  }

  /** Whether most of what lasted from before some time goes after the last request, as the weights do when a program ends. */
  shutsDown(before: number): boolean {
    let [chunks, bytes] = [0, 0];
    for (let at = 0; at < before; at++) {
      const sign = this.freedAt[at] === this.count ? 1 : this.freedAt[at] === Infinity ? -1 : 0;
      chunks += sign;
      bytes += sign * this.bytes[at];
    }
    return chunks > 0 || bytes > 0;
  }
}
