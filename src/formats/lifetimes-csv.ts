import { MIN_CHUNK_SIZE } from "../allocator/sizes.js";
import { BfcError, badInput, located } from "../base/errors.js";
import { TraceBuilder } from "../model/builder.js";
import type { Trace } from "../model/trace.js";
import type { Format } from "./format.js";
import { LiveIds } from "./live-ids.js";
import { alignmentCell, countCell, numberCell, sizeCell } from "./rows/cells.js";
import { cellText, columnIndexes, findDelimiter, readTable } from "./rows/csv-table.js";

const COLUMNS = ["id", "lower", "upper", "size"] as const;
const ALIASES = new Map([
  ["start", "lower"],
  ["begin", "lower"],
  ["end", "upper"],
  ["buffer", "id"],
  ["buffer_id", "id"],
]);
const TOTAL = /^\s*(?:grand )?totals?:?\s*$/i;
const MAX_BUFFERS = 20_000_000;

interface Buffers {
  id: string[];
  lower: number[];
  upper: number[];
  size: number[];
  line: number[];
  alignment: number[];
  /** Where a solver put it; NaN if none has. */
  offset: number[];
}

const canonical = (names: string[]): string[] => names.map((name) => ALIASES.get(name) ?? name);

function isHeader(names: string[]): boolean {
  return COLUMNS.filter((name) => canonical(names).includes(name)).length >= 3;
}

/** Buffers with half-open lifetimes, as minimalloc reads them. */
export const lifetimesCsv: Format = {
  name: "lifetimes",
  detect: (head) => findDelimiter(head, isHeader) !== undefined,
  async read(input, { keepIds = false }) {
    const buffers: Buffers = { id: [], lower: [], upper: [], size: [], line: [], alignment: [], offset: [] };
    const pointIsDecimal = findDelimiter(input.head, isHeader) === ",";
    await readTable(input, {
      isHeader,
      onHeader(names) {
        const at = columnIndexes(canonical(names), COLUMNS, COLUMNS);
        const pastEnd = names[at.upper] === "end" ? 1 : 0;
        return (cells, line) => {
          if (TOTAL.test(cells[at.id]))
            throw badInput("this looks like a row of totals; delete it, or rename the buffer");
          const [gaps, alignment, offset] = ["gaps", "alignment", "offset"].map((name) =>
            cellText(cells[names.indexOf(name)] ?? ""),
          );
          if (gaps !== "")
            throw badInput(
              "this buffer has gaps, which BFC cannot leave; split it into one buffer for each part of its life",
            );
          const lower = numberCell(names[at.lower], cellText(cells[at.lower]));
          const upper = numberCell(names[at.upper], cellText(cells[at.upper])) + pastEnd;
          if (upper < lower) throw badInput("the buffer's lifetime ends before it starts");
          if (buffers.id.push(cellText(cells[at.id])) > MAX_BUFFERS) {
            throw new BfcError("limit-exceeded", "a lifetimes file can have 20 million buffers at most");
          }
          buffers.lower.push(lower);
          buffers.upper.push(upper);
          buffers.size.push(sizeCell(cellText(cells[at.size]), pointIsDecimal));
          buffers.line.push(line);
          buffers.alignment.push(alignment === "" ? 1 : alignmentCell(alignment));
          buffers.offset.push(offset === "" ? Number.NaN : countCell("offset", offset));
        };
      },
    });
    return { traces: [traceOf(buffers, keepIds)] };
  },
};

/** At equal times frees come first, then file order. */
function traceOf({ id, lower, upper, size, line, alignment, offset }: Buffers, keepIds: boolean): Trace {
  const inOrderOf = (times: number[]): number[] =>
    Array.from(times.keys()).sort((a, b) => times[a] - times[b]);
  const isEmpty = (buffer: number): boolean => lower[buffer] === upper[buffer];
  const frees = inOrderOf(upper).filter((buffer) => !isEmpty(buffer));
  const out = new TraceBuilder();
  const live = new LiveIds<string>();
  let freed = 0;
  const free = (buffer: number): void => out.free(Number(live.take(id[buffer])));
  const freeUpTo = (time: number): void => {
    while (freed < frees.length && upper[frees[freed]] <= time) free(frees[freed++]);
  };
  for (const buffer of inOrderOf(lower)) {
    freeUpTo(lower[buffer]);
    try {
      if (id[buffer] === "") throw badInput("this buffer has no id");
      live.set(live.checkUnused(id[buffer]), out.allocate(size[buffer]));
    } catch (error) {
      throw located(error, `line ${line[buffer]}`);
    }
    if (alignment[buffer] > MIN_CHUNK_SIZE) out.setNumber("alignment", alignment[buffer]);
    if (!Number.isNaN(offset[buffer])) out.setNumber("address", offset[buffer]);
    if (keepIds) out.setId(id[buffer]);
    if (isEmpty(buffer)) free(buffer);
  }
  freeUpTo(Infinity);
  return out.build();
}
