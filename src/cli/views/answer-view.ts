import { present, sumOf } from "../../base/arrays.js";
import { passedOverTexts } from "../../base/passed-over.js";
import { formatBytes } from "../../base/units.js";
import { splitIntoRegions } from "../../model/chunks.js";
import type { Diagnosis } from "../../questions/inspect/diagnosis.js";
import { foldedInspection } from "../../questions/inspect/inspection.js";
import { mainAnswer } from "../../questions/inspect/wording/answer.js";
import { colour } from "../terminal.js";
import { brief, firstScreen, fixItem, holdersPart, insidePart } from "./first-screen.js";
import { cellsOf } from "./pool-map.js";
import { tipText } from "./report-view.js";

/** The verdict, the cure and the culprit, on one screen. */
export function answerView(diagnosis: Diagnosis): string[] {
  const inspection = foldedInspection(diagnosis);
  const asides = present([inspection.remark, ...passedOverTexts(inspection.passedOver)]);
  const found = mainAnswer(inspection);
  if (!found) return firstScreen([{ rank: 0, most: Infinity, items: asides.map((text) => brief(text, 12)) }]);
  const { headline, explanation, fixes, obstacle, tips, inTheWay, holders, inside, cautions } = found.answer;
  const verdict = [...brief(headline, 2).map(colour.bold), ...brief(explanation, 7)];
  const footer = [...found.others, "--details shows all, with the pool, the scopes and the settings."].join(
    " ",
  );
  const hasCodeCure = ["donate", "checkpoint"].includes(tips[0]?.id);
  const tipItems = tips.map((tip) => brief(tipText(tip), 5, "- "));
  return firstScreen([
    { rank: 0, most: Infinity, items: [verdict] },
    { rank: 1, most: 20, items: fixes.slice(0, 1).map(fixItem) },
    { rank: 8, most: 11, items: fixes.slice(1, 2).map(fixItem) },
    { rank: 1, most: 4, items: obstacle ? [brief(obstacle, 4)] : [] },
    {
      rank: fixes.length > 0 && !hasCodeCure ? 7 : 4,
      most: fixes.length > 0 ? (hasCodeCure ? 5 : 4) : inside ? 7 : 11,
      head: [colour.bold("What to try")],
      items: tipItems,
    },
    { rank: 5, most: 4, items: inTheWay ? [[...brief(inTheWay, 2), ...blockedRegion(diagnosis)]] : [] },
    holdersPart(holders.title, inside ? holders.rows.slice(0, 3) : holders.rows, holders.total, 6),
    insidePart(inside, 6),
    { rank: 3, most: 9, items: [...asides, ...cautions].map((text) => brief(text, 4)) },
    { rank: 2, most: 3, items: [brief(footer, 3)] },
  ]);
}

/** The region in which the request came nearest to fitting. */
function blockedRegion({ main, reports, traces }: Diagnosis): string[] {
  const trace = main && "trace" in main ? traces[main.trace] : null;
  const logged = reports.find(({ report }) => main && "report" in main && report.number === main.report);
  const [report, snapshot] = trace
    ? [trace.report.outcome.failure, trace.snapshot]
    : [logged?.report, logged?.snapshot];
  const marked = new Set(report?.window?.chunks.map(({ address }) => address));
  const region = splitIntoRegions(snapshot?.chunks ?? []).find((chunks) =>
    chunks.some(({ address }) => marked.has(address)),
  );
  if (!region) return [];
  const size = sumOf(region, (chunk) => chunk.size);
  const key = `A region of ${formatBytes(size)}: X is in the way, # in use, + partly in use, . free`;
  return [`  ${cellsOf(region, size, marked)}`, colour.dim(`  ${key}`)];
}
