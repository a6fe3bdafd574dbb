import { sumOf } from "../../base/arrays.js";
import { formatAddress, formatBytes, formatPercent, plural } from "../../base/units.js";
import { type ChunkView, splitIntoRegions } from "../../model/chunks.js";
import { liveBytes } from "../../model/snapshot.js";
import { colour } from "../terminal.js";

const CELLS = 60;
const MAX_ROWS = 20;

/** A row for each region, each at its own scale. Chunks that are marked always show, however small. */
export function poolMap(chunks: readonly ChunkView[], markedAddresses: Set<number>): string[] {
  const regions = splitIntoRegions(chunks);
  const sizeOf = (region: ChunkView[]): number => sumOf(region, (chunk) => chunk.size);
  const largest = new Set(regions.toSorted((a, b) => sizeOf(b) - sizeOf(a)).slice(0, MAX_ROWS));
  const rows = regions
    .filter((region) => largest.has(region))
    .map((region) => {
      const size = sizeOf(region);
      const figures = `${formatBytes(size).padStart(9)} ${formatPercent(liveBytes(region), size).padStart(6)}`;
      return `${formatAddress(region[0].address).padStart(14)} ${figures}  ${cellsOf(region, size, markedAddresses)}`;
    });
  const rest =
    regions.length > MAX_ROWS ? [`and ${plural(regions.length - MAX_ROWS, "smaller region")}`] : [];
  const legend = `# in use   + partly in use   . free${markedAddresses.size > 0 ? "   X in the way" : ""}`;
  return [colour.dim(`${"Region".padStart(14)} ${"Size".padStart(9)} In use  ${legend}`), ...rows, ...rest];
}

export function cellsOf(region: ChunkView[], regionSize: number, marked: Set<number>): string {
  const cells = new Array<string>(CELLS).fill("");
  const cellOf = (offset: number): number => Math.floor((offset / regionSize) * CELLS);
  let offset = 0;
  for (const { address, size, inUse } of region) {
    const mark = marked.has(address) ? "X" : inUse ? "#" : ".";
    for (
      let cell = Math.max(0, cellOf(offset));
      cell <= Math.min(CELLS - 1, cellOf(offset + size - 1));
      cell++
    ) {
      if (cells[cell] !== "X")
        cells[cell] = mark === "X" || cells[cell] === "" || cells[cell] === mark ? mark : "+";
    }
    offset += size;
  }
  return cells.join("").replace(/X+/g, colour.red);
}
