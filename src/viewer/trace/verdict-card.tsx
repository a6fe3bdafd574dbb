import type { ComponentChildren, JSX } from "preact";
import { present } from "../../base/arrays.js";
import { capitalized, formatBytes, formatCount } from "../../base/units.js";
import { familyOf } from "../../families/families.js";
import { type Tip, UNTESTED_TIPS } from "../../model/cause.js";
import { blocksOf, type Recipe } from "../../model/family.js";
import type { Fidelity } from "../../model/replayer.js";
import type { TraceReport } from "../../questions/inspect/diagnosis.js";
import type { Report } from "../../questions/inspect/report.js";
import type { Answer } from "../../questions/inspect/wording/answer.js";
import { figureText } from "../../questions/inspect/wording/report.js";
import { HolderTable } from "../shell/table.js";
import { bytesOrNull, Facts, Prose } from "../shell/widgets.js";

const HOLDERS_SHOWN = 5;
const TONES = { fits: "good", fails: "bad", unknown: "" };

interface VerdictProps {
  answer: Answer;
  /** What the answer is taken from. Their other notes are folded away. */
  report: Report | null;
  trace?: TraceReport;
  fidelity?: Fidelity | null;
  children?: ComponentChildren;
}

/** The verdict, the cure and the culprit, in the order of the command's first screen. */
export function VerdictCard({ answer, report, trace, fidelity, children }: VerdictProps): JSX.Element {
  const { fixes, obstacle, tips, inTheWay, holders, inside } = answer;
  const others = report?.tips.filter(({ text }) => !tips.some((tip) => tip.text === text)) ?? [];
  const notes = present([
    trace && `With ${trace.settingsLine}.`,
    fidelity &&
      `${formatCount(fidelity.matched)} of ${formatCount(fidelity.compared)} addresses match the recording.`,
    ...new Set(fixes.flatMap((fix) => fix.notes)),
    ...(trace?.remedies?.notes ?? []),
    ...(trace?.caveats ?? []),
    report?.tips.some((tip) => tip.isUntested) && UNTESTED_TIPS,
  ]);
  const problems =
    report?.problems.map(({ rule, message }) => `It contradicts itself (${rule}): ${message}.`) ?? [];
  return (
    <section class={`card verdict ${TONES[answer.state]}`} aria-label="Verdict">
      <div>
        <section aria-label={trace?.leaks.length ? "Leak" : undefined}>
          <h2>{answer.headline}</h2>
          <p>
            <Prose text={answer.explanation} />
          </p>
        </section>
        {children}
        {obstacle && (
          <p>
            <Prose text={obstacle} />
          </p>
        )}
        {fixes.map((fix, at) => (
          <RecipeDetails key={fix.title} recipe={fix} isOpen={at === 0} />
        ))}
        <Tips title="What to try" tips={tips} />
      </div>
      <div>
        {inTheWay && <p>{inTheWay}</p>}
        {holders.rows.length > 0 && (
          <HolderTable
            title={holders.title}
            holders={holders.rows.slice(0, HOLDERS_SHOWN).map(({ inside: _, ...row }) => row)}
          />
        )}
        {inside && <HolderTable title={inside.title} holders={inside.rows.slice(0, HOLDERS_SHOWN)} />}
        <Facts rows={report ? reportFacts(report) : trace ? traceFacts(trace) : []} />
        <Notes notes={[...problems, ...answer.cautions]} />
        {others.length + notes.length > 0 && (
          <details>
            <summary>Details</summary>
            <Tips title="Other things to try" tips={others} />
            <Notes notes={notes} />
          </details>
        )}
      </div>
    </section>
  );
}

function reportFacts(report: Report): [string, string | null][] {
  const { terms } = familyOf(report);
  return [
    ["Request", bytesOrNull(report.requestedBytes)],
    [`Largest free ${terms.chunk}`, bytesOrNull(report.largestFreeChunk)],
    ["Free", bytesOrNull(report.freeBytes)],
    [capitalized(terms.inUse), figureText(report.bytesInUse, report.bytesInUseRange)],
    [capitalized(terms.pool), figureText(report.poolBytes, report.poolBytesRange)],
    ["Limit", figureText(report.limit, report.limitRange)],
  ];
}

function traceFacts(trace: TraceReport): [string, string | null][] {
  return [
    ["Recorded peak in use", trace.hasChunkSizes ? formatBytes(trace.peakBytesInUse) : null],
    [
      trace.settingSources.limit === "default" ? "Limit, if none is given" : "Limit",
      formatBytes(trace.settings.limit),
    ],
    ["In use at the start", trace.startsMidRun ? formatBytes(trace.bytesInUseAtStart) : null],
    ["Peak before the trace", bytesOrNull(trace.peakBeforeTrace)],
    ["Events", formatCount(trace.events)],
  ];
}

export function Notes({ notes }: { notes: string[] }): JSX.Element | null {
  return notes.length === 0 ? null : (
    <p class="note">
      <Prose text={notes.join(" ")} />
    </p>
  );
}

function Tips({ title, tips }: { title: string; tips: Tip[] }): JSX.Element | null {
  return tips.length === 0 ? null : (
    <div class="advice">
      <h3>{title}</h3>
      <ul>
        {tips.map(({ text }) => (
          <li key={text}>
            <Prose text={text} />
          </li>
        ))}
      </ul>
    </div>
  );
}

export function RecipeDetails({
  recipe,
  isOpen,
}: {
  recipe: Recipe & { title: string };
  isOpen?: boolean;
}): JSX.Element {
  return (
    <details open={isOpen}>
      <summary>{recipe.title}</summary>
      {blocksOf(recipe).map((lines) => (
        <pre key={lines[0]}>{lines.join("\n")}</pre>
      ))}
      <Notes notes={recipe.cautions} />
    </details>
  );
}
