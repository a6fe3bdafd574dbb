import { present } from "../base/arrays.js";
import type { Contents } from "../formats/format.js";
import { NamedInput } from "../library/input.js";
import { type GatherOptions, gather } from "../library/inspect.js";
import type { Snapshot } from "../model/snapshot.js";
import type { Evidence } from "../questions/run/evidence.js";
import { checkOneStandardInput, checkReadable, nameOf, type OnPiece } from "./files.js";
import { type SettingFlags, settingChoices } from "./flags.js";
import { loadContents, namesWorkload, type TraceFlags } from "./load-trace.js";

export interface EvidenceFlags extends SettingFlags, TraceFlags {
  request?: number;
  report?: number;
}

export interface LoadOptions extends GatherOptions {
  /** Called as each file is opened, for a caller that needs more of it than the evidence keeps. */
  watch?(path: string, format: string | undefined): FileWatcher;
}

export interface FileWatcher {
  onPiece: OnPiece;
  onSnapshot(snapshot: Snapshot, part?: string): void;
  onEnd(contents: Contents): void;
}

/** Reads a run's files, in any order. `--oom` names one more. */
export async function loadEvidence(
  named: string[],
  flags: EvidenceFlags,
  { watch, ...gathering }: LoadOptions = {},
): Promise<Evidence> {
  const { request, report, allocator, oom } = flags;
  const paths = [...new Set(named)];
  const all = present([...paths, oom]);
  checkOneStandardInput(all);
  all.filter((path) => !namesWorkload(path)).forEach(checkReadable);
  const inputOf = (path: string, index: number): NamedInput =>
    new NamedInput(nameOf(path), async (options) => {
      const format = index < paths.length ? flags.format : undefined;
      const watcher = watch?.(path, format);
      const onSnapshot = (snapshot: Snapshot, part?: string): void => {
        options.onSnapshot?.(snapshot, part);
        watcher?.onSnapshot(snapshot, part);
      };
      // A workload's own flags do not concern the files beside it.
      const own =
        all.some(namesWorkload) && !namesWorkload(path) ? { format } : { ...flags, format, oom: undefined };
      const contents = await loadContents(path, own, { onSnapshot }, watcher?.onPiece);
      watcher?.onEnd(contents);
      return contents;
    });
  return gather(all.map(inputOf), { ...settingChoices(flags), request, report, allocator }, gathering);
}
