import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { shareTrace } from "../model/shared.js";
import type { Trace } from "../model/trace.js";
import { PACKAGE } from "./files.js";
import { type Job, type Tasks, takeInputs } from "./tasks.js";

const POLL_MS = 120;

/** Does a task on a trace once for each input. This thread is one of the `jobs`, so a short task need not wait for a worker to start. */
export async function onWorkers<Name extends keyof Tasks>(
  task: Name,
  trace: Trace,
  inputs: Parameters<Tasks[Name]>[0][],
  { jobs, onProgress }: { jobs: number; onProgress: (replays: number) => void },
): Promise<ReturnType<Tasks[Name]>[]> {
  const counter = (): Int32Array => new Int32Array(new SharedArrayBuffer(4));
  const workerData: Job = { task, shared: shareTrace(trace), inputs, next: counter(), replays: counter() };
  const results: unknown[] = [];
  const keep = ([index, result]: [number, unknown]): void => {
    results[index] = result;
  };
  const exits = Array.from({ length: Math.min(jobs, inputs.length) - 1 }, () =>
    once(new Worker(new URL("dist/cli/worker.js", PACKAGE), { workerData }).on("message", keep), "exit"),
  );
  for (const answer of takeInputs(workerData, trace, onProgress)) keep(answer);
  const timer = setInterval(() => onProgress(Atomics.load(workerData.replays, 0)), POLL_MS);
  await Promise.all(exits).finally(() => clearInterval(timer));
  return results as ReturnType<Tasks[Name]>[];
}
