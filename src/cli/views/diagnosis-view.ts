import { present } from "../../base/arrays.js";
import { passedOverTexts } from "../../base/passed-over.js";
import { formatCount, plural } from "../../base/units.js";
import { settingsLine } from "../../families/bfc/wording/settings-line.js";
import { LEAK_TIP } from "../../families/bfc/wording/tips.js";
import { BLANK_SNAPSHOT, type Snapshot } from "../../model/snapshot.js";
import { type Examination, type Finding, repeatsText } from "../../questions/inspect/diagnosis.js";
import { listedOfTrace } from "../../questions/inspect/inspection.js";
import type { Remedies } from "../../questions/inspect/remedies.js";
import { type ListingFlags, listingView, wantsLists } from "../listing-flags.js";
import { asText, colour, paragraphs, wrapped } from "../terminal.js";
import { demandView, leakView } from "./demand-view.js";
import { remediesView } from "./remedies-view.js";
import { adviceView, reportView } from "./report-view.js";
import { traceTable } from "./trace-table.js";

/** Only so many different reports are printed, unless their chunks were asked for. */
const REPORTS_SHOWN = 8;

/** The tips and remedies that have been printed, since several failures may share them. */
type Printed = Set<string | Remedies>;

export function* diagnosisView(examination: Examination, flags: ListingFlags): Generator<string> {
  const { reports, traces, remark, main, passedOver } = examination.diagnosis;
  const shown = wantsLists(flags) ? reports : reports.slice(0, REPORTS_SHOWN);
  const leaking = traces.filter(({ leaks }) => leaks.length > 0);
  // A leak leads, with its tip, and is not told again as the reason why no setting helps.
  const printed: Printed = new Set(leaking.flatMap(({ remedies }) => present([LEAK_TIP.text, remedies])));
  const total = examination.snapshotCount;
  const parts: Iterable<string>[] = shown.map((finding, index) =>
    findingView(finding, examination.snapshots[index] ?? BLANK_SNAPSHOT, total, printed, flags),
  );
  if (shown.length < reports.length) {
    parts.push([
      `Only the first ${shown.length} of ${formatCount(reports.length)} different reports are shown. --report N shows any, and --json all.`,
    ]);
  }
  for (const [index, { outcome, report }] of traces.entries()) {
    const isMain = main !== null && "trace" in main && main.trace === index;
    if (report !== null) continue;
    if (isMain) parts.unshift(outcomeView(examination, index, printed, flags));
    else if (outcome.state === "fails") parts.push(outcomeView(examination, index, printed, flags));
  }
  const mainTrace = main !== null && "trace" in main ? traces[main.trace] : null;
  if (leaking.length > 0) {
    const leaks = leaking.flatMap((each) => [
      ...leakView(each, traces.length > 1 ? each.allocator : null),
      "",
    ]);
    parts.unshift([...leaks.slice(0, -1), ...adviceView([LEAK_TIP])]);
  }
  for (const [index, part] of parts.entries()) {
    if (index > 0) yield* ["", colour.dim("-".repeat(60)), ""];
    yield* part;
  }
  if (mainTrace) yield* demandView(mainTrace);
  if (mainTrace?.leaks.length === 0) yield* paragraphs([mainTrace.leakCheck.text]);
  if (traces.length > 0)
    yield* ["", ...traceTable(traces), ...paragraphs(new Set(traces.flatMap(({ caveats }) => caveats)))];
  if (remark) yield* paragraphs([remark]).slice(parts.length > 0 ? 0 : 1);
  yield* paragraphs(passedOverTexts(passedOver));
}

function* findingView(
  finding: Finding,
  snapshot: Snapshot,
  total: number,
  printed: Printed,
  flags: ListingFlags,
): Generator<string> {
  const { source, number, line, file, traceEvent, tips, remedies } = finding;
  const place = [
    source === "log"
      ? `report ${number} of ${formatCount(total)}, at line ${line}`
      : total > 1
        ? `the dump ${file}`
        : "a dump",
    repeatsText(finding),
    traceEvent != null && `after ${plural(traceEvent, "event")} of the trace`,
  ];
  yield* reportView(finding, snapshot, present(place).join("; "), finding.notes);
  yield* adviceView(tips.filter(({ text }) => !printed.has(text) && printed.add(text)));
  if (remedies && !printed.has(remedies) && printed.add(remedies))
    yield* remediesView({ ...remedies, holders: [] });
  yield* listingView(snapshot, flags);
}

function* outcomeView(
  examination: Examination,
  index: number,
  printed: Printed,
  flags: ListingFlags,
): Generator<string> {
  const { traces } = examination.diagnosis;
  const { outcome, remedies, allocator, settings, settingSources, peakDemandEvent } = traces[index];
  const { snapshot } = examination.traces[index];
  const afterPeak = `after ${plural(peakDemandEvent, "event")}`;
  if (outcome.failure && snapshot) {
    yield* reportView(
      outcome.failure,
      snapshot,
      `simulated, after ${plural(Number(outcome.failedEvent), "event")}`,
    );
    yield* adviceView(outcome.failure.tips.filter(({ text }) => !printed.has(text)));
  } else {
    yield colour.bold(asText(traces.length > 1 ? `${outcome.headline} (${allocator})` : outcome.headline));
    yield* wrapped(outcome.explanation);
  }
  yield* ["", ...wrapped(settingsLine(settings, settingSources), "With ")];
  if (remedies && !printed.has(remedies) && printed.add(remedies))
    yield* remediesView({ ...remedies, holders: [] });
  const listed = wantsLists(flags) && listedOfTrace(examination, index);
  if (listed)
    yield* ["", `The lists below are of the peak of demand, ${afterPeak}.`, ...listingView(listed, flags)];
}
