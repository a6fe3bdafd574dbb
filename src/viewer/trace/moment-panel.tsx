import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { formatAddress, formatBytes, formatCount, plural } from "../../base/units.js";
import type { BinTotals } from "../../model/chunks.js";
import type { Holder } from "../../questions/holders/tally.js";
import type { Report } from "../../questions/inspect/report.js";
import { addressesInTheWay, blockagesOf } from "../../questions/inspect/wording/report.js";
import { chunkAt, drawPool, FILLS, POOL_ROW_HEIGHT, POOL_ROWS, pointOf } from "../draw/pool-map.js";
import { holderCells, Table } from "../shell/table.js";
import { palette } from "../shell/theme.js";
import { Swatch, useCanvas } from "../shell/widgets.js";
import { type Client, useAnswer } from "../shell/worker-client.js";
import { CHUNK_KIND, type MomentView } from "../worker/moment-view.js";
import { ChunkFacts, Tooltip } from "./chunk-facts.js";

const BLOCKERS_SHOWN = 200;
const HOLDERS_SHOWN = 15;
const KIND_NAMES = [
  [CHUNK_KIND.upperEnd, "in use at the upper end"],
  [CHUNK_KIND.gap, "the gap between the ends"],
  [CHUNK_KIND.unknown, "unknown"],
] as const;

/** One moment: its pool, what was in the way of a failed request, its bins and its holders. */
export function MomentPanel({ client, moment }: { client: Client; moment: MomentView }): JSX.Element {
  const { picture, complete, report } = moment;
  const hasChunks = picture.kind.length > 0;
  return (
    <>
      {hasChunks && <PoolMap client={client} moment={moment} />}
      {!complete && hasChunks && (
        <p class="note">
          Not every chunk is known. These {formatBytes(picture.offset[picture.kind.length])} are, and are
          drawn side by side.
        </p>
      )}
      {!hasChunks && report?.bar && <Bar bar={report.bar} />}
      {!hasChunks && complete && <p class="note">The pool is empty.</p>}
      {report && <InTheWay report={report} />}
      <div class="columns">
        {moment.bins?.some(({ chunks }) => chunks > 0) && (
          <Bins bins={moment.bins} countsFreeChunks={moment.countsFreeChunks} />
        )}
        {moment.holders.length > 0 && <Holders moment={moment} />}
      </div>
    </>
  );
}

function PoolMap({ client, moment }: { client: Client; moment: MomentView }): JSX.Element {
  const { picture, report } = moment;
  const [canvas, { width }] = useCanvas(
    (context, size) => drawPool(context, size.width, picture, palette.value),
    [picture, palette.value],
  );
  const [hover, setHover] = useState<{ x: number; y: number; index: number } | null>(null);
  const chunk = useAnswer(() => hover && client.call("chunk", hover.index), [hover?.index, picture]);
  const point = ({ offsetX: x, offsetY: y }: PointerEvent): void =>
    setHover({ x, y, index: chunkAt(width, picture, x, y) });
  const mark = hover && chunk && hover.index >= 0 && pointOf(width, picture, hover.index);
  const onKeyDown = (event: KeyboardEvent): void => {
    const last = picture.kind.length - 1;
    const from = hover?.index ?? -1;
    const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: last }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const index = Math.max(0, Math.min(last, to));
    setHover({ ...pointOf(width, picture, index), index });
  };
  return (
    <>
      <div class="chart" aria-live="polite">
        <canvas
          ref={canvas}
          class="pool"
          style={{ height: `${POOL_ROWS * POOL_ROW_HEIGHT + 2}px` }}
          role="img"
          aria-label="The pool, in order of address. The arrow keys go from chunk to chunk."
          tabIndex={0}
          onKeyDown={onKeyDown}
          onBlur={() => setHover(null)}
          onPointerMove={point}
          onPointerDown={point}
          onPointerLeave={() => setHover(null)}
        />
        {mark && (
          <div class="outline" style={{ left: `${mark.x}px`, top: `${mark.y - 8}px`, height: "16px" }} />
        )}
        {hover && chunk && (
          <Tooltip x={hover.x} y={hover.y} width={width}>
            <ChunkFacts chunk={chunk} />
          </Tooltip>
        )}
      </div>
      <ul class="legend">
        <Swatch kind="used">in use</Swatch>
        <Swatch kind="padded">padding</Swatch>
        <Swatch kind="free">free</Swatch>
        {KIND_NAMES.filter(([kind]) => picture.kind.includes(kind)).map(([kind, name]) => (
          <Swatch key={kind} colour={palette.value.fills[FILLS[kind]]}>
            {name}
          </Swatch>
        ))}
        <Swatch kind="edge">region boundary</Swatch>
        {report?.verdict === "fragmentation" && <Swatch kind="blocker">in the way</Swatch>}
      </ul>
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

function InTheWay({ report }: { report: Report }): JSX.Element | null {
  const { largestFreeChunk, freeBytes } = report;
  const request = report.requestedBytes ?? report.requestedBytesRange?.[1];
  if (request === undefined || largestFreeChunk === null || freeBytes === null) return null;
  const bars = [
    ["The request", request, "blocker"],
    ["Largest hole", largestFreeChunk, "free"],
    ["All free memory", freeBytes, "free"],
  ] as const;
  const blockages = blockagesOf(report);
  return (
    <div class="columns">
      <section>
        <h3>The request and the largest hole</h3>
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
          <h3>In the way: {plural(addressesInTheWay(report).size, "chunk")}</h3>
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

function Holders({ moment: { holders, holderCount, countsDemand } }: { moment: MomentView }): JSX.Element {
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
      <h3>
        Holders{countsDemand && " at the peak of demand"}, by {byOp ? "op" : "size"}
      </h3>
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
