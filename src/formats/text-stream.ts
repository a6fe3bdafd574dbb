import { BfcError, badInput, located } from "../base/errors.js";
import { MiB } from "../base/units.js";
import type { Bytes } from "./byte-stream.js";

/** For the formats that hold one event a line. Logs have no such limit. */
export const MAX_LINE_LENGTH = 1_000_000;

/** For the formats that are parsed as one string, which cannot be much longer. */
export const MAX_DOCUMENT_BYTES = 500 * MiB;

export function lineTooLong(line: number): BfcError {
  return new BfcError("limit-exceeded", `line ${line}: a line can have a million characters at most`);
}

/** Decodes UTF-8. With `strict`, anything else is refused rather than turned into wrong names. */
export async function* textPieces(body: Bytes, strict: boolean): AsyncGenerator<string> {
  const decoder = new TextDecoder("utf-8", { fatal: strict });
  const decode = (piece?: Uint8Array): string => {
    try {
      return decoder.decode(piece, { stream: piece !== undefined });
    } catch {
      throw badInput("the text is not UTF-8; save it as UTF-8 (in Excel, as “CSV UTF-8”)");
    }
  };
  for await (const piece of body) yield decode(piece);
  yield decode();
}

/** Visits each line that is not blank, trimmed, and puts its number on any error. Returns the last number. */
export async function forEachLine(body: Bytes, visit: (text: string) => void): Promise<number> {
  let line = 0;
  let rest = "";
  const take = (text: string): void => {
    line++;
    if (text.length > MAX_LINE_LENGTH) throw lineTooLong(line);
    try {
      if (text.trim() !== "") visit(text.trim());
    } catch (error) {
      throw located(error, `line ${line}`);
    }
  };
  for await (const piece of textPieces(body, true)) {
    // A carriage return at the very end may be half of a CRLF.
    const lines = (rest + piece).split(/\r\n|\n|\r(?!$)/);
    rest = lines.pop() ?? "";
    lines.forEach(take);
    if (rest.length > MAX_LINE_LENGTH) throw lineTooLong(line + 1);
  }
  if (rest !== "") take(rest);
  return line;
}
