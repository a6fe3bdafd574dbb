import { steadyName } from "../../base/labels.js";
import { formatCount, roundUpTo } from "../../base/units.js";
import { familyOf } from "../../families/families.js";
import { ALLOC } from "../../model/events.js";
import { OLDER_THAN_TRACE, UNKNOWN_STRETCH } from "../../model/origin.js";
import type { Trace } from "../../model/trace.js";
import { type Alignment, align, type Law, Pairer, type Request, type Requests, sizeAt } from "./align.js";

/** A trace of a job at one batch size. */
export interface BatchRun {
  batch: number;
  trace: Trace;
}

/** One run's order of events, with each size as a function of the batch. */
export class BatchModel {
  readonly run: BatchRun;
  readonly alignment: Alignment;
  private readonly laws: Law[];

  constructor(run: BatchRun, partner: BatchRun) {
    const [own, other] = [requestsOf(run), requestsOf(partner)];
    this.run = run;
    this.alignment = align(own, other);
    // An op that the other run lacks has mostly taken over the buffer of another, whose size is there.
    const [sizes, pairer] = [
      new Set(other.list.map(({ bytes }) => bytes)),
      new Pairer(own.batch, other.batch),
    ];
    this.laws = own.list.map(({ bytes }, at) => {
      const scaled = (bytes * other.batch) / own.batch;
      return (
        this.alignment.laws[at] ??
        (pairer.exactLaw(bytes, sizes.has(scaled) && !sizes.has(bytes) ? scaled : bytes) as Law)
      );
    });
  }

  /** The run's events with the sizes of another batch. Addresses and shapes would be wrong, and are left out. */
  traceAt(batch: number): Trace {
    const { trace } = this.run;
    let request = 0;
    const next = (bytes: number): number => {
      const law = this.laws[request++];
      return bytes === 0 ? 0 : sizeAt(law, batch);
    };
    const start = trace.start && {
      unknownBytes: next(trace.start.unknownBytes),
      blocks: trace.start.blocks.map(({ slot, bytes: old }) => {
        const bytes = next(old);
        return { slot, bytes, chunkBytes: roundUpTo(bytes, familyOf(trace).grain), address: null };
      }),
    };
    const batches = Array.from(trace.batches(), (recorded) => {
      const events = recorded.slice(0, recorded.length);
      const bytes = events.bytes.map((old, index) => (events.kind[index] === ALLOC ? next(old) : 0));
      return Object.assign(events, { bytes, address: null, chunkBytes: null, shape: null, time: null });
    });
    const note = `The sizes are predicted for a batch of ${formatCount(batch)}, from a run at ${formatCount(this.run.batch)}.`;
    return {
      ...trace,
      start,
      recordedRegions: [],
      programs: [],
      hasAddresses: false,
      omitsFailures: false,
      notes: [note],
      batches: () => batches,
    };
  }
}

/** In the order in which `traceAt` takes them. */
function requestsOf({ batch, trace }: BatchRun): Requests {
  const { start, labels } = trace;
  const list: Request[] = start
    ? [
        { op: UNKNOWN_STRETCH, bytes: start.unknownBytes },
        ...start.blocks.map(({ bytes }) => ({ op: OLDER_THAN_TRACE, bytes })),
      ]
    : [];
  for (const { kind, bytes, op, length } of trace.batches()) {
    for (let index = 0; index < length; index++)
      if (kind[index] === ALLOC)
        list.push({ op: steadyName(labels.origin(op[index])?.path), bytes: bytes[index] });
  }
  return { batch, list };
}
