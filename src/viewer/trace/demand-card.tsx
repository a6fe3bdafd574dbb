import type { JSX } from "preact";
import { formatBytes, formatCount, plural } from "../../base/units.js";
import { LEAK_TIP } from "../../families/bfc/wording/tips.js";
import type { ScopeRow } from "../../questions/holders/scopes.js";
import { scopeRows } from "../../questions/holders/scopes.js";
import type { TraceFinding } from "../../questions/inspect/diagnosis.js";
import { LEAK_HEADLINE } from "../../questions/leaks/leaks.js";
import { Advice } from "./verdict-card.js";

/** A leak is the cause of whatever else goes wrong, so it stands above the verdict. */
export function LeakCard({ leaks, leakCheck, outcome }: TraceFinding): JSX.Element | null {
  if (leaks.length === 0) return null;
  return (
    <section class="card verdict bad" aria-label="Leak">
      <div>
        <h2>{LEAK_HEADLINE}</h2>
        <p>{leakCheck.text}</p>
        {leaks.length > 1 && (
          <HeldTable
            title="Op"
            rows={leaks.map((leak) => ({ ...leak, name: leak.op ?? "(no name)", depth: 0 }))}
          />
        )}
      </div>
      {!outcome.failure && <Advice tips={[LEAK_TIP]} />}
    </section>
  );
}

/** What holds a trace's memory at its peak of demand. */
export function DemandCard({ finding }: { finding: TraceFinding }): JSX.Element | null {
  const { peakDemandBytes, peakDemandEvent, holders, scopes, leaks, leakCheck } = finding;
  if (peakDemandBytes === 0) return null;
  const rows = holders.map(({ op, size, shapes = [], ...held }) => ({
    ...held,
    name: [size === null ? (op ?? "(no name)") : formatBytes(size), ...shapes.slice(0, 1)].join(" "),
    depth: 0,
  }));
  return (
    <section class="card" aria-label="Demand">
      <h2>
        Demand peaks at {formatBytes(peakDemandBytes)}, after {plural(peakDemandEvent, "event")}
      </h2>
      {leaks.length === 0 && <p class="note">{leakCheck.text}</p>}
      <div class="columns">
        <HeldTable title="Largest holders" rows={rows} />
        {scopes.length > 0 && <HeldTable title="By scope" rows={scopeRows(scopes)} />}
      </div>
    </section>
  );
}

function HeldTable({ title, rows }: { title: string; rows: ScopeRow[] }): JSX.Element {
  return (
    <div>
      <table aria-label={title}>
        <thead>
          <tr>
            <th class="name">{title}</th>
            <th>Chunks</th>
            <th>Held</th>
          </tr>
        </thead>
        <tbody>
          {rows.map(({ name, depth, chunks, bytes }, index) => (
            <tr key={index}>
              <td class="name" style={{ paddingLeft: `${depth}em` }}>
                {name}
              </td>
              <td>{formatCount(chunks)}</td>
              <td>{formatBytes(bytes)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
