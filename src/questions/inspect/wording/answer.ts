import { present } from "../../../base/arrays.js";
import { formatBytes, formatCount, formatLimit, plural } from "../../../base/units.js";
import type { Tip } from "../../../model/cause.js";
import type { Recipe } from "../../../model/family.js";
import { opName } from "../../../model/origin.js";
import { insideWorthShowing } from "../../holders/inside.js";
import { scopeTree } from "../../holders/scopes.js";
import { type Holder, tallyOfChunks } from "../../holders/tally.js";
import { LEAK_HEADLINE, LEAK_TIP } from "../../leaks/wording.js";
import type { TraceReport } from "../diagnosis.js";
import type { Inspection } from "../inspection.js";
import type { Outcome } from "../outcome.js";
import { isFailure, type Report } from "../report.js";
import { blockagesOf, NOT_IN_TRACE } from "./report.js";

/** What a user reads first: a verdict, a cure and a culprit. The command and the page both lay this out. */
export interface Answer extends Pick<Outcome, "state" | "headline" | "explanation"> {
  /** The changes that got past the failure in a replay, most convenient first. */
  fixes: (Recipe & { title: string })[];
  /** Why there is none. */
  obstacle: string | null;
  tips: Tip[];
  inTheWay: string | null;
  holders: { title: string; rows: Holder[]; total: number | null };
  /** What the largest temporary buffer holds, by line, if it matters. */
  inside: { title: string; rows: Holder[] } | null;
  /** The caveats that change what to do. */
  cautions: string[];
}

/** More than a margin above the need. */
const ROOMY = 1.2;

export function answerOfReport(report: Report): Answer {
  const { verdict, headline, explanation, tips, peakBuffers, bytesInUse, complete } = report;
  const rows = peakBuffers.map(({ bytes, shape, source }) => ({
    op: source === null ? "(an input)" : null,
    source,
    size: null,
    chunks: 1,
    bytes,
    shapes: present([shape]),
  }));
  const held = bytesInUse === null ? "" : ` (${formatBytes(bytesInUse)} in use)`;
  return {
    state: verdict === "fits" || verdict === "unknown" ? verdict : "fails",
    headline,
    explanation,
    fixes: [],
    obstacle: null,
    tips,
    inTheWay: inTheWayText(report),
    holders:
      rows.length > 0
        ? { title: "Largest values in the program", rows, total: null }
        : {
            title: `Holding the memory${held}${complete ? "" : ", as far as it is listed"}`,
            rows: report.holders,
            total: bytesInUse,
          },
    inside: null,
    cautions: report.notes.filter((note) => note !== NOT_IN_TRACE),
  };
}

/** Demand counts the requests that failed too, which nothing ever held. */
function peakTitle(bytes: number, hasFailed: boolean): string {
  return `Holding the memory (${formatBytes(bytes)} at the peak)${hasFailed ? ", had nothing failed" : ""}`;
}

export function answerOfTrace(trace: TraceReport): Answer {
  const { outcome, remedies, leaks, peakDemandBytes: total } = trace;
  const told = outcome.failure && answerOfReport(outcome.failure);
  const holders = {
    title: peakTitle(total, (outcome.failedEvent ?? Infinity) < trace.peakDemandEvent),
    rows: trace.holders,
    total,
  };
  const cautions = [...(told?.cautions ?? []), ...trace.cautions];
  if (leaks.length > 0) {
    const ending =
      outcome.state === "fails"
        ? `It ends in a failure. ${outcome.headline}.`
        : outcome.reason === "cut-short" && `${outcome.headline}.`;
    const piles = { title: "Piling up", rows: leaks.map((leak) => ({ ...leak, size: null })), total: null };
    const explanation = present([trace.leakCheck.text, ending]).join(" ");
    return {
      state: "fails",
      headline: LEAK_HEADLINE,
      explanation,
      fixes: [],
      obstacle: null,
      tips: [LEAK_TIP],
      inTheWay: null,
      holders: leaks.length > 1 ? piles : holders,
      inside: null,
      cautions,
    };
  }
  const { atSameLimit = [], higherLimit = null } = remedies ?? {};
  const reach = remedies?.coversStep
    ? "finishes the compiled step that died"
    : trace.failures || trace.events > (remedies?.events ?? 0)
      ? "gets past this failure"
      : "runs the whole trace";
  // The rest of a job that died is unknown, so the fix that leaves it most room is the likeliest to last.
  const isRoomy =
    Boolean(trace.failures) && (higherLimit?.limitSet ?? 0) > ROOMY * (higherLimit?.changes.limit ?? 0);
  const fixes = present(isRoomy ? [higherLimit, ...atSameLimit] : [...atSameLimit, higherLimit]).map(
    (remedy, at) => ({
      ...remedy,
      title: `${at === 0 ? "Fix" : "Or"}: ${remedy.summary}. In ${trace.startsMidRun ? "an estimate" : "a replay"}, that ${reach}.`,
    }),
  );
  // A log's failure that the trace does not hold has holders of its own.
  const isElsewhere = outcome.failure?.traceEvent === null;
  const isSimulated = outcome.failure?.source === "simulation" && !(trace.isAsRecorded && trace.failures);
  return {
    state: outcome.state,
    headline: outcome.headline,
    explanation:
      (isSimulated ? `This is a replay, with a limit of ${formatBytes(trace.settings.limit)}. ` : "") +
      outcome.explanation +
      (remedies?.coversStep
        ? ` With all else that is live, that compiled step needs ${formatLimit(total)}.`
        : ""),
    fixes,
    obstacle: fixes.length > 0 ? null : (remedies?.obstacle ?? null),
    tips: told?.tips.filter(({ isSetting }) => !isSetting || fixes.length === 0) ?? [],
    inTheWay: told?.inTheWay ?? null,
    holders: told && isElsewhere ? told.holders : holders,
    inside: insideWorthShowing(trace.holders, total),
    cautions,
  };
}

/** The answer that matters, and what else there is to count. Null if the files hold neither a report nor a trace. */
export function mainAnswer({
  reports,
  traces,
  main,
}: Inspection): { answer: Answer; others: string[] } | null {
  if (main === null) return null;
  const trace = "trace" in main ? traces[main.trace] : null;
  const report = reports.find(({ number }) => number === ("report" in main ? main.report : trace?.report));
  // A dump tells of the same failure as its log does.
  const failures = reports.filter(
    (each) => each !== report && isFailure(each) && each.source === (report ?? each).source,
  );
  const rest = traces.filter((each) => each !== trace);
  const count = (length: number, one: string, many: string): string | false =>
    length > 0 && (length === 1 ? one : `${formatCount(length)} ${many}`);
  const others = present([
    report
      ? count(failures.length, "There is one more failure.", "more failures are in the files.")
      : count(failures.length, "The run itself had one failure.", "failures are in the files."),
    count(
      rest.filter((each) => each.report === null && each.outcome.state === "fails").length,
      "One more trace fails.",
      "more traces fail.",
    ),
    count(rest.filter(({ leaks }) => leaks.length > 0).length, "One more trace leaks.", "more traces leak."),
    trace &&
      rest.length > 0 &&
      `This is ${trace.allocator === null ? "" : `${trace.allocator}, `}one of ${plural(traces.length, "trace")}.`,
  ]);
  return { answer: trace ? answerOfTrace(trace) : answerOfReport(report as Report), others };
}

function inTheWayText(report: Report): string | null {
  const [{ sentence, chunks } = { sentence: null, chunks: [] }] = blockagesOf(report);
  if (chunks.length === 0) return sentence;
  // Where the cheapest place to clear is all in use, nothing small is to blame.
  if (report.window?.liveBytes === report.window?.size) return null;
  const tally = tallyOfChunks(chunks);
  const ops = tally.holders().map(({ op, source, bytes }) => ({ scope: op && opName(op, source), bytes }));
  // A line says more than a scope does.
  const [{ scope, bytes }] = tally.holders()[0].source ? ops : [...scopeTree(tally), ...ops];
  const { bytes: total } = tally.total.now;
  const owner = scope === null || bytes < total / 2 ? "" : `${bytes < total ? ", mostly" : ""} of ${scope}`;
  return `In the way: ${formatBytes(total)} in ${plural(chunks.length, "chunk")}${owner}`;
}
