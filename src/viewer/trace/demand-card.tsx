import type { JSX } from "preact";
import { formatBytes, plural } from "../../base/units.js";
import { scopeRows } from "../../questions/holders/scopes.js";
import type { TraceReport } from "../../questions/inspect/diagnosis.js";
import { HolderTable } from "../shell/table.js";
import { Notes } from "./verdict-card.js";

/** What holds a trace's memory at its peak of demand. */
export function DemandCard({ finding }: { finding: TraceReport }): JSX.Element | null {
  const { peakDemandBytes, peakDemandEvent, holders, scopes, leaks, leakCheck } = finding;
  if (peakDemandBytes === 0) return null;
  const indented = scopeRows(scopes).map((row) => ({
    ...row,
    op: "\u2003".repeat(row.depth) + row.name,
    size: null,
    source: null,
  }));
  return (
    <section class="card" aria-label="Demand">
      <h2>
        Demand peaks at {formatBytes(peakDemandBytes)}, after {plural(peakDemandEvent, "event")}
      </h2>
      {leaks.length === 0 && <Notes notes={[leakCheck.text]} />}
      <div class="columns">
        <HolderTable title="Largest holders" amount="Asked for" holders={holders} />
        {scopes.length > 0 && <HolderTable title="By scope" amount="Asked for" holders={indented} />}
      </div>
    </section>
  );
}
