import type { JSX } from "preact";
import { formatAddress, formatBytes, formatCount } from "../../base/units.js";
import type { ChunkView } from "../../model/chunks.js";
import { stepText } from "../../model/chunks.js";
import { bytesOrNull, Facts } from "../shell/widgets.js";

export function ChunkFacts({
  chunk,
  lifetime = null,
}: {
  chunk: ChunkView;
  lifetime?: string | null;
}): JSX.Element {
  const { inUse, op, shape, dataType, size, requestedSize, address, tag } = chunk;
  const padding = inUse && requestedSize !== null && requestedSize < size ? size - requestedSize : null;
  return (
    <>
      <strong>
        {inUse ? (op ?? "In use") : tag === "central_gap" ? "The gap between the ends" : "Free"}
      </strong>
      <Facts
        rows={[
          ["Tensor", `${dataType ?? ""}${shape ?? ""}` || null],
          ["Requested", inUse && requestedSize !== null ? `${formatCount(requestedSize)} bytes` : null],
          ["Chunk", formatBytes(size)],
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
