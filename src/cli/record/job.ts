import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants as files, statSync } from "node:fs";
import { constants } from "node:os";
import { delimiter, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { isatty } from "node:tty";
import { Companion, SIGNALS, type Signal } from "./companion.js";
import { inheritedDescriptors } from "./descriptors.js";
import { ErrorCopy } from "./error-copy.js";

/** A signal that the companion hears within this time of this process was sent to both. */
const SAME_SIGNAL_MS = 250;
/** How long the log waits for the processes that a job leaves behind. */
const LAST_OUTPUT_MS = 500;
const POLL_MS = 10;

export interface JobEnd {
  /** As a shell gives it: 128 and the signal's number, for a job that was killed. */
  status: number;
  signal: NodeJS.Signals | null;
}

export interface JobOptions {
  env: NodeJS.ProcessEnv;
  logPath: string;
  /** Where a named pipe can be made. */
  pipePath: string;
  onLogCut(error: unknown): void;
  onSignal(signal: Signal): void;
  /** Whether a process that the job has left behind is worth waiting for. */
  isAnyBusy(): boolean;
}

export function canRun(program: string): boolean {
  const folders = program.includes("/") ? ["."] : (process.env.PATH ?? "").split(delimiter);
  return folders.some((folder) => {
    try {
      accessSync(resolve(folder, program), files.X_OK);
      return statSync(resolve(folder, program)).isFile();
    } catch {
      return false;
    }
  });
}

/** Runs a command as if it had been typed, and keeps a copy of its standard error. */
export async function runJob(command: string[], options: JobOptions): Promise<JobEnd> {
  const inherited = inheritedDescriptors();
  const copy = new ErrorCopy(options.pipePath, options.logPath, options.onLogCut);
  const heardAt = new Map<Signal, number>();
  const companion = await Companion.start(command, copy.spareEnd, options.logPath, (signal) =>
    heardAt.set(signal, performance.now()),
  );
  // Node undoes nohup as it starts. With no terminal there is nothing to hang up, so it is done again.
  const [program, ...args] = [0, 1, 2].some(isatty) ? command : ["nohup", "--", ...command];
  const others = Array.from({ length: Math.max(2, ...inherited) - 2 }, (_, at) =>
    inherited.includes(at + 3) ? at + 3 : null,
  );
  const forward = async (signal: Signal): Promise<void> => {
    const sentAt = performance.now();
    options.onSignal(signal);
    await setTimeout(SAME_SIGNAL_MS);
    // An answer that came while this process was held up is read first.
    await setTimeout(POLL_MS);
    const wasShared = (heardAt.get(signal) ?? -Infinity) > sentAt - SAME_SIGNAL_MS;
    if (!wasShared || leadsOwnGroup(job)) job.kill(signal);
  };
  for (const signal of SIGNALS) process.on(signal, forward);
  const job = spawn(program, args, {
    env: options.env,
    stdio: ["inherit", "inherit", copy.writingEnd, ...others.map((descriptor) => descriptor ?? "ignore")],
  });
  copy.dropEnds();
  try {
    const [code, signal] = (await once(job, "exit")) as [number | null, NodeJS.Signals | null];
    copy.hurry();
    for (let waited = 0; copy.isOpen && (waited < LAST_OUTPUT_MS || options.isAnyBusy()); waited += POLL_MS)
      await setTimeout(POLL_MS);
    return { status: code ?? 128 + constants.signals[signal as NodeJS.Signals], signal };
  } finally {
    // The diagnosis may be interrupted, but not by a hangup that the job has outlived.
    for (const signal of SIGNALS) if (signal !== "SIGHUP") process.off(signal, forward);
    copy.close();
    companion.release();
  }
}

/** A job such as `timeout` leaves the process group, and then hears nothing that is sent to it. */
function leadsOwnGroup({ pid }: ChildProcess): boolean {
  return pid !== undefined && isAlive(-pid);
}

/** For a process or, with a minus, a group. */
export function isAlive(id: number): boolean {
  try {
    return process.kill(id, 0);
  } catch {
    return false;
  }
}
