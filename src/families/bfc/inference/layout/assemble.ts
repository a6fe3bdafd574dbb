import { MIN_CHUNK_SIZE } from "../../../../allocator/sizes.js";
import type { Extent } from "../../../../base/extents.js";
import type { Layout } from "./layout.js";
import type { Solution } from "./search.js";
import { AT_START, highestTop, type Span } from "./spans.js";

/** Turns the spans into regions, and finds a place among them for the bytes in use that the trace never touches. */
export function layoutOf({ spans, walk }: Solution, unknownBytes: number): Layout {
  const { growth } = walk;
  const unknown = placeUnknown(spans, unknownBytes);
  const returned = new Set(growth.flatMap((step) => step.returned.map(({ address }) => address)));
  const parts = [
    ...spans.map((span) => ({
      address: span.bottom,
      size: Number(span.tops.get(AT_START)) - span.bottom,
      isKnown: true,
      standsAlone: returned.has(span.bottom),
    })),
    ...unknown.map((extent) => ({ ...extent, isKnown: false, standsAlone: false })),
  ].filter(({ size }) => size > 0);

  const regions: { address: number; size: number }[] = [];
  parts
    .sort((a, b) => a.address - b.address)
    .forEach(({ address, size, isKnown, standsAlone }, at) => {
      const below = parts[at - 1];
      // Two spans that touch were told apart by an edge, and a span that is given back is a whole region.
      const goesOn =
        below?.address + below?.size === address &&
        below.isKnown !== isKnown &&
        !standsAlone &&
        !below.standsAlone;
      if (goesOn) regions[regions.length - 1].size += size;
      else regions.push({ address, size });
    });
  return { regions, unknown, growth, peakPoolBytes: walk.peakBytes + unknownBytes };
}

/** Narrow gaps between spans are likeliest to lie inside a region, so they fill first. */
function placeUnknown(spans: readonly Span[], bytes: number): Extent[] {
  const tops = spans.map(highestTop);
  const gaps = spans
    .slice(1)
    .map(({ bottom }, at) => ({ address: tops[at], size: bottom - tops[at] }))
    .filter(({ size }) => size > 0 && size % MIN_CHUNK_SIZE === 0)
    .sort((a, b) => a.size - b.size);
  const placed: Extent[] = [];
  let left = bytes;
  for (const { address, size } of gaps) {
    // A gap may hold some free memory too, but one that would be mostly empty lies between regions.
    if (size > 2 * left) break;
    placed.push({ address, size: Math.min(size, left) });
    left -= Math.min(size, left);
  }
  const below = spans[0].bottom - left;
  if (left > 0) placed.push({ address: below >= 0 ? below : tops[tops.length - 1], size: left });
  return placed.sort((a, b) => a.address - b.address);
}
