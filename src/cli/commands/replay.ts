import type { Command } from "commander";
import { badOption } from "../../base/errors.js";
import { encodeDump } from "../../dump/codec.js";
import { replay } from "../../replay/replay.js";
import type { Trace } from "../../trace/trace.js";
import { WORKLOADS } from "../../workloads/workloads.js";
import { dumpEncodingOf } from "../dump-file.js";
import { checkOutputs, nameOf, STANDARD_STREAM, writeTo } from "../files.js";
import { addSettingFlags, countFlag, type SettingFlags, settingChoices, withExamples } from "../flags.js";
import { addTraceFlags, loadTrace, loadWorkload, type TraceFlags } from "../load-trace.js";
import { withProgress } from "../progress.js";
import { jsonText, print, withoutColour } from "../terminal.js";
import { caveats, replaySummary } from "../views/replay-summary.js";
import { workloadList } from "../workload-flags.js";

interface ReplayFlags extends SettingFlags, TraceFlags {
  until?: number;
  stopOnOom?: boolean;
  failOnOom?: boolean;
  dump?: string;
  debugFields: boolean;
  json?: boolean;
  list?: boolean;
}

export function addReplayCommands(program: Command): void {
  const names = Object.keys(WORKLOADS).join(", ");
  const run = program
    .command("run")
    .description("simulate a synthetic workload")
    .argument("[workload]", names)
    .option("--list", "describe the workloads and their options")
    .action((name: string | undefined, flags: ReplayFlags) => {
      if (flags.list) return print(workloadList());
      if (name === undefined) throw badOption(`run needs a workload: ${names}`);
      return simulate(loadWorkload(name, flags), name, flags);
    });
  withExamples(
    addReplayFlags(run),
    "run training --limit 8GiB --growth",
    "run fragmenter --stop-on-oom --dump oom.pb",
  );

  const replayCommand = program
    .command("replay")
    .description("simulate a recorded trace")
    .argument("<trace>", "a trace file, plain or gzipped, or - for standard input")
    .action(async (source: string, flags: ReplayFlags) =>
      simulate(await loadTrace(source, flags), nameOf(source), flags),
    );
  withExamples(addReplayFlags(replayCommand), "replay examples/unet.xplane.pb.gz --limit 125MiB --no-growth");
}

function addReplayFlags(command: Command): Command {
  command
    .option("--until <n>", "stop after n events", countFlag)
    .option("--stop-on-oom", "stop at the first failed allocation")
    .option("--fail-on-oom", "exit with 1 if any allocation fails")
    .option("--dump <file>", "write the last state as a MemoryDump (.pb, .json or .txtpb)")
    .option("--no-debug-fields", "write what a released TensorFlow does: no op names, steps or history")
    .option("--json", "print the result as JSON");
  return addSettingFlags(addTraceFlags(command));
}

async function simulate(trace: Trace, title: string, flags: ReplayFlags): Promise<void> {
  const { until, stopOnOom, dump, debugFields } = flags;
  checkOutputs(dump, flags.json ? STANDARD_STREAM : undefined);
  const result = await withProgress("Replaying", (progress) =>
    replay(trace, {
      ...settingChoices(flags),
      until,
      stopOnOom,
      onProgress: (events) => progress(events, Math.min(trace.events, until ?? Infinity)),
    }),
  );
  if (flags.failOnOom && result.failures > 0) process.exitCode = 1;
  if (dump !== undefined)
    await writeTo(dump, encodeDump(result, { debugFields, encoding: dumpEncodingOf(dump) }));

  if (flags.json) return print([jsonText({ ...result, notes: caveats(trace) })]);
  const summary = replaySummary(title, trace, result);
  return dump === STANDARD_STREAM ? print(withoutColour(summary), process.stderr) : print(summary);
}
