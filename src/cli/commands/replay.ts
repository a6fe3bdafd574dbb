import type { Command } from "commander";
import { badOption } from "../../base/errors.js";
import { plural } from "../../base/units.js";
import { encodeDump } from "../../dump/codec.js";
import { formatOomLog } from "../../formats/log/write-oom-log.js";
import { firstEvents } from "../../model/edit.js";
import type { Trace } from "../../model/trace.js";
import { eventsUntil, type Until } from "../../questions/holders/demand.js";
import { failsOutsideTrace } from "../../questions/inspect/outcome.js";
import { findRemedies } from "../../questions/inspect/remedies.js";
import { type ReplayOptions, replay } from "../../questions/replay/replay.js";
import { caveats } from "../../questions/run/caveats.js";
import { WORKLOADS } from "../../workloads/workloads.js";
import { checkOutputs, nameOf, STANDARD_STREAM, writeTo } from "../files.js";
import {
  addSettingFlags,
  pathFlag,
  type SettingFlags,
  settingChoices,
  untilFlag,
  withExamples,
} from "../flags.js";
import { addTraceFlags, loadTrace, loadWorkload, type TraceFlags } from "../load-trace.js";
import { checkOutputName, dumpEncodingOf, saveTrace } from "../output-formats.js";
import { withLabel, withProgress } from "../progress.js";
import { asLines, asText, jsonLines, print, withoutColour } from "../terminal.js";
import { remediesView } from "../views/remedies-view.js";
import { replaySummary } from "../views/replay-summary.js";
import { workloadList } from "../workload-flags.js";

interface ReplayFlags extends SettingFlags, TraceFlags {
  until?: Until;
  stopOnOom?: boolean;
  failOnOom?: boolean;
  dump?: string;
  oomLog?: string;
  saveTrace?: string;
  debugFields: boolean;
  advice: boolean;
  json?: boolean;
  list?: boolean;
}

// As many as TensorFlow logs.
const FAILURES_LOGGED = 10;

export function addReplayCommands(program: Command): void {
  const names = Object.keys(WORKLOADS).join(", ");
  const run = program
    .command("run")
    .description("simulate a synthetic workload")
    .argument("[workload]", names)
    .option("--list", "describe the workloads and their options")
    .option(
      "--save-trace <file>",
      "keep the workload's events (.csv, .jsonl, .lifetimes.csv or .json)",
      pathFlag,
    )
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
    .argument("<trace>", "a trace file, a profiler's directory, a workload, or - for standard input")
    .action(async (source: string, flags: ReplayFlags) =>
      simulate(await loadTrace(source, flags), nameOf(source), flags),
    );
  withExamples(
    addReplayFlags(replayCommand),
    "replay examples/unet.xplane.pb.gz --preset tf-gpu --limit 125MiB",
  );
}

function addReplayFlags(command: Command): Command {
  command
    .option("--until <n>", "stop after n events; peak stops at the peak of demand", untilFlag)
    .option("--stop-on-oom", "stop at the first failed allocation")
    .option("--fail-on-oom", "exit with 1 if any allocation fails")
    .option("--dump <file>", "write the last state as a MemoryDump (.pb, .json or .txtpb)", pathFlag)
    .option("--oom-log <file>", "write TensorFlow's report of each of the first ten failures", pathFlag)
    .option("--no-debug-fields", "write what a released TensorFlow does: no op names, steps or history")
    .option("--no-advice", "do not try other settings after a failure")
    .option("--json", "print the result as JSON");
  return addSettingFlags(addTraceFlags(command));
}

async function simulate(trace: Trace, title: string, flags: ReplayFlags): Promise<void> {
  const { stopOnOom, dump, oomLog, debugFields } = flags;
  const until = eventsUntil(trace, flags.until);
  checkOutputs(dump, oomLog, flags.saveTrace, flags.json ? STANDARD_STREAM : undefined);
  checkOutputName(dump, "dump");
  checkOutputName(flags.saveTrace, "trace");
  const reports: string[] = [];
  const onFailure: ReplayOptions["onFailure"] = ({ requestedBytes, op, collective }, state) => {
    if (reports.length < FAILURES_LOGGED)
      reports.push(formatOomLog(state, requestedBytes, { opName: op, debugFields, collective }));
  };
  const result = await withProgress("Replaying", (progress) =>
    replay(trace, {
      ...settingChoices(flags),
      until,
      stopOnOom,
      onFailure: oomLog === undefined ? undefined : onFailure,
      onProgress: (events) => progress(events, until),
    }),
  );
  if (flags.failOnOom && (result.failures > 0 || failsOutsideTrace(trace, result.settings.limit)))
    process.exitCode = 1;
  const isLarge = result.events > 50_000;
  const written: string[] = [];
  if (dump !== undefined) {
    const encode = (): Uint8Array => encodeDump(result, { debugFields, encoding: dumpEncodingOf(dump) });
    await writeTo(dump, withLabel("Writing the dump", isLarge, encode));
    written.push(
      `Wrote the state ${stopOnOom && result.failures > 0 ? "at the failure" : "at the end"} to ${dump}.`,
    );
  }
  if (oomLog !== undefined) {
    await writeTo(oomLog, oomLog === STANDARD_STREAM ? reports.map(asLines) : reports);
    written.push(`Wrote ${plural(reports.length, "report")} to ${oomLog}.`);
  }

  if (flags.saveTrace !== undefined) {
    await saveTrace(flags.saveTrace, firstEvents(trace, result.events), settingChoices(flags));
    written.push(`Wrote ${plural(result.events, "event")} to ${flags.saveTrace}.`);
  }

  const [failure] = result.firstFailures;
  const remedies =
    failure && flags.advice
      ? withLabel("Trying other settings", true, () =>
          findRemedies(firstEvents(trace, until), settingChoices(flags), failure.event),
        )
      : undefined;
  if (flags.json)
    return print(
      jsonLines({ ...result, remedies: remedies ?? null, notes: caveats(trace, !result.estimate) }),
    );
  const summary = [
    ...replaySummary(title, trace, result),
    ...(remedies === undefined ? [] : remediesView(remedies)),
  ];
  if ([dump, oomLog, flags.saveTrace].includes(STANDARD_STREAM))
    return print(withoutColour(summary), process.stderr);
  return print([...summary, ...(written.length > 0 ? ["", ...written.map(asText)] : [])]);
}
