import { parentPort, workerData } from "node:worker_threads";
import type { Settings } from "../families/settings.js";
import { type SharedTrace, traceOfShared } from "../model/shared.js";
import { type Search, searchLimits } from "../questions/fit/search/search.js";
import { sweepRow } from "../questions/sweep/sweep.js";

export type Tasks = typeof TASKS;

export interface Job {
  task: keyof Tasks;
  shared: SharedTrace;
  inputs: unknown[];
  /** The index of the next input that no worker has taken. */
  next: Int32Array;
  /** How many replays all the workers have done. */
  replays: Int32Array;
}

const { task, shared, inputs, next, replays }: Job = workerData;
const trace = traceOfShared(shared);
const countReplay = (): void => void Atomics.add(replays, 0, 1);

const TASKS = {
  sweep(mix: Settings) {
    const row = sweepRow(trace, mix);
    countReplay();
    return row;
  },
  search: (search: Search) => searchLimits(trace, search, countReplay),
};

for (let index = Atomics.add(next, 0, 1); index < inputs.length; index = Atomics.add(next, 0, 1)) {
  parentPort?.postMessage([index, TASKS[task](inputs[index] as never)]);
}
