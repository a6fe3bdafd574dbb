import type { JSX } from "preact";
import { binStart } from "../../allocator/sizes.js";
import { largestOf, sumOf } from "../../base/arrays.js";
import { plural } from "../../base/units.js";
import { type ChunkView, splitIntoRegions } from "../../model/chunks.js";
import { shortName } from "../../model/origin.js";
import { exactSize, type Picture } from "../../teach/picture.js";

export type Where = (address: number) => string;

interface PoolFigureProps {
  picture: Picture;
  where: Where;
  onFree?(name: string): void;
}

/** The width of a character in a chunk's labels, in pixels. */
const LABEL_WIDTH = 12 * 0.64;
const [WIDTH_STEP, MOST_EXTRA_WIDTH] = [18, 90];

/** A small pool and its bins. A chunk keeps its element while its address stays, so CSS can move a split or a merge. */
export function PoolFigure({
  picture: { chunks, hiddenChunks, focus, bins },
  where,
  onFree,
}: PoolFigureProps): JSX.Element {
  const regions = splitIntoRegions(chunks);
  const sizeOf = (region: ChunkView[]): number => sumOf(region, (chunk) => chunk.size);
  const largest = Math.max(...regions.map(sizeOf));
  const leastWidth = leastWidths(chunks, where);
  return (
    <figure class="pool-figure">
      {chunks.length === 0 && <div class="region empty">No pool yet</div>}
      {regions.map((region) => (
        <div
          key={region[0].address}
          class="region"
          style={{ minWidth: `${(100 * sizeOf(region)) / largest}%` }}
        >
          {region.map((chunk) => (
            <Chunk
              key={chunk.address}
              chunk={chunk}
              share={chunk.size / sizeOf(region)}
              least={leastWidth(chunk.size)}
              isFocus={chunk.address === focus}
              where={where}
              onFree={onFree}
            />
          ))}
        </div>
      ))}
      <figcaption>
        {hiddenChunks > 0 && <span class="note">and {plural(hiddenChunks, "other chunk")}</span>}
        {bins?.map(({ bin, count, sizes }) => (
          <span key={bin} class="bin" title={`from ${exactSize(binStart(bin))}`}>
            <b>Bin {bin}:</b>{" "}
            {hiddenChunks > 0
              ? plural(count, "chunk")
              : sizes.map((size) => exactSize(size, "")).join(" · ") + (count > sizes.length ? " …" : "")}
          </span>
        ))}
        {bins?.length === 0 && <span class="bin note">All bins are empty</span>}
      </figcaption>
    </figure>
  );
}

function labelsOf({ size, address, freedAtCount, inUse }: ChunkView, where: Where): string[] {
  return [exactSize(size, ""), `@${where(address)}`, freedAtCount && !inUse ? `stamp ${freedAtCount}` : ""];
}

/** Every chunk has room for its labels, and a larger one is always drawn wider. */
function leastWidths(chunks: readonly ChunkView[], where: Where): (size: number) => number {
  const letters = largestOf(
    chunks.flatMap((chunk) => labelsOf(chunk, where)),
    ({ length }) => length,
  );
  const sizes = [...new Set(chunks.map(({ size }) => size))].sort((a, b) => a - b);
  const step = Math.min(WIDTH_STEP, MOST_EXTRA_WIDTH / sizes.length);
  return (size) => letters * LABEL_WIDTH + 12 + step * sizes.indexOf(size);
}

function Chunk({
  chunk,
  share,
  least,
  isFocus,
  where,
  onFree,
}: Omit<PoolFigureProps, "picture"> & {
  chunk: ChunkView;
  share: number;
  least: number;
  isFocus: boolean;
}): JSX.Element {
  const { size, inUse, requestedSize, op, freedAtCount, tag } = chunk;
  const labels = labelsOf(chunk, where);
  const attributes = {
    class: `chunk ${inUse ? "live" : ""} ${isFocus ? "focus" : ""}`,
    style: {
      flexGrow: share * 100,
      "--least": `${least}px`,
      "--share": `${share * 100}%`,
      "--asked": `${(100 * (requestedSize ?? size)) / size}%`,
    },
    title: inUse ? (op ?? undefined) : undefined,
  };
  const content = (
    <>
      <b>
        {inUse
          ? shortName(op ?? "in use")
          : freedAtCount
            ? `stamp ${freedAtCount}`
            : tag === "central_gap"
              ? "gap"
              : "free"}
      </b>{" "}
      <span>{labels[0]}</span> <small>{labels[1]}</small>
    </>
  );
  // Always a button, since a change of tag would restart its animation.
  const canFree = inUse && op !== null && onFree !== undefined;
  return (
    <button
      type="button"
      {...attributes}
      disabled={!canFree}
      aria-label={canFree ? `Free ${op} ${labels[0]} ${labels[1]}` : undefined}
      // The chunks move under the pointer, so the second click of a double one would free another.
      onClick={({ detail }) => canFree && detail < 2 && onFree(op)}
    >
      {content}
    </button>
  );
}
