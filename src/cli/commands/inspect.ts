import type { Command } from "commander";
import { present } from "../../base/arrays.js";
import { badOption } from "../../base/errors.js";
import { DamagedDump } from "../../dump/codec.js";
import type { Problem } from "../../model/snapshot.js";
import { diagnose } from "../../questions/inspect/diagnosis.js";
import { foldedInspection, inspectionOf } from "../../questions/inspect/inspection.js";
import { canBeChecked } from "../../questions/inspect/report.js";
import { checkGiven, type Evidence } from "../../questions/run/evidence.js";
import { addSettingFlags, countFlag, isInGroup, refuseFlags, sizeFlag, withExamples } from "../flags.js";
import { addListingFlags, type ListingFlags, listingOf, wantsLists } from "../listing-flags.js";
import { addInputFlags, type InputFlags, loadRun } from "../load-run.js";
import { withLabel } from "../progress.js";
import { asText, jsonLines, print, warn } from "../terminal.js";
import { answerView } from "../views/answer-view.js";
import { detailsView } from "../views/details-view.js";

interface InspectFlags extends ListingFlags, InputFlags {
  path?: string;
  details?: boolean;
  check?: boolean;
  json?: boolean;
}

export function addInspectCommand(program: Command): void {
  const command = program
    .command("inspect")
    .description("explain a run's logs, dumps and traces; `bfc-sim FILE…` does the same")
    .argument("[files...]", "logs, dumps and traces of one run, in any order, or - for standard input")
    .option("--path <file>", "a file, as bfc_dump_reader takes it")
    .option("--request <size>", "the request that failed, which a dump does not record", sizeFlag)
    .option("--details", "print all that the first screen leaves out")
    .option("--report <n>", "only the nth report", countFlag)
    .option("--check", "list each way in which a dump or a report contradicts itself, and exit with 1 if any")
    .option("--json", "print the result as JSON")
    .action(inspect);
  withExamples(
    addSettingFlags(addInputFlags(addListingFlags(command))),
    "inspect examples/unet-oom.log examples/unet-oom.xplane.pb.gz",
    "inspect examples/unet-oom.dump.pb --request 36MiB --limit 156MiB --by-size --chunk-type F",
  );
}

async function inspect(files: string[], flags: InspectFlags, command: Command): Promise<void> {
  const paths = present([...files, flags.path]);
  if (paths.length === 0) throw badOption("inspect needs a file, or - for standard input");
  let evidence: Evidence;
  try {
    evidence = await loadRun(paths, flags, {
      keepsAll: wantsLists(flags),
      isStrict: flags.check,
      namesPassedOver: !flags.check,
    });
  } catch (error) {
    if (!flags.check || !(error instanceof DamagedDump)) throw error;
    const problems = [{ rule: "truncated", message: error.message }];
    process.exitCode = 1;
    return print(flags.json ? jsonLines({ reports: [], traces: [], problems }) : checkView(problems));
  }
  if (flags.check && !flags.json)
    refuseFlags(command, (option) => isInGroup(option, "Lists"), "has no effect beside --check");
  checkGiven(evidence);
  const diagnosis = withLabel("Trying other settings", false, () =>
    diagnose(evidence, { isQuick: flags.check && !flags.json }),
  );
  const { problems, reports, traces } = foldedInspection(diagnosis);
  if (reports.length + traces.length === 0)
    refuseFlags(command, (option) => isInGroup(option, "Lists"), "has nothing to list here");
  if (flags.check && !reports.some(canBeChecked))
    throw badOption("--check needs a dump, or a report with its statistics, and there is none");
  if (flags.check && problems.length > 0) process.exitCode = 1;
  if (!flags.check) for (const { rule, message } of problems) warn(`Warning: ${rule}: ${message}`);

  if (flags.json) return print(jsonLines(inspectionOf(diagnosis, listingOf(flags))));
  if (flags.check) return print(checkView(problems));
  return print(flags.details || wantsLists(flags) ? detailsView(diagnosis, flags) : answerView(diagnosis));
}

function checkView(problems: Problem[]): string[] {
  return problems.length === 0
    ? ["No contradictions."]
    : problems.map(({ rule, message }) => asText(`${rule}: ${message}`));
}
