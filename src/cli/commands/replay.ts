import type { Command } from "commander";
import { badOption } from "../../base/errors.js";
import { plural } from "../../base/units.js";
import { encodeDump } from "../../dump/codec.js";
import { formatOomLog } from "../../formats/log/write-oom-log.js";
import { writeTrace } from "../../formats/write.js";
import { gather, named } from "../../library/input.js";
import { adviceAfter, hasFailed } from "../../library/replay.js";
import { firstEvents } from "../../model/edit.js";
import { eventsUntil, type Until } from "../../questions/holders/demand.js";
import { type ReplayOptions, replay } from "../../questions/replay/replay.js";
import type { Evidence } from "../../questions/run/evidence.js";
import { chooseTrace, tracesIn } from "../../questions/run/run.js";
import { WORKLOADS } from "../../workloads/workloads.js";
import { checkOutputs, STANDARD_STREAM, writeTo } from "../files.js";
import { addSettingFlags, pathFlag, settingChoices, untilFlag, withExamples } from "../flags.js";
import { addInputFlags, type InputFlags, loadRun } from "../load-run.js";
import { checkOutputName, dumpEncodingOf, save, saveTrace, TRACE_NAMES } from "../output-formats.js";
import { withLabel, withProgress } from "../progress.js";
import { asLines, asText, jsonLines, print, warn, withoutColour } from "../terminal.js";
import { remediesView } from "../views/remedies-view.js";
import { replaySummary } from "../views/replay-summary.js";
import { workloadFromFlags, workloadList } from "../workload-flags.js";

interface ReplayFlags extends InputFlags {
  until?: Until;
  stopOnOom?: boolean;
  failOnOom?: boolean;
  dump?: string;
  oomLog?: string;
  curves?: string;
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
    .option("--save-trace <file>", `keep the workload's events (${TRACE_NAMES})`, pathFlag)
    .action(async (name: string | undefined, flags: ReplayFlags) => {
      if (flags.list) return print(workloadList());
      if (name === undefined) throw badOption(`run needs a workload: ${names}`);
      if (flags.oom ?? flags.format) throw badOption("--oom and --format are for files, not workloads");
      return simulate(
        await gather([named(workloadFromFlags(name, flags), name)], {
          ...settingChoices(flags),
          allocator: flags.allocator,
        }),
        flags,
      );
    });
  withExamples(
    addReplayFlags(run),
    "run training --limit 8GiB --growth",
    "run fragmenter --stop-on-oom --dump oom.pb",
  );

  const replayCommand = program
    .command("replay")
    .description("simulate a recorded trace")
    .argument("<files...>", "a trace, a folder, a workload or -, with any logs of the same run")
    .action(async (sources: string[], flags: ReplayFlags) => simulate(await loadRun(sources, flags), flags));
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
    .option(
      "--curves <file>",
      "write the bytes in use, the pool and the largest free chunk after each event, as CSV",
      pathFlag,
    )
    .option("--no-debug-fields", "write what a released TensorFlow does: no op names, steps or history")
    .option("--no-advice", "do not try other settings after a failure")
    .option("--json", "print the result as JSON");
  return addSettingFlags(addInputFlags(command));
}

async function simulate(evidence: Evidence, flags: ReplayFlags): Promise<void> {
  const chosen = chooseTrace(tracesIn(evidence), warn);
  const { trace, file: title } = chosen;
  const { stopOnOom, dump, oomLog, curves, debugFields } = flags;
  const until = eventsUntil(trace, flags.until);
  checkOutputs(dump, oomLog, curves, flags.saveTrace, flags.json ? STANDARD_STREAM : undefined);
  if (oomLog !== undefined && trace.family !== "bfc")
    throw badOption("--oom-log writes BFC's report, and this is another allocator");
  checkOutputName(dump, "dump");
  checkOutputName(curves, "table");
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
  if (flags.failOnOom && hasFailed(trace, result)) process.exitCode = 1;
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
  if (curves !== undefined) {
    await save(curves, writeTrace(firstEvents(trace, result.events), "curves", settingChoices(flags)));
    written.push(`Wrote the curves of ${plural(result.events, "event")} to ${curves}.`);
  }
  if (flags.saveTrace !== undefined) {
    await saveTrace(flags.saveTrace, firstEvents(trace, result.events), settingChoices(flags));
    written.push(`Wrote ${plural(result.events, "event")} to ${flags.saveTrace}.`);
  }

  const advice = withLabel("Trying other settings", result.failures > 0, () =>
    adviceAfter(chosen, result, settingChoices(flags), flags),
  );
  if (flags.json) return print(jsonLines({ ...result, ...advice }));
  const summary = [
    ...replaySummary(title, trace, result),
    ...(advice.remedies ? remediesView(advice.remedies) : []),
  ];
  if ([dump, oomLog, curves, flags.saveTrace].includes(STANDARD_STREAM))
    return print(withoutColour(summary), process.stderr);
  return print([...summary, ...(written.length > 0 ? ["", ...written.map(asText)] : [])]);
}
