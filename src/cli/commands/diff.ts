import type { Command } from "commander";
import { type DiffOptions, diffRuns } from "../../library/diff.js";
import { checkOneStandardInput } from "../files.js";
import { countFlag, withExamples } from "../flags.js";
import { loadRun } from "../load-run.js";
import { jsonLines, print, warn } from "../terminal.js";
import { diffView } from "../views/diff-view.js";

export function addDiffCommand(program: Command): void {
  const command = program
    .command("diff")
    .description("compare two traces, or two dumps or reports")
    .argument("<a>", "the earlier trace, dump or log")
    .argument("<b>", "the later one")
    .option("--fail-above <rise>", "exit with 1 if the peak of demand rose by more, such as 5% or 16MiB")
    .option("--allocator <name>", "which allocator's traces")
    .option("--report-a <n>", "which report of the first file (default: its first)", countFlag)
    .option("--report-b <n>", "which report of the second", countFlag)
    .option("--json", "print the result as JSON")
    .action(diffCommand);
  withExamples(
    command,
    "diff examples/autoencoder-16.xplane.pb.gz examples/autoencoder-16-wider.xplane.pb.gz",
    "diff examples/unet-oom.dump.pb examples/unet-oom.log --report-b 2",
  );
}

async function diffCommand(
  a: string,
  b: string,
  { json, ...options }: DiffOptions & { json?: boolean },
): Promise<void> {
  checkOneStandardInput([a, b]);
  const difference = await diffRuns((side, given) => loadRun([side === 0 ? a : b], given), options);
  if (difference.kind === "moments") difference.notes.forEach(warn);
  else if (difference.guard?.passes === false) process.exitCode = 1;
  await print(json ? jsonLines(difference) : diffView(difference));
}
