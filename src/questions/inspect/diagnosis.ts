import { present } from "../../base/arrays.js";
import { messageOf } from "../../base/errors.js";
import { familyOf, resolveSettings } from "../../families/families.js";
import type { Settings } from "../../families/settings.js";
import { caveats, earlierPeakText } from "../../model/caveats.js";
import { asRecorded, upToLastFailure } from "../../model/edit.js";
import type { SettingSources } from "../../model/family.js";
import { figuresOf, type Program } from "../../model/program.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Trace } from "../../model/trace.js";
import { peakDemand } from "../holders/peak.js";
import type { Scope } from "../holders/scopes.js";
import type { Holder } from "../holders/tally.js";
import { findLeaks, type LeakFinding } from "../leaks/leaks.js";
import { checkGiven, choicesIn, type Evidence } from "../run/evidence.js";
import { NO_TRACE_OF_RUN } from "../run/other-runs.js";
import { type Figures, type Moment, peersOf, type RunTrace, runOf } from "../run/run.js";
import { mainTrace, missesPeak, summarizeTrace, type TraceSummary } from "../run/trace-summary.js";
import { isAsRecorded, type Outcome, type Trial, tryTrace } from "./outcome.js";
import { findRemedies, type Remedies } from "./remedies.js";
import { isFailure, type Known, type Lists, type Place, type Report, reportOf } from "./report.js";
import { outcomeOf } from "./wording/outcome.js";
import { NOT_IN_TRACE, suppositions } from "./wording/report.js";

/** The answer for one trace. */
export interface TraceReport extends TraceSummary, LeakFinding, Lists {
  /** The position of its file among the inputs, from 0. */
  input: number;
  family: Trace["family"];
  outcome: Outcome;
  /** The number of the report from which the outcome is taken; null if it comes from the trace. */
  report: number | null;
  remedies: Remedies | null;
  /** The peak of live rounded requests, how many events have run by then, and who holds them. */
  peakDemandBytes: number;
  peakDemandEvent: number;
  holders: Holder[];
  /** The compiled programs that ran. */
  programs: Omit<Program, "values">[];
  /** The same bytes, added up by name scope. */
  scopes: Scope[];
  /** The most demand in each of up to 64 equal stretches of events. */
  demandCurve: number[];
  /** The settings that the outcome is for, also in a line, and whether they are the trace's own. */
  settings: Settings;
  settingSources: SettingSources;
  settingsLine: string;
  isAsRecorded: boolean;
  /** Why no other settings can be tried on it; null if they can. */
  unreplayable: string | null;
  /** All that limits the trust that the answer deserves; and those of them that change what to do. */
  caveats: string[];
  cautions: readonly string[];
}

/** All that can be said of a run's files. Each report comes with what its pictures are drawn from. */
export interface Diagnosis {
  /** The snapshot is null where only the report was kept. */
  reports: { report: Report; snapshot: Snapshot | null; places: Place[]; inputs: ReadonlySet<number> }[];
  /** The snapshot is the pool at the failure, if there is one. */
  traces: (RunTrace & { report: TraceReport; snapshot: Snapshot | null })[];
  /** What to look at first: a report by its number, or a trace by its index. Null if the files hold neither. */
  main: { report: number } | { trace: number } | null;
  evidence: Evidence;
}

export interface DiagnoseOptions {
  figures?: Figures;
  /** Skips what can take seconds: the simulation of other settings, and the search for leaks in a long trace. */
  isQuick?: boolean;
}

const HOLDERS_KEPT = 10;
const NOT_YET_SEARCHED: LeakFinding = {
  leaks: [],
  leakCheck: {
    state: "unknown",
    text: "The search for leaks has not run yet.",
    hasSuspect: false,
    steps: 0,
    roundsToLimit: null,
  },
};

const isLong = ({ events }: Pick<Trace, "events">): boolean => events > 300_000;

/** Whether a quick diagnosis may lack something that the whole one has. */
export function mayLackParts(traces: readonly TraceReport[]): boolean {
  return traces.some((trace) => trace.outcome.state === "fails" || isLong(trace));
}

/** What simulation shows of one trace. Its reports are written once this is known. */
interface Examined extends RunTrace, Known {
  trial: Trial;
  /** The failure in the logs that the outcome is taken from. */
  told: Moment | null;
  leak: LeakFinding;
}

/** Explains each dump, report and trace of a run, and picks the one that matters. */
export function diagnose(evidence: Evidence, { figures, isQuick = false }: DiagnoseOptions = {}): Diagnosis {
  const run = runOf(evidence, figures);
  const examined: Examined[] = [];
  for (const own of run.traces) {
    const [{ choices }, { trial, told }] = [own, trialOf(own)];
    const leak = isQuick && isLong(own.trace) ? NOT_YET_SEARCHED : findLeaks(own.trace, choices);
    const peers = peersOf(own, run.traces).map(({ trace }) => trace);
    // The GPUs of one file share their remedies.
    const shared = examined.find(({ trace, remedies }) => remedies && peers.includes(trace))?.remedies;
    const { failedEvent } = trial;
    const remedies =
      isQuick || failedEvent === null
        ? null
        : (shared ?? findRemedies(own.trace, choices, failedEvent, peers, leak));
    examined.push({ ...own, trial, told, leak, remedies });
  }

  const reportAt = (moment: Moment): Report => {
    const known = examined.find(({ told, failures }) => told && failures.includes(moment));
    return {
      ...reportOf(moment.supposed, known?.choices ?? choicesIn(moment.given), known),
      ...placed(moment.places),
      ...(examined.length > 0 && { traceEvent: moment.event }),
      ...(known?.told === moment && known.remedies && { remedies: known.remedies }),
      notes: present([
        ...suppositions(moment.snapshot, moment.supposed),
        examined.length > 0 && moment.event === null && (moment.isApart ? NO_TRACE_OF_RUN : NOT_IN_TRACE),
      ]),
    };
  };
  const reports = [
    ...run.moments.map((moment) => ({
      report: reportAt(moment),
      snapshot: moment.supposed,
      places: moment.places,
      inputs: moment.inputs,
    })),
    ...evidence.sightings.flatMap((each) =>
      each.snapshot ? [] : { ...each, report: { ...each.report, ...placed(each.places) } },
    ),
  ];
  const traces = examined.map((each) => {
    const { snapshot } = each.trial;
    const failure = each.told ? reportAt(each.told) : snapshot && reportOf(snapshot, each.choices, each);
    return { ...each, snapshot, report: traceReportOf(each, failure) };
  });
  return { reports, traces, main: mainOf({ reports, traces }), evidence };
}

/** Why the user's figures cannot be those of their dump or report; null if they can. */
export function refusalOf({ reports, evidence }: Diagnosis, { number, ...given }: Figures): string | null {
  const isInTrace = reports.some(({ report }) => report.number === number && report.traceEvent != null);
  const sightings = evidence.sightings.filter(({ places }) => places[0].number === number);
  try {
    checkGiven({ ...evidence, given, sightings, traces: isInTrace ? evidence.traces : [] });
    return null;
  } catch (error) {
    return messageOf(error);
  }
}

function placed([first, ...retries]: Place[]): Place & { repeats: number } {
  return { ...first, repeats: retries.length };
}

/** Settings that end in the very failure that the log tells of have nothing to add to it. */
function trialOf({ trace, failures, choices }: RunTrace): Pick<Examined, "trial" | "told"> {
  const logged: Moment | undefined = failures.find(({ event }) => event !== null) ?? failures[0];
  const trial = logged && isAsRecorded(trace, choices) ? null : tryTrace(trace, choices);
  const isSame = ({ snapshot, failedEvent }: Trial): boolean =>
    failedEvent === trace.firstFailure &&
    snapshot?.limit === logged.supposed.limit &&
    reportOf(snapshot).verdict === reportOf(logged.supposed).verdict;
  if (trial && !(logged && isSame(trial))) return { trial, told: null };
  return {
    trial: { reason: "request-fails", failedEvent: trace.firstFailure, snapshot: logged.supposed },
    told: logged,
  };
}

function traceReportOf(
  { input, trace, trial, told, leak, remedies = null, choices }: Examined,
  failure: Report | null,
): TraceReport {
  const peak = peakDemand(upToLastFailure(trace));
  const { settings, sources, unsettable } = resolveSettings(trace, choices);
  return {
    input,
    family: trace.family,
    ...summarizeTrace(trace),
    peakDemandBytes: peak.peakBytes,
    peakDemandEvent: asRecorded(trace, peak.peakEvent),
    programs: trace.programs.map(figuresOf),
    holders: peak.holders.slice(0, HOLDERS_KEPT),
    scopes: peak.scopes,
    demandCurve: peak.curve,
    settings,
    settingSources: sources,
    settingsLine: familyOf(trace).describe(settings, sources),
    isAsRecorded: isAsRecorded(trace, choices),
    unreplayable: trace.unreplayable ?? null,
    caveats: caveats(trace, isAsRecorded(trace, choices)),
    cautions: present([
      unsettable,
      ...(trace.cautions ?? []),
      missesPeak(trace) && earlierPeakText(trace),
      leak.leakCheck.hasSuspect && leak.leakCheck.text,
    ]),
    ...leak,
    outcome: outcomeOf(trial, failure, trace, choices),
    report: told?.places[0].number ?? null,
    remedies,
  };
}

/** A failure comes first. Its trace shows more than its report does, if there is one. Files before `from` are left aside. */
export function mainOf(whole: Pick<Diagnosis, "reports" | "traces">, from = 0): Diagnosis["main"] {
  const isNew = ({ inputs }: { inputs: ReadonlySet<number> }): boolean =>
    [...inputs].some((input) => input >= from);
  const reports = whole.reports.filter(isNew);
  const traces = whole.traces.filter(
    ({ input, failures }) => input >= from || failures.some((each) => isNew(each) && each.event !== null),
  );
  const failing = traces.filter(({ report }) => report.outcome.state === "fails");
  const explained = failing.filter(({ report }) => report.outcome.failure !== null);
  const leaking = traces.filter(({ report }) => report.leaks.length > 0);
  const failure = reports.find(({ report }) => isFailure(report));
  if (traces.length === 0 || (failing.length === 0 && failure?.report.traceEvent === null))
    return reports.length === 0 ? null : { report: (failure ?? reports[0]).places[0].number };
  const preferred = ([explained, failing].find(({ length }) => length > 0) ?? leaking).map(
    ({ trace }) => trace,
  );
  const main = mainTrace(
    traces.map(({ trace }) => trace),
    (trace) => preferred.includes(trace),
  );
  return { trace: whole.traces.findIndex(({ trace }) => trace === main) };
}
