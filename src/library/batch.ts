import { badOption, quote } from "../base/errors.js";
import type { Trace } from "../model/trace.js";
import { type BatchOptions, predictBatch, predictTrace } from "../questions/batch/batch.js";
import type { BatchRun } from "../questions/batch/model.js";
import type { BatchPrediction } from "../questions/batch/prediction.js";
import type { Evidence, OnNote } from "../questions/run/evidence.js";
import { chooseTrace, tracesIn } from "../questions/run/run.js";
import { allNamed, gather, type Input } from "./input.js";

/** A run of a job, and its batch size. */
export interface BatchInput {
  batch: number;
  trace: Input | readonly Input[];
}

/** Predicts the largest batch that fits a limit, or what one batch needs: the value of `batch --json`. */
export async function batch(runs: readonly BatchInput[], options: BatchOptions): Promise<BatchPrediction> {
  return predictBatch(await readRuns(runs), options);
}

/** The trace that some runs predict for another batch size, to replay or to write. */
export async function batchTrace(runs: readonly BatchInput[], size: number): Promise<Trace> {
  return predictTrace(await readRuns(runs), size);
}

function readRuns(runs: readonly BatchInput[]): Promise<BatchRun[]> {
  if (!Array.isArray(runs)) throw badOption("expected a list of runs, each with a batch and a trace");
  return batchRuns(runs, (run) => gather(allNamed(run?.trace, `the run at batch ${quote(run?.batch)}`), {}));
}

export async function batchRuns<Given extends { batch: number }>(
  runs: readonly Given[],
  open: (run: Given) => Promise<Evidence>,
  onNote?: OnNote,
): Promise<BatchRun[]> {
  const read: BatchRun[] = [];
  for (const run of runs)
    read.push({ trace: chooseTrace(tracesIn(await open(run)), onNote).trace, batch: run.batch });
  return read;
}
