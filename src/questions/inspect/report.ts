import { fragmentationOf } from "../../allocator/sizes.js";
import { sumOf } from "../../base/arrays.js";
import { exactly, formatRange, type Range } from "../../base/range.js";
import { formatAddress, formatBytes, plural } from "../../base/units.js";
import { type Framework, targetsOf } from "../../families/bfc/settings/targets.js";
import { type Cause, causeOf } from "../../families/bfc/wording/cause.js";
import { type Tip, tipsFor } from "../../families/bfc/wording/tips.js";
import { type ChunkView, largestFreeChunk, type PlainChunk } from "../../model/chunks.js";
import type { OtherAllocator, PeakBuffer, Tensor } from "../../model/clues.js";
import { type Problem, rangeOf, type Snapshot, type Total } from "../../model/snapshot.js";
import { type Holder, holdersOf } from "../holders/tally.js";
import { cheapestWindow, nearlyEmptyRegions, type Stretch } from "./blockers.js";

const HOLDERS_KEPT = 10;

/** All that can be said of a snapshot, as plain data. A figure that its source does not give is null. */
export interface Report extends Cause {
  allocator: string | null;
  framework: Framework | "onnxruntime" | null;
  /** The allocator that failed, if it is not BFC. */
  otherAllocator: OtherAllocator | null;
  /** Rounded up to 256. Null where only `requestedBytesRange` is known. */
  requestedBytes: number | null;
  requestedBytesRange: Range | null;
  op: string | null;
  /** The tensor that an exception names. */
  tensor: Tensor | null;
  /** What XLA had planned for the program that failed, and its largest values. */
  programBytesRange: Range | null;
  peakBuffers: PeakBuffer[];
  limit: number | null;
  bytesInUse: number | null;
  poolBytes: number | null;
  /** Bounds on those three, where a log rounds them. Null where they are exact or unknown. */
  limitRange: Range | null;
  bytesInUseRange: Range | null;
  poolBytesRange: Range | null;
  peakBytesInUse: number | null;
  paddingBytes: number | null;
  complete: boolean;
  /** These four need a complete list of chunks. */
  freeBytes: number | null;
  largestFreeChunk: number | null;
  fragmentation: number | null;
  regions: number | null;
  inUseChunksListed: number | null;
  freeChunksListed: number | null;
  bar: string | null;
  /** For fragmentation: the cheapest place to clear for the request, and the regions that little keeps alive. */
  window: Stretch | null;
  pinnedRegions: Stretch[];
  holders: Holder[];
  tips: Tip[];
  problems: readonly Problem[];
}

export function reportOf(snapshot: Snapshot, targets = targetsOf(snapshot)): Report {
  const { allocator, framework, request, op, limit, bytesInUse, poolBytes, padding, complete, clues } =
    snapshot;
  const cause = causeOf(snapshot);
  const whole = complete ? snapshot.chunks : null;
  const listed = (counts: (chunk: ChunkView) => boolean): number | null =>
    snapshot.chunks && sumOf(snapshot.chunks, (chunk) => Number(counts(chunk)));
  const freeBytes = whole && Number(poolBytes) - Number(bytesInUse);
  const largest = whole && largestFreeChunk(whole);
  const isFragmented = whole !== null && request !== null && cause.verdict === "fragmentation";
  const roundedOnly = (total: Total): Range | null =>
    snapshot[total] === null ? rangeOf(snapshot, total) : null;
  const nearlyEmpty = isFragmented ? nearlyEmptyRegions(whole) : [];
  return {
    allocator,
    ...cause,
    framework: clues.runtime === "onnxruntime" ? clues.runtime : framework,
    otherAllocator: clues.otherAllocator ?? null,
    tensor: clues.tensor ?? null,
    programBytesRange: clues.programBytes ?? null,
    peakBuffers: clues.peakBuffers ?? [],
    requestedBytes: exactly(request),
    requestedBytesRange: exactly(request) === null ? request : null,
    op,
    limit,
    bytesInUse,
    poolBytes,
    limitRange: roundedOnly("limit"),
    bytesInUseRange: roundedOnly("bytesInUse"),
    poolBytesRange: roundedOnly("poolBytes"),
    peakBytesInUse: snapshot.peakBytesInUse,
    paddingBytes: exactly(padding),
    complete,
    freeBytes,
    largestFreeChunk: largest,
    fragmentation: freeBytes ? fragmentationOf(freeBytes, Number(largest)) : null,
    regions: whole && listed((chunk) => chunk.startsRegion),
    inUseChunksListed: listed((chunk) => chunk.inUse),
    freeChunksListed: listed((chunk) => !chunk.inUse),
    bar: snapshot.bar,
    window: isFragmented && Number(largest) < request[1] ? cheapestWindow(whole, request[1]) : null,
    pinnedRegions: nearlyEmpty.filter((region) => region.liveBytes > 0),
    holders: holdersOf(snapshot).slice(0, HOLDERS_KEPT),
    tips: tipsFor(snapshot, cause, nearlyEmpty, targets),
    problems: snapshot.problems,
  };
}

/** Some chunks that keep a request from being served, largest first, under a sentence that says how. */
export interface Blockage {
  sentence: string;
  chunks: PlainChunk[];
}

/** What was in the way of a request that failed for fragmentation. */
export function blockagesOf(report: Report): Blockage[] {
  const { verdict, complete, window, pinnedRegions, largestFreeChunk: largest } = report;
  // No live chunk is to blame where a free one was large enough.
  const wasPassedOver = Number(largest) >= Number(report.requestedBytes ?? report.requestedBytesRange?.[1]);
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
