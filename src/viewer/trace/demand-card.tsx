import type { JSX } from "preact";
import { formatBytes, formatCount, plural } from "../../base/units.js";
import { scopeRows } from "../../questions/holders/scopes.js";
import type { TraceReport } from "../../questions/inspect/diagnosis.js";
import { HolderTable, Table } from "../shell/table.js";
import { Notes } from "./verdict-card.js";

/** Any deeper would leave a name no room on a phone. */
const DEEPEST_INDENT = 7;

/** What holds a trace's memory at its peak of demand. */
export function DemandCard({ finding }: { finding: TraceReport }): JSX.Element | null {
  const { peakDemandBytes, peakDemandEvent, holders, scopes, leaks, leakCheck } = finding;
  if (peakDemandBytes === 0) return null;
  const tree = scopeRows(scopes).map(({ name, depth, chunks, bytes }) => [
    <div key={name} style={{ paddingLeft: `${Math.min(depth, DEEPEST_INDENT)}em` }}>
      {name}
    </div>,
    formatCount(chunks),
    formatBytes(bytes),
  ]);
  return (
    <section class="card" aria-label="Demand">
      <h2>
        Demand peaks at {formatBytes(peakDemandBytes)}, after {plural(peakDemandEvent, "event")}
      </h2>
      {leaks.length === 0 && <Notes notes={[leakCheck.text]} />}
      <div class="columns">
        <HolderTable title="Largest holders" amount="Asked for" holders={holders} />
        {scopes.length > 0 && (
          <Table label="By scope" head={["By scope", "Chunks", "Asked for"]} rows={tree} />
        )}
      </div>
    </section>
  );
}
