import type { Command } from "commander";
import { present } from "../../base/arrays.js";
import { badOption } from "../../base/errors.js";
import { passedOverTexts } from "../../base/passed-over.js";
import { DamagedDump } from "../../dump/codec.js";
import type { Problem } from "../../model/snapshot.js";
import { canBeChecked, diagnose } from "../../questions/inspect/diagnosis.js";
import { inspectionOf } from "../../questions/inspect/inspection.js";
import type { Evidence } from "../../questions/run/evidence.js";
import { addSettingFlags, countFlag, isInGroup, refuseFlags, sizeFlag, withExamples } from "../flags.js";
import { addListingFlags, type ListingFlags, listingOf, wantsLists } from "../listing-flags.js";
import { type EvidenceFlags, loadEvidence } from "../load-evidence.js";
import { addTraceFlags } from "../load-trace.js";
import { withLabel } from "../progress.js";
import { asText, jsonLines, print, warn } from "../terminal.js";
import { diagnosisView } from "../views/diagnosis-view.js";

interface InspectFlags extends ListingFlags, EvidenceFlags {
  path?: string;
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
    .option("--report <n>", "only the nth report", countFlag)
    .option("--check", "list each way in which a dump or a report contradicts itself, and exit with 1 if any")
    .option("--json", "print the result as JSON")
    .action(inspect);
  withExamples(
    addSettingFlags(addTraceFlags(addListingFlags(command))),
    "inspect examples/unet-oom.log examples/unet-oom.xplane.pb.gz",
    "inspect examples/unet-oom.dump.pb --request 36MiB --limit 156MiB --by-size --chunk-type F",
  );
}

async function inspect(files: string[], flags: InspectFlags, command: Command): Promise<void> {
  const paths = present([...files, flags.path]);
  if (paths.length === 0) throw badOption("inspect needs a file, or - for standard input");
  let evidence: Evidence;
  try {
    evidence = await loadEvidence(paths, flags, { keepsAll: wantsLists(flags), isStrict: flags.check });
  } catch (error) {
    if (!flags.check || !(error instanceof DamagedDump)) throw error;
    const problems = [{ rule: "truncated", message: error.message }];
    process.exitCode = 1;
    return print(flags.json ? jsonLines({ reports: [], traces: [], problems }) : checkView(problems));
  }
  if (flags.check && !flags.json)
    refuseFlags(command, (option) => isInGroup(option, "Lists"), "has no effect beside --check");
  const examination = withLabel("Trying other settings", false, () =>
    diagnose(evidence, { isQuick: flags.check && !flags.json }),
  );
  const { problems, reports, traces } = examination.diagnosis;
  if (reports.length + traces.length === 0)
    refuseFlags(command, (option) => isInGroup(option, "Lists"), "has nothing to list here");
  if (flags.check && !reports.some(canBeChecked))
    throw badOption("--check needs a dump, or a report with its statistics, and there is none");
  if (flags.check && problems.length > 0) process.exitCode = 1;
  if (flags.check) passedOverTexts(evidence.passedOver).forEach(warn);
  else for (const { rule, message } of problems) warn(`Warning: ${rule}: ${message}`);

  if (flags.json) return print(jsonLines(inspectionOf(examination, listingOf(flags))));
  return print(flags.check ? checkView(problems) : diagnosisView(examination, flags));
}

function checkView(problems: Problem[]): string[] {
  return problems.length === 0
    ? ["No contradictions."]
    : problems.map(({ rule, message }) => asText(`${rule}: ${message}`));
}
