import { badInput, located, quote } from "../../base/errors.js";
import type { Head, Input } from "../byte-stream.js";
import { MaybeOtherFormat } from "../format.js";
import { lineTooLong, MAX_LINE_LENGTH, textPieces } from "../text-stream.js";
import { normalName } from "./cells.js";
import { splitPlain, splitQuoted } from "./split-rows.js";

const DELIMITERS = [",", ";", "\t", "|"];
const DIGIT_ZERO = 0x30;
const COMMENT = /^\s*#/;
const KEY_AND_VALUE = /^\s*#\s*([\w-]+)\s*([=:])(.*)$/s;
const EVENT_WORD = /^\s*(alloc|free)\s*$/i;
/** Text that a spreadsheet would run as a formula, or that trimming would change. */
const NEEDS_GUARD = /^[=+\-@'\s]|\s$/;

export interface TableHandlers {
  /** Tells the header from any title above it, by the normalised names of its cells. */
  isHeader(names: string[]): boolean;
  /** Receives the header, and returns what to do with each row. */
  onHeader(names: string[]): (cells: string[], line: number) => void;
  /** Receives each `# key=value` line. A `# key: value` line may be a mere remark. */
  onSetting?(key: string, value: string, mayBeRemark: boolean): void;
}

/** The delimiter that makes one of the file's first lines a header, if any does. */
export function findDelimiter({ text }: Head, isHeader: TableHandlers["isHeader"]): string | undefined {
  const lines = text.split(/[\r\n]+/).filter((line) => line.trim() !== "" && !COMMENT.test(line));
  for (const [index, line] of lines.entries()) {
    const bare = line.replace(/["']/g, "");
    const found = DELIMITERS.find((delimiter) => isHeader(bare.split(delimiter).map(normalName)));
    if (found === undefined || COMMENT.test(bare)) continue;
    // A job's log may print such a line too, but no rows under it.
    const isLog =
      /^(?:\d{4}-\d\d-\d\d |[IWEF]\d{4} )/.test(lines[index + 1] ?? "") && !lines[index + 1].includes(found);
    if (!isLog) return found;
  }
  return undefined;
}

/** Where each wanted column is, or -1. */
export function columnIndexes<Name extends string>(
  names: string[],
  wanted: readonly Name[],
  required: readonly Name[],
): Record<Name, number> {
  for (const name of wanted) {
    if (names.indexOf(name) !== names.lastIndexOf(name))
      throw badInput(`two columns are named ${quote(name)}`);
  }
  const missing = required.filter((name) => !names.includes(name));
  if (missing.length > 0) {
    throw new MaybeOtherFormat(
      `the header has no ${missing.join(" or ")} column; it needs ${required.join(", ")}`,
    );
  }
  return Object.fromEntries(wanted.map((name) => [name, names.indexOf(name)])) as Record<Name, number>;
}

/** A leading apostrophe makes a spreadsheet keep a cell as text. `cellText` takes it off again. */
export function guarded(text: string): string {
  return NEEDS_GUARD.test(text) ? `'${text}` : text;
}

function isPlain(code: number): boolean {
  return code >= DIGIT_ZERO && code < 0x80;
}

export function cellText(cell: string): string {
  // Nearly every cell starts and ends with a letter or a digit.
  if (cell === "" || (isPlain(cell.charCodeAt(0)) && isPlain(cell.charCodeAt(cell.length - 1)))) return cell;
  return cell[0] === "'" && NEEDS_GUARD.test(cell.slice(1)) ? cell.slice(1) : cell.trim();
}

/** Streams a delimited table as people save one: under a title, among empty rows and comments. */
export async function readTable({ head, body }: Input, handlers: TableHandlers): Promise<void> {
  const delimiter = findDelimiter(head, handlers.isHeader) ?? ",";
  const newline = head.text.includes("\n") || !head.text.includes("\r") ? "\n" : "\r";
  const table = new Table(handlers, delimiter);
  let line = 1;
  let rest = "";

  const add = (cells: string[], isMisquoted: boolean): void => {
    try {
      if (isMisquoted) throw badInput("a quotation mark is not closed, or text follows it");
      table.add(cells, line);
    } catch (error) {
      throw located(error, `line ${line}`);
    }
  };
  const parse = (text: string, isLast: boolean): void => {
    const split = text.includes('"') ? splitQuoted : splitPlain;
    const used = split(text, { delimiter, newline, isLast }, (cells, lines, isMisquoted) => {
      add(cells, isMisquoted);
      line += lines;
    });
    rest = text.slice(used);
    if (rest.length > MAX_LINE_LENGTH) throw lineTooLong(line);
  };
  for await (const piece of textPieces(body, true)) parse(rest + piece, false);
  parse(rest, true);
  if (!table.onRow) throw badInput("no header row names the columns");
}

class Table {
  onRow: ((cells: string[], line: number) => void) | null = null;
  private readonly handlers: TableHandlers;
  private readonly delimiter: string;
  private width = 0;
  private namedWidth = 0;

  constructor(handlers: TableHandlers, delimiter: string) {
    this.handlers = handlers;
    this.delimiter = delimiter;
  }

  add(cells: string[], line: number): void {
    // Nearly every row is whole, and starts with a letter or a digit.
    if (this.onRow && cells.length === this.width && isPlain(cells[0].charCodeAt(0))) {
      this.onRow(cells, line);
    } else {
      this.addUnusual(cells, line);
    }
  }

  private addUnusual(cells: string[], line: number): void {
    const filledWidth = cells.findLastIndex((cell) => cell.trim() !== "") + 1;
    if (filledWidth === 0) return;
    const isEvent = (): boolean => filledWidth > 1 && cells.some((cell) => EVENT_WORD.test(cell));
    const isNumbers = (): boolean => cells.slice(1, filledWidth).every((cell) => /^\s*\d+\s*$/.test(cell));
    // A row whose first cell starts with # may be data: an id may be "#1".
    const isComment =
      COMMENT.test(cells[0]) &&
      (!this.onRow || filledWidth === 1 || (cells.length !== this.width && !isEvent() && !isNumbers()));
    if (isComment) {
      const setting = KEY_AND_VALUE.exec(cells.slice(0, filledWidth).join(this.delimiter));
      if (setting) this.handlers.onSetting?.(setting[1], cellText(setting[3]), setting[2] === ":");
    } else if (!this.onRow) {
      if (isEvent()) throw badInput("an event stands above the header row");
      this.tryHeader(cells.map((cell) => normalName(cell.replace(/["']/g, ""))));
    } else if (cells.length < this.namedWidth || filledWidth > this.width) {
      const fault = cells.length < this.namedWidth ? "short" : "long";
      throw badInput(
        `the row is too ${fault}: it has ${cells.length} cells, and the header has ${this.width}`,
      );
    } else {
      this.onRow(cells, line);
    }
  }

  private tryHeader(names: string[]): void {
    if (!this.handlers.isHeader(names)) return;
    this.width = names.length;
    this.namedWidth = names.findLastIndex((name) => name !== "") + 1;
    this.onRow = this.handlers.onHeader(names);
  }
}
