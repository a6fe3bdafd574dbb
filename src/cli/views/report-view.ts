import { formatBytes, formatCount, formatPercent, plural } from "../../base/units.js";
import { namesIn, phraseOf, SETTINGS } from "../../families/settings.js";
import { type Tip, UNTESTED_TIPS } from "../../model/cause.js";
import type { PeakBuffer } from "../../model/clues.js";
import { BAR_LEGEND } from "../../model/occupancy.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Report } from "../../questions/inspect/report.js";
import {
  addressesInTheWay,
  type Blockage,
  blockagesOf,
  figureText,
} from "../../questions/inspect/wording/report.js";
import { colour, fields, paragraphs, section, table, wrapped } from "../terminal.js";
import { briefChunkTable, holderTable } from "./chunk-tables.js";
import { poolMap } from "./pool-map.js";

const CHUNKS_SHOWN = 8;
const BLOCKAGES_SHOWN = 4;

/** The verdict first, then its figures, and what was in the way. */
export function* reportView(report: Report, snapshot: Snapshot, place: string): Generator<string> {
  yield colour.bold(report.headline);
  yield* wrapped([report.explanation, ...report.notes].join(" "));
  yield "";
  yield* figures(report, snapshot, place);
  if (snapshot.complete && snapshot.chunks?.length) {
    yield* ["", ...poolMap(snapshot.chunks, addressesInTheWay(report))];
  } else if (report.bar !== null) {
    yield* ["", report.bar, colour.dim(BAR_LEGEND)];
  }
  if (report.peakBuffers.length > 0)
    yield* section("Largest values in the program", bufferTable(report.peakBuffers.slice(0, CHUNKS_SHOWN)));
  const blockages = blockagesOf(report);
  if (blockages.length > 0) yield* section("In the way", blockers(blockages, snapshot));
  if (report.holders.length > 0) {
    const scope = report.complete ? "" : " that are listed";
    yield* section(`Largest holders${scope}`, holderTable(report.holders, report.bytesInUse));
  }
}

export function tipText({ id, text }: Tip): string {
  return id === "give-figures" ? `${text} The flags are --request SIZE and --limit SIZE.` : text;
}

export function tipsView(tips: readonly Tip[]): Iterable<string> {
  const lines = tips.flatMap((tip) => wrapped(tipText(tip), "- "));
  const caveat = tips.some((tip) => tip.isUntested) ? wrapped(UNTESTED_TIPS).map(colour.dim) : [];
  return tips.length === 0 ? [] : section("What to try", [...lines, ...caveat]);
}

function bufferTable(buffers: PeakBuffer[]): Iterable<string> {
  return table(buffers, [
    { title: "Size", cell: (buffer) => formatBytes(buffer.bytes) },
    { title: "Shape", left: true, cell: (buffer) => buffer.shape ?? "" },
    { title: "Source", left: true, cell: (buffer) => buffer.source ?? "" },
    { title: "Op", left: true, cell: (buffer) => buffer.op?.split("[")[0] ?? "" },
  ]);
}

function figures(
  report: Report,
  { numAllocs, largestAllocSize, settings }: Snapshot,
  place: string,
): string[] {
  const bytes = (value: number | null, more = ""): string | null =>
    value === null ? null : formatBytes(value) + more;
  const chunks = (value: number | null): string =>
    report.complete ? ` in ${plural(value ?? 0, "chunk")}` : "";
  const padding = report.paddingBytes ? `, ${formatBytes(report.paddingBytes)} of it padding` : "";
  const regions = report.regions === null ? "" : ` in ${plural(report.regions, "region")}`;
  const growth = namesIn(settings)
    .filter((name) => SETTINGS[name].kind === "switch" && SETTINGS[name].inSweep)
    .map((name) => `, ${phraseOf(name, settings)}`)
    .join("");
  const hole = report.freeBytes
    ? `, the largest ${bytes(report.largestFreeChunk)} (fragmentation ${formatPercent(report.fragmentation ?? 0)})`
    : "";
  const totals = [
    report.peakBytesInUse !== null && `peak ${bytes(report.peakBytesInUse)}`,
    numAllocs !== null && plural(numAllocs, "allocation"),
    largestAllocSize !== null && `the largest ${bytes(largestAllocSize)}`,
  ];
  return fields([
    ["Allocator", `${report.allocator ?? "not named"} (${place})`],
    ["Limit", figureText(report.limit, report.limitRange)],
    ["Pool", bytes(report.poolBytes, regions + growth) ?? figureText(null, report.poolBytesRange)],
    [
      "In use",
      bytes(report.bytesInUse, chunks(report.inUseChunksListed) + padding) ??
        figureText(null, report.bytesInUseRange),
    ],
    ["Free", bytes(report.freeBytes, chunks(report.freeChunksListed) + hole)],
    ["So far", totals.filter(Boolean).join(", ") || null],
    [
      "Chunk list",
      report.complete || (report.inUseChunksListed === null && report.bytesInUse === null)
        ? null
        : snapshotLacks(report),
    ],
  ]);
}

function snapshotLacks({ inUseChunksListed, freeChunksListed }: Report): string {
  if (inUseChunksListed === null) return "missing";
  return `incomplete: ${formatCount(inUseChunksListed)} in use and ${formatCount(freeChunksListed ?? 0)} free are listed`;
}

function* blockers(blockages: Blockage[], snapshot: Snapshot): Generator<string> {
  for (const [index, { sentence, chunks }] of blockages.slice(0, BLOCKAGES_SHOWN).entries()) {
    yield* paragraphs([sentence]).slice(index === 0 ? 1 : 0);
    if (chunks.length > 0) yield* briefChunkTable(chunks.slice(0, CHUNKS_SHOWN), snapshot);
    if (chunks.length > CHUNKS_SHOWN) yield `and ${formatCount(chunks.length - CHUNKS_SHOWN)} more`;
  }
  if (blockages.length > BLOCKAGES_SHOWN)
    yield `and ${plural(blockages.length - BLOCKAGES_SHOWN, "more pinned region")}`;
}
