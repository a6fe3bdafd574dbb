import type { JSX } from "preact";
import { capitalized, formatAddress, formatBytes, formatCount } from "../../base/units.js";
import { stepText } from "../../model/chunks.js";
import { bytesOrNull, Facts } from "../shell/widgets.js";
import type { ShownChunk } from "../worker/moment-view.js";

export function ChunkFacts({
  chunk,
  lifetime = null,
}: {
  chunk: ShownChunk;
  lifetime?: string | null;
}): JSX.Element {
  const { inUse, op, shape, dataType, size, requestedSize, address, tag, frames, terms } = chunk;
  const padding = inUse && requestedSize !== null && requestedSize < size ? size - requestedSize : null;
  return (
    <>
      <strong>
        {inUse
          ? (frames.at(-1) ?? op ?? capitalized(terms.inUse))
          : tag === "central_gap"
            ? "The gap between the ends"
            : "Free"}
      </strong>
      <Facts
        rows={[
          ["Tensor", `${dataType ?? ""}${shape ?? ""}` || null],
          ["Requested", inUse && requestedSize !== null ? `${formatCount(requestedSize)} bytes` : null],
          [capitalized(terms.chunk), formatBytes(size)],
          ["State", chunk.isPending ? "freed, but another stream uses it" : null],
          ["Padding", bytesOrNull(padding)],
          ["Address", formatAddress(address)],
          ["End", tag && tag !== "central_gap" ? tag : null],
          ["Step", (inUse && stepText(chunk)) || null],
          ["Lifetime", lifetime],
        ]}
      />
    </>
  );
}

export function Stack({ chunk: { frames } }: { chunk: ShownChunk }): JSX.Element | null {
  return frames.length < 2 ? null : (
    <ol class="stack" aria-label="Stack, outermost first">
      {frames.map((frame, depth) => (
        <li key={depth} style={{ paddingLeft: `${depth / 2}em` }}>
          <code>{frame}</code>
        </li>
      ))}
    </ol>
  );
}

/** Beside the pointer, on whichever side has more room. */
export function Tooltip({
  x,
  y,
  width,
  children,
}: {
  x: number;
  y: number;
  width: number;
  children: JSX.Element;
}): JSX.Element {
  const side = x > width / 2 ? { right: `${width - x + 12}px` } : { left: `${x + 12}px` };
  return (
    <div class="tooltip" role="tooltip" style={{ ...side, top: `${y + 12}px` }}>
      {children}
    </div>
  );
}
