import { sumOf } from "../../../base/arrays.js";
import { GiB, MiB } from "../../../base/units.js";
import type { Verdict } from "../../../model/cause.js";
import { splitIntoRegions } from "../../../model/chunks.js";
import { pilesOf, rangeOf, type Snapshot } from "../../../model/snapshot.js";
import type { Target } from "../settings/targets.js";
import { type LeadId, mostMemory } from "../verdict/leads.js";
import type { Judgement } from "../verdict/verdict.js";

/** What the tips are chosen by. */
export interface Case {
  snapshot: Snapshot;
  cause: Judgement;
  /** Null for a GPU. */
  host: Target["host"];
}

const OPTIMIZER =
  /(?:^|\/)(?:Adam(?:W|ax)?|Nadam|RMSprop|Ada(?:grad|delta|factor)|Ftrl|Lamb|Lion|Momentum)(?:_\d{1,4})?(?:\/|$)|ResourceApply/i;

export const leads = (id: LeadId) => (at: Case) => at.cause.leads.includes(id);
export const is = ({ cause }: Case, ...verdicts: Verdict[]): boolean => verdicts.includes(cause.verdict);
export const isNoLog = ({ snapshot }: Case): boolean => snapshot.source !== "log";
export const hasFailed = (at: Case): boolean => !is(at, "fits") && !(is(at, "unknown") && isNoLog(at));
/** Whether it is TensorFlow's or JAX's own BFC, whose settings the tips name. */
export const isBfc = ({ snapshot: { clues } }: Case): boolean => !clues.otherAllocator && !clues.runtime;
export const isGpuBfc = (at: Case): boolean => isBfc(at) && !at.host;
/** Whether a lead names a fault in the program, which no setting mends. A pile may be one step's activations, so it is none. */
export const isBug = leads("impossible-request");
export const isCardFull = leads("card-full");
export const isInOptimizer = ({ snapshot: { op } }: Case): boolean =>
  OPTIMIZER.test(op ?? "") && !/gradient(?:s|_tape)/.test(op ?? "");
export const isForWeights = ({ snapshot: { clues, op } }: Case): boolean =>
  clues.copy === "weights" || Boolean(op?.includes("/Initializer/"));
export const lacksReport = (at: Case): boolean =>
  is(at, "unknown") && !isNoLog(at) && isBfc(at) && !isCardFull(at);
export const mayBeTemporaries = ({ framework, clues }: Snapshot): boolean =>
  framework === "jax" || clues.isFromXla === true;

/** XLA lists the buffers of whichever program failed, even a tiny one that only found the pool full. */
export function hasLargeProgram({ snapshot }: Case): boolean {
  const { peakBuffers, programBytes } = snapshot.clues;
  const limit = rangeOf(snapshot, "limit")?.[0];
  const bytes = programBytes?.[1] ?? sumOf(peakBuffers ?? [], (buffer) => buffer.bytes);
  return peakBuffers !== undefined && bytes >= (limit === undefined ? GiB / 2 : limit / 10);
}

/** Anything smaller is hardly a whole data set. */
const LEAST_DATA_SET = 256 * MiB;

/** The size of a large live chunk that takes over half of the limit; 0 if there is none. */
export function dominantSize({ snapshot }: Case): number {
  const size = pilesOf(snapshot)[0]?.size ?? 0;
  return size > Math.max(LEAST_DATA_SET, mostMemory(snapshot) / 2) ? size : 0;
}

/** The bytes in regions that nothing keeps alive. */
export function emptyBytes({ snapshot: { complete, chunks } }: Case): number {
  const regions = splitIntoRegions(complete && chunks ? chunks : []);
  const empty = regions.filter((region) => regions.length > 1 && !region.some(({ inUse }) => inUse));
  return sumOf(empty.flat(), ({ size }) => size);
}
