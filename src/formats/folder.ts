import { groupBy, largestOf, present } from "../base/arrays.js";
import { badInput } from "../base/errors.js";
import { type PassedOver, passingOver } from "../base/passed-over.js";
import type { CardReadings } from "../model/card.js";
import type { Trace } from "../model/trace.js";
import { type Bytes, openInput, readWhole } from "./byte-stream.js";
import type { Contents, ReaderOptions } from "./format.js";
import { NothingInLog } from "./log/log.js";
import { NoMemoryEvents } from "./profile/profile.js";
import { readContents } from "./read.js";
import { type LogState, NO_EVENTS, PROFILER_LOG, RUN_FOLDER, readProgress } from "./run-folder.js";
import { MAX_DOCUMENT_BYTES } from "./text-stream.js";

/** A folder, on a disk or dropped on the page. */
export interface Folder {
  name: string;
  /** Every file under it, with a slash between the parts of each path. */
  paths: readonly string[];
  read<T>(path: string, reader: (bytes: Bytes) => Promise<T>): Promise<T>;
}

const PROFILE = /\.?xplane\.(pb|riegeli)(\.gz)?$/i;
/** What `record` keeps of a process that used PyTorch. */
const SNAPSHOT = /^profiles\/[^/]*\/(end|failure)\.pickle(?:\.gz)?$/;
/** Rotation adds a number, and some schedulers end a name with the job's. */
const LOG = /(?:\.(?:log|txt|out|err|[eo]\d+)|(?:^|[./])stderr)(?:\.\d+)?(?:\.gz)?$/i;
/** A file at the top that may be a dump or a trace of the run. */
const RUN_FILE = /^(?!\.)[^/]*\.(?:pb|pbtxt|csv|jsonl)(?:\.gz)?$/i;
/** Other programs' files, which a project's folder is full of. */
const FOREIGN = /(?:^|\/)(?:\.[^/]*|node_modules|site-packages)\//;
const UNREAD_PROFILE = "one of its profiles could not be read";

const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf("/")));
const lastPartOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
const isNamed = (path: string, name: string): boolean => path === name || path === `${name}.gz`;

function isRunFolder(paths: readonly string[]): boolean {
  return (
    paths.some((path) => isNamed(path, RUN_FOLDER.progress)) &&
    paths.some((path) => path.startsWith(RUN_FOLDER.log) || path.startsWith(`${RUN_FOLDER.profiles}/`))
  );
}

const pathsIn = (place: string, paths: readonly string[]): string[] =>
  paths.filter((path) => path.startsWith(`${place}/`)).map((path) => path.slice(place.length + 1));

/** The folder of `record` that holds the latest profile, or else any, as in an unpacked archive. */
function recordingInside(paths: readonly string[]): string | undefined {
  if (isRunFolder(paths)) return undefined;
  const places = paths.filter((path) => isNamed(lastPartOf(path), RUN_FOLDER.progress)).map(parentOf);
  const time = (path: string): string => lastPartOf(parentOf(path));
  const latest = paths
    .filter((path) => PROFILE.test(path))
    .sort((a, b) => (time(a) < time(b) ? -1 : 1))
    .at(-1);
  return places.findLast(
    (place) => (latest?.startsWith(`${place}/`) ?? true) && isRunFolder(pathsIn(place, paths)),
  );
}

/** Whether `record` or a profiler wrote these files. Any other folder is no more than its files. */
export function isRecordingFolder(paths: readonly string[]): boolean {
  return (
    isRunFolder(paths) || paths.some((path) => PROFILE.test(path)) || recordingInside(paths) !== undefined
  );
}

/** Reads a run's profiles and logs. One file that cannot be read costs only itself. */
export async function readFolder(folder: Folder, options: ReaderOptions): Promise<Contents> {
  if (!isRecordingFolder(folder.paths))
    throw badInput(
      `${folder.name}: the directory has no *.xplane.pb profile. To read other files in it, give their own paths`,
    );
  const inner = recordingInside(folder.paths);
  if (inner !== undefined) {
    const contents = await readFolder(
      {
        name: `${folder.name}/${inner}`,
        paths: pathsIn(inner, folder.paths),
        read: (path, read) => folder.read(`${inner}/${path}`, read),
      },
      options,
    );
    return {
      ...contents,
      choices: [`Using ${inner}, the last recording in ${folder.name}.`, ...(contents.choices ?? [])],
    };
  }
  const reader = new FolderReader(folder, options);
  return isRunFolder(folder.paths) ? reader.readRecorded() : reader.readProfiled();
}

class FolderReader {
  private readonly folder: Folder;
  private readonly options: ReaderOptions;
  private readonly profiles: string[];
  private readonly pickles: string[];
  private readonly logs: string[];
  private readonly passedOver: PassedOver[] = [];
  private readonly choices: string[] = [];
  private readonly remarks: string[] = [];
  private readonly card: CardReadings = {};
  private snapshots = 0;
  private hasLostProfile = false;

  constructor(folder: Folder, options: ReaderOptions) {
    [this.folder, this.options] = [folder, options];
    const all = new Set(folder.paths);
    const usable = folder.paths
      .filter((path) => PROFILE.test(path) || SNAPSHOT.test(path) || (LOG.test(path) && !FOREIGN.test(path)))
      .sort()
      .filter((path) => {
        const reason = lastPartOf(path).startsWith("._")
          ? "it is macOS's record of another file's attributes"
          : path.endsWith(".gz") && all.has(path.slice(0, -".gz".length)) && "it is there unpacked too";
        if (reason) this.passedOver.push({ file: path, reason });
        return !reason;
      });
    this.profiles = usable.filter((path) => PROFILE.test(path));
    this.pickles = usable.filter((path) => SNAPSHOT.test(path));
    this.logs = usable.filter((path) => !PROFILE.test(path) && !SNAPSHOT.test(path));
  }

  /** A profiler's folder. A log in it is this run's, unless it lies nearer to another run's profile. */
  async readProfiled(): Promise<Contents> {
    const { place, traces } = await this.readLatest(this.profiles);
    for (const path of this.logs) {
      const nearest = largestOf(this.profiles, (profile) => sharedDepth(path, parentOf(profile)));
      if (sharedDepth(path, place) === nearest) await this.readLog(path);
      else this.passedOver.push({ file: path, reason: "it lies with another run's profile" });
    }
    const others = this.folder.paths.filter((path) => RUN_FILE.test(path) && !PROFILE.test(path));
    for (const file of others)
      this.passedOver.push({
        file,
        reason: "only profiles and logs are read from a folder, so give its own path",
      });
    if (traces.length === 0 && this.snapshots === 0) {
      const [{ file, reason }] = this.passedOver.toSorted(
        (a, b) => Number(this.profiles.includes(b.file)) - Number(this.profiles.includes(a.file)),
      );
      throw badInput(`${this.folder.name.replace(/\/$/, "")}/${file}: ${reason}`);
    }
    return this.contents(traces);
  }

  /** What `record` left. Its dumps tell nothing that the log does not. */
  async readRecorded(): Promise<Contents> {
    let [log, progress]: [LogState, string] = ["unread", ""];
    for (const path of this.logs) {
      if (isNamed(path, RUN_FOLDER.log)) log = await this.readOwnLog(path);
      else if (isNamed(path, RUN_FOLDER.progress)) progress = (await this.tryTo(path, textOf)) ?? "";
      else await this.readLog(path);
    }
    const { isLogWhole, ending, notes, cutShort, card } = readProgress(progress, log);
    Object.assign(this.card, card);
    const processes = await this.readProcesses();
    const traces = processes.flatMap(({ name, traces: own }) =>
      own.map(
        (trace): Trace => ({
          ...trace,
          allocator: processes.length > 1 ? `${name}/${trace.allocator}` : trace.allocator,
          // A log with no failure in it shows that the profile has left none out.
          omitsFailures: trace.omitsFailures && (!isLogWhole || this.snapshots > 0),
          cutShort: cutShort(name) ?? undefined,
          hasFinished: cutShort(name) === null,
          notes: [...trace.notes, ...notes],
          cautions: [...(trace.cautions ?? []), ...notes],
        }),
      ),
    );
    if (traces.length === 0) {
      const isClean = isLogWhole && this.snapshots === 0;
      this.remarks.unshift(
        ...present([
          ending,
          ...notes,
          this.profiles.length > 0 && !this.hasLostProfile && NO_EVENTS,
          isClean && "Standard error was kept, and has no out-of-memory error.",
          this.hasLostProfile && "No profile could be read.",
        ]),
      );
    }
    return this.contents(traces);
  }

  private contents(traces: Trace[]): Contents {
    return {
      traces: traces.map((trace) =>
        this.hasLostProfile ? { ...trace, cutShort: trace.cutShort ?? UNREAD_PROFILE } : trace,
      ),
      snapshots: this.snapshots,
      card: this.card,
      remark: this.remarks.join(" ") || undefined,
      choices: this.choices,
      passedOver: this.passedOver,
    };
  }

  private tryTo<T>(path: string, read: (bytes: Bytes) => Promise<T>): Promise<T | null> {
    return passingOver(path, this.passedOver, () => this.folder.read(path, read));
  }

  private readLog(path: string): Promise<unknown> {
    return this.tryTo(path, (bytes) => this.takeLog(path, bytes));
  }

  private async takeLog(path: string, bytes: Bytes): Promise<void> {
    const { remark, card } = await readContents(bytes, {
      format: "log",
      onSnapshot: (snapshot) => {
        this.snapshots++;
        this.options.onSnapshot?.(snapshot, path);
      },
    });
    Object.assign(this.card, card);
    if (remark) this.remarks.push(remark);
  }

  /** Standard error may well be empty, or say nothing of memory. */
  private async readOwnLog(path: string): Promise<LogState> {
    let state: LogState = "elsewhere";
    async function* watched(body: Bytes): AsyncGenerator<Uint8Array> {
      let text = "";
      for await (const piece of body) {
        if (state !== "whole") text = text.slice(-PROFILER_LOG.length) + new TextDecoder().decode(piece);
        if (text.includes(PROFILER_LOG)) state = "whole";
        yield piece;
      }
    }
    const isRead = await this.tryTo(path, async (bytes) => {
      const { head, body } = await openInput(bytes);
      if (head.bytes.length > 0) await this.takeLog(path, watched(body)).catch(unless(NothingInLog));
      return true;
    });
    return isRead ? state : "unread";
  }

  /** Each process has a folder. Most jobs have some that import the framework, and allocate nothing. */
  private async readProcesses(): Promise<{ name: string; traces: Trace[] }[]> {
    const found: { name: string; traces: Trace[] }[] = [];
    const own = this.profiles.filter((path) => path.startsWith(`${RUN_FOLDER.profiles}/`));
    for (const file of this.profiles.filter((path) => !own.includes(path)))
      this.passedOver.push({ file, reason: "record did not write it" });
    for (const [name, paths] of groupBy(own, (path) => path.split("/")[1])) {
      const { traces } = await this.readLatest(paths, true);
      if (traces.length > 0) found.push({ name, traces });
    }
    for (const [name, paths] of groupBy(this.pickles, (path) => path.split("/")[1])) {
      // The one from the end sorts first, and holds the failure too.
      for (const path of paths) {
        const contents = await this.tryTo(path, (bytes) => readContents(bytes, { format: "pickle" }));
        this.hasLostProfile ||= contents === null;
        if (contents?.traces.length) found.push({ name, traces: contents.traces });
        if (contents) break;
      }
    }
    return found;
  }

  /** The profiler writes `plugins/profile/TIME/HOST.xplane.pb`. This reads every host of the latest time that has events. */
  private async readLatest(paths: string[], mayBeIdle = false): Promise<{ place: string; traces: Trace[] }> {
    const runs = [...groupBy(paths, parentOf)].sort(([a], [b]) => (lastPartOf(a) < lastPartOf(b) ? 1 : -1));
    for (const [place, hosts] of runs) {
      const traces: Trace[] = [];
      for (const path of hosts) {
        const host = hosts.length > 1 ? `${lastPartOf(path).replace(PROFILE, "")}/` : "";
        const own = await this.readProfile(path, mayBeIdle);
        traces.push(...own.map((trace) => ({ ...trace, allocator: host + (trace.allocator ?? "") })));
      }
      if (traces.length === 0) continue;
      this.hasLostProfile ||= place !== runs[0][0];
      if (runs.length > 1)
        this.choices.push(
          `Using ${place || "the profile at the top"}, the last ${place === runs[0][0] ? "" : "usable one "}of ${runs.length} profiles. Give another's directory to use that.`,
        );
      return { place, traces };
    }
    return { place: runs[0]?.[0] ?? "", traces: [] };
  }

  private async readProfile(path: string, mayBeIdle: boolean): Promise<Trace[]> {
    let isIdle = false;
    const contents = await this.tryTo(path, async (bytes) => {
      if (/riegeli/i.test(lastPartOf(path)))
        throw badInput("bfc-sim cannot read *.xplane.riegeli; only *.xplane.pb is supported");
      return readContents(bytes, { format: "xplane" }).catch((error): Contents => {
        isIdle = error instanceof NoMemoryEvents;
        if (isIdle && mayBeIdle) return { traces: [] };
        throw error;
      });
    });
    this.hasLostProfile ||= contents === null && !isIdle;
    return contents?.traces ?? [];
  }
}

function unless(kind: typeof NothingInLog): (error: unknown) => void {
  return (error) => {
    if (!(error instanceof kind)) throw error;
  };
}

async function textOf(bytes: Bytes): Promise<string> {
  return new TextDecoder().decode(await readWhole((await openInput(bytes)).body, MAX_DOCUMENT_BYTES));
}

/** How many folders, from the top, hold both a file and a place. */
function sharedDepth(file: string, place: string): number {
  const [own, other] = [parentOf(file), place].map((path) => path.split("/").filter(Boolean));
  const at = own.findIndex((part, depth) => part !== other[depth]);
  return at < 0 ? own.length : at;
}
