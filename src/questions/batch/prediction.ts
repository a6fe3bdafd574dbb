import type { Range } from "../../base/range.js";
import type { Settings } from "../../families/settings.js";
import type { WayName } from "../../families/types.js";
import type { SettingSources } from "../../model/family.js";

/** What one batch size needs. A range spans the runs, whose orders of events differ. */
export interface BatchNeed extends Record<`${WayName}Range`, Range | null> {
  batch: number;
  /** The peak of demand, as the runs predict it on average. */
  lowerBound: number;
  /** The safe limit, likewise: for the way to run that was asked for, or else the first. Null if none works. */
  limit: number | null;
  /** The limit to use: the most that the runs allow, with a tenth of it spare. Null if they support none. */
  cautiousLimit: number | null;
  lowerBoundRange: Range;
  /** The safe limits of each way to run. Each is also a field of its own, such as `growthRange`. */
  ways: { title: string; range: Range | null }[];
}

/** An estimate of how a job's memory follows its batch size. */
export interface BatchPrediction {
  headline: string;
  /** With a limit: up to this, every batch fits in every run's order of events. 0 if none does. */
  largestBatch: number | null;
  /** The same for the worst order and the best. */
  largestBatchRange: Range | null;
  /** The batch to use, which leaves a tenth of the limit spare at the most that the runs allow. */
  cautiousBatch: number | null;
  /** The batch at which one more run would take the answer further; null if none is needed. */
  nextBatch: number | null;
  at: BatchNeed | null;
  /** For each run: the share of its requested bytes that was paired with another run's. */
  runs: { batch: number; events: number; pairedShare: number }[];
  /** With three runs or more: the peak of demand of the largest, and what the two smallest predict for it; and how many sizes follow no line or power. */
  check: { batch: number; recordedBytes: number; predictedBytes: number; bentSizes: number } | null;
  settings: Settings;
  settingSources: SettingSources;
  settingsLine: string;
  notes: string[];
}

export const MAX_BATCH = 2 ** 24;
