import { formatBytes, formatCount, formatPercent, plural } from "../../base/units.js";
import { insideWorthShowing } from "../../questions/holders/inside.js";
import { scopeRows } from "../../questions/holders/scopes.js";
import type { TraceReport } from "../../questions/inspect/diagnosis.js";
import type { LeakFinding } from "../../questions/leaks/leaks.js";
import { LEAK_HEADLINE } from "../../questions/leaks/wording.js";
import { asText, colour, section, table, wrapped } from "../terminal.js";
import { holderTable } from "./chunk-tables.js";

const CURVE_ROWS = 4;
const LINES_SHOWN = 15;
/** From an empty cell to a full one, in eighths. */
const BARS = " ▁▂▃▄▅▆▇█";

/** What holds a trace's memory: its demand over time, and the ops and scopes at the peak. */
export function* demandView(finding: TraceReport): Generator<string> {
  const { peakDemandBytes: peak, peakDemandEvent, events, demandCurve, holders, scopes } = finding;
  if (peak === 0) return;
  yield* section(
    `Demand peaks at ${formatBytes(peak)}, after ${formatCount(peakDemandEvent)} of ${plural(events, "event")}`,
    curveRows(demandCurve, peak),
  );
  yield* section("Largest holders at the peak of demand", holderTable(holders, peak));
  const inside = insideWorthShowing(holders, peak);
  if (inside) yield* section(inside.title, holderTable(inside.rows.slice(0, LINES_SHOWN), peak));
  if (scopes.length === 0) return;
  yield* section(
    "By scope",
    table(scopeRows(scopes), [
      { title: "Held", cell: ({ bytes }) => formatBytes(bytes) },
      { title: "Share", cell: ({ bytes }) => formatPercent(bytes, peak) },
      { title: "Chunks", cell: ({ chunks }) => formatCount(chunks) },
      { title: "Scope", left: true, cell: ({ name, depth }) => "  ".repeat(depth) + name },
    ]),
  );
}

function curveRows(curve: number[], peak: number): string[] {
  return Array.from({ length: CURVE_ROWS }, (_, row) => {
    const below = 8 * (CURVE_ROWS - 1 - row);
    const cells = curve.map(
      (bytes) => BARS[Math.min(8, Math.max(0, Math.ceil((8 * CURVE_ROWS * bytes) / peak) - below))],
    );
    const label = row === 0 ? formatBytes(peak) : row === CURVE_ROWS - 1 ? "0" : "";
    return `${label.padStart(9)} │${cells.join("")}`.trimEnd();
  });
}

export function* leakView({ leaks, leakCheck }: LeakFinding, allocator: string | null): Generator<string> {
  yield colour.bold(asText(allocator === null ? LEAK_HEADLINE : `${LEAK_HEADLINE} (${allocator})`));
  yield* wrapped(leakCheck.text);
  if (leaks.length > 1)
    yield* [
      "",
      ...holderTable(
        leaks.slice(0, 10).map((leak) => ({ ...leak, size: null })),
        null,
      ),
    ];
}
