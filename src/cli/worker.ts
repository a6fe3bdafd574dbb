import { parentPort, workerData } from "node:worker_threads";
import { traceOfShared } from "../model/shared.js";
import { type Job, takeInputs } from "./tasks.js";

const job: Job = workerData;
for (const answer of takeInputs(job, traceOfShared(job.shared))) parentPort?.postMessage(answer);
