import { roundUp } from "../../allocator/sizes.js";
import { badInput, quote } from "../../base/errors.js";
import { chosenFamily } from "../../families/families.js";
import { TraceBuilder } from "../../model/builder.js";
import {
  COLUMN_KEYS,
  type ColumnKey,
  DETAILS,
  EMPTY_CACHE,
  REGION_ADDED,
  REGION_RETURNED,
  RETIRE,
} from "../../model/events.js";
import type { StartBlock, Trace } from "../../model/trace.js";
import { MaybeOtherFormat, type ReaderOptions } from "../format.js";
import { LiveIds } from "../live-ids.js";
import { alignmentCell, countCell, decimalCell, flagCell, sizeCell, stepCell } from "./cells.js";
import { TraceHeader } from "./header.js";

/** One event as text, in the order of `COLUMN_KEYS`. A missing cell is empty. */
export type Row = string[];

/** Where each column is in a row. */
export const AT = Object.fromEntries(COLUMN_KEYS.map((key, at) => [key, at])) as Record<ColumnKey, number>;

export const blankRow = (): Row => COLUMN_KEYS.map(() => "");

/** Builds a trace from the rows of a trace CSV or of JSON Lines. */
export class EventRows {
  readonly header = new TraceHeader();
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
    switch (
      row[AT.event] === "alloc" || row[AT.event] === "free" ? row[AT.event] : row[AT.event].toLowerCase()
    ) {
      case "alloc":
        this.allocate(row);
        break;
      case "free":
        if (!this.free(row[AT.id])) return;
        break;
      case "frontier":
        this.out.frontier(countCell("freed_before", required(row, "freed_before")));
        break;
      case "clear":
        this.out.clearStats();
        break;
      case "retire":
        this.retire(row[AT.id]);
        break;
      case "empty_cache":
        this.out.mark(EMPTY_CACHE);
        if (row[AT.optional] !== "" && flagCell("optional", row[AT.optional]))
          this.out.setNumber("optional", 1);
        break;
      case "map":
      case "unmap":
        this.out.mark(row[AT.event].toLowerCase() === "map" ? REGION_ADDED : REGION_RETURNED);
        this.out.setNumber("address", countCell("address", required(row, "address")));
        this.out.setNumber("chunkBytes", this.size(row, "chunk_bytes"));
        break;
      case "live":
        this.addStartBlock(row);
        return;
      default:
        throw new MaybeOtherFormat(
          `event ${quote(row[AT.event])} is not one of alloc, free, frontier, clear, live, retire, empty_cache, map and unmap`,
        );
    }
    if (row[AT.time] === "") return;
    const time = decimalCell(row[AT.time]);
    if (Number.isFinite(time)) this.out.setNumber("time", time);
    else this.hasUnreadTimes = true;
  }

  build(): Trace {
    const { unknownBytesAtStart, startFigures, hasUnknownKeys, notes, ending, programLines, ...facts } =
      this.header;
    const isStated = facts.recordedRegions.some(({ use }) => use);
    const isMidRun = isStated || unknownBytesAtStart !== null || this.startBlocks.length > 0;
    return this.out.build({
      ...facts,
      family: chosenFamily({ ...facts.settings, framework: facts.framework ?? undefined }, "bfc"),
      ...ending,
      ...programLines.facts,
      cautions: hasUnknownKeys ? notes : [],
      start: isMidRun
        ? {
            blocks: this.startBlocks,
            unknownBytes: unknownBytesAtStart ?? 0,
            ...startFigures,
            ...(isStated && { isStated }),
          }
        : null,
      notes: this.hasUnreadTimes ? [...notes, "Times that are not numbers were ignored."] : notes,
    });
  }

  private allocate(row: Row): void {
    const { out } = this;
    const { labels } = out;
    const bytes = sizeCell(row[AT.bytes] || required(row, "bytes"), this.pointIsDecimal);
    const op = labels.internText(row[AT.op]);
    if (row[AT.step] !== this.lastStep.text) {
      this.lastStep = {
        text: row[AT.step],
        label: row[AT.step] === "" ? 0 : labels.internStep(stepCell(row[AT.step])),
      };
    }
    const hasFailed = row[AT.failed] !== "" && flagCell("failed", row[AT.failed]);
    if (hasFailed) {
      out.failedRequest(bytes, op, this.lastStep.label);
      if (row[AT.id] !== "") this.failedIds.set(row[AT.id], 0);
    } else {
      this.live.set(this.unusedId(row), out.allocate(bytes, op, this.lastStep.label));
    }
    for (const { name, key, detail, at } of DETAILS) {
      const text = row[at];
      if (text === "" || (hasFailed && (name === "address" || name === "chunkBytes"))) continue;
      if (detail === "label") out.setLabel(name, labels.internText(text));
      else if (detail === "size") out.setNumber(name, sizeCell(text, this.pointIsDecimal));
      else if (detail === "alignment") out.setNumber(name, alignmentCell(text));
      else if (detail !== "flag") out.setNumber(name, countCell(key, text));
      else if (flagCell(key, text)) out.setNumber(name, 1);
    }
    if (this.keepIds) out.setId(row[AT.id]);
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

  private retire(id: string): void {
    const slot = this.live.take(id);
    if (slot === undefined) throw this.live.notLive(id);
    this.live.set(id, slot);
    this.out.mark(RETIRE, slot);
  }

  private addStartBlock(row: Row): void {
    if (this.out.events > 0) throw badInput("live rows must come before every other event");
    const bytes = this.size(row, "bytes");
    const slot = this.out.newSlot();
    this.live.set(this.unusedId(row), slot);
    this.startBlocks.push({
      slot,
      id: this.keepIds ? row[AT.id] : undefined,
      bytes,
      chunkBytes: row[AT.chunk_bytes] === "" ? roundUp(bytes) : this.size(row, "chunk_bytes"),
      address: row[AT.address] === "" ? null : countCell("address", row[AT.address]),
      ...(row[AT.op] !== "" && { op: row[AT.op] }),
    });
  }

  private size(row: Row, column: ColumnKey): number {
    return sizeCell(required(row, column), this.pointIsDecimal);
  }

  private unusedId(row: Row): string {
    return this.live.checkUnused(row[AT.id] || required(row, "id"));
  }
}

function required(row: Row, column: ColumnKey): string {
  if (row[AT[column]] === "") throw badInput(`this ${row[AT.event]} has no ${column}`);
  return row[AT[column]];
}
