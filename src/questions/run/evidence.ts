import { roundUp } from "../../allocator/sizes.js";
import { present } from "../../base/arrays.js";
import { checkCount, checkText } from "../../base/checks.js";
import { badOption } from "../../base/errors.js";
import type { PassedOver } from "../../base/passed-over.js";
import { ANY_SIZE, holds } from "../../base/range.js";
import { formatBytes, plural } from "../../base/units.js";
import type { SettingChoices } from "../../families/bfc/settings/resolve.js";
import { resolveSettings } from "../../families/bfc/settings/resolve.js";
import { namesIn, phraseOf } from "../../families/bfc/settings/table.js";
import { targetsOf } from "../../families/bfc/settings/targets.js";
import { exactRequest, rangeOf, type Snapshot } from "../../model/snapshot.js";
import type { Trace } from "../../model/trace.js";
import { NO_FACTS } from "../../model/trace.js";
import type { NamedTrace } from "../fit/advice.js";
import { type Report, reportOf } from "../inspect/report.js";

/** Past so many different snapshots, only their reports are kept, so that a log may be any size. */
const SNAPSHOTS_KEPT = 200;
const SIGNED_FIELDS = [
  "source",
  "allocator",
  "request",
  "op",
  "limit",
  "bytesInUse",
  "poolBytes",
  "peakBytesInUse",
  "bar",
  "rounded",
] as const;

/** What the user says, beside the files. The limit is both a snapshot's and a simulation's. */
export interface Given extends SettingChoices {
  /** The request that failed, which a dump does not record. */
  request?: number;
  /** Only this allocator. It also names a trace that has no name. */
  allocator?: string;
  /** Only the snapshot with this number, counted from 1 across the files. */
  report?: number;
}

/** Where a snapshot stands among all that were read. */
export interface Occurrence {
  number: number;
  file: string;
  line: number | null;
}

/** A snapshot, and the retries that repeat it. */
export type Sighting = { occurrences: Occurrence[] } & (
  | { snapshot: Snapshot }
  | { snapshot: null; report: Report }
);

/** All that was read from the files of one run. Readers add to it, and `diagnose` explains it. */
export class Evidence {
  readonly sightings: Sighting[] = [];
  readonly traces: NamedTrace[] = [];
  /** The names of the files, in the order in which they were read. */
  readonly files: string[] = [];
  readonly remarks: string[] = [];
  /** How many snapshots there were, with those that the user did not ask for. */
  snapshotCount = 0;
  readonly given: Given;
  private readonly keepsAll: boolean;
  private readonly bySignature = new Map<string, Sighting>();
  private readonly firstTellers = new Map<Sighting, string>();
  readonly passedOver: PassedOver[] = [];

  constructor(given: Given, keepsAll: boolean) {
    for (const name of ["request", "report"] as const)
      if (given[name] !== undefined) checkCount(name, given[name]);
    if (given.request === 0) throw badOption("a request must be at least 1 byte");
    if (given.allocator !== undefined) checkText("allocator", given.allocator);
    resolveSettings(NO_FACTS, { limit: given.limit, framework: given.framework });
    this.given = given;
    this.keepsAll = keepsAll;
  }

  addSnapshot(file: string, snapshot: Snapshot, part = ""): void {
    const number = ++this.snapshotCount;
    if (number !== (this.given.report ?? number) || !this.isWanted(snapshot.allocator)) return;
    const signature = signatureOf(snapshot);
    let sighting = this.bySignature.get(signature);
    if (!sighting) {
      const isKept = this.keepsAll || this.sightings.length < SNAPSHOTS_KEPT;
      sighting = isKept
        ? { occurrences: [], snapshot }
        : {
            occurrences: [],
            snapshot: null,
            report: reportOf(supposing(snapshot, this.given), targetsOf(snapshot, this.given)),
          };
      this.sightings.push(sighting);
      this.bySignature.set(signature, sighting);
    }
    // Two logs of one run tell of the same failure, which is no retry.
    const teller = this.firstTellers.get(sighting) ?? `${file}/${part}`;
    if (snapshot.source === "log" && teller !== `${file}/${part}`) return;
    this.firstTellers.set(sighting, teller);
    sighting.occurrences.push({ number, file, line: snapshot.line });
  }

  addContents(
    file: string,
    {
      traces,
      remark,
      passedOver = [],
    }: { traces: readonly Trace[]; remark?: string; passedOver?: PassedOver[] },
  ): void {
    this.files.push(file);
    this.passedOver.push(...passedOver);
    if (remark) this.remarks.push(remark);
    for (const trace of traces.filter(({ allocator }) => this.isWanted(allocator))) {
      this.traces.push({
        name: file,
        trace: { ...trace, allocator: trace.allocator ?? this.given.allocator ?? null },
      });
    }
  }

  private isWanted(allocator: string | null): boolean {
    const wanted = this.given.allocator;
    return (
      wanted === undefined || allocator === null || allocator === wanted || wanted.endsWith(`/${allocator}`)
    );
  }
}

export function choicesIn({ request, allocator, report, ...choices }: Given): SettingChoices {
  return choices;
}

/** Refuses what the user gave if nothing in the files can use it. */
export function checkGiven({ sightings, traces, remarks, snapshotCount }: Evidence, given: Given): void {
  if (sightings.length === 0 && (given.report !== undefined || traces.length + remarks.length === 0)) {
    throw badOption(
      `no report or trace matches the choice of report or allocator; there ${snapshotCount === 1 ? "is" : "are"} ${plural(snapshotCount, "report")}`,
    );
  }
  if (sightings.length === 0 && given.request !== undefined)
    throw badOption("a request is for a dump or a report, and there is none");
  if (traces.length > 0) return;
  const unused = namesIn(given).find((name) => name !== "limit");
  if (unused)
    throw badOption(`${phraseOf(unused, given)} is for a simulation, which needs a trace of the run`);
  const larger = present(sightings.map(({ snapshot }) => snapshot)).find(
    ({ poolBytes }) => Number(poolBytes) > (given.limit ?? Infinity),
  );
  if (larger)
    throw badOption(
      `the limit is below the pool's size, ${formatBytes(Number(larger.poolBytes))}, so it cannot be this allocator's`,
    );
}

/** The snapshot with the user's figures in place of its own. A limit below its pool cannot be its limit. */
export function supposing(snapshot: Snapshot, { request, limit, framework }: Given): Snapshot {
  const usesLimit = limit !== undefined && limit >= (snapshot.poolBytes ?? 0);
  return {
    ...snapshot,
    request: request === undefined ? snapshot.request : exactRequest(request),
    hasFailed:
      snapshot.hasFailed &&
      (request === undefined || !snapshot.request || holds(snapshot.request, roundUp(request))),
    limit: usesLimit ? limit : snapshot.limit,
    isLimitSupposed: usesLimit && !holds(rangeOf(snapshot, "limit") ?? ANY_SIZE, limit),
    // The room that the log states is for its own limit.
    rounded: usesLimit
      ? { ...snapshot.rounded, unallocatedBytes: snapshot.clues.runtime && snapshot.rounded.unallocatedBytes }
      : snapshot.rounded,
    framework: framework ?? snapshot.framework,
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
  const { inUseBySize, problems } = snapshot;
  return JSON.stringify([
    ...SIGNED_FIELDS.map((name) => snapshot[name]),
    layoutHash(snapshot),
    inUseBySize.length,
    problems,
    // Of two logs with one report, only one may have its exception.
    snapshot.bar === null && snapshot.clues,
  ]);
}
