import type { Settings } from "../families/settings.js";
import type { SharedTrace } from "../model/shared.js";
import type { Trace } from "../model/trace.js";
import { type Search, searchLimits } from "../questions/fit/search/search.js";
import { sweepRow } from "../questions/sweep/sweep.js";

export type Tasks = typeof TASKS;

export interface Job {
  task: keyof Tasks;
  shared: SharedTrace;
  inputs: unknown[];
  /** The index of the next input that no thread has taken. */
  next: Int32Array;
  /** How many replays all the threads have done. */
  replays: Int32Array;
}

const TASKS = {
  sweep(mix: Settings, trace: Trace, onReplay: () => void) {
    const row = sweepRow(trace, mix);
    onReplay();
    return row;
  },
  search: (search: Search, trace: Trace, onReplay: () => void) => searchLimits(trace, search, onReplay),
};

/** Takes inputs for as long as any are left, and yields each one's index and result. */
export function* takeInputs(
  { task, inputs, next, replays }: Job,
  trace: Trace,
  onProgress?: (replays: number) => void,
): Generator<[number, unknown]> {
  const onReplay = (): void => {
    const count = Atomics.add(replays, 0, 1) + 1;
    onProgress?.(count);
  };
  for (let index = Atomics.add(next, 0, 1); index < inputs.length; index = Atomics.add(next, 0, 1))
    yield [index, TASKS[task](inputs[index] as never, trace, onReplay)];
}
