import { BfcError, messageOf, quote } from "../base/errors.js";
import { parseSize } from "../base/units.js";
import { TraceBuilder } from "../model/builder.js";
import type { SettingChoices } from "../model/family.js";
import type { Trace } from "../model/trace.js";
import { replay } from "../questions/replay/replay.js";

export const MAX_OPERATIONS = 500;
export const OPERATION_FORMS =
  "NAME=SIZE allocates, -NAME frees, NAME=SIZE:collective is a collective buffer, NAME=SIZE@N takes no chunk that was freed later than free number N, and frontier:N lets the frees before number N merge";

const NAME = String.raw`[\p{L}_][\p{L}\p{N}_]{0,19}`;
const ALLOCATION = new RegExp(`^(${NAME})=([^@:]+)(:collective)?(?:@(\\d{1,9}))?$`, "iu");
const FREE = new RegExp(`^[-−–](${NAME})$`, "u");
const FRONTIER = /^frontier:(\d{1,9})$/i;
/** Spaces may stand around `=` and before a unit. A comma parts operations unless it is inside a number. */
const WORD = /(?:[^\s,;=]|,(?=\d)|\s*=\s*|(?<=\d)\s+(?=(?:[kmgt]i?b|bytes?)(?![\p{L}\p{N}_]|\s*=)))+/giu;

/** A mistyped operation, and where it stands in the text. */
export class OperationError extends BfcError {
  readonly text: string;
  readonly start: number;
  readonly end: number;

  constructor(message: string, text: string, start: number, end: number) {
    super("invalid-input", message);
    this.text = text;
    this.start = start;
    this.end = end;
  }
}

/** Turns `a=1000 b=4KiB -a` into a trace with one event for each. A name becomes its allocation's op. */
export function parseOperations(text: string, choices: SettingChoices): Trace {
  const out = new TraceBuilder();
  const live = new Map<string, { slot: number; event: number }>();
  // A name may be used again if its request failed, and only a replay tells that.
  const reuses: { earlier: number; error: OperationError }[] = [];
  const add = (word: string, errorAt: (message: string) => OperationError): void => {
    const [, name, size, collective, freedBefore] = ALLOCATION.exec(word) ?? [];
    const [, freed] = FREE.exec(word) ?? [];
    const [, frontier] = FRONTIER.exec(word) ?? [];
    if (out.events === MAX_OPERATIONS) throw new Error(`there can be ${MAX_OPERATIONS} operations at most`);
    if (frontier !== undefined) {
      out.frontier(Number(frontier));
    } else if (freed !== undefined) {
      const slot = live.get(freed)?.slot;
      if (slot === undefined)
        throw new Error(`${freed} is not allocated; allocate it first, as in ${freed}=1000`);
      out.free(slot);
      live.delete(freed);
    } else if (name === undefined) {
      throw new Error(
        `${quote(word)} is not an operation; write a=1000 or a=4KiB to allocate, and -a to free`,
      );
    } else if (name === "frontier") {
      throw new Error("write frontier:N");
    } else {
      const [earlier, event] = [live.get(name)?.event, out.events];
      if (earlier !== undefined)
        reuses.push({ earlier, error: errorAt(`${name} is still allocated; free it first with -${name}`) });
      live.set(name, { event, slot: out.allocate(parseSize(size), out.labels.internText(name)) });
      if (collective) out.setNumber("collective", 1);
      if (freedBefore !== undefined) out.setNumber("freedBefore", Number(freedBefore));
    }
  };
  for (const { 0: word, index } of text.matchAll(WORD)) {
    const errorAt = (message: string): OperationError =>
      new OperationError(message, text, index, index + word.length);
    try {
      add(word.replace(/\s+/g, ""), errorAt);
    } catch (error) {
      throw errorAt(messageOf(error));
    }
  }
  const usesStamps = /@|frontier:/i.test(text);
  const trace = out.build({ settings: usesStamps ? { timingCounter: true } : {} });
  const failed = new Set<number>();
  if (reuses.length > 0) replay(trace, { ...choices, onFailure: ({ event }) => failed.add(event) });
  const clash = reuses.find(({ earlier }) => !failed.has(earlier));
  if (clash) throw clash.error;
  return trace;
}

/** The operations of a damaged text that can still be run, and what was wrong with the first that cannot. */
export function soundOperations(
  text: string,
  choices: SettingChoices,
): { operations: string[]; problem: string | null } {
  let rest = splitOperations(text)
    .slice(0, MAX_OPERATIONS + 1)
    .join(";");
  for (let problem: string | null = null; ; ) {
    try {
      parseOperations(rest, choices);
      return { operations: splitOperations(rest), problem };
    } catch (error) {
      if (!(error instanceof OperationError)) throw error;
      problem ??= error.message;
      rest = rest.slice(0, error.start) + rest.slice(error.end);
    }
  }
}

export function splitOperations(text: string): string[] {
  return Array.from(text.matchAll(WORD), ([word]) => word.replace(/\s+/g, ""));
}

export function isWellFormed(word: string): boolean {
  return [ALLOCATION, FREE, FRONTIER].some((form) => form.test(word));
}
