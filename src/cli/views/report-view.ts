import { chunksInTheWay, type Report } from "../../analysis/report.js";
import { HEADLINES } from "../../analysis/verdict.js";
import { formatAddress, formatBytes, formatCount, formatPercent, plural } from "../../base/units.js";
import type { ChunkView } from "../../dump/chunk-views.js";
import { BAR_LEGEND } from "../../dump/occupancy.js";
import type { Snapshot } from "../../dump/snapshot.js";
import { colour, fields, section, wrapped } from "../terminal.js";
import { briefChunkTable, holderTable } from "./chunk-tables.js";
import { poolMap } from "./pool-map.js";

const CHUNKS_SHOWN = 8;
const REGIONS_SHOWN = 3;

/** The verdict first, then its figures, and what was in the way. */
export function* reportView(report: Report, snapshot: Snapshot, place: string): Generator<string> {
  const isBareState = report.verdict === "unknown" && snapshot.source !== "log" && snapshot.request === null;
  yield colour.bold(
    isBareState ? "No verdict: a dump does not record the request that failed" : HEADLINES[report.verdict],
  );
  yield* wrapped(report.explanation);
  yield "";
  yield* figures(report, snapshot, place);
  if (snapshot.complete && snapshot.chunks?.length) {
    yield* ["", ...poolMap(snapshot.chunks, chunksInTheWay(report))];
  } else if (report.bar !== null) {
    yield* ["", report.bar, colour.dim(BAR_LEGEND)];
  }
  if (report.verdict === "fragmentation" && report.complete) {
    yield* section("In the way", blockers(report, snapshot));
  } else if (report.holders.length > 0) {
    const scope = report.complete ? "" : " that are listed";
    yield* section(`Largest holders${scope}`, holderTable(report.holders, report.bytesInUse));
  }
}

export function adviceView(advice: readonly string[], title = "What to try"): Iterable<string> {
  return advice.length === 0
    ? []
    : section(
        title,
        advice.flatMap((tip) => wrapped(tip, "- ")),
      );
}

function figures(
  report: Report,
  { numAllocs, largestAllocSize, allowGrowth }: Snapshot,
  place: string,
): string[] {
  const bytes = (value: number | null, more = ""): string | null =>
    value === null ? null : formatBytes(value) + more;
  const chunks = (value: number | null): string =>
    report.complete ? ` in ${plural(Number(value), "chunk")}` : "";
  const padding = report.paddingBytes ? `, ${formatBytes(report.paddingBytes)} of it padding` : "";
  const regions = report.regions === null ? "" : ` in ${plural(report.regions, "region")}`;
  const growth = allowGrowth === null ? "" : `, growth ${allowGrowth ? "on" : "off"}`;
  const hole = report.freeBytes
    ? `, the largest ${bytes(report.largestFreeChunk)} (fragmentation ${formatPercent(Number(report.fragmentation))})`
    : "";
  const totals = [
    report.peakBytesInUse !== null && `peak ${bytes(report.peakBytesInUse)}`,
    numAllocs !== null && plural(numAllocs, "allocation"),
    largestAllocSize !== null && `the largest ${bytes(largestAllocSize)}`,
  ];
  return fields([
    ["Allocator", `${report.allocator ?? "not named"} (${place})`],
    ["Limit", bytes(report.limit)],
    ["Pool", bytes(report.poolBytes, regions + growth)],
    ["In use", bytes(report.bytesInUse, chunks(report.inUseChunksListed) + padding)],
    ["Free", bytes(report.freeBytes, chunks(report.freeChunksListed) + hole)],
    ["So far", totals.filter(Boolean).join(", ") || null],
    ["Chunk list", report.complete ? null : snapshotLacks(report)],
  ]);
}

function snapshotLacks({ inUseChunksListed, freeChunksListed }: Report): string {
  if (inUseChunksListed === null) return "missing";
  return `incomplete: ${formatCount(inUseChunksListed)} in use and ${formatCount(Number(freeChunksListed))} free are listed`;
}

function* blockers({ window, pinnedRegions }: Report, snapshot: Snapshot): Generator<string> {
  function* largest(chunks: ChunkView[]): Generator<string> {
    yield* briefChunkTable(chunks.toSorted((a, b) => b.size - a.size).slice(0, CHUNKS_SHOWN), snapshot);
    if (chunks.length > CHUNKS_SHOWN) yield `and ${formatCount(chunks.length - CHUNKS_SHOWN)} more`;
  }
  if (window === null) {
    yield "No region is as large as the request, so no free could have made room for it.";
  } else if (window.chunks.length === 0) {
    yield* wrapped(
      `The free chunks from ${formatAddress(window.address)} would serve it, but are stamped and unmerged.`,
    );
  } else {
    yield* wrapped(
      `The cheapest ${formatBytes(window.size)} to clear starts at ${formatAddress(window.address)}, and is held by ` +
        `${plural(window.chunks.length, "chunk")} of ${formatBytes(window.liveBytes)} in all:`,
    );
    yield* largest(window.chunks);
  }
  for (const region of pinnedRegions.slice(0, REGIONS_SHOWN)) {
    yield "";
    yield* wrapped(
      `The ${formatBytes(region.size)} region at ${formatAddress(region.address)} is pinned by just ${formatBytes(region.liveBytes)}:`,
    );
    yield* largest(region.chunks);
  }
}
