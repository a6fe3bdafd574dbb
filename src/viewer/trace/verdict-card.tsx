import type { ComponentChildren, JSX } from "preact";
import { present } from "../../base/arrays.js";
import { formatBytes, plural } from "../../base/units.js";
import { blocksOf, type Recipe } from "../../families/bfc/wording/recipe.js";
import { type Tip, UNTESTED_TIPS } from "../../families/bfc/wording/tips.js";
import type { PeakBuffer } from "../../model/clues.js";
import { stateOf } from "../../questions/inspect/outcome.js";
import type { Remedies } from "../../questions/inspect/remedies.js";
import { figureText, type Report } from "../../questions/inspect/report.js";
import { bytesOrNull, Facts } from "../shell/widgets.js";

interface VerdictProps {
  report: Report;
  remedies?: Remedies | null;
  notes: string[];
  children?: ComponentChildren;
}

export const TONES = { fits: "good", fails: "bad", unknown: "" };

export function VerdictCard({ report, remedies, notes, children }: VerdictProps): JSX.Element {
  return (
    <section class={`card verdict ${TONES[stateOf(report)]}`} aria-label="Verdict">
      <div>
        <h2>{report.headline}</h2>
        <p>{report.explanation}</p>
        <Facts
          rows={[
            ["Request", figureText(report.requestedBytes, report.requestedBytesRange)],
            ["Largest free chunk", bytesOrNull(report.largestFreeChunk)],
            ["Free", bytesOrNull(report.freeBytes)],
            ["In use", figureText(report.bytesInUse, report.bytesInUseRange)],
            ["Pool", figureText(report.poolBytes, report.poolBytesRange)],
            ["Limit", figureText(report.limit, report.limitRange)],
          ]}
        />
        <Notes
          notes={report.problems.map(({ rule, message }) => `It contradicts itself (${rule}): ${message}.`)}
        />
        {report.peakBuffers.length > 0 && <PeakBuffers buffers={report.peakBuffers} />}
        {children}
        <Notes notes={notes} />
      </div>
      <Advice tips={report.tips} remedies={remedies} />
    </section>
  );
}

function PeakBuffers({ buffers }: { buffers: PeakBuffer[] }): JSX.Element {
  return (
    <table>
      <caption>Largest values in the program</caption>
      <tbody>
        {buffers.map(({ bytes, shape, source, op }, index) => (
          <tr key={index} title={op ?? undefined}>
            <td class="name">{shape}</td>
            <td class="name">{source}</td>
            <td>{formatBytes(bytes)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Notes({ notes }: { notes: string[] }): JSX.Element | null {
  return notes.length === 0 ? null : <p class="note">{notes.join(" ")}</p>;
}

export function Advice({ tips, remedies }: { tips: Tip[]; remedies?: Remedies | null }): JSX.Element | null {
  if (tips.length === 0 && !remedies) return null;
  return (
    <div class="advice">
      <h3>What to try</h3>
      {remedies && <RemedyList remedies={remedies} />}
      <ul>
        {tips.map(({ text }) => (
          <li key={text}>{text}</li>
        ))}
      </ul>
      {tips.some((tip) => tip.isUntested) && <Notes notes={[UNTESTED_TIPS]} />}
    </div>
  );
}

function RemedyList({ remedies }: { remedies: Remedies }): JSX.Element {
  const { atSameLimit, higherLimit, obstacle, events, notes } = remedies;
  const offers = present([...atSameLimit, higherLimit]);
  return (
    <>
      {obstacle && <p>{obstacle}</p>}
      {offers.map((remedy) => (
        <RecipeDetails key={remedy.title} recipe={remedy} />
      ))}
      {offers.length > 0 && (
        <Notes
          notes={[
            `Each was simulated over the first ${plural(events, "event")}. Open one for the lines to paste.`,
            ...notes,
          ]}
        />
      )}
    </>
  );
}

export function RecipeDetails({ recipe }: { recipe: Recipe & { title: string } }): JSX.Element {
  return (
    <details>
      <summary>{recipe.title}</summary>
      {blocksOf(recipe).map((lines) => (
        <pre key={lines[0]}>{lines.join("\n")}</pre>
      ))}
      <Notes notes={recipe.notes} />
    </details>
  );
}
