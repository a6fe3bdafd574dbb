import { availableParallelism } from "node:os";
import { type Command, Option } from "commander";
import { badOption, quote } from "../../base/errors.js";
import { SETTINGS, type SettingName, type Settings } from "../../families/settings.js";
import { sweepRun } from "../../library/sweep.js";
import type { Trace } from "../../model/trace.js";
import { checkGridSize, SWEPT_SETTINGS, type SweepRow } from "../../questions/sweep/sweep.js";
import { statOf } from "../files.js";
import { addSettingFlags, countFlag, fractionFlag, optionsOf, sizeFlag, withExamples } from "../flags.js";
import { addInputFlags, type InputFlags, loadRun } from "../load-run.js";
import { withProgress } from "../progress.js";
import { listFlag, switchList } from "../sweep-flags.js";
import { jsonLines, paragraphs, print, warn } from "../terminal.js";
import { sweepCsv, sweepTable } from "../views/sweep-view.js";
import { onWorkers } from "../workers.js";

const MAX_JOBS = 64;

interface SweepFlags extends InputFlags {
  jobs?: number;
  csv?: boolean;
  json?: boolean;
}

/** A swept setting's flag takes a list. */
function listOptions(name: SettingName): Option[] {
  const [[{ long }, ...negation], { kind, help }] = [optionsOf(name), SETTINGS[name]];
  if (kind === "switch") return [new Option(`${long} [on,off]`, `${help}: on, off or both`), ...negation];
  // Such text has commas of its own.
  if (kind === "text")
    return [
      new Option(`${long} <string>`, `${help}; give it once for each value`).argParser(
        (text, earlier: string[] = []) => [...earlier, text],
      ),
    ];
  const parse =
    kind === "size"
      ? listFlag(sizeFlag, Math.round)
      : listFlag(fractionFlag, (value) => Number(value.toPrecision(12)));
  const example = kind === "size" ? "1G,2G or 120M..170M:10M" : "0,0.01";
  return [new Option(`${long} <list>`, `a list or a range, such as ${example}`).argParser(parse)];
}

export function addSweepCommand(program: Command): void {
  const command = program
    .command("sweep")
    .description(
      "compare settings on one trace; by default, 1 to 2 times the lower bound, with growth and without",
    )
    .argument("[files...]", "a trace, a folder, a workload or -, with any logs of the same run");
  for (const option of SWEPT_SETTINGS.flatMap(listOptions)) command.addOption(option);
  command
    .option("--jobs <n>", "worker threads (default: one a core)", countFlag)
    .option("--csv", "print the table as CSV")
    .option("--json", "print the table as JSON")
    .action(sweep);
  addSettingFlags(addInputFlags(command), SWEPT_SETTINGS);
  withExamples(
    command,
    "sweep examples/unet.xplane.pb.gz --limit 120MiB..170MiB:10MiB --growth on,off --gc on,off",
  );
}

async function sweep(files: string[], flags: SweepFlags): Promise<void> {
  const { jobs = availableParallelism() } = flags;
  const axes: Record<string, unknown[]> = {};
  const fixed: Record<string, unknown> = { ...flags };
  for (const name of SWEPT_SETTINGS) {
    const [option] = optionsOf(name);
    const value = fixed[option.attributeName()] as number[] | string | boolean | undefined;
    delete fixed[option.attributeName()];
    if (value === undefined) continue;
    const list = Array.isArray(value) ? value : switchList(value);
    // In `--growth trace.csv` the flag has taken the trace for its value.
    if (!list && files.length > 0 && !statOf(String(value)))
      throw badOption(`${option.long} takes on, off or on,off, not ${quote(value)}`);
    if (!list) files.push(String(value));
    axes[name] = list ?? [true];
  }
  if (files.length === 0) throw badOption("sweep needs a trace");
  if (jobs < 1 || jobs > MAX_JOBS) throw badOption(`--jobs must be from 1 to ${MAX_JOBS}`);
  if (flags.csv && flags.json) throw badOption("choose one of --csv and --json");
  checkGridSize(Object.values(axes));
  const runRows = (trace: Trace, grid: Settings[]): Promise<SweepRow[]> =>
    withProgress("Sweeping", (progress) =>
      onWorkers("sweep", trace, grid, { jobs, onProgress: (done) => progress(done, grid.length) }),
    );
  const result = await sweepRun(await loadRun(files, fixed), axes, runRows, warn);
  if (flags.json) return print(jsonLines(result));
  if (flags.csv) result.notes.forEach(warn);
  return print(flags.csv ? sweepCsv(result.rows) : [...sweepTable(result.rows), ...paragraphs(result.notes)]);
}
