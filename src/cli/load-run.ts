import { type Command, Option } from "commander";
import { present } from "../base/arrays.js";
import { badOption } from "../base/errors.js";
import { passedOverTexts } from "../base/passed-over.js";
import { isRecordingFolder, readFolder } from "../formats/folder.js";
import { type Contents, MaybeOtherFormat, type ReaderOptions } from "../formats/format.js";
import { FORMAT_NAMES, type ReadOptions, readContents } from "../formats/read.js";
import { type GatherOptions, gather, type NamedInput } from "../library/input.js";
import type { Snapshot } from "../model/snapshot.js";
import type { Evidence } from "../questions/run/evidence.js";
import {
  checkOneStandardInput,
  checkReadable,
  folderAt,
  nameOf,
  type OnPiece,
  readFrom,
  STANDARD_STREAM,
  statOf,
} from "./files.js";
import { type SettingFlags, settingChoices } from "./flags.js";
import { warn } from "./terminal.js";
import { addWorkloadFlags, isWorkload, refuseWorkloadFlags, workloadFromFlags } from "./workload-flags.js";

export interface InputFlags extends SettingFlags {
  allocator?: string;
  format?: string;
  oom?: string;
  request?: number;
  report?: number;
}

export interface LoadOptions extends GatherOptions {
  /** Whether the answer itself names the files that were passed over. */
  namesPassedOver?: boolean;
  /** Called as each file is opened, for a caller that needs more of it than the evidence keeps. */
  watch?(path: string, format: string | undefined): FileWatcher;
}

export interface FileWatcher {
  onPiece: OnPiece;
  onSnapshot(snapshot: Snapshot, part?: string): void;
  onEnd(contents: Contents): void;
}

export function addInputFlags(command: Command): Command {
  const options = [
    new Option(
      "--allocator <name>",
      "which of a file's allocators to use, or the name for one that has none",
    ),
    new Option("--format <name>", "the file's format, if its content is not to decide").choices(FORMAT_NAMES),
    new Option("--oom <log>", "one more file of the run, such as its log"),
  ];
  for (const option of options) command.addOption(option.helpGroup("Input:"));
  return addWorkloadFlags(command);
}

export function namesWorkload(source: string): boolean {
  return isWorkload(source) && !statOf(source);
}

/** Reads a run's files, in any order. A name that no path has may be a workload's. `--oom` names one more file. */
export async function loadRun(
  sources: string[],
  flags: InputFlags,
  options: LoadOptions = {},
): Promise<Evidence> {
  const paths = [...new Set(present([...sources, flags.oom]))];
  const files = paths.filter((path) => !namesWorkload(path));
  checkOneStandardInput(present([...sources, flags.oom]));
  files.forEach(checkReadable);
  if (files.length === paths.length) refuseWorkloadFlags(flags);
  if (files.length === 0 && flags.format) throw badOption("--format is for files, not workloads");
  const inputs = paths.map(
    (path): NamedInput => ({
      name: nameOf(path),
      async read(reading) {
        const format = sources.includes(path) ? flags.format : undefined;
        const watcher = options.watch?.(path, format);
        const onSnapshot = (snapshot: Snapshot, part?: string): void => {
          reading.onSnapshot?.(snapshot, part);
          watcher?.onSnapshot(snapshot, part);
        };
        const contents = files.includes(path)
          ? await readPath(path, { ...reading, format, onSnapshot }, watcher?.onPiece)
          : { traces: [workloadFromFlags(path, flags)] };
        watcher?.onEnd(contents);
        return contents;
      },
    }),
  );
  const { request, report, allocator } = flags;
  const evidence = await gather(inputs, { ...settingChoices(flags), request, report, allocator }, options);
  if (!options.namesPassedOver) passedOverTexts(evidence.passedOver).forEach(warn);
  return evidence;
}

async function readPath(
  path: string,
  options: ReaderOptions & ReadOptions,
  onPiece?: OnPiece,
): Promise<Contents> {
  if (path === STANDARD_STREAM || !statOf(path)?.isDirectory())
    return readFrom(path, (bytes) => readContents(bytes, options), onPiece).catch((error) => {
      if (error instanceof MaybeOtherFormat && !options.format)
        error.message += ". If it is another kind of file, --format names its format";
      throw error;
    });
  const folder = folderAt(path);
  if (isWorkload(path) && !isRecordingFolder(folder.paths))
    throw badOption(
      `${path}: this directory has no *.xplane.pb profile, and it hides the workload of its name; for that, use run, or another working directory`,
    );
  const contents = await readFolder(folder, options);
  contents.choices?.forEach(warn);
  return contents;
}
