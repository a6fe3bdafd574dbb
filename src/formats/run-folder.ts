import { present } from "../base/arrays.js";
import { capitalized } from "../base/units.js";
import type { CardReadings } from "../model/card.js";

/** What `bfc-sim record` leaves in its folder. */
export const RUN_FOLDER = {
  log: "stderr.log",
  progress: "progress.txt",
  profiles: "profiles",
  dumps: "dumps",
};
/** What a line of the progress file may be about, besides a process: the job's end, its log, a signal to stop, and the GPU. */
export const SUBJECTS = { job: "job", log: "log", signal: "signal", card: "card" };

/** The profiler logs this as it starts, which shows that the framework's log reaches the folder. */
export const PROFILER_LOG = "Profiler session";

/** What is known of the folder's own log. */
export type LogState = "whole" | "elsewhere" | "unread";

/** How far a recording got. */
export interface RunProgress {
  /** Whether the log would show any failure that the job had. */
  isLogWhole: boolean;
  /** How the job ended, unless it ended well. */
  ending: string | null;
  /** What the folder lacks, in sentences. */
  notes: string[];
  card: CardReadings;
  /** Why a process's profile may stop before the job's work was done, as a clause; null if it does not. */
  cutShort(process: string): string | null;
}

const WENT_ON = "and the job went on unrecorded";
/** The ways in which profiling stops while the job goes on: a clause, and what to do about it. */
const EARLY_STOPS = new Map([
  [
    "timed-out",
    ["profiling stopped at its time limit", "With a higher --seconds, or none, record keeps more of it."],
  ],
  ["too-large", ["profiling stopped before the profile grew too large to be written", ""]],
  ["short-of-memory", ["profiling stopped while the host still had the memory to write the profile", ""]],
  [
    "displaced",
    [
      "the job started a profiler of its own",
      "That profile may hold the rest; turn it off to record the whole run.",
    ],
  ],
]);
/** How a process may end badly, behind a launcher that hides it. */
const PROCESS_ENDINGS = new Map([
  ["raised", "the job raised "],
  ["signalled", "the job was stopped by "],
  ["exited", "the job exited with "],
]);
const NEVER_STARTED =
  "No profile was recorded: the job never imported TensorFlow, used JAX or used a GPU in PyTorch, or it ran Python with -E, -I or -S, or with a PYTHONPATH of its own.";
const LOG_ELSEWHERE =
  "The job sent its standard error elsewhere, so the folder cannot show whether it failed. Give that log beside the folder.";
export const NO_EVENTS =
  "The profile has no memory events, so the job did not use BFC, or used it only in a process forked after the import. TensorFlow on a CPU needs record --cpu, and JAX on a CPU has no BFC. On a GPU, leave TF_GPU_ALLOCATOR and XLA_PYTHON_CLIENT_ALLOCATOR unset.";

const sentence = (clause: string): string => `${capitalized(clause)}.`;

/** Each line names its subject, and says what became of it. The last line about each counts. */
function statesIn(text: string): Map<string, string[]> {
  const lines = text.split("\n").map((line) => line.trim().split(/\s+/));
  return new Map(lines.filter((words) => words.length > 1).map(([name, ...words]) => [name, words]));
}

/** The ids of the processes that have begun to write a profile, and have not finished. */
export function processesWriting(progress: string): number[] {
  return [...statesIn(progress)].flatMap(([name, [state]]) =>
    state === "writing" ? Number(name.split("-").at(-1)) : [],
  );
}

export function readProgress(text: string, log: LogState): RunProgress {
  const states = statesIn(text);
  const processes = [...states].filter(([name]) => !Object.values(SUBJECTS).includes(name));
  const [how, status] = states.get(SUBJECTS.job) ?? [];
  const ending = endingOf(how, status, states.get(SUBJECTS.signal)?.[0]);
  const cut = states.get(SUBJECTS.log);
  const notes = present([
    how === "killed" &&
      status === "SIGKILL" &&
      "The system sends SIGKILL when the machine's own memory runs out.",
    cut &&
      `The recording is incomplete: ${RUN_FOLDER.log} could not be written to its end${cut[1] ? ` (${cut[1]})` : ""}, so it cannot show whether the job ran out of memory.`,
    log === "unread" &&
      `The recording is incomplete: without ${RUN_FOLDER.log}, it cannot show whether the job ran out of memory.`,
    processes.length === 0 && NEVER_STARTED,
    log === "elsewhere" && !cut && processes.some(([name]) => name.startsWith("tensorflow")) && LOG_ELSEWHERE,
    ...processes.map(([name, words]) => processNote(name, words)),
  ]);
  return {
    isLogWhole:
      !cut &&
      (how === "exited" || how === "killed") &&
      (log === "whole" || (processes.length === 0 && log !== "unread")),
    ending: ending && sentence(ending),
    notes: [...new Set(notes)],
    card: cardIn(text),
    cutShort(process) {
      const [state, detail] = states.get(process) ?? [];
      const lost = processes.find(([, [last]]) => last === "started" || last === "writing");
      const unseen =
        PROCESS_ENDINGS.get(state)?.concat(detail) ?? (lost && `the process ${lost[0]} did not finish`);
      return present([EARLY_STOPS.get(state)?.[0], ending ?? unseen]).join(", and ") || null;
    },
  };
}

/** Each process notes its card's total and free bytes. The processes of one job may share a card, so only a lone reading tells what was free. */
function cardIn(text: string): CardReadings {
  const [first, ...others] = text.matchAll(/^card (\d{1,15}) (\d{1,15})\s*$/gm);
  if (!first || others.some((other) => other[1] !== first[1])) return {};
  return { deviceBytes: Number(first[1]), ...(others.length === 0 && { freeAtEnd: Number(first[2]) }) };
}

/** How the job ended, unless it ended well. */
function endingOf(how: string | undefined, status: string, signal: string | undefined): string | null {
  if (how === "killed") return `the job was killed by ${status}`;
  if (how !== "exited") return "the job is still running, or its end was not recorded";
  if (signal) return `the job was told to stop by ${signal}`;
  return status === "0" ? null : `the job exited with ${status}`;
}

function processNote(name: string, [state, ...detail]: string[]): string | null {
  const stop = EARLY_STOPS.get(state);
  if (stop) return `${sentence(`${stop[0]}, ${WENT_ON}`)} ${stop[1]}`.trim();
  if (state === "failed") return `The profiler failed: ${detail.join(" ")}`;
  if (state !== "started" && state !== "writing") return null;
  return `The process ${name} has not written its profile, as happens after a crash or SIGKILL. With record --seconds it is written sooner.`;
}
