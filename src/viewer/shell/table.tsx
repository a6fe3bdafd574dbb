import type { ComponentChildren, JSX } from "preact";
import { present } from "../../base/arrays.js";
import { formatBytes, formatCount } from "../../base/units.js";
import { endOfPath } from "../../model/origin.js";
import { byLine, insideTitle } from "../../questions/holders/inside.js";
import type { Holder } from "../../questions/holders/tally.js";

interface TableProps {
  label?: string;
  /** The headings, as text or as whole cells. */
  head?: (string | JSX.Element)[];
  /** The first cell of a row is a name, and the rest are figures. */
  rows: ComponentChildren[][];
  /** Rows past so many are only counted. */
  most?: number;
}

export function Table({ label, head, rows, most = Infinity }: TableProps): JSX.Element {
  const classOf = (column: number): string => (column === 0 ? "name" : "");
  return (
    <div>
      <table aria-label={label}>
        {head && (
          <thead>
            <tr>
              {head.map((cell, at) =>
                typeof cell === "string" ? (
                  <th key={at} class={classOf(at)}>
                    {cell}
                  </th>
                ) : (
                  cell
                ),
              )}
            </tr>
          </thead>
        )}
        <tbody>
          {rows.slice(0, most).map((cells, index) => (
            <tr key={index}>
              {cells.map((cell, at) => (
                <td key={at} class={classOf(at)}>
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > most && <p class="note">and {formatCount(rows.length - most)} more</p>}
    </div>
  );
}

const VALUES_SHOWN = 12;
const PATH_SHOWN = 60;

export function holderCells(holder: Holder): ComponentChildren[] {
  const { op, size, source, pass, shapes = [], chunks, bytes, inside } = holder;
  const name = size === null ? (op ?? (source ? "" : "(no name)")) : formatBytes(size);
  const text = (
    <span title={op ?? undefined}>
      {present([source, pass, source ? endOfPath(name, PATH_SHOWN) : name, shapes[0]]).join(" ")}
    </span>
  );
  const cell = inside?.length ? (
    <details>
      <summary>{text}</summary>
      <InsideTable holder={holder} />
    </details>
  ) : (
    text
  );
  return [cell, formatCount(chunks), formatBytes(bytes)];
}

export function HolderTable({
  title,
  amount = "Held",
  holders,
}: {
  title: string;
  amount?: string;
  holders: readonly Holder[];
}): JSX.Element {
  return <Table label={title} head={[title, "Chunks", amount]} rows={holders.map(holderCells)} />;
}

/** What a program's temporary buffer holds, by line. */
export function InsideTable({ holder }: { holder: Pick<Holder, "op" | "inside"> }): JSX.Element {
  const rows = byLine(holder.inside ?? []).map(holderCells);
  return (
    <Table
      label="Inside the buffer"
      head={[insideTitle(holder), "Values", "Held"]}
      rows={rows}
      most={VALUES_SHOWN}
    />
  );
}
