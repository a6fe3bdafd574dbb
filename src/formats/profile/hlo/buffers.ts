import { sumOf } from "../../../base/arrays.js";
import type { Span, WireMessages } from "../wire-messages.js";

// The numbers of the fields in XLA's BufferAssignmentProto.
const ASSIGNMENT = { buffers: 1, allocations: 3, traces: 4 };
const ALLOCATION = {
  size: 2,
  isThreadLocal: 3,
  isParameter: 5,
  parameter: 6,
  isOutput: 7,
  assigned: 9,
  isTuple: 11,
  isConstant: 12,
};
const ASSIGNED = { buffer: 1, offset: 2, size: 3 };
const BUFFER = { id: 1, location: 3 };
const LOCATION = { index: 3, instruction: 4 };
const TRACE_EVENTS = 1;
const EVENT = { kind: 1, buffer: 2, sharesWith: 5 };
const [FREE, SHARE] = [1, 2];

/** One block of memory in a program's plan. */
export interface Allocation {
  bytes: number;
  /** A `table` is the list of pointers to a tuple of outputs. A `fixed` one is never asked for. */
  role: "argument" | "donated" | "output" | "table" | "temporary" | "fixed";
  parameter: number;
  span: Span;
}

/** Where a value is defined: an instruction, and a path into its tuple. */
export interface Definition {
  instruction: number;
  index: number[];
}

/** A stretch of a temporary buffer, and the values that lie in it at one time. Those are one value under several names. */
export interface Slot {
  bytes: number;
  buffers: number[];
}

/** A program's plan of its memory. */
export class Buffers {
  /** In the order in which a run asks for them. */
  readonly allocations: Allocation[];
  private readonly wire: WireMessages;
  private readonly span: Span;
  private locations: Map<number, Span> | undefined;

  constructor(wire: WireMessages, span: Span) {
    [this.wire, this.span] = [wire, span];
    this.allocations = wire.list(span, ASSIGNMENT.allocations).map((each) => {
      const has = (flag: number): boolean => wire.number(each, flag) !== 0;
      const isOutput = has(ALLOCATION.isOutput);
      const made = isOutput ? (has(ALLOCATION.isTuple) ? "table" : "output") : "temporary";
      const isFixed = has(ALLOCATION.isThreadLocal) || has(ALLOCATION.isConstant);
      return {
        bytes: wire.number(each, ALLOCATION.size),
        role: has(ALLOCATION.isParameter) ? (isOutput ? "donated" : "argument") : isFixed ? "fixed" : made,
        parameter: wire.number(each, ALLOCATION.parameter),
        span: each,
      };
    });
  }

  bytesOf(...roles: Allocation["role"][]): number {
    return sumOf(this.allocations, ({ role, bytes }) => (roles.includes(role) ? bytes : 0));
  }

  buffersIn({ span }: Allocation): number[] {
    return this.wire.list(span, ALLOCATION.assigned).map((each) => this.wire.number(each, ASSIGNED.buffer));
  }

  definitionOf(buffer: number): Definition | undefined {
    const { wire } = this;
    this.locations ??= new Map(
      wire.list(this.span, ASSIGNMENT.buffers).map((each) => [wire.number(each, BUFFER.id), each]),
    );
    const span = this.locations.get(buffer);
    const location = span && wire.child(span, BUFFER.location);
    return (
      location && {
        instruction: wire.number(location, LOCATION.instruction),
        index: wire.numbers(location, LOCATION.index),
      }
    );
  }

  /** What is live in a temporary buffer when it holds most. The compiler's own list of that misses what loops keep. */
  slotsAtPeak({ span }: Allocation): Slot[] {
    const { wire } = this;
    const places = new Map(
      wire
        .list(span, ALLOCATION.assigned)
        .map((each): [number, Place] => [
          wire.number(each, ASSIGNED.buffer),
          { offset: wire.number(each, ASSIGNED.offset), bytes: wire.number(each, ASSIGNED.size) },
        ]),
    );
    const histories = wire.list(this.span, ASSIGNMENT.traces).map((trace) =>
      wire.list(trace, TRACE_EVENTS).flatMap((event): Step[] => {
        const [kind, buffer] = [wire.number(event, EVENT.kind), wire.number(event, EVENT.buffer)];
        const place = places.get(buffer);
        const canonical = kind === SHARE ? wire.number(event, EVENT.sharesWith) : buffer;
        return place ? [{ ...place, buffer, canonical, isFree: kind === FREE }] : [];
      }),
    );
    // A buffer that nothing shares has no history.
    const only = Array.from(places, ([buffer, place]) => ({
      ...place,
      buffer,
      canonical: buffer,
      isFree: false,
    }));
    const peaks = (histories.some(({ length }) => length > 0) ? histories : [only]).map((steps) => ({
      steps,
      ...play(steps),
    }));
    const { steps, peakStep } = peaks.reduce((a, b) => (b.peakBytes > a.peakBytes ? b : a));
    return Array.from(play(steps.slice(0, peakStep)).live.values(), (sharing) => ({
      bytes: bytesIn(sharing),
      buffers: [...new Set(sharing.flatMap(({ canonical, buffer }) => [canonical, buffer]))],
    })).filter(({ bytes }) => bytes > 0);
  }
}

interface Place {
  offset: number;
  bytes: number;
}

interface Step extends Place {
  buffer: number;
  canonical: number;
  isFree: boolean;
}

const bytesIn = (sharing: readonly Step[]): number =>
  sharing.reduce((most, { bytes }) => Math.max(most, bytes), 0);

/** A value may take over another's place before that one is freed, so each offset counts once. */
function play(steps: readonly Step[]): { live: Map<number, Step[]>; peakBytes: number; peakStep: number } {
  const live = new Map<number, Step[]>();
  let [total, peakBytes, peakStep] = [0, 0, 0];
  steps.forEach((step, at) => {
    const before = live.get(step.offset) ?? [];
    const after = step.isFree ? before.filter(({ buffer }) => buffer !== step.buffer) : [...before, step];
    live.set(step.offset, after);
    total += bytesIn(after) - bytesIn(before);
    if (total > peakBytes) [peakBytes, peakStep] = [total, at + 1];
  });
  return { live, peakBytes, peakStep };
}
