import { availableParallelism } from "node:os";
import type { Command } from "commander";
import { fitRuns } from "../../library/fit.js";
import { DEFAULT_BUDGET } from "../../questions/fit/search/search.js";
import type { Until } from "../../questions/holders/demand.js";
import { addSettingFlags, countFlag, untilFlag, withExamples } from "../flags.js";
import { addInputFlags, type InputFlags, loadRun } from "../load-run.js";
import { withProgress } from "../progress.js";
import { jsonLines, print, warn } from "../terminal.js";
import { fitDetails, fitView } from "../views/fit-view.js";
import { onWorkers } from "../workers.js";

interface FitFlags extends InputFlags {
  budget?: number;
  until?: Until;
  details?: boolean;
  json?: boolean;
}

export function addFitCommand(program: Command): void {
  const command = program
    .command("fit")
    .description("find the memory that a trace needs")
    .argument(
      "<files...>",
      "traces, folders or workloads, with any logs; several traces are reruns, and the worst counts",
    )
    .option(
      "--budget <n>",
      `events to replay in each search before settling for bounds (default: ${DEFAULT_BUDGET / 1e6}e6, and a few million for the smallest limit)`,
      countFlag,
    )
    .option("--until <n>", "only the first n events; peak stops at the peak of demand", untilFlag)
    .option("--details", "print all that the first screen leaves out")
    .option("--json", "print the result as JSON")
    .action(fitCommand);
  withExamples(
    addSettingFlags(addInputFlags(command), ["limit"]),
    "fit examples/unet.xplane.pb.gz --preset tf-gpu",
    "fit training --batch 32 --events 20000",
  );
}

async function fitCommand(sources: string[], flags: FitFlags): Promise<void> {
  const evidence = await loadRun(sources, flags, { hasReruns: true });
  const fit = await withProgress("Searching (a smaller --budget ends it sooner); replays:", (progress) =>
    fitRuns(evidence, {
      until: flags.until,
      onNote: warn,
      budget: flags.budget,
      runSearches: (trace, searches) =>
        onWorkers("search", trace, searches, {
          jobs: threadsFor(searches.length),
          onProgress: progress,
        }),
    }),
  );
  return print(flags.json ? jsonLines(fit) : flags.details ? fitDetails(fit) : fitView(fit));
}

/** A few searches end together if each has a thread. Many share the cores well enough, and each thread is slow to start. */
function threadsFor(searches: number): number {
  return searches > 3 ? availableParallelism() : searches;
}
