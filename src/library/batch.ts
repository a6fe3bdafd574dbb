import { badOption, quote } from "../base/errors.js";
import type { Trace } from "../model/trace.js";
import {
  type BatchOptions,
  type BatchPrediction,
  predictBatch,
  predictTrace,
} from "../questions/batch/batch.js";
import type { BatchRun } from "../questions/batch/model.js";
import { type Input, named, Opened } from "./input.js";

/** A run of a job, and its batch size. */
export interface BatchInput {
  batch: number;
  trace: Input;
}

/** Predicts the largest batch that fits a limit, or what one batch needs: the value of `batch --json`. */
export async function batch(runs: readonly BatchInput[], options: BatchOptions): Promise<BatchPrediction> {
  return predictBatch(await tracesIn(runs), options);
}

/** The trace that some runs predict for another batch size, to replay or to write. */
export async function batchTrace(runs: readonly BatchInput[], size: number): Promise<Trace> {
  return predictTrace(await tracesIn(runs), size);
}

async function tracesIn(runs: readonly BatchInput[]): Promise<BatchRun[]> {
  if (!Array.isArray(runs)) throw badOption("expected a list of runs, each with a batch and a trace");
  const read: BatchRun[] = [];
  for (const run of runs) {
    const opened = await Opened.from(named(run?.trace, `the run at batch ${quote(run?.batch)}`));
    read.push({ batch: run.batch, trace: opened.trace() });
  }
  return read;
}
