import type { Command } from "commander";
import { chooseTrace } from "../../library/input.js";
import { type NamedTrace, sizeTraces, withPeers } from "../../questions/fit/advice.js";
import { DEFAULT_BUDGET } from "../../questions/fit/search/search.js";
import { cutAt, type Until } from "../../questions/holders/demand.js";
import { mainTrace } from "../../questions/run/trace-summary.js";
import { nameOf } from "../files.js";
import {
  addSettingFlags,
  countFlag,
  type SettingFlags,
  settingChoices,
  untilFlag,
  withExamples,
} from "../flags.js";
import { addTraceFlags, loadTraces, type TraceFlags } from "../load-trace.js";
import { withProgress } from "../progress.js";
import { jsonLines, print, warn } from "../terminal.js";
import { fitView } from "../views/fit-view.js";
import { onWorkers } from "../workers.js";

interface FitFlags extends SettingFlags, TraceFlags {
  budget?: number;
  until?: Until;
  json?: boolean;
}

export function addFitCommand(program: Command): void {
  const command = program
    .command("fit")
    .description("find the memory that a trace needs")
    .argument(
      "<traces...>",
      "trace files, profiler directories or workloads; of several, the worst is reported",
    )
    .option(
      "--budget <n>",
      `events to replay in each search before settling for bounds (default: ${DEFAULT_BUDGET / 1e6}e6)`,
      countFlag,
    )
    .option("--until <n>", "only the first n events; peak stops at the peak of demand", untilFlag)
    .option("--json", "print the result as JSON")
    .action(fitCommand);
  withExamples(
    addSettingFlags(addTraceFlags(command), ["limit"]),
    "fit examples/unet.xplane.pb.gz --preset tf-gpu",
    "fit training --batch 32 --events 20000",
  );
}

async function fitCommand(sources: string[], flags: FitFlags): Promise<void> {
  const traces: NamedTrace[] = [];
  for (const source of sources) {
    const all = (await loadTraces(source, flags)).map((trace) => cutAt(trace, flags.until));
    const group = flags.allocator === undefined ? withPeers(nameOf(source), mainTrace(all), all) : [];
    traces.push(
      ...(group.length > 1
        ? group
        : [{ name: nameOf(source), trace: chooseTrace(all, nameOf(source), flags.allocator, warn) }]),
    );
  }
  const sizing = await withProgress("Searching (a smaller --budget ends it sooner); replays:", (progress) =>
    sizeTraces(traces, settingChoices(flags), {
      budget: flags.budget,
      runSearches: (trace, searches) =>
        onWorkers("search", trace, searches, { jobs: searches.length, onProgress: progress }),
    }),
  );
  return print(flags.json ? jsonLines(sizing) : fitView(sizing));
}
