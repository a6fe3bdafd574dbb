import { sumOf } from "../base/arrays.js";
import { type BfcError, badInput, badOption } from "../base/errors.js";
import type { Extent } from "../base/extents.js";
import type { Settings } from "../families/settings.js";
import type { Layout } from "../families/types.js";
import type { CardReadings } from "./card.js";
import type { RegionUse } from "./chunks.js";
import type { EventBatch } from "./events.js";
import type { TraceLabels } from "./origin.js";
import type { DeadRun, Program, Request } from "./program.js";
import type { Recorder } from "./recorder.js";

/** An allocation older than the trace, known because the trace frees it. */
export interface StartBlock {
  readonly slot: number;
  readonly id?: string;
  readonly bytes: number;
  readonly chunkBytes: number;
  readonly address: number | null;
  /** Who asked for it, where the recording knows. */
  readonly op?: string;
}

export interface Region extends Extent {
  readonly use?: RegionUse;
}

/** What was live when a recording began in mid-run. */
export interface MidRunStart {
  readonly blocks: readonly StartBlock[];
  /** Whether the recording states the whole pool at its start, in `recordedRegions` and these blocks. */
  readonly isStated?: boolean;
  /** Bytes in use that no free accounts for. */
  readonly unknownBytes: number;
  /** The most bytes in use at any time before the trace, where the recording states it. */
  readonly earlierPeak?: number;
  /** The pool's size and its largest free chunk, to a few digits, where the recording lets them be worked out. */
  readonly poolBytes?: number;
  readonly largestFreeChunk?: number;
  /** A layout that explains the addresses, or else the first event that none explains. Files store neither. */
  readonly layout?: Layout;
  readonly unexplainedEvent?: number;
}

/** What a file says about a trace, besides its events. */
export interface TraceFacts extends Recorder {
  /** Settings that the file states, or that its addresses prove. */
  readonly settings: Partial<Settings>;
  /** Best guesses at the rest. */
  readonly assumedSettings: Partial<Settings>;
  /** The framework's release, such as `0.10.2`, where the file states it. */
  readonly release?: string;
  readonly card: CardReadings;
  /** The compiled programs that made requests, where the file has them. */
  readonly programs: readonly Program[];
  /** The runs of those that a failure ended, until the failures are put back as events. */
  readonly deadRuns?: readonly DeadRun[];
  /** The last failure's own request and those that its step had yet to make, and the events up to and with that failure. */
  readonly stillToCome?: { after: number; requests: readonly Request[] };
  /** The regions that the device gave, in order, where the file lists them. */
  readonly recordedRegions: readonly Region[];
  /** Null when the trace begins with a fresh allocator. */
  readonly start: MidRunStart | null;
  /** Whether the recorder leaves failed requests out, as the profiler does. */
  readonly omitsFailures: boolean;
  /** Whether the run's log has a failure that is not among the events, and none that is. */
  readonly endsBeforeFailure?: boolean;
  /** Why a replay does not reproduce the recording, where that leaves no ground for trying other settings. */
  readonly unreplayable?: string;
  /** Whether it only stands for a real job, whose own requests will differ a little. */
  readonly isModel?: boolean;
  /** Whether the job is known to have ended well. */
  readonly hasFinished?: boolean;
  /** How many failures the job caught and went on from. They are not among the events. */
  readonly caughtFailures?: number;
  /** Why the trace may stop before the job's work was done, as a clause: it crashed, or the recording stopped. */
  readonly cutShort?: string;
  /** What a user should know about how far to trust the trace. */
  readonly notes: readonly string[];
  /** Those of the notes that change what the user should do. */
  readonly cautions?: readonly string[];
}

/** The history of one allocator. Pass it to `replay`. */
export interface Trace extends TraceFacts {
  /** The number of events. */
  readonly events: number;
  readonly hasAddresses: boolean;
  /** The index of the first request that failed when it was recorded; null if none did. */
  readonly firstFailure: number | null;
  readonly labels: TraceLabels;
  /** The events from the start. A workload makes them as they are asked for. */
  batches(): Iterable<EventBatch>;
}

export const NO_FACTS: TraceFacts = {
  family: "bfc",
  allocator: null,
  framework: null,
  settings: {},
  assumedSettings: {},
  card: {},
  programs: [],
  recordedRegions: [],
  start: null,
  omitsFailures: false,
  notes: [],
};

export function checkTrace(trace: Trace): Trace {
  if (typeof trace?.batches === "function") return trace;
  throw badOption("expected one trace, such as readTraces lists");
}

export function withCautions(trace: Trace, texts: readonly string[]): Trace {
  if (texts.length === 0) return trace;
  return { ...trace, notes: [...trace.notes, ...texts], cautions: [...(trace.cautions ?? []), ...texts] };
}

export function checkReplayable<T extends TraceFacts>(trace: T): T {
  if (trace.unreplayable === undefined) return trace;
  throw badInput(`no other settings can be tried on this trace. ${trace.unreplayable}`);
}

export function bytesAtStart({ start }: TraceFacts): number {
  return start ? start.unknownBytes + sumOf(start.blocks, (block) => block.chunkBytes) : 0;
}

export function noEvents(snapshots = 0, remark = ""): BfcError {
  const instead = snapshots > 0 ? ", only the state at one moment; inspect explains that" : "";
  return badInput(`it holds no events to replay${instead}${remark && `. ${remark}`}`);
}
