import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { capitalized, formatAddress, formatBytes, formatCount } from "../../base/units.js";
import { stepText } from "../../model/chunks.js";
import { bytesOrNull, Facts } from "../shell/widgets.js";
import type { ShownChunk } from "../worker/moment-view.js";

const GAP = 16;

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

/** Under the pointer, or above it where the window ends. It slides along as the pointer does, and so stays within the chart. */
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
  const box = useRef<HTMLDivElement | null>(null);
  useLayoutEffect(() => {
    const { offsetHeight = 0, parentElement, style } = box.current ?? {};
    const below = (parentElement?.getBoundingClientRect().top ?? 0) + y + GAP + offsetHeight;
    if (style) style.top = `${below > innerHeight ? y - GAP - offsetHeight : y + GAP}px`;
  });
  const share = (100 * x) / width;
  return (
    <div ref={box} class="tooltip" role="tooltip" style={{ left: `${share}%`, translate: `-${share}%` }}>
      {children}
    </div>
  );
}
