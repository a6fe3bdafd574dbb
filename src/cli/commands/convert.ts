import { type Command, Option } from "commander";
import { type BfcError, badOption } from "../../base/errors.js";
import { converted, isDumpFormat, OUTPUT_FORMATS, type OutputFormat } from "../../library/convert.js";
import type { Until } from "../../questions/holders/demand.js";
import type { Evidence } from "../../questions/run/evidence.js";
import { checkOutputs, STANDARD_STREAM, statOf } from "../files.js";
import {
  addSettingFlags,
  countFlag,
  isInGroup,
  refuseFlags,
  settingChoices,
  untilFlag,
  withExamples,
} from "../flags.js";
import { addInputFlags, type InputFlags, loadRun } from "../load-run.js";
import { checkOutputName, dumpEncodingOf, save, TRACE_NAMES, traceOutputOf } from "../output-formats.js";
import { warn } from "../terminal.js";

interface ConvertFlags extends InputFlags {
  to?: OutputFormat;
  report?: number;
  until?: Until;
  debugFields: boolean;
}

export function addConvertCommand(program: Command): void {
  const command = program
    .command("convert")
    .description("write a trace or a workload in another format, or a report as a dump")
    .usage("[options] <in...> <out>")
    .argument(
      "<files...>",
      `a run's files, a workload or -; then the output: ${TRACE_NAMES} for a trace; .pb, .json or .txtpb for a dump`,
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
    addSettingFlags(addInputFlags(command)),
    "convert examples/unet.xplane.pb.gz unet.csv",
    "convert llm --size 125m llm.pickle",
    "convert examples/unet-oom.log oom.pb",
  );
}

async function convert(files: string[], flags: ConvertFlags, command: Command): Promise<void> {
  const [sources, target] = [files.slice(0, -1), files[files.length - 1]];
  if (sources.length === 0) throw badOption("convert needs an input, and then an output");
  // The last file that a pattern matched would be taken for the output.
  if (sources.length > 1 && statOf(target)?.isFile())
    throw badOption(`${target}: after several inputs, the output must be a new file`);
  const input = await loadRun(sources, flags, { keepIds: true });
  checkOutputs(target);
  const to = flags.to ?? formatByName(target, input, flags);
  if (!isDumpFormat(to)) {
    refuseFlags(
      command,
      (option) => ["report", "no-debug-fields"].includes(option.name()),
      "is for a dump, and a trace is being written",
    );
  } else if (input.traces.length > 0 && input.snapshotCount === 0) {
    throw notForTraces(target);
  } else {
    refuseFlags(
      command,
      (option) => isInGroup(option, "Settings") || option.name() === "until",
      "is for a trace, and a dump is being written",
    );
  }
  const { allocator, until, debugFields } = flags;
  await save(target, converted(input, { to, allocator, until, debugFields, ...settingChoices(flags) }, warn));
}

function formatByName(target: string, { traces }: Evidence, { report }: ConvertFlags): OutputFormat {
  const [asTrace, hasTraces] = [traceOutputOf(target), traces.length > 0];
  // A name that ends in .json, and standard output, can take either kind.
  const isOpen = asTrace === "chrome" || target === STANDARD_STREAM;
  if (asTrace && !(isOpen && (!hasTraces || report !== undefined))) return asTrace;
  if (hasTraces && !isOpen && !/\.(pb|txtpb|pbtxt)(\.gz)?$/i.test(target)) throw notForTraces(target);
  checkOutputName(target, "dump");
  const encoding = dumpEncodingOf(target);
  return encoding === "binary" ? "dump" : `dump-${encoding}`;
}

function notForTraces(target: string): BfcError {
  return badOption(`${target}: a trace goes to ${TRACE_NAMES}; for a dump of it, use replay --dump`);
}
