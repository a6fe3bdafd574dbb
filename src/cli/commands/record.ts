import {
  appendFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  rmSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Command } from "commander";
import { badOption, messageOf } from "../../base/errors.js";
import { processesWriting, RUN_FOLDER, SUBJECTS } from "../../formats/run-folder.js";
import { diagnose } from "../../questions/inspect/diagnosis.js";
import { fileError, PACKAGE, statOf } from "../files.js";
import { countFlag, pathFlag, withExamples } from "../flags.js";
import { loadRun } from "../load-run.js";
import { canRun, isAlive, type JobEnd, runJob } from "../record/job.js";
import { killStuckProcesses } from "../record/stuck.js";
import { print, warn, withoutColour, wrapped } from "../terminal.js";
import { answerView } from "../views/answer-view.js";

/** What a shell exits with when it cannot run a command. */
const CANNOT_RUN = 127;
const CPU_ON_BFC = { TF_CPU_ALLOCATOR_USE_BFC: "true", TF_ENABLE_ONEDNN_OPTS: "0" };
const HOOK = fileURLToPath(new URL("src/cli/record/hook", PACKAGE));

interface RecordFlags {
  output: string;
  seconds?: number;
  cpu?: boolean;
}

export function addRecordCommand(program: Command): void {
  const command = program
    .command("record")
    .description("run a TensorFlow, JAX or PyTorch job unchanged, and keep its profile, log and dumps")
    .usage("-o <dir> [options] -- <command...>")
    .argument("<command...>", "the job, after --")
    .requiredOption("-o, --output <dir>", "a new or empty folder", pathFlag)
    .option(
      "--seconds <n>",
      "stop profiling after this long, and let the job go on (default: only when the profile grows too large)",
      countFlag,
    )
    .option("--cpu", "put a TensorFlow job that runs on a CPU on the BFC allocator")
    .showHelpAfterError("(the job's own flags go after --)")
    .action(record);
  withExamples(command, "record -o recorded -- python train.py");
}

async function record(command: string[], flags: RecordFlags): Promise<void> {
  const { output } = flags;
  if (flags.seconds === 0) throw badOption("--seconds must be at least 1");
  if (process.platform === "win32") throw badOption("record needs Linux, macOS or WSL");
  makeEmptyFolder(output);
  if (!canRun(command[0])) {
    warn(`bfc-sim: cannot run ${command[0]}: no such program, or it is not executable`);
    process.exitCode = CANNOT_RUN;
    return;
  }
  const temporary = temporaryFolder();
  const { status, signal } = await runInto(command, flags, temporary)
    .catch((error) => Promise.reject(fileError(error, output)))
    .finally(() => rmSync(temporary, { recursive: true, force: true }));
  process.exitCode = status;
  // Standard output and the exit status are the job's, whatever the diagnosis meets.
  const lines = await diagnosisOf(output).catch((error) => wrapped(messageOf(fileError(error, output))));
  await print(withoutColour(["", "bfc-sim:", ...lines]), process.stderr);
  // A shell stops its script at Ctrl-C only if the command dies of it.
  if (signal === "SIGINT") process.kill(process.pid, signal);
}

/** Once the job has started, a full disk or a deleted folder costs only the recording. */
async function runInto(command: string[], flags: RecordFlags, temporary: string): Promise<JobEnd> {
  const progress = resolve(flags.output, RUN_FOLDER.progress);
  const note = (...words: (string | number)[]): void => {
    attempt(() => appendFileSync(progress, `${words.join(" ")}\n`));
  };
  mkdirSync(join(flags.output, RUN_FOLDER.dumps));
  appendFileSync(progress, `${SUBJECTS.job} started\n`);
  const writing = (): number[] => processesWriting(attempt(() => readFileSync(progress, "utf8")) ?? "");
  setInterval(() => attempt(() => killStuckProcesses(temporary, writing)), 1000).unref();
  const { status, signal } = await runJob(command, {
    env: { ...environmentFor(flags), BFC_SIM_SIGNALS: temporary },
    pipePath: join(temporary, "stderr"),
    logPath: resolve(flags.output, RUN_FOLDER.log),
    onLogCut: (error) => note(SUBJECTS.log, "cut", (error as NodeJS.ErrnoException).code ?? ""),
    onSignal: (sent) => (sent === "SIGTERM" || sent === "SIGINT") && note(SUBJECTS.signal, sent),
    isAnyBusy: () => writing().some(isAlive),
  });
  note(SUBJECTS.job, ...(signal ? ["killed", signal] : ["exited", status]));
  // This removes the folder only if it is empty.
  attempt(() => rmdirSync(join(flags.output, RUN_FOLDER.dumps)));
  return { status, signal };
}

function temporaryFolder(): string {
  try {
    return mkdtempSync(join(tmpdir(), "bfc-sim-"));
  } catch (error) {
    throw fileError(error, `the temporary folder ${tmpdir()}`);
  }
}

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

async function diagnosisOf(folder: string): Promise<string[]> {
  const kept = readdirSync(folder).filter((name) => name !== RUN_FOLDER.progress);
  return [
    ...answerView(diagnose(await loadRun([`${folder}/`], {}, { namesPassedOver: true }))),
    "",
    ...wrapped(`Kept in ${folder}: ${kept.join(", ")}. Every command takes the folder as its input.`),
  ];
}

function makeEmptyFolder(path: string): void {
  try {
    if (statOf(path) && readdirSync(path).length > 0)
      throw badOption("the folder is not empty; name a new one");
    mkdirSync(path, { recursive: true });
  } catch (error) {
    throw fileError(error, path);
  }
}

function environmentFor({ output, seconds, cpu }: RecordFlags): NodeJS.ProcessEnv {
  return {
    TF_BFC_MEMORY_DUMP: resolve(output, RUN_FOLDER.dumps, "dump"),
    ...process.env,
    ...(cpu && CPU_ON_BFC),
    TF_CPP_MIN_LOG_LEVEL: "0",
    PYTHONPATH: [HOOK, process.env.PYTHONPATH].filter(Boolean).join(delimiter),
    BFC_SIM_FOLDER: resolve(output),
    BFC_SIM_SECONDS: String(seconds ?? ""),
  };
}
