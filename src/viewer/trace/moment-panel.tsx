import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { sumOf } from "../../base/arrays.js";
import { formatAddress, formatBytes, formatCount, plural } from "../../base/units.js";
import type { BinTotals } from "../../model/chunks.js";
import type { Holder } from "../../questions/holders/tally.js";
import type { Report } from "../../questions/inspect/report.js";
import { addressesInTheWay, blockagesOf } from "../../questions/inspect/wording/report.js";
import { holderCells, Table } from "../shell/table.js";
import { Swatch } from "../shell/widgets.js";
import type { Client } from "../shell/worker-client.js";
import type { MomentView } from "../worker/moment-view.js";
import { PoolMaps } from "./pool-maps.js";

const BLOCKERS_SHOWN = 200;
const HOLDERS_SHOWN = 15;

/** One moment: its pool, what was in the way of a failed request, its bins and its holders. */
export function MomentPanel({ client, moment }: { client: Client; moment: MomentView }): JSX.Element {
  const { pictures, complete, report, terms } = moment;
  const hasChunks = pictures.length > 0;
  return (
    <>
      {hasChunks && <PoolMaps client={client} moment={moment} />}
      {!complete && hasChunks && (
        <p class="note">
          Not every {terms.chunk} is known. These{" "}
          {formatBytes(sumOf(pictures, ({ offset }) => offset[offset.length - 1]))} are, and are drawn side by
          side.
        </p>
      )}
      {!hasChunks && report?.bar && <Bar bar={report.bar} />}
      {!hasChunks && complete && <p class="note">The pool is empty.</p>}
      {report && <InTheWay report={report} chunk={terms.chunk} />}
      <div class="columns">
        {moment.bins?.some(({ chunks }) => chunks > 0) && (
          <Bins bins={moment.bins} countsFreeChunks={moment.countsFreeChunks} />
        )}
        {moment.holders.length > 0 && <Holders moment={moment} />}
      </div>
    </>
  );
}

/** TensorFlow's own picture, for a report that has nothing else. */
function Bar({ bar }: { bar: string }): JSX.Element {
  const kinds: Record<string, string> = { "*": "used", x: "padded", _: "free" };
  return (
    <>
      <div class="bar" role="img" aria-label={`The log's bar: ${bar}`}>
        {bar.match(/\*+|x+|_+/g)?.map((run, index) => (
          <i key={index} class={kinds[run[0]]} style={{ flexGrow: run.length }} />
        ))}
      </div>
      <ul class="legend">
        <Swatch kind="used">something in use</Swatch>
        <Swatch kind="padded">padding</Swatch>
        <Swatch kind="free">wholly free</Swatch>
      </ul>
    </>
  );
}

function InTheWay({ report, chunk }: { report: Report; chunk: string }): JSX.Element | null {
  const { largestFreeChunk, freeBytes } = report;
  const request = report.requestedBytes ?? report.requestedBytesRange?.[1];
  if (request === undefined || largestFreeChunk === null || freeBytes === null) return null;
  const bars = [
    ["The request", request, "blocker"],
    [`Largest free ${chunk}`, largestFreeChunk, "free"],
    ["All free memory", freeBytes, "free"],
  ] as const;
  const blockages = blockagesOf(report);
  return (
    <div class="columns">
      <section>
        <h3>The request and the free memory</h3>
        {bars.map(([label, bytes, kind]) => (
          <div key={label} class="measure">
            <span>{label}</span>
            <span>
              <i class={kind} style={{ width: `${(100 * bytes) / Math.max(request, freeBytes)}%` }} />
            </span>
            <span>{formatBytes(bytes)}</span>
          </div>
        ))}
      </section>
      {blockages.length > 0 && (
        <section aria-label="In the way">
          <h3>In the way: {plural(addressesInTheWay(report).size, chunk)}</h3>
          {blockages.map(({ sentence, chunks }) => (
            <div key={sentence}>
              <p>{sentence}</p>
              <Table
                most={BLOCKERS_SHOWN}
                rows={chunks.map(({ address, size, op, shape }) => [
                  `${op ?? formatAddress(address)} ${shape ?? ""}`,
                  formatBytes(size),
                ])}
              />
            </div>
          ))}
        </section>
      )}
    </div>
  );
}

function Bins({
  bins,
  countsFreeChunks,
}: {
  bins: readonly BinTotals[];
  countsFreeChunks: boolean;
}): JSX.Element {
  const largest = Math.max(1, ...bins.map((bin) => bin.bytes));
  return (
    <section>
      <h3>Bins</h3>
      <table class="bins">
        <thead>
          <tr>
            <th>Bin</th>
            <th>From</th>
            <th>In use</th>
            <th>Free</th>
            <th class="name">Bytes in use, and free</th>
          </tr>
        </thead>
        <tbody>
          {bins.map(({ bin, start, chunks, chunksInUse, bytes, bytesInUse }) => (
            <tr key={bin} class={chunks === 0 ? "note" : ""}>
              <td>{bin}</td>
              <td>{formatBytes(start)}</td>
              <td>{formatCount(chunksInUse)}</td>
              <td>{countsFreeChunks ? formatCount(chunks - chunksInUse) : "?"}</td>
              <td
                class="name"
                title={`${formatBytes(bytesInUse)} in use${bytes > bytesInUse ? `, ${formatBytes(bytes - bytesInUse)} free` : ""}`}
              >
                {bytesInUse > 0 && <i class="used" style={{ width: `${(95 * bytesInUse) / largest}%` }} />}
                {bytes > bytesInUse && (
                  <i class="free" style={{ width: `${(95 * (bytes - bytesInUse)) / largest}%` }} />
                )}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

const ORDERS = {
  name: (a: Holder, b: Holder) => (a.op ?? "").localeCompare(b.op ?? "") || (b.size ?? 0) - (a.size ?? 0),
  chunks: (a: Holder, b: Holder) => b.chunks - a.chunks,
  bytes: (a: Holder, b: Holder) => b.bytes - a.bytes,
};

function Holders({ moment: { holders, holderCount } }: { moment: MomentView }): JSX.Element {
  const [sort, setSort] = useState<{ by: keyof typeof ORDERS; isReversed: boolean }>({
    by: "bytes",
    isReversed: false,
  });
  const [showsAll, setShowsAll] = useState(false);
  const sorted = holders.toSorted((a, b) => ORDERS[sort.by](a, b) * (sort.isReversed ? -1 : 1));
  const byOp = holders[0].size === null;
  const heading = (by: keyof typeof ORDERS, title: string): JSX.Element => {
    const direction = (by === "name" && byOp) === sort.isReversed ? "descending" : "ascending";
    return (
      <th class={by === "name" ? "name" : ""} aria-sort={sort.by === by ? direction : undefined}>
        <button type="button" onClick={() => setSort({ by, isReversed: sort.by === by && !sort.isReversed })}>
          {title}
        </button>
      </th>
    );
  };
  return (
    <section>
      <h3>Holders, by {byOp ? "op" : "size"}</h3>
      <Table
        label="Holders"
        head={[heading("name", byOp ? "Op" : "Each"), heading("chunks", "Chunks"), heading("bytes", "Held")]}
        rows={sorted
          .slice(0, showsAll ? undefined : HOLDERS_SHOWN)
          .map((each) => holderCells({ ...each, shapes: [] }))}
      />
      {holders.length > HOLDERS_SHOWN && (
        <button type="button" onClick={() => setShowsAll(!showsAll)}>
          {showsAll
            ? "Show fewer"
            : holderCount > holders.length
              ? `Show the largest ${holders.length} of ${formatCount(holderCount)}`
              : `Show all ${holders.length}`}
        </button>
      )}
    </section>
  );
}
