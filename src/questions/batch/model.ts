import { groupBy, sumOf } from "../../base/arrays.js";
import { steadyName } from "../../base/labels.js";
import { formatCount, roundUpTo } from "../../base/units.js";
import { familyOf } from "../../families/families.js";
import { ALLOC, FREE } from "../../model/events.js";
import { OLDER_THAN_TRACE, UNKNOWN_STRETCH } from "../../model/origin.js";
import type { Trace } from "../../model/trace.js";
import { partnersOf, type Request, type Requests } from "./align.js";
import { type Curves, curvesOf, type Point } from "./curves.js";

const MAX_SIZE = 2 ** 50;
/** Two runs of one batch may differ by so many live requests of a kind. Only the cautious answer takes that for growth. */
const CHANCE_REQUESTS = 2;

/** A kernel takes up to so many buffers for itself. */
const MOST_SCRATCH_REQUESTS = 4;

/** A trace of a job at one batch size. */
export interface BatchRun {
  batch: number;
  trace: Trace;
}

/** The requests of one op that have the same sizes in all the runs. */
export interface Kind {
  op: string | null;
  /** What they ask for in the model's own run, in all; and how many they are. */
  bytes: number;
  requests: number;
  /** As `curvesOf` takes them. */
  points: Point[];
  isPaired: boolean;
  isScratch: boolean;
  size: Curves;
  /** Where more of them are live at once in a larger batch: the factor on their number. */
  number: Curves | null;
}

/** One run's order of events, with each size as a function of the batch. */
export class BatchModel {
  readonly run: BatchRun;
  readonly kinds: Kind[];
  private readonly kindOfRequest: Kind[] = [];

  /** The first partner is the furthest, and a second one checks it. */
  constructor(run: BatchRun, partners: readonly BatchRun[]) {
    this.run = run;
    const [own, ...others] = [run, ...partners].map(requestsOf);
    const found = others.map((other) => partnersOf(own, other));
    const sizes = others.map(({ list }) => new Set(list.map(({ bytes }) => bytes)));
    // Two sizes may be one in the other run, so this run's requests are counted under their sizes there.
    const tallies = others.map((other, at) => [tallyOf(own, found[at]), tallyOf(other, [])]);
    const groups = groupBy(own.list.keys(), (at) =>
      [own.list[at].bytes, found.map((each) => each[at]), own.list[at].op].join(),
    );
    this.kinds = Array.from(groups.values(), (indexes) => {
      const { op, bytes } = own.list[indexes[0]];
      // An op that the other run lacks has mostly taken over the buffer of another, whose size is there.
      const theirs = others.map(
        ({ batch }, at) =>
          found[at][indexes[0]] ?? [bytes, (bytes * batch) / own.batch].find((size) => sizes[at].has(size)),
      );
      const points: Point[] = [[own.batch, bytes]];
      for (const [at, size] of theirs.entries())
        if (size !== undefined) points.push([others[at].batch, size]);
      const counts = theirs.map((size, at) => tallies[at].map((tally) => tally.get(`${size} ${op}`)));
      const kind: Kind = {
        op,
        bytes: bytes * indexes.length,
        requests: indexes.length,
        points,
        isPaired: found[0][indexes[0]] !== null,
        isScratch: indexes.every((at) => own.list[at].isScratch),
        size: curvesOf(points, run.trace.programs.length > 0),
        number: numberOf(own.batch, others, counts),
      };
      for (const at of indexes) this.kindOfRequest[at] = kind;
      return kind;
    });
  }

  /** The share of the requested bytes that is in some kinds. */
  shareOf(counts: (kind: Kind) => boolean): number {
    return (
      sumOf(this.kinds.filter(counts), ({ bytes }) => bytes) / (sumOf(this.kinds, ({ bytes }) => bytes) || 1)
    );
  }

  /** The run's events with the sizes of another batch. Addresses and shapes would be wrong, and are left out. */
  traceAt(batch: number, which: "likely" | "most" = "likely"): Trace {
    const { trace } = this.run;
    let request = 0;
    const next = (bytes: number): number => {
      const { size, number } = this.kindOfRequest[request++];
      // More requests are stood in for by larger ones.
      const predicted = size[which](batch) * (number?.[which](batch) ?? 1);
      return bytes === 0 ? 0 : Math.min(MAX_SIZE, Math.max(1, Math.round(predicted)));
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

interface Count {
  total: number;
  live: number;
  mostLive: number;
}

/** More steps raise the total, and threads the number that are live at once. Only a request for each example raises both. */
function numberOf(
  batch: number,
  others: readonly Requests[],
  counts: (Count | undefined)[][],
): Curves | null {
  const [[own, far]] = counts;
  if (!own || !far) return null;
  const way = Math.sign(others[0].batch - batch);
  if (way * (far.total - own.total) <= 0 || way * (far.mostLive - own.mostLive) <= 0) return null;
  const points = counts.flatMap(([here, there], at): Point[] =>
    here && there ? [[others[at].batch, (own.mostLive * there.mostLive) / here.mostLive]] : [],
  );
  const curves = curvesOf([[batch, own.mostLive], ...points]);
  const factor = (which: "likely" | "most") => (at: number) => Math.max(1, curves[which](at)) / own.mostLive;
  const mayBeChance = Math.abs(far.mostLive - own.mostLive) <= CHANCE_REQUESTS;
  return { ...curves, likely: mayBeChance ? () => 1 : factor("likely"), most: factor("most") };
}

/** By size and op. */
function tallyOf(
  { list, frees }: Requests & { frees: number[][] },
  sizes: readonly (number | null)[],
): Map<string, Count> {
  const counts = new Map<string, Count>();
  const ofRequest = list.map(({ op, bytes }, at) => {
    const key = `${sizes[at] ?? bytes} ${op}`;
    if (!counts.has(key)) counts.set(key, { total: 0, live: 0, mostLive: 0 });
    return counts.get(key) as Count;
  });
  ofRequest.forEach((count, at) => {
    for (const freed of frees[at] ?? []) ofRequest[freed].live--;
    count.total++;
    count.mostLive = Math.max(count.mostLive, ++count.live);
  });
  return counts;
}

/** In the order in which `traceAt` takes them, with those that are freed just before each. */
function requestsOf({ batch, trace }: BatchRun): Requests & { frees: number[][] } {
  const { start, labels } = trace;
  const list: Request[] = start ? [{ op: UNKNOWN_STRETCH, bytes: start.unknownBytes }] : [];
  const [bySlot, frees]: [number[], number[][]] = [[], []];
  for (const { slot, bytes } of start?.blocks ?? [])
    bySlot[slot] = list.push({ op: OLDER_THAN_TRACE, bytes }) - 1;
  for (const { kind, slot, bytes, op, length } of trace.batches()) {
    for (let index = 0; index < length; index++) {
      if (kind[index] === ALLOC)
        bySlot[slot[index]] =
          list.push({ op: steadyName(labels.origin(op[index])?.path), bytes: bytes[index] }) - 1;
      if (kind[index] !== FREE) continue;
      frees[list.length] ??= [];
      frees[list.length].push(bySlot[slot[index]]);
    }
  }
  markScratch(list, frees);
  return { batch, list, frees };
}

function markScratch(list: Request[], frees: number[][]): void {
  for (const [next, freed] of frees.entries())
    for (let at = next - 1; at >= next - MOST_SCRATCH_REQUESTS && freed?.includes(at); at--)
      list[at].isScratch = true;
}
