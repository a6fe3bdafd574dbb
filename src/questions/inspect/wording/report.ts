import { present } from "../../../base/arrays.js";
import { formatRange, holds, type Range } from "../../../base/range.js";
import { formatAddress, formatBytes, formatCount, plural } from "../../../base/units.js";
import type { PlainChunk } from "../../../model/chunks.js";
import type { Snapshot } from "../../../model/snapshot.js";
import type { Stretch } from "../blockers.js";
import type { Report } from "../report.js";

/** Some chunks that keep a request from being served, largest first, under a sentence that says how. */
export interface Blockage {
  sentence: string;
  chunks: PlainChunk[];
}

/** What was in the way of a request that failed for fragmentation. */
export function blockagesOf(report: Report): Blockage[] {
  const { verdict, complete, window, pinnedRegions, largestFreeChunk: largest } = report;
  // No live chunk is to blame where a free one was large enough.
  const wasPassedOver =
    (largest ?? 0) >= (report.requestedBytes ?? report.requestedBytesRange?.[1] ?? Infinity);
  if (verdict !== "fragmentation" || !complete || wasPassedOver) return [];
  const pinned = (region: Stretch): string =>
    `The ${formatBytes(region.size)} region at ${formatAddress(region.address)} is pinned by just ${formatBytes(region.liveBytes)}:`;
  return [window, ...pinnedRegions].map((stretch, index) => ({
    sentence: stretch && index > 0 ? pinned(stretch) : windowText(stretch),
    chunks: stretch?.chunks.toSorted((a, b) => b.size - a.size) ?? [],
  }));
}

/** The addresses of those chunks. A chunk may both pin a region and lie in the window. */
export function addressesInTheWay(report: Report): Set<number> {
  return new Set(blockagesOf(report).flatMap(({ chunks }) => chunks.map((chunk) => chunk.address)));
}

function windowText(window: Stretch | null): string {
  if (window === null) return "No region is as large as the request, so no free could have made room for it.";
  const start = formatAddress(window.address);
  if (window.chunks.length === 0)
    return `The free chunks from ${start} would serve it, but have not been merged.`;
  return `The cheapest ${formatBytes(window.size)} to clear starts at ${start}, and is held by ${plural(window.chunks.length, "chunk")} of ${formatBytes(window.liveBytes)} in all:`;
}

/** A figure in words, whether it is exact or only bounded. */
export function figureText(exact: number | null, range: Range | null): string | null {
  return exact === null ? range && formatRange(range) : formatBytes(exact);
}

export function repeatsText({ repeats }: Report): string | null {
  return repeats === 0 ? null : `repeated ${repeats === 1 ? "once" : `${formatCount(repeats)} times`}`;
}

export const NOT_IN_TRACE =
  "This moment was not found in a trace, so its chunks are not named. That takes a profile or a level 4 log of the same run, recorded at the time.";

/** Where the user's figures differ from those that a snapshot states. */
export function suppositions({ limit, request }: Snapshot, supposed: Snapshot): string[] {
  return present([
    limit !== null &&
      supposed.limit !== limit &&
      `This supposes a limit of ${formatBytes(supposed.limit ?? limit)}. The run had ${formatBytes(limit)}, so it is not what happened.`,
    request &&
      supposed.request &&
      !holds(request, supposed.request[0]) &&
      `This supposes a request of ${formatBytes(supposed.request[0])}. The report states ${formatBytes(request[0])}, so it is not what happened.`,
  ]);
}
