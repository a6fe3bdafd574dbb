import { roundUp } from "../../allocator/sizes.js";
import { badInput, quote } from "../../base/errors.js";
import { TraceBuilder } from "../../model/builder.js";
import type { StartBlock, Trace } from "../../model/trace.js";
import type { ReaderOptions } from "../format.js";
import { LiveIds } from "../live-ids.js";
import { alignmentCell, countCell, decimalCell, flagCell, sizeCell, stepCell } from "./cells.js";
import { TraceHeader } from "./header.js";

export const COLUMNS = [
  "event",
  "id",
  "bytes",
  "op",
  "step",
  "shape",
  "dtype",
  "address",
  "chunk_bytes",
  "time",
  "freed_before",
  "failed",
  "alignment",
  "collective",
] as const;
export type Column = (typeof COLUMNS)[number];
/** One event as text. A missing cell is empty. */
export type Row = Record<Column, string>;

export const BLANK_ROW = Object.fromEntries(COLUMNS.map((column) => [column, ""])) as Row;

/** Builds a trace from the rows of a trace CSV or of JSON Lines. */
export class EventRows {
  readonly header = new TraceHeader();
  /** What to add to the message about an unknown event. */
  hint = " (for a log, give --format log)";
  private readonly out = new TraceBuilder();
  private readonly live = new LiveIds<string>();
  private readonly failedIds = new LiveIds<string>();
  private readonly startBlocks: StartBlock[] = [];
  private readonly keepIds: boolean;
  private readonly pointIsDecimal: boolean;
  private hasUnreadTimes = false;
  // Steps come in long runs, and a bigint is slow to make.
  private lastStep = { text: "", label: 0 };

  constructor(options: ReaderOptions, pointIsDecimal: boolean) {
    this.pointIsDecimal = pointIsDecimal;
    this.keepIds = options.keepIds ?? false;
  }

  add(row: Row): void {
    switch (row.event === "alloc" || row.event === "free" ? row.event : row.event.toLowerCase()) {
      case "alloc":
        this.allocate(row);
        break;
      case "free":
        if (!this.free(row.id)) return;
        break;
      case "frontier":
        this.out.frontier(countCell("freed_before", required(row, "freed_before")));
        break;
      case "clear":
        this.out.clearStats();
        break;
      case "live":
        this.addStartBlock(row);
        return;
      default:
        throw badInput(
          `event ${quote(row.event)} is not one of alloc, free, frontier, clear and live${this.hint}`,
        );
    }
    if (row.time === "") return;
    const time = decimalCell(row.time);
    if (Number.isFinite(time)) this.out.setNumber("time", time);
    else this.hasUnreadTimes = true;
  }

  build(): Trace {
    const { unknownBytesAtStart, startFigures, hasUnknownKeys, notes, ending, ...facts } = this.header;
    const isMidRun = unknownBytesAtStart !== null || this.startBlocks.length > 0;
    return this.out.build({
      ...facts,
      ...ending,
      start: isMidRun
        ? { blocks: this.startBlocks, unknownBytes: unknownBytesAtStart ?? 0, ...startFigures }
        : null,
      notes: this.hasUnreadTimes ? [...notes, "Times that are not numbers were ignored."] : notes,
    });
  }

  private allocate(row: Row): void {
    const { out } = this;
    const { labels } = out;
    const bytes = sizeCell(row.bytes || required(row, "bytes"), this.pointIsDecimal);
    const op = labels.internText(row.op);
    if (row.step !== this.lastStep.text) {
      this.lastStep = { text: row.step, label: row.step === "" ? 0 : labels.internStep(stepCell(row.step)) };
    }
    if (row.failed !== "" && flagCell("failed", row.failed)) {
      out.failedRequest(bytes, op, this.lastStep.label);
      if (row.id !== "") this.failedIds.set(row.id, 0);
    } else {
      this.live.set(this.unusedId(row), out.allocate(bytes, op, this.lastStep.label));
      if (row.address !== "") out.setNumber("address", countCell("address", row.address));
      if (row.chunk_bytes !== "") out.setNumber("chunkBytes", this.size(row, "chunk_bytes"));
    }
    if (row.freed_before !== "") out.setNumber("freedBefore", countCell("freed_before", row.freed_before));
    if (row.alignment !== "") out.setNumber("alignment", alignmentCell(row.alignment));
    if (row.collective !== "" && flagCell("collective", row.collective)) out.setNumber("collective", 1);
    out.setLabel("shape", labels.internText(row.shape));
    out.setLabel("dataType", labels.internText(row.dtype));
    if (this.keepIds) out.setId(row.id);
  }

  /** Returns false for the free of a request that failed, which is no event. */
  private free(id: string): boolean {
    const slot = this.live.take(id);
    if (slot !== undefined) {
      this.out.free(slot);
      return true;
    }
    if (this.failedIds.take(id) !== undefined) return false;
    throw this.live.notLive(id);
  }

  private addStartBlock(row: Row): void {
    if (this.out.events > 0) throw badInput("live rows must come before every other event");
    const bytes = this.size(row, "bytes");
    const slot = this.out.newSlot();
    this.live.set(this.unusedId(row), slot);
    this.startBlocks.push({
      slot,
      id: this.keepIds ? row.id : undefined,
      bytes,
      chunkBytes: row.chunk_bytes === "" ? roundUp(bytes) : this.size(row, "chunk_bytes"),
      address: row.address === "" ? null : countCell("address", row.address),
    });
  }

  private size(row: Row, column: Column): number {
    return sizeCell(required(row, column), this.pointIsDecimal);
  }

  private unusedId(row: Row): string {
    return this.live.checkUnused(row.id || required(row, "id"));
  }
}

function required(row: Row, column: Column): string {
  if (row[column] === "") throw badInput(`this ${row.event} has no ${column}`);
  return row[column];
}
