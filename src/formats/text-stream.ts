import { BfcError, badInput } from "../base/errors.js";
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
