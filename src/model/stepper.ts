import { grown } from "../base/arrays.js";
import { EventBatch } from "./events.js";
import type { Failure, Fidelity, Replayer, StopCondition } from "./replayer.js";
import type { Trace } from "./trace.js";

const FAILURES_KEPT = 100;
/** A slot that holds no memory. */
const EMPTY = -1;

/** What every family's replayer does alike: it walks a trace's batches, and keeps its slots, failures and score. */
export abstract class Stepper {
  readonly score: Fidelity = { compared: 0, matched: 0, firstMismatch: null };
  readonly failures: Failure[] = [];
  failureCount = 0;
  allocations = 0;
  /** Whether any address, chunk size or failure has differed from the recording. */
  hasDiffered = false;
  rescued: Replayer["rescued"] = null;
  batch = new EventBatch(0);
  index = -1;
  protected eventsBeforeBatch = 0;
  /** The allocator's record for each slot. */
  protected chunkBySlot = new Int32Array(0);
  private readonly batches: Iterator<EventBatch>;

  constructor(trace: Trace) {
    this.batches = trace.batches()[Symbol.iterator]();
  }

  get events(): number {
    return this.eventsBeforeBatch + this.index + 1;
  }

  run(until = Infinity, stop: StopCondition = "never"): boolean {
    while (this.events < until) {
      if (this.index + 1 === this.batch.length && !this.nextBatch()) break;
      if (this.runBatch(Math.min(this.batch.length, until - this.eventsBeforeBatch), stop)) return true;
    }
    return false;
  }

  /** Runs the present batch up to an index. Returns whether `stop` ended it first. */
  protected abstract runBatch(end: number, stop: StopCondition): boolean;

  protected nextBatch(): boolean {
    const next = this.batches.next();
    if (next.done) return false;
    this.eventsBeforeBatch = this.events;
    this.batch = next.value;
    this.index = -1;
    this.reserveSlots(this.batch.slotCount);
    return true;
  }

  protected reserveSlots(count: number): void {
    const { length } = this.chunkBySlot;
    if (count > length) this.chunkBySlot = grown(this.chunkBySlot, count * 2).fill(EMPTY, length);
  }

  /** A failure past the first hundred is only described for a listener. */
  protected countFailure(describe: () => Failure, listener: ((failure: Failure) => void) | undefined): void {
    const isKept = ++this.failureCount <= FAILURES_KEPT;
    if (!isKept && !listener) return;
    const failure = describe();
    if (isKept) this.failures.push(failure);
    listener?.(failure);
  }

  /** Scores the latest request against its recorded address. Null stands for a failure. Returns whether it landed there. */
  protected scoreAddress(hasFailed: boolean, simulated: number | null): boolean {
    const recorded = hasFailed ? null : this.batch.number("address", this.index);
    if (!hasFailed && (recorded === null || this.batch.bytes[this.index] === 0)) return false;
    if (!hasFailed) this.score.compared++;
    if (simulated === recorded) {
      if (!hasFailed) this.score.matched++;
      return !hasFailed;
    }
    this.hasDiffered = true;
    this.score.firstMismatch ??= { event: this.events - 1, recorded, simulated };
    return false;
  }
}
