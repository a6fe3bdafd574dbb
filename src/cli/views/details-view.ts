import { present } from "../../base/arrays.js";
import { passedOverTexts } from "../../base/passed-over.js";
import { formatCount, plural } from "../../base/units.js";
import type { Tip } from "../../model/cause.js";
import { BLANK_SNAPSHOT } from "../../model/snapshot.js";
import type { Diagnosis, TraceReport } from "../../questions/inspect/diagnosis.js";
import { foldedInspection, listedOfTrace } from "../../questions/inspect/inspection.js";
import type { Remedies } from "../../questions/inspect/remedies.js";
import { repeatsText } from "../../questions/inspect/wording/report.js";
import { LEAK_TIP } from "../../questions/leaks/wording.js";
import type { Evidence } from "../../questions/run/evidence.js";
import { type ListingFlags, listingView, wantsLists } from "../listing-flags.js";
import { asText, colour, paragraphs, wrapped } from "../terminal.js";
import { demandView, leakView } from "./demand-view.js";
import { remediesView } from "./remedies-view.js";
import { reportView, tipsView } from "./report-view.js";
import { traceTable } from "./trace-table.js";

/** Only so many different reports are printed, unless their chunks were asked for. */
const REPORTS_SHOWN = 8;

/** The tips and remedies that have been printed, since several failures may share them. */
type Printed = Set<string | Remedies>;

/** Every report and every trace that fails, then the main trace's demand, and all the caveats. */
export function* detailsView(diagnosis: Diagnosis, flags: ListingFlags): Generator<string> {
  const { traces, remark, main, passedOver } = foldedInspection(diagnosis);
  const shown = wantsLists(flags) ? diagnosis.reports : diagnosis.reports.slice(0, REPORTS_SHOWN);
  const leaking = traces.filter(({ leaks }) => leaks.length > 0);
  const mainTrace = main !== null && "trace" in main ? traces[main.trace] : null;
  // A leak leads, with its tip, and is not told again as the reason why no setting helps.
  const printed: Printed = new Set(leaking.flatMap(({ remedies }) => present([LEAK_TIP.text, remedies])));
  const outcomes = (isWanted: (trace: TraceReport) => boolean): Iterable<string>[] =>
    traces.flatMap((trace, at) =>
      trace.report === null && isWanted(trace) ? outcomeView(diagnosis, at, printed, flags) : [],
    );
  const parts = present<Iterable<string>>([
    ...leaking.map((each) => [
      ...leakView(each, traces.length > 1 ? each.allocator : null),
      ...tipsView([LEAK_TIP]),
    ]),
    ...outcomes((trace) => trace === mainTrace),
    ...shown.map((each) => loggedView(each, diagnosis.evidence, printed, flags)),
    shown.length < diagnosis.reports.length && [
      `Only the first ${shown.length} of ${formatCount(diagnosis.reports.length)} different reports are shown. --report N shows any, and --json all.`,
    ],
    ...outcomes((trace) => trace !== mainTrace && trace.outcome.state === "fails"),
  ]);
  for (const [index, part] of parts.entries()) {
    if (index > 0) yield* ["", colour.dim("-".repeat(60)), ""];
    yield* part;
  }
  if (mainTrace) yield* demandView(mainTrace);
  if (mainTrace?.leaks.length === 0) yield* paragraphs([mainTrace.leakCheck.text]);
  if (traces.length > 0) yield* ["", ...traceTable(traces, diagnosis.evidence.files)];
  const notes = present([
    ...new Set(traces.flatMap(({ caveats }) => caveats)),
    remark,
    ...passedOverTexts(passedOver),
  ]);
  yield* paragraphs(notes).slice(parts.length > 0 ? 0 : 1);
}

function* curesView(tips: Tip[], remedies: Remedies | null | undefined, printed: Printed): Generator<string> {
  yield* tipsView(tips.filter(({ text }) => !printed.has(text) && printed.add(text)));
  if (remedies && !printed.has(remedies) && printed.add(remedies))
    yield* remediesView({ ...remedies, holders: [], inCode: [] });
}

function* loggedView(
  { report, snapshot, places: [{ number, line, input }] }: Diagnosis["reports"][number],
  { snapshotCount: total, files }: Evidence,
  printed: Printed,
  flags: ListingFlags,
): Generator<string> {
  const dump = total > 1 ? `the dump ${files[input]}` : "a dump";
  const place = [
    report.source === "log" ? `report ${number} of ${formatCount(total)}, at line ${line}` : dump,
    repeatsText(report),
    report.traceEvent != null && `after ${plural(report.traceEvent, "event")} of the trace`,
  ];
  yield* reportView(report, snapshot ?? BLANK_SNAPSHOT, present(place).join("; "));
  yield* curesView(report.tips, report.remedies, printed);
  yield* listingView(snapshot ?? BLANK_SNAPSHOT, flags);
}

function* outcomeView(
  diagnosis: Diagnosis,
  index: number,
  printed: Printed,
  flags: ListingFlags,
): Generator<string> {
  const { report, snapshot } = diagnosis.traces[index];
  const { headline, explanation, failure, failedEvent } = report.outcome;
  if (failure && snapshot)
    yield* reportView(failure, snapshot, `simulated, after ${plural(failedEvent ?? 0, "event")}`);
  else
    yield* [
      colour.bold(asText(diagnosis.traces.length > 1 ? `${headline} (${report.allocator})` : headline)),
      ...wrapped(explanation),
    ];
  yield* ["", ...wrapped(report.settingsLine, "With ")];
  yield* curesView(failure?.tips ?? [], report.remedies, printed);
  const listed = wantsLists(flags) && listedOfTrace(diagnosis, index);
  if (!listed) return;
  yield* ["", `The lists below are of the peak of demand, after ${plural(report.peakDemandEvent, "event")}.`];
  yield* listingView(listed, flags);
}
