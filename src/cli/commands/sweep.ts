import { availableParallelism } from "node:os";
import type { Command } from "commander";
import { roundUp } from "../../allocator/sizes.js";
import { badOption, quote } from "../../base/errors.js";
import { formatBytes, formatCount, formatLimit, formatPercent } from "../../base/units.js";
import { resolveSettings } from "../../families/bfc/settings/resolve.js";
import type { Settings } from "../../families/bfc/settings/table.js";
import { checkFitsInMemory, upToLastFailure } from "../../model/edit.js";
import type { Trace } from "../../model/trace.js";
import { searchedSettings } from "../../questions/fit/fit.js";
import { demandOf } from "../../questions/holders/demand.js";
import { caveats } from "../../questions/run/caveats.js";
import { checkGridSize, gridOf, ranked, SWEPT_SETTINGS, type SweepRow } from "../../questions/sweep/sweep.js";
import {
  addSettingFlags,
  countFlag,
  fractionFlag,
  type SettingFlags,
  settingChoices,
  sizeFlag,
  withExamples,
} from "../flags.js";
import { addTraceFlags, loadTrace, type TraceFlags } from "../load-trace.js";
import { withProgress } from "../progress.js";
import { listFlag, switchList } from "../sweep-flags.js";
import { jsonLines, paragraphs, print, table, warn } from "../terminal.js";
import { onWorkers } from "../workers.js";

const MAX_JOBS = 64;
/** Without --limit, these multiples of the lower bound are tried. */
const DEFAULT_HEADROOM = [1, 1.05, 1.1, 1.2, 1.35, 1.5, 2];

interface SweepFlags extends SettingFlags, TraceFlags {
  limit?: number[];
  growth?: string | boolean;
  gc?: string | boolean;
  fragmentationFraction?: number[];
  jobs?: number;
  csv?: boolean;
  json?: boolean;
}

export function addSweepCommand(program: Command): void {
  const command = program
    .command("sweep")
    .description("compare settings on one trace")
    .argument("[trace]", "a trace file, a profiler's directory, a workload, or -")
    .option(
      "--limit <sizes>",
      "a list or a range, such as 1G,2G or 120M..170M:10M (default: 1 to 2 times the lower bound)",
      listFlag(sizeFlag, Math.round),
    )
    .option("--growth [on,off]", "with growth, without it, or both (default: both)")
    .option("--no-growth", "only without growth")
    .option("--gc [on,off]", "with garbage collection, without it, or both")
    .option("--no-gc", "only without garbage collection")
    .option(
      "--fragmentation-fraction <fractions>",
      "a list or a range",
      listFlag(fractionFlag, (value) => Number(value.toPrecision(12))),
    )
    .option("--jobs <n>", "worker threads (default: one a core)", countFlag)
    .option("--csv", "print the table as CSV")
    .option("--json", "print the table as JSON")
    .action(sweep);
  addSettingFlags(addTraceFlags(command), SWEPT_SETTINGS);
  withExamples(
    command,
    "sweep examples/unet.xplane.pb.gz --limit 120MiB..170MiB:10MiB --growth on,off --gc on,off",
  );
}

async function sweep(named: string | undefined, flags: SweepFlags): Promise<void> {
  const { limit, growth, gc, fragmentationFraction, jobs = availableParallelism(), ...fixed } = flags;
  // In `--growth trace.csv` the flag has taken the trace for its value.
  const strays = [named, ...[growth, gc].filter((value) => value !== undefined && !switchList(value))].filter(
    (value) => value !== undefined,
  );
  if (strays.length === 0) throw badOption("sweep needs a trace");
  if (strays.length > 1) throw badOption(`--growth and --gc take on, off or on,off, not ${quote(strays[1])}`);
  if (jobs < 1 || jobs > MAX_JOBS) throw badOption(`--jobs must be from 1 to ${MAX_JOBS}`);
  if (flags.csv && flags.json) throw badOption("choose one of --csv and --json");
  const [growths, collections] = [growth, gc].map((value) =>
    value === undefined ? undefined : (switchList(value) ?? [true]),
  );
  const allowGrowth = growths ?? (flags.preset ? undefined : [false, true]);
  checkGridSize(
    [limit ?? DEFAULT_HEADROOM, allowGrowth, collections, fragmentationFraction].reduce(
      (size, list) => size * (list?.length ?? 1),
      1,
    ),
  );

  const whole = await loadTrace(String(strays[0]), fixed);
  const trace = checkFitsInMemory(upToLastFailure(whole));
  const settings = searchedSettings(resolveSettings(trace, settingChoices(fixed)));
  const lowerBound = limit ? 0 : demandOf(trace).peakBytes;
  const grid = gridOf(settings, {
    limit: limit ?? [...new Set(DEFAULT_HEADROOM.map((factor) => roundUp(lowerBound * factor)))],
    allowGrowth: allowGrowth ?? [settings.allowGrowth],
    garbageCollection: collections ?? [settings.garbageCollection],
    fragmentationFraction: fragmentationFraction ?? [settings.fragmentationFraction],
  });
  const rows = ranked(await sweepRows(trace, grid, jobs));
  const notes = caveats(whole);
  if (flags.json)
    return print(jsonLines({ rows, events: trace.events, estimate: trace.start !== null, notes }));
  if (flags.csv) notes.forEach(warn);
  return print(flags.csv ? csvOf(rows) : [...tableOf(rows), ...paragraphs(notes)]);
}

function sweepRows(trace: Trace, grid: Settings[], jobs: number): Promise<SweepRow[]> {
  return withProgress("Sweeping", (progress) =>
    onWorkers("sweep", trace, grid, { jobs, onProgress: (done) => progress(done, grid.length) }),
  );
}

function tableOf(rows: SweepRow[]): Iterable<string> {
  const limits = new Set(rows.map((row) => row.limit));
  const looksAlike = new Set(Array.from(limits, formatLimit)).size < limits.size;
  return table(rows, [
    { title: "Limit", cell: (row) => (looksAlike ? formatCount : formatLimit)(row.limit) },
    { title: "Growth", left: true, cell: (row) => (row.allowGrowth ? "on" : "off") },
    { title: "Garbage collection", left: true, cell: (row) => (row.garbageCollection ? "on" : "off") },
    ...(rows.some(({ rules }) => rules !== "classic")
      ? [{ title: "Rules", left: true, cell: (row: SweepRow) => row.rules }]
      : []),
    { title: "Fraction", cell: (row) => String(row.fragmentationFraction) },
    {
      title: "Result",
      left: true,
      cell: ({ firstFailure: failure }) =>
        failure ? `fails at event ${formatCount(failure.event)}` : "fits",
    },
    { title: "Peak", cell: (row) => formatBytes(row.peakBytesInUse) },
    { title: "Pool", cell: (row) => formatBytes(row.peakPoolBytes) },
    { title: "Regions", cell: (row) => formatCount(row.regions) },
    {
      title: "Fragmentation",
      cell: (row) => (row.fragmentation === null ? "-" : formatPercent(row.fragmentation)),
    },
  ]);
}

function csvOf(rows: SweepRow[]): string[] {
  const hasEnds = rows.some(({ rules }) => rules !== "classic");
  const flat = rows.map(({ firstFailure, rules, ...row }) => ({
    ...row,
    failedEvent: firstFailure?.event,
    failedBytes: firstFailure?.requestedBytes,
    ...(hasEnds && { rules }),
  }));
  return [Object.keys(flat[0]), ...flat.map(Object.values)].map((cells) => cells.join(","));
}
