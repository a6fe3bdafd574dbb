import { present } from "../../base/arrays.js";
import type { PassedOver } from "../../base/passed-over.js";
import { formatBytes, formatCount } from "../../base/units.js";
import {
  type ResolvedSettings,
  resolveSettings,
  type SettingChoices,
} from "../../families/bfc/settings/resolve.js";
import type { Settings } from "../../families/bfc/settings/table.js";
import { targetsOf } from "../../families/bfc/settings/targets.js";
import { LEAK_TIP, SIMULATED_TIPS } from "../../families/bfc/wording/tips.js";
import { upToLastFailure } from "../../model/edit.js";
import { type Problem, rangeOf, type Snapshot } from "../../model/snapshot.js";
import type { Trace } from "../../model/trace.js";
import { peakDemand } from "../holders/peak.js";
import type { Scope } from "../holders/scopes.js";
import type { Holder } from "../holders/tally.js";
import { findLeaks, type LeakFinding } from "../leaks/leaks.js";
import { caveats } from "../run/caveats.js";
import {
  checkGiven,
  choicesIn,
  type Evidence,
  type Given,
  type Occurrence,
  type Sighting,
  supposing,
} from "../run/evidence.js";
import { completeDumps, type Pairing, pairSnapshots, withFailures } from "../run/pairing.js";
import { mainTrace, peersOf, summarizeTrace, type TraceSummary } from "../run/trace-summary.js";
import { failedWith, isAsRecorded, type Outcome, tryTrace } from "./outcome.js";
import { findRemedies, type Remedies } from "./remedies.js";
import { type Report, reportOf } from "./report.js";

/** The answer for one dump or out-of-memory report. Its `number`, `file` and `line` are those of the first occurrence. */
export interface Finding extends Report, Occurrence {
  source: Snapshot["source"];
  /** The retries that met the same pool with the same request. */
  repeats: Occurrence[];
  /** With a trace: the events that had run by then, or null if the moment is not in it. */
  traceEvent?: number | null;
  /** With a trace, for its first failure: the settings that get past it. */
  remedies?: Remedies;
  notes: string[];
}

/** The answer for one trace. */
export interface TraceFinding extends TraceSummary, LeakFinding {
  file: string;
  outcome: Outcome;
  /** The number of the report from which the outcome is taken; null if it comes from the trace. */
  report: number | null;
  remedies: Remedies | null;
  /** The peak of live requests, each rounded up to 256, how many events have run by then, and who holds them. */
  peakDemandBytes: number;
  peakDemandEvent: number;
  holders: Holder[];
  /** The same bytes, added up by name scope. */
  scopes: Scope[];
  /** The most demand in each of up to 64 equal stretches of events. */
  demandCurve: number[];
  /** The settings that the outcome is for, and whether they are the trace's own. */
  settings: Settings;
  isAsRecorded: boolean;
  settingSources: ResolvedSettings["sources"];
  /** The trace's own notes, and all else that limits the trust that the answer deserves. */
  caveats: string[];
}

/** All that can be said of a run's files, as plain data. The terminal, JSON and the page only lay it out. */
export interface Diagnosis {
  reports: Finding[];
  traces: TraceFinding[];
  /** What to look at first: a report by its number, or a trace by its index. Null if the files hold neither. */
  main: { report: number } | { trace: number } | null;
  problems: Problem[];
  /** Why sound files hold nothing, or what else they show. */
  remark?: string;
  /** The files that could not be used, while the rest were. */
  passedOver: PassedOver[];
}

/** A diagnosis, and what its pictures are drawn from. Each list is in the order of the diagnosis's own. */
export interface Examination {
  diagnosis: Diagnosis;
  /** Null where only the report was kept. */
  snapshots: (Snapshot | null)[];
  /** How many the files hold, with repeats and with those that were not asked for. */
  snapshotCount: number;
  files: string[];
  choices: SettingChoices;
  /** Each with its failed requests put back, and the pool at a simulated failure. */
  traces: { trace: Trace; snapshot: Snapshot | null }[];
}

export interface DiagnoseOptions {
  /** Figures to use in place of those that the evidence was gathered with. */
  given?: Given;
  /** Skips what can take seconds: the simulation of other settings, and the search for leaks in a long trace. */
  isQuick?: boolean;
}

const HOLDERS_KEPT = 10;
const NOT_YET_SEARCHED: LeakFinding = {
  leaks: [],
  leakCheck: { state: "unknown", text: "The search for leaks has not run yet.", hasSuspect: false },
};

const isLong = ({ events }: Pick<Trace, "events">): boolean => events > 300_000;

/** Whether a quick diagnosis may lack something that the whole one has. */
export function mayLackParts({ traces }: Diagnosis): boolean {
  return traces.some((trace) => trace.outcome.state === "fails" || trace.report !== null || isLong(trace));
}

/** Pairs logs and dumps with traces, explains each, and picks the one that matters. */
export function diagnose(
  evidence: Evidence,
  { given = evidence.given, isQuick = false }: DiagnoseOptions = {},
): Examination {
  checkGiven(evidence, given);
  const { sightings } = evidence;
  const recorded = evidence.traces.map(({ trace }) => trace);
  // The snapshots that were kept are the first ones, so an index means the same in both lists.
  const kept = completeDumps(present(sightings.map(({ snapshot }) => snapshot)));
  const pairings = pairSnapshots(kept, recorded);
  const snapshots = sightings.map((_, index) =>
    index < kept.length ? supposing(pairings[index].snapshot, givenFor(pairings[index], given)) : null,
  );
  const reports = sightings.map((sighting, index) =>
    findingOf(sighting, pairings[index], given, recorded.length > 0),
  );

  const choices = choicesIn(given);
  const examined = recorded.map((unpaired, index) => {
    const own = [...pairings.keys()].filter((at) => pairings[at].trace === index && isFailure(reports[at]));
    const trace = withFailures(unpaired, failuresAmong(own, pairings, reports, given));
    const logged: Finding | undefined = reports[own.find((at) => pairings[at].event !== null) ?? own[0]];
    const trial = logged && isAsRecorded(trace, choices) ? null : tryTrace(trace, choices);
    // Settings that end in the very failure that the log tells of have nothing to add to it.
    const isTold = logged !== undefined && (trial === null || isSameFailure(trial.outcome, logged, trace));
    const { outcome, snapshot } =
      trial && !isTold ? trial : { outcome: failedWith(logged, trace.firstFailure), snapshot: null };
    const finding: TraceFinding = {
      file: evidence.traces[index].name,
      ...traceFigures(trace, choices),
      ...(isQuick && isLong(trace) ? NOT_YET_SEARCHED : findLeaks(trace)),
      outcome,
      report: isTold ? logged.number : null,
      remedies: null,
    };
    return { trace, snapshot, finding, told: isTold ? [logged, ...own.map((at) => reports[at])] : [] };
  });
  if (!isQuick) addRemedies(examined, choices);
  for (const { finding, told } of examined) blameLeak(finding, told);

  const traces = examined.map(({ finding }) => finding);
  const diagnosis: Diagnosis = {
    reports,
    traces,
    main: mainOf(
      reports,
      traces,
      examined.map(({ trace }) => trace),
    ),
    problems: reports.flatMap((report) => report.problems),
    passedOver: evidence.passedOver,
    ...(evidence.remarks.length > 0 && { remark: [...new Set(evidence.remarks)].join(" ") }),
  };
  return {
    diagnosis,
    snapshots,
    snapshotCount: evidence.snapshotCount,
    files: evidence.files,
    choices,
    traces: examined,
  };
}

/** Whether it states enough for one figure to contradict another. */
export function canBeChecked({ source, bytesInUse, bytesInUseRange }: Finding): boolean {
  return source === "dump" || bytesInUse !== null || bytesInUseRange !== null;
}

export function repeatsText({ repeats: { length } }: Finding): string | null {
  return length === 0 ? null : `repeated ${length === 1 ? "once" : `${formatCount(length)} times`}`;
}

/** Beside its trace, a limit asks for a simulation, and the report stays what happened. */
function givenFor({ snapshot, trace }: Pairing, given: Given): Given {
  return trace !== null && rangeOf(snapshot, "limit") ? { ...given, limit: undefined } : given;
}

function findingOf(
  sighting: Sighting,
  pairing: Pairing | undefined,
  given: Given,
  hasTraces: boolean,
): Finding {
  const [first, ...repeats] = sighting.occurrences;
  if (sighting.snapshot === null || !pairing) {
    return {
      ...(sighting as { report: Report }).report,
      ...first,
      source: first.line === null ? "dump" : "log",
      repeats,
      notes: [],
    };
  }
  const { snapshot: stated, event } = pairing;
  const snapshot = supposing(stated, givenFor(pairing, given));
  const notes = [
    stated.limit !== null &&
      stated.limit !== snapshot.limit &&
      `This supposes a limit of ${formatBytes(Number(snapshot.limit))}. The run had ${formatBytes(stated.limit)}, so it is not what happened.`,
    stated.request !== null &&
      snapshot.request !== null &&
      (snapshot.request[0] < stated.request[0] || snapshot.request[0] > stated.request[1]) &&
      `This supposes a request of ${formatBytes(snapshot.request[0])}. The report states ${formatBytes(stated.request[0])}, so it is not what happened.`,
    hasTraces &&
      event === null &&
      "This moment was not found in a trace, so its chunks are not named. That takes a profile or a level 4 log of the same run, recorded at the time.",
  ];
  return {
    ...reportOf(snapshot, targetsOf(snapshot, given)),
    ...first,
    source: snapshot.source,
    repeats,
    ...(hasTraces && { traceEvent: event }),
    notes: present(notes),
  };
}

/** A log reports only failures. A dump is also written for a request that succeeds when it is tried again. */
function isFailure({ source, verdict }: Finding): boolean {
  return verdict !== "fits" && (source === "log" || verdict !== "unknown");
}

function isSameFailure({ failure, failedEvent }: Outcome, logged: Report, trace: Trace): boolean {
  return (
    failedEvent === trace.firstFailure &&
    failure?.verdict === logged.verdict &&
    failure.limit === logged.limit
  );
}

/** Each failed request as often as it failed. Dumps count only where no log tells of the same run. */
function failuresAmong(
  indexes: number[],
  pairings: Pairing[],
  reports: Finding[],
  { request }: Given,
): Pairing[] {
  const logged = indexes.filter((at) => reports[at].source === "log");
  return (logged.length > 0 ? logged : indexes).flatMap((at) => {
    const failure = { ...pairings[at], snapshot: supposing(pairings[at].snapshot, { request }) };
    return new Array<Pairing>(1 + reports[at].repeats.length).fill(failure);
  });
}

/** Gives each trace that fails its remedies, and the first report that tells of that failure too. GPUs share theirs. */
function addRemedies(
  examined: { trace: Trace; finding: TraceFinding; told: Finding[] }[],
  choices: SettingChoices,
): void {
  for (const { trace, finding, told } of examined) {
    const { failedEvent, failure } = finding.outcome;
    if (failedEvent === null) continue;
    const sameFile = examined.filter((other) => other.finding.file === finding.file);
    const peers = peersOf(
      trace,
      sameFile.map((other) => other.trace),
    );
    const shared = sameFile.find((other) => peers.includes(other.trace) && other.finding.remedies)?.finding
      .remedies;
    const remedies = shared ?? findRemedies(trace, choices, failedEvent, peers, finding);
    finding.remedies = remedies;
    if (told.length > 0) told[0].remedies = remedies;
    // What a simulation has tried needs no guess.
    for (const report of remedies.atSameLimit.length > 0 || remedies.mustGo
      ? present([failure, ...told])
      : []) {
      report.tips = report.tips.filter(({ id }) => !SIMULATED_TIPS.includes(id));
    }
  }
}

/** A leak is the cause of whatever failure follows it, and no tip about settings holds. */
function blameLeak({ leaks, leakCheck, outcome }: TraceFinding, told: Finding[]): void {
  if (leaks.length === 0) return;
  for (const report of new Set(present([outcome.failure, ...told]))) {
    const leads = [{ id: "leak", text: leakCheck.text }, ...report.leads];
    Object.assign(report, { leads, tips: [LEAK_TIP] });
  }
}

function traceFigures(
  trace: Trace,
  choices: SettingChoices,
): Omit<TraceFinding, "file" | "outcome" | "report" | "remedies" | keyof LeakFinding> {
  const peak = peakDemand(upToLastFailure(trace));
  const { settings, sources } = resolveSettings(trace, choices);
  return {
    ...summarizeTrace(trace),
    peakDemandBytes: peak.peakBytes,
    peakDemandEvent: peak.peakEvent,
    holders: peak.holders.slice(0, HOLDERS_KEPT),
    scopes: peak.scopes,
    demandCurve: peak.curve,
    settings,
    isAsRecorded: isAsRecorded(trace, choices),
    settingSources: sources,
    caveats: caveats(trace, isAsRecorded(trace, choices)),
  };
}

/** A failure comes first. Its trace shows more than its report does, if there is one. */
function mainOf(reports: Finding[], findings: TraceFinding[], traces: Trace[]): Diagnosis["main"] {
  const failing = findings.filter(({ outcome }) => outcome.state === "fails");
  const explained = failing.filter(({ outcome }) => outcome.failure !== null);
  const failure = reports.findIndex(isFailure);
  const leaking = findings.filter(({ leaks }) => leaks.length > 0);
  if (traces.length === 0 || (failing.length === 0 && failure >= 0 && reports[failure].traceEvent === null)) {
    return reports.length === 0 ? null : { report: reports[Math.max(0, failure)].number };
  }
  const preferred = [explained, failing].find(({ length }) => length > 0) ?? leaking;
  return {
    trace: traces.indexOf(mainTrace(traces, (trace) => preferred.includes(findings[traces.indexOf(trace)]))),
  };
}
