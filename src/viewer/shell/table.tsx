import type { ComponentChildren, JSX } from "preact";
import { formatBytes, formatCount } from "../../base/units.js";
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

export function holderCells({ op, size, shapes = [], chunks, bytes }: Holder): string[] {
  const name = size === null ? (op ?? "(no name)") : formatBytes(size);
  return [[name, ...shapes.slice(0, 1)].join(" "), formatCount(chunks), formatBytes(bytes)];
}

export function HolderTable({ title, holders }: { title: string; holders: readonly Holder[] }): JSX.Element {
  return <Table label={title} head={[title, "Chunks", "Held"]} rows={holders.map(holderCells)} />;
}
