import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { shareTrace } from "../model/shared.js";
import type { Trace } from "../model/trace.js";
import { PACKAGE } from "./files.js";
import type { Job, Tasks } from "./worker.js";

const POLL_MS = 120;

/** Does a task on a trace once for each input. The main thread only waits, so Ctrl-C ends the process, and the workers with it, at once. */
export async function onWorkers<Name extends keyof Tasks>(
  task: Name,
  trace: Trace,
  inputs: Parameters<Tasks[Name]>[0][],
  { jobs, onProgress }: { jobs: number; onProgress: (replays: number) => void },
): Promise<ReturnType<Tasks[Name]>[]> {
  const counter = (): Int32Array => new Int32Array(new SharedArrayBuffer(4));
  const workerData: Job = { task, shared: shareTrace(trace), inputs, next: counter(), replays: counter() };
  const results: ReturnType<Tasks[Name]>[] = [];
  const workers = Array.from({ length: Math.min(jobs, inputs.length) }, () =>
    new Worker(new URL("dist/cli/worker.js", PACKAGE), { workerData }).on("message", ([index, result]) => {
      results[index] = result;
    }),
  );
  const timer = setInterval(() => onProgress(Atomics.load(workerData.replays, 0)), POLL_MS);
  await Promise.all(workers.map((worker) => once(worker, "exit"))).finally(() => clearInterval(timer));
  return results;
}
