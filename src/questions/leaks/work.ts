import { firstIndexWhere, largestOf, present } from "../../base/arrays.js";
import { roundUpTo } from "../../base/units.js";
import { familyOf } from "../../families/families.js";
import type { Trace } from "../../model/trace.js";
import { BEFORE_TRACE, type Placements, recordedPlacements } from "../replay/placements.js";

/** The ops with which TensorFlow and Keras make a variable and fill it, or prepare a function. */
const BUILDS_VARIABLES =
  /^(?:__inference_\w*|_EagerConst|Add(?:V2)?|Assign\w*|BroadcastTo|Cast|Const|DiagPart|Fill|FloorMod|Identity|Mul|OnesLike|Pack|Qr|\w{0,20}Random\w{0,40}|Reshape|SameWorkerRecvDone|ScratchBuffer|Sign|Sub|Transpose|\w{0,30}TruncatedNormal\w{0,20}|Var\w*Op|ZerosLike)$/;
/** A swing of the demand counts as a step if it is this share of the deepest fall. */
const STEP_SWING = 0.4;

/** A trace's allocations, each known by its index, and what was going on between any two of them. */
export class Work {
  readonly trace: Trace;
  readonly all: Placements;
  /** The first allocation that the trace itself makes, and its last. */
  readonly first: number;
  readonly last: number;
  readonly hasNames: boolean;
  /** The op of each, even where `all` has none to go by. */
  readonly origins: Int32Array;
  /** Each request, rounded. A chunk's own size would not do, as its padding comes and goes. */
  readonly bytes: Float64Array;
  /** Running totals over the allocations: their bytes, and how many were made by ops that compute. */
  private readonly bytesBefore: Float64Array;
  private readonly computingBefore: Int32Array;
  /** How many allocations are live just before each one is made. */
  readonly liveBefore: Int32Array;
  private readonly madeBeforeFree: Int32Array;

  constructor(trace: Trace) {
    const all = recordedPlacements(trace);
    [this.trace, this.all, this.last] = [trace, all, all.length - 1];
    this.first = firstIndexWhere(all.length, (at) => all.start[at] !== BEFORE_TRACE);
    this.origins = all.op.slice();
    // JAX names a request by its program. Layers being built share that name as steps do, so it only labels a pile.
    if (trace.framework === "jax" && trace.programs.length > 0) all.op.fill(0);
    this.hasNames = all.op.some((op) => op !== 0);
    this.bytes = all.requested.map((bytes) => roundUpTo(bytes, familyOf(trace).grain));
    this.bytesBefore = new Float64Array(all.length + 1);
    this.computingBefore = new Int32Array(all.length + 1);
    this.liveBefore = new Int32Array(all.length);
    this.madeBeforeFree = new Int32Array(all.length).fill(all.length);
    const computes = new Map<number, boolean>([[0, !this.hasNames]]);
    let [live, at] = [this.first, this.first];
    for (let event = 0; event < trace.events; event++) {
      if (all.ofEvent[event] < 0) continue;
      if (all.start[all.ofEvent[event]] !== event) {
        this.madeBeforeFree[all.ofEvent[event]] = at;
        live--;
        continue;
      }
      if (!computes.has(all.op[at])) computes.set(all.op[at], !BUILDS_VARIABLES.test(this.opOf(at) ?? ""));
      this.bytesBefore[at + 1] = this.bytesBefore[at] + this.bytes[at];
      this.computingBefore[at + 1] = this.computingBefore[at] + Number(computes.get(all.op[at]));
      this.liveBefore[at++] = live++;
    }
  }

  opOf(at: number): string | null {
    return this.trace.labels.text(this.all.op[at]) ?? null;
  }

  /** How many allocations had been made when this one was freed; Infinity if none came after that. */
  freedAt(at: number): number {
    return this.madeBeforeFree[at] > this.last ? Infinity : this.madeBeforeFree[at];
  }

  /** The bytes of the allocations after `from`, up to and with `to`. */
  bytesBetween(from: number, to: number): number {
    return this.bytesBefore[to + 1] - this.bytesBefore[from + 1];
  }

  /** Whether more than the making of variables went on: something was computed, and something freed. */
  worksBetween(from: number, to: number): boolean {
    const frees = to - from - (this.liveBefore[to] - this.liveBefore[from]);
    return frees > 0 && this.computingBefore[to + 1] > this.computingBefore[from + 1];
  }

  /** The values that a column takes from one allocation to another. */
  labelsBetween(column: "op" | "step", from: number, to: number): Set<number> {
    return new Set(this.all[column].subarray(from, to + 1));
  }

  opsBetween(from: number, to: number): string[] {
    return present([...this.labelsBetween("op", from, to)].map((label) => this.trace.labels.text(label)));
  }

  /** By the bytes allocated, of which compiling and building take few, however many events they have. */
  isMostOfTheTrace(from: number, to: number): boolean {
    return this.bytesBetween(from, to) >= this.bytesBetween(this.first, this.last) / 2;
  }

  /** About how often the work repeats. A step id marks any function call, so that count alone would be far too high. */
  countSteps(): number {
    const { all, first, last } = this;
    const levels = new Float64Array(last < first ? 0 : all.start[last] + 1);
    let level = 0;
    for (let event = 0; event < levels.length; event++) {
      const at = all.ofEvent[event];
      if (at >= 0) level += all.start[at] === event ? this.bytes[at] : -this.bytes[at];
      levels[event] = level;
    }
    const bytesByOp = new Map<number, number>();
    for (let at = first; at <= last; at++)
      if (this.computingBefore[at + 1] > this.computingBefore[at])
        bytesByOp.set(all.op[at], (bytesByOp.get(all.op[at]) ?? 0) + this.bytes[at]);
    const most = largestOf(bytesByOp.values(), Number);
    const calls = new Set(all.step.filter((_, at) => bytesByOp.get(all.op[at]) === most));
    const hasCalls = this.labelsBetween("step", first, last).size > 1 && calls.size > 0;
    return Math.min(countSwings(levels), hasCalls ? calls.size : Infinity);
  }
}

function countSwings(levels: Float64Array): number {
  let [high, deepest] = [-Infinity, 0];
  for (const level of levels) {
    high = Math.max(high, level);
    deepest = Math.max(deepest, high - level);
  }
  const swing = Math.max(1, STEP_SWING * deepest);
  let [rises, isRising, turn] = [0, false, 0];
  for (const level of levels) {
    turn = isRising ? Math.max(turn, level) : Math.min(turn, level);
    if (Math.abs(level - turn) < swing) continue;
    [isRising, turn] = [!isRising, level];
    if (isRising) rises++;
  }
  return rises;
}
