import { largestOf } from "../../base/arrays.js";
import { checkCount, checkText } from "../../base/checks.js";
import { badInput, badOption, located } from "../../base/errors.js";
import type { PassedOver } from "../../base/passed-over.js";
import { ANY_SIZE, holds } from "../../base/range.js";
import { formatBytes, plural, roundUpTo } from "../../base/units.js";
import { chosenFamily, familyOf, resolveSettings, withInference } from "../../families/families.js";
import { completed, isRaisedBy } from "../../families/same-failure.js";
import { namesIn, phraseOf } from "../../families/settings.js";
import type { CardReadings } from "../../model/card.js";
import type { SettingChoices } from "../../model/family.js";
import { mayShareFramework } from "../../model/recorder.js";
import { rangeOf, type Snapshot } from "../../model/snapshot.js";
import { NO_FACTS, type Trace } from "../../model/trace.js";
import { type Place, type Report, reportOf } from "../inspect/report.js";

/** Past so many different snapshots, only their reports are kept, so that a log may be any size. */
const SNAPSHOTS_KEPT = 200;

/** What the user says, beside the files. The limit is both a snapshot's and a simulation's. */
export interface Given extends SettingChoices {
  /** The request that failed, which a dump does not record. */
  request?: number;
  /** Only this allocator. It also names a trace that has no name. */
  allocator?: string;
  /** Only the snapshot with this number, counted from 1 across the files. */
  report?: number;
}

export interface EvidenceOptions {
  /** Of a single long log, only the first snapshots are kept without this. */
  keepsAll?: boolean;
  /** Whether each file with traces is another run of the job, whose failures are its own. */
  hasReruns?: boolean;
  /** How many of the first files the user's word is about, if not all. The page takes more of them later. */
  givenFiles?: number;
}

/**
 * A snapshot, where it and the retries that repeat it stand, and all the files that tell of it. Of one that was not
 * kept, there is only the report.
 */
export type Sighting = { places: Place[]; inputs: Set<number> } & (
  | { snapshot: Snapshot }
  | { snapshot: null; report: Report }
);

interface Found {
  traces: readonly Trace[];
  remark?: string;
  card?: CardReadings;
}

/** What one file states of the GPU, and what shows whose GPU that is. */
interface Teller {
  card: CardReadings;
  framework: Snapshot["framework"];
  hasReports: boolean;
}

/** All that was read from the files of one run, as it was read. */
export class Evidence {
  readonly sightings: Sighting[] = [];
  readonly traces: { input: number; trace: Trace }[] = [];
  /** The names of the files, in the order in which they were read. */
  readonly files: string[] = [];
  private readonly tellers: Teller[] = [];
  /** What the snapshots of the file that is being read have shown of it. */
  private reading: Omit<Teller, "card"> = { framework: null, hasReports: false };
  readonly remarks: string[] = [];
  readonly passedOver: PassedOver[] = [];
  /** The allocators that have traces, and how many snapshots there were, with those that the user did not ask for. */
  readonly allocators: (string | null)[] = [];
  snapshotCount = 0;
  readonly given: Given;
  readonly options: EvidenceOptions;
  private readonly bySignature = new Map<string, { sighting: Sighting; teller: string }>();

  constructor(given: Given, options: EvidenceOptions) {
    for (const name of ["request", "report"] as const)
      if (given[name] !== undefined) checkCount(name, given[name]);
    if (given.request === 0) throw badOption("a request must be at least 1 byte");
    if (given.allocator !== undefined) checkText("allocator", given.allocator);
    resolveSettings(NO_FACTS, { limit: given.limit, framework: given.framework });
    [this.given, this.options] = [given, options];
  }

  /** A file's snapshots come before its contents. A folder's come with the `part` of it that holds them. */
  addSnapshot(snapshot: Snapshot, part = ""): void {
    const place = { number: ++this.snapshotCount, input: this.files.length, line: snapshot.line };
    const given = this.givenOf(place.input);
    this.reading.framework ??= snapshot.framework;
    this.reading.hasReports ||= snapshot.source === "log";
    if (place.number !== (given.report ?? place.number) || !isWanted(snapshot.allocator, given)) return;
    const signature = (this.options.hasReruns ? place.input : "") + signatureOf(snapshot);
    const teller = `${place.input}/${part}`;
    const known = this.bySignature.get(signature);
    known?.sighting.inputs.add(place.input);
    // Two logs of one run tell of the same failure, which is no retry.
    if (known && (snapshot.source !== "log" || known.teller === teller)) known.sighting.places.push(place);
    if (known) return;
    const where = { places: [place], inputs: new Set([place.input]) };
    const sighting: Sighting =
      this.options.keepsAll || this.sightings.length < SNAPSHOTS_KEPT
        ? { ...where, snapshot }
        : { ...where, snapshot: null, report: reportOf(supposing(snapshot, given), given) };
    this.sightings.push(sighting);
    this.bySignature.set(signature, { sighting, teller });
  }

  addContents(file: string, { traces, remark, card = {} }: Found): void {
    const input = this.files.push(file) - 1;
    const given = this.givenOf(input);
    const { framework, hasReports } = this.reading;
    this.tellers.push({ card, hasReports, framework: traces[0]?.framework ?? framework });
    this.reading = { framework: null, hasReports: false };
    if (remark) this.remarks.push(remark);
    for (const trace of traces) {
      const allocator = trace.allocator ?? given.allocator ?? null;
      this.allocators.push(allocator);
      if (isWanted(allocator, given)) this.traces.push({ input, trace: { ...trace, allocator } });
    }
  }

  /** Once all files are in, joins exceptions to their reports, and works out each trace's settings. */
  infer(): void {
    if (this.files.length > 1) this.joinExceptions();
    for (const each of this.traces) each.trace = withInference(each.trace, this.cardOf(each.input));
  }

  givenOf(input: number): Given {
    return input < (this.options.givenFiles ?? Infinity) ? this.given : {};
  }

  /** What the files state of one file's GPU. Another framework's, or the log of another failure, may be of another GPU. */
  cardOf(input: number, isOfOwnRun = false): CardReadings {
    const own = this.tellers[input];
    if (isOfOwnRun) return own.card;
    const cards = this.tellers.filter(
      (other, teller) =>
        teller === input ||
        (this.mayTell(teller, input) &&
          mayShareFramework(other, own) &&
          !(other.hasReports && own.hasReports)),
    );
    return Object.assign({}, ...cards.map(({ card }) => card));
  }

  /** Whether one file may be of the same run as another. Among reruns, one that has traces tells only of its own. */
  mayTell(teller: number, input: number): boolean {
    return teller === input || !this.options.hasReruns || !this.traces.some((each) => each.input === teller);
  }

  /** A log and its traceback often come apart. */
  private joinExceptions(): void {
    const kept = this.sightings.flatMap((each) => (each.snapshot ? each : []));
    const candidates = kept.slice(0, SNAPSHOTS_KEPT);
    for (const raised of kept) {
      const reports = candidates.filter(
        (report) =>
          !report.inputs.has(raised.places[0].input) && isRaisedBy(report.snapshot, raised.snapshot),
      );
      for (const report of reports) {
        report.snapshot = completed(report.snapshot, raised.snapshot);
        for (const input of raised.inputs) report.inputs.add(input);
      }
      if (reports.length > 0) this.sightings.splice(this.sightings.indexOf(raised), 1);
    }
  }
}

function isWanted(allocator: string | null, { allocator: wanted }: Given): boolean {
  return (
    wanted === undefined || allocator === null || allocator === wanted || wanted.endsWith(`/${allocator}`)
  );
}

export function choicesIn({ request, allocator, report, ...choices }: Given): SettingChoices {
  return choices;
}

/** Refuses what the user gave if nothing in the files can use it. */
export function checkGiven({
  sightings,
  traces,
  remarks,
  snapshotCount,
  given,
}: Pick<Evidence, "sightings" | "traces" | "remarks" | "snapshotCount" | "given">): void {
  if (sightings.length === 0 && (given.report !== undefined || traces.length + remarks.length === 0)) {
    throw badOption(
      `no report or trace matches the choice of report or allocator; there ${snapshotCount === 1 ? "is" : "are"} ${plural(snapshotCount, "report")}`,
    );
  }
  if (sightings.length === 0 && given.request !== undefined)
    throw badOption("a request is for a dump or a report, and there is none");
  const isFixed = sightings.some((each) => !familyOf(each.snapshot ?? each.report).canSuppose);
  if (isFixed && (given.request ?? (traces.length === 0 && given.limit)))
    throw badOption(
      `this allocator's state alone does not tell what another ${given.request ? "request" : "limit"} would do; record the job, and replay it`,
    );
  if (traces.length > 0) return;
  const unused = namesIn(given).find((name) => name !== "limit");
  if (unused)
    throw badOption(`${phraseOf(unused, given)} is for a simulation, which needs a trace of the run`);
  const pool = largestOf(sightings, ({ snapshot }) => snapshot?.poolBytes ?? 0);
  if (pool > (given.limit ?? Infinity))
    throw badOption(
      `the limit is below the pool's size, ${formatBytes(pool)}, so it cannot be this allocator's`,
    );
}

/** Works on the snapshot that was asked for, or else the first, as its file has it. */
export function withSnapshot<T>(evidence: Evidence, onNote: OnNote, work: (snapshot: Snapshot) => T): T {
  const { snapshotCount: count, given, sightings, files } = evidence;
  try {
    if (count === 0) throw badInput("it holds no dump and no out-of-memory report");
    if (!sightings[0]?.snapshot)
      throw badOption(
        `there is no report ${given.report ?? `of ${given.allocator}`}; it has ${plural(count, "report")}`,
      );
    if (given.report === undefined && count > 1)
      onNote(`Using the first of the ${count} reports in ${files.join(", ")}.`);
    return work(sightings[0].snapshot);
  } catch (error) {
    throw located(error, files.join(", "));
  }
}

/** Told of each choice that was made for the user. */
export type OnNote = (note: string) => void;

/** The snapshot with the user's figures in place of its own. A limit below its pool cannot be its limit. */
export function supposing(snapshot: Snapshot, { request, limit, framework }: Given): Snapshot {
  const usesLimit = limit !== undefined && limit >= (snapshot.poolBytes ?? 0);
  const rounded = request && roundUpTo(request, familyOf(snapshot).grain);
  return {
    ...snapshot,
    request: rounded ? [rounded, rounded] : snapshot.request,
    hasFailed: snapshot.hasFailed && (!rounded || holds(snapshot.request ?? ANY_SIZE, rounded)),
    limit: usesLimit ? limit : snapshot.limit,
    isLimitSupposed: usesLimit && !holds(rangeOf(snapshot, "limit") ?? ANY_SIZE, limit),
    // The room that the log states is for its own limit.
    rounded: usesLimit
      ? { ...snapshot.rounded, unallocatedBytes: snapshot.clues.runtime && snapshot.rounded.unallocatedBytes }
      : snapshot.rounded,
    framework:
      chosenFamily({ framework }, snapshot.family) === snapshot.family
        ? (framework ?? snapshot.framework)
        : snapshot.framework,
  };
}

/** Equal for two snapshots whose chunks lie in the same places. */
export function layoutHash({ chunks }: Snapshot): number {
  let hash = 0;
  for (const { address, size, inUse } of chunks ?? []) {
    hash = Math.imul(hash ^ (address / 256), 0x9e3779b1) ^ Math.imul(size / 256, inUse ? 3 : 5);
  }
  return hash;
}

/** Equal for a retry that met the same pool with the same request. */
function signatureOf(snapshot: Snapshot): string {
  const { source, allocator, request, op, limit, bytesInUse, poolBytes, peakBytesInUse, bar, rounded } =
    snapshot;
  return JSON.stringify([
    [source, allocator, request, op, limit, bytesInUse, poolBytes, peakBytesInUse, bar, rounded],
    [layoutHash(snapshot), snapshot.inUseBySize.length, snapshot.problems],
    // Of two logs with one report, only one may have its exception.
    bar === null && snapshot.clues,
  ]);
}
