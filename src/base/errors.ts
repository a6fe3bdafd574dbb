/** Why a call or a file was refused. */
export type BfcErrorCode =
  "invalid-option" | "invalid-size" | "invalid-address" | "invalid-input" | "limit-exceeded";

/** Misuse or bad input. Running out of simulated memory is a result, and never raises this. */
export class BfcError extends Error {
  override readonly name = "BfcError";
  readonly code: BfcErrorCode;

  constructor(code: BfcErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

export function badInput(message: string): BfcError {
  return new BfcError("invalid-input", message);
}

export function badOption(message: string): BfcError {
  return new BfcError("invalid-option", message);
}

/** Puts a file name or a line number in front of a typed error. Other errors pass unchanged. */
export function located(error: unknown, place: string): unknown {
  if (error instanceof BfcError) error.message = `${place}: ${error.message}`;
  return error;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A value as a message shows it: text is quoted, and cut if long. */
export function quote(value: unknown): string {
  if (typeof value === "object" && value !== null) return Array.isArray(value) ? "a list" : "an object";
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value !== "string") return String(value);
  return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
}
