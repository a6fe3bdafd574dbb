import { type Command, Option } from "commander";
import { type BfcError, badOption } from "../../base/errors.js";
import { converted, isDumpFormat, OUTPUT_FORMATS, type OutputFormat } from "../../library/convert.js";
import { Opened } from "../../library/input.js";
import type { Until } from "../../questions/holders/demand.js";
import { checkOutputs, STANDARD_STREAM } from "../files.js";
import {
  addSettingFlags,
  countFlag,
  isInGroup,
  refuseFlags,
  type SettingFlags,
  settingChoices,
  untilFlag,
  withExamples,
} from "../flags.js";
import { addTraceFlags, inputAt, type TraceFlags } from "../load-trace.js";
import { checkOutputName, dumpEncodingOf, save, traceOutputOf } from "../output-formats.js";
import { warn } from "../terminal.js";

interface ConvertFlags extends SettingFlags, TraceFlags {
  to?: OutputFormat;
  report?: number;
  until?: Until;
  debugFields: boolean;
}

export function addConvertCommand(program: Command): void {
  const command = program
    .command("convert")
    .description("write a trace or a workload in another format, or a report as a dump")
    .argument("<in>", "a file, a workload's name, or -")
    .argument(
      "<out>",
      ".csv, .jsonl, .lifetimes.csv or .json (Perfetto) for a trace; .pb, .json or .txtpb for a dump",
    )
    .addOption(
      new Option("--to <format>", "the output's format, if its name is not to decide").choices(
        OUTPUT_FORMATS,
      ),
    )
    .option("--report <n>", "which report of a log (default: its first)", countFlag)
    .option("--until <n>", "only the first n events; peak stops at the peak of demand", untilFlag)
    .option("--no-debug-fields", "leave op names, steps and history out of a dump")
    .action(convert);
  withExamples(
    addSettingFlags(addTraceFlags(command)),
    "convert examples/unet.xplane.pb.gz unet.csv",
    "convert examples/unet-oom.log oom.pb",
  );
}

async function convert(source: string, target: string, flags: ConvertFlags, command: Command): Promise<void> {
  const input = await Opened.from(inputAt(source, flags), flags.report, true);
  checkOutputs(target);
  const to = flags.to ?? formatByName(target, input, flags);
  if (!isDumpFormat(to)) {
    refuseFlags(
      command,
      (option) => ["report", "no-debug-fields"].includes(option.name()),
      "is for a dump, and a trace is being written",
    );
  } else if (input.contents.traces.length > 0 && !input.hasSnapshots) {
    throw notForTraces(target);
  } else {
    refuseFlags(
      command,
      (option) => isInGroup(option, "Settings") || option.name() === "until",
      "is for a trace, and a dump is being written",
    );
  }
  const { allocator, until, debugFields } = flags;
  await save(target, converted(input, { to, allocator, until, debugFields, ...settingChoices(flags) }));
  input.notes.forEach(warn);
}

function formatByName(target: string, { contents }: Opened, { report }: ConvertFlags): OutputFormat {
  const [asTrace, hasTraces] = [traceOutputOf(target), contents.traces.length > 0];
  // A name that ends in .json, and standard output, can take either kind.
  const isOpen = asTrace === "chrome" || target === STANDARD_STREAM;
  if (asTrace && !(isOpen && (!hasTraces || report !== undefined))) return asTrace;
  if (hasTraces && !isOpen && !/\.(pb|txtpb|pbtxt)(\.gz)?$/i.test(target)) throw notForTraces(target);
  checkOutputName(target, "dump");
  const encoding = dumpEncodingOf(target);
  return encoding === "binary" ? "dump" : `dump-${encoding}`;
}

function notForTraces(target: string): BfcError {
  return badOption(
    `${target}: a trace goes to .csv, .jsonl, .lifetimes.csv or .json; for a dump of it, use replay --dump`,
  );
}
