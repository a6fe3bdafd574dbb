import type { Extent } from "../base/extents.js";
import type { FamilyStartOptions, PoolState } from "../families/types.js";
import type { EventBatch } from "./events.js";
import type { Snapshot } from "./snapshot.js";

/** A request that the simulated allocator could not serve, and the state it left. */
export interface Failure {
  /** How many events came before it. */
  event: number;
  requestedBytes: number;
  op: string | null;
  bytesInUse: number;
  poolBytes: number;
  largestFreeChunk: number;
  /** Only for a collective buffer. */
  collective?: true;
}

/** A request that did not land where it was recorded. Null stands for a failure. */
export interface Mismatch {
  event: number;
  recorded: number | null;
  simulated: number | null;
}

/** How many of the recorded addresses a replay reproduced. */
export interface Fidelity {
  compared: number;
  matched: number;
  firstMismatch: Mismatch | null;
}

/** How the first state of a replay was reached. */
export type StartKind = "fresh" | "stated" | "inferred" | "guessed";

/** What may end a run early. The event that causes it is the last to run. */
export type StopCondition = "never" | "failure" | "difference";

/** Feeds a trace to one family's allocator. It can pause after any event, and go on. */
export interface Replayer {
  readonly name: string;
  readonly start: StartKind;
  /** How many events have run. The latest is at `index` in `batch`. */
  readonly events: number;
  readonly batch: EventBatch;
  readonly index: number;
  readonly allocations: number;
  readonly failureCount: number;
  /** The first of the failures. */
  readonly failures: Failure[];
  /** Null unless the replay follows a recording's addresses. */
  readonly fidelity: Fidelity | null;
  /** The latest request that failed in the recording and was served here, with its chunk. */
  readonly rescued: (Extent & { event: number }) | null;
  /** The pool as it is now. Clearing the statistics does not lower a peak. */
  readonly pool: { readonly bytes: number; readonly peakBytes: number; readonly regions: readonly Extent[] };
  readonly bytesInUse: number;
  readonly peakBytesInUse: number;
  readonly largestFreeChunk: number;
  /** Whether free neighbours may stay apart, so that the live chunks do not show the free ones. */
  readonly delaysMerging: boolean;
  /** In a pool with two ends, the free memory between them. */
  readonly gap: { readonly lowerEnd: number; readonly upperStart: number } | null;
  /** Runs until `until` events have run in all, or the trace ends. Returns whether `stop` ended it first. */
  run(until?: number, stop?: StopCondition): boolean;
  /** Where a live slot's memory lies; null if its request failed. */
  extentOf(slot: number): Extent | null;
  /** Before the first event: what is in use. A block that the trace never frees has no slot. */
  olderBlocks(): (Extent & { slot: number | null; requested: number; op: number })[];
  snapshot(failure?: Failure): Snapshot;
  /** Lets `encodeDump` and its like take a result for the pool. It still prints and compares as plain data. */
  withState<Result extends object>(result: Result): Result & PoolState;
}

export interface StartOptions extends FamilyStartOptions {
  /** The allocator's name in a dump. Default: the trace's. */
  name?: string;
  /** Called at each failed request, while `state` still shows that moment. */
  onFailure?: (failure: Failure, state: PoolState) => void;
}

/** One replay at some limit, and how far its outcome holds. */
export interface Probe {
  fits: boolean;
  /** The least increase of the limit that could change any decision; Infinity if none could. */
  slack: number;
  /**
   * If memory was ample, and only alignment ties decisions to the limit: the increase after which they
   * repeat. So many ample limits in a row stand for all larger ones. Otherwise null.
   */
  period: number | null;
  /** The events that were replayed, with some for setting up; and what they cost, in plain events. */
  events: number;
  cost: number;
}

/** Does a limit fit, and which is the next that differs? */
export interface Prober {
  /** No lower limit is a valid setting. */
  readonly leastLimit: number;
  /** Whether decisions go on changing with the limit long after memory is ample. */
  readonly neverSettles: boolean;
  /** The limit must be a multiple of the grain. */
  probe(limit: number): Probe;
}
