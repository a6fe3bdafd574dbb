import type { Command } from "commander";
import { badOption, quote } from "../../base/errors.js";
import { batchRuns } from "../../library/batch.js";
import { predictBatch, predictTrace } from "../../questions/batch/batch.js";
import type { BatchPrediction } from "../../questions/batch/prediction.js";
import { batchFigures } from "../../questions/batch/wording.js";
import { checkOneStandardInput, checkOutputs, STANDARD_STREAM } from "../files.js";
import {
  addSettingFlags,
  countFlag,
  pathFlag,
  type SettingFlags,
  settingChoices,
  withExamples,
} from "../flags.js";
import { loadRun } from "../load-run.js";
import { checkOutputName, saveTrace } from "../output-formats.js";
import { withLabel } from "../progress.js";
import { colour, fields, jsonLines, paragraphs, print, warn, wrapped } from "../terminal.js";

interface BatchFlags extends SettingFlags {
  at?: number;
  allocator?: string;
  saveTrace?: string;
  json?: boolean;
}

export function addBatchCommand(program: Command): void {
  const command = program
    .command("batch")
    .description("predict the largest batch that fits, from runs at two or more small ones")
    .argument("<runs...>", "each a batch size and its trace, such as 16=small.xplane.pb")
    .option("--at <n>", "find what this batch needs", countFlag)
    .option("--save-trace <file>", "keep the trace that is predicted for --at", pathFlag)
    .option("--allocator <name>", "which allocator's traces")
    .option("--json", "print the result as JSON")
    .action(batchCommand);
  const runs = "16=examples/autoencoder-16.xplane.pb.gz 32=examples/autoencoder-32.xplane.pb.gz";
  withExamples(addSettingFlags(command), `batch ${runs} --limit 160MiB`, `batch ${runs} --at 100`);
}

async function batchCommand(words: string[], flags: BatchFlags): Promise<void> {
  const { at, allocator, saveTrace: target } = flags;
  const choices = settingChoices(flags);
  if (at === undefined && choices.limit === undefined) throw badOption("batch needs --limit SIZE, or --at N");
  if (at === undefined && target !== undefined)
    throw badOption("--save-trace needs --at, to say which batch");
  checkOutputName(target, "trace");
  const given = words.map((word) => {
    const [, size, path] = /^(\d{1,15})=(.+)$/s.exec(word) ?? [];
    if (path === undefined)
      throw badOption(`${quote(word)} needs its batch size in front, as in 16=small.xplane.pb`);
    return { batch: Number(size), path };
  });
  checkOneStandardInput(given.map(({ path }) => path));
  const runs = await batchRuns(given, ({ path }) => loadRun([path], { allocator }), warn);
  checkOutputs(target, STANDARD_STREAM);
  const prediction = withLabel("Predicting", true, () => predictBatch(runs, { ...choices, at }));
  if (target !== undefined && at !== undefined) await saveTrace(target, predictTrace(runs, at), choices);
  await print(flags.json ? jsonLines(prediction) : batchView(prediction));
}

function* batchView(prediction: BatchPrediction): Generator<string> {
  const { headline, settingsLine, notes } = prediction;
  yield* [...wrapped(headline).map(colour.bold), "", ...fields(batchFigures(prediction))];
  if (prediction.largestBatch !== null) yield* ["", ...wrapped(settingsLine, "With ")];
  yield* paragraphs(notes);
}
