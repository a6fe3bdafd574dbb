import { NONE } from "../allocator/chunks.js";
import { roomToGrow } from "../allocator/growth.js";
import type { AllocatorObserver } from "../allocator/observer.js";
import { BIN_COUNT, binOf, binStart, MIN_CHUNK_SIZE } from "../allocator/sizes.js";
import { splitReason } from "../allocator/split-rule.js";
import type { AllocatorView } from "../allocator/view.js";
import { endFor } from "../allocator/xla/rules.js";
import { present } from "../base/arrays.js";
import { endOf } from "../base/extents.js";
import { chunkViews, snapshotOfState } from "../dump/state.js";
import type { ChunkView } from "../model/chunks.js";
import { reportOf } from "../questions/inspect/report.js";
import { exactSize } from "./picture.js";

export type DecisionKind =
  | "round"
  | "search"
  | "skip"
  | "choose"
  | "split"
  | "place"
  | "free"
  | "merge"
  | "grow"
  | "collect"
  | "fail"
  | "note";

export interface Told {
  kind: DecisionKind;
  text: string;
  focus: number | null;
  /** Every chunk once the decision has taken effect. */
  chunks: ChunkView[] | null;
}

/** Puts each of the allocator's decisions into words as it is made. It stays quiet until `told` is set. */
export class Narrator implements AllocatorObserver {
  told: Told[] | null = null;
  private readonly where: (address: number) => string;
  /** The `freedBefore` of the request that is being served, which no hook reports. */
  private readonly latestStampAllowed: () => number;
  private allocator!: AllocatorView;
  private request = 0;
  private hasSearched = false;

  constructor(where: (address: number) => string, latestStampAllowed: () => number) {
    this.latestStampAllowed = latestStampAllowed;
    this.where = where;
  }

  attach(allocator: AllocatorView): void {
    this.allocator = allocator;
  }

  /** Records a sentence. `isDone` is false for a change that has yet to happen, which the next picture shows. */
  say(kind: DecisionKind, text: () => string, focus: number | null = null, isDone = true): void {
    if (this.told === null) return;
    const chunks = this.settle();
    this.told.push({ kind, text: text(), focus, chunks: isDone ? chunks : null });
  }

  settle(): ChunkView[] {
    const chunks = chunkViews(this.allocator);
    for (const decision of this.told ?? []) decision.chunks ??= chunks;
    return chunks;
  }

  onRequest(bytes: number, rounded: number): void {
    this.request = rounded;
    this.hasSearched = false;
    this.say("round", () => {
      const bin = binOf(rounded);
      const rounding =
        bytes === rounded
          ? `${exactSize(bytes)} is already a multiple of 256`
          : `${exactSize(bytes)} rounds up to ${exactSize(rounded, "")}, a multiple of 256`;
      if (this.allocator.ends) return `${rounding}. ${this.ownEnd()}`;
      const range = bin === BIN_COUNT - 1 ? "and up" : `to under ${exactSize(binStart(bin + 1), "")}`;
      return `${rounding}. The search starts in bin ${bin}, which is for sizes from ${exactSize(binStart(bin), "")} ${range}.`;
    });
  }

  onSkip(address: number, size: number, stamp: number): void {
    this.say(
      "skip",
      () =>
        `${this.named(address, size)} is large enough, but its stamp, ${stamp}, is later than this request allows.`,
      address,
    );
  }

  onChoose(address: number, size: number): void {
    if (this.told === null) return;
    const { request, allocator } = this;
    if (allocator.ends || allocator.terms.alignment > MIN_CHUNK_SIZE) {
      this.tellCut(address, size);
      return;
    }
    if (binOf(size) > binOf(request)) this.say("search", () => this.binsPassed(binOf(size) - 1));
    this.say(
      "choose",
      () =>
        `The best fit is in bin ${binOf(size)}: the ${exactSize(size)} at ${this.where(address)}. ${this.runnerUp(address, size)}`,
      address,
    );
    const spare = size - request;
    const sum = `${exactSize(size, "")} - ${exactSize(request, "")} leaves ${exactSize(spare)} spare`;
    const rule = {
      exact: "It fits exactly, so there is nothing to split off.",
      whole: `${sum}, less than the request itself, so the chunk is handed out whole.`,
      spare: `${sum}, at least as much as the request, so the chunk is split.`,
      cap: `${sum}. That reaches ${exactSize(allocator.wasteCap)}, the most that one chunk may waste, so the chunk is split.`,
    }[splitReason(size, request, allocator.wasteCap)];
    this.say("split", () => rule, address, false);
  }

  onSplit(address: number, frontSize: number, restSize: number): void {
    const last = this.told?.at(-1);
    if (last?.kind === "split")
      last.text += ` The rest, from ${this.where(address + frontSize)}, goes to bin ${binOf(restSize)}.`;
  }

  onAllocate(address: number, size: number, requestedBytes: number): void {
    const padding =
      size > requestedBytes
        ? ` Nobody asked for the last ${exactSize(size - requestedBytes)}: that is padding.`
        : "";
    this.say("place", () => `It gets ${exactSize(size)} at ${this.where(address)}.${padding}`, address);
  }

  onFree(address: number, size: number): void {
    this.request = 0;
    this.say("free", () => `${this.named(address, size)} is now free.`, address);
  }

  onMerge(address: number, lowerSize: number, upperSize: number): void {
    this.say(
      "merge",
      () => {
        let why = "Free neighbours merge";
        if (this.request > 0 && this.allocator.options.timingCounter) {
          why = this.hasSearched
            ? "To make room, free neighbours merge whatever their stamps"
            : "Free neighbours that are now safe merge";
        }
        return `${why}: ${exactSize(lowerSize, "")} + ${exactSize(upperSize, "")} = ${exactSize(lowerSize + upperSize)} at ${this.where(address)}.`;
      },
      address,
      false,
    );
  }

  onExtend(rounded: number, available: number): void {
    const isFirst = this.allocator.pool.peakBytes === 0;
    if (!this.hasSearched && !isFirst) this.say("search", () => this.nothingFits());
    this.hasSearched = true;
    const { ends, options, terms } = this.allocator;
    if (ends && !isFirst && (!options.allowGrowth || terms.collective)) {
      this.say("grow", () =>
        options.allowGrowth ? "The pool grows only for ordinary requests." : "The pool cannot grow.",
      );
    } else if (rounded > available) {
      const left =
        available === 0 ? "it has reached its limit" : `its limit leaves only ${exactSize(available)}`;
      this.say("grow", () =>
        isFirst
          ? `The limit of ${exactSize(options.limit)} is too small for it.`
          : `The pool cannot grow: ${left}.`,
      );
    }
  }

  onRegionRefused(size: number): void {
    this.say(
      "grow",
      () =>
        `The device refuses a region of ${exactSize(size)}. The allocator asks for a tenth less, as long as that holds the request.`,
    );
  }

  onRegionAdded(address: number, size: number): void {
    this.say(
      "grow",
      () => {
        const { options, pool, growth } = this.allocator;
        if (!options.allowGrowth)
          return `The pool is empty, so the allocator takes ${exactSize(size)} from the device, as one free chunk.`;
        if (this.allocator.ends && pool.peakBytes === size)
          return `The pool is empty, so the allocator takes its initial size, ${exactSize(size)}, from the device.`;
        const next =
          growth.nextRegionSize === 0
            ? "That is the least that the recorded addresses allow, and the real one may be larger."
            : roomToGrow(options.limit, pool.bytes) === 0
              ? "It has now reached its limit."
              : `It will ask for at least ${exactSize(growth.nextRegionSize)} next time, if the limit allows.`;
        return `The pool grows by a region of ${exactSize(size)} at ${this.where(address)}. ${next}`;
      },
      address,
    );
  }

  onRegionReturned(address: number, size: number): void {
    this.say(
      "collect",
      () =>
        `Garbage collection gives the empty region of ${exactSize(size)} at ${this.where(address)} back to the device.`,
    );
  }

  onFailure(bytes: number): void {
    this.say("fail", () => {
      const { verdict, headline, explanation } = reportOf(
        snapshotOfState(this.allocator, {
          requestedBytes: bytes,
          op: null,
          collective: this.allocator.terms.collective,
        }),
      );
      if (verdict === "fits") return "It fails: every chunk that is large enough was freed too late for it.";
      return `It fails. ${headline}. ${explanation}`;
    });
  }

  private ownEnd(): string {
    const { options, terms } = this.allocator;
    const end = endFor(options.rules, terms.collective);
    return `It is ${terms.collective ? "a collective" : "an ordinary"} request, so it may take a hole of the ${end} end, or else the gap between the ends.`;
  }

  /** XLA's newer rules choose and cut in their own ways, so this tells what the engine is about to do. */
  private tellCut(address: number, size: number): void {
    const { request, allocator } = this;
    const { terms, ends } = allocator;
    const chunk = `the ${exactSize(size)} at ${this.where(address)}`;
    const aligned =
      terms.alignment > MIN_CHUNK_SIZE ? ` at a multiple of ${exactSize(terms.alignment, "")}` : "";
    const choice =
      ends?.tagOf(address) === "central_gap"
        ? `No hole of its end holds it${aligned}, so it takes from the gap: ${chunk}.`
        : `The smallest ${ends ? "hole of its end" : "free chunk"} that holds it${aligned} is ${chunk}.${ends?.gapBytes ? " A hole always comes before the gap." : ""}`;
    const part = allocator.preview(terms, request) ?? { address, size };
    const left = present([
      part.address > address && `${exactSize(part.address - address)} below it`,
      endOf(part) < address + size && `${exactSize(address + size - endOf(part))} above it`,
    ]);
    const whole = part.size > request ? " The rest is too small to be worth splitting off." : "";
    this.say(
      "choose",
      () => choice + whole + (left.length > 0 ? ` That leaves ${left.join(" and ")} free.` : ""),
      address,
    );
  }

  private named(address: number, size: number): string {
    return `The chunk of ${exactSize(size)} at ${this.where(address)}`;
  }

  private binsPassed(last: number): string {
    const { bins, chunks } = this.allocator.pool;
    const first = binOf(this.request);
    const smallest = bins.bestFit(binStart(first));
    const isEmpty = binOf(chunks.size(smallest)) > first;
    const own = isEmpty ? `Bin ${first} is empty` : `Bin ${first} has nothing that it can take`;
    if (last === first) return `${own}.`;
    const others =
      last === first + 1 ? `bin ${last}` : `bins ${first + 1} ${last === first + 2 ? "or" : "to"} ${last}`;
    return `${own}, and there is nothing for it in ${others}.`;
  }

  private nothingFits(): string {
    const largest = this.allocator.pool.bins.largestSize();
    if (largest >= this.request && this.allocator.ends)
      return "Neither a hole of its end nor the gap holds it.";
    if (largest === 0) return "Every bin is empty: nothing is free.";
    return largest < this.request
      ? `No free chunk is large enough: the largest has ${exactSize(largest)}.`
      : "No other free chunk is large enough.";
  }

  private runnerUp(address: number, size: number): string {
    const { bins, chunks } = this.allocator.pool;
    const next = this.allocator.runnerUp(address, this.request, this.latestStampAllowed());
    if (next === NONE)
      return bins.runnerUp(address, size) === NONE
        ? "There is no runner-up."
        : "There is no runner-up, as the other free chunks are stamped too late.";
    const place = this.where(chunks.address(next));
    if (chunks.size(next) === size)
      return `The runner-up, at ${place}, is the same size, and the lower address wins.`;
    return `The runner-up, at ${place}, is larger: ${exactSize(chunks.size(next))}.`;
  }
}
