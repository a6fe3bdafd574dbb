import { WireWriter } from "../../dump/wire-writer.js";
import * as opcode from "../snapshot/opcodes.js";

/** Python's tuple of two. */
export class Pair {
  readonly items: readonly number[];

  constructor(first: number, second: number) {
    this.items = [first, second];
  }
}

/** An iterable is a list, and is read only when its turn comes. A frozen one is stored once. */
export type Plain = boolean | number | string | Pair | Iterable<Plain> | { [key: string]: Plain };

export function pickled(top: Plain): Uint8Array {
  const out = new WireWriter(4096);
  const memo = new Map<Plain, number>();
  const utf8 = new TextEncoder();
  /** An opcode, and its argument with the lowest byte first. */
  const put = (code: number, argument = 0, width = 0): void => {
    out.reserve(1 + width);
    out.bytes[out.length++] = code;
    for (let rest = argument, left = width; left > 0; left--, rest = Math.floor(rest / 256))
      out.bytes[out.length++] = rest & 0xff;
  };

  function add(value: Plain): void {
    const known = memo.get(value);
    if (known !== undefined) known < 256 ? put(opcode.BINGET, known, 1) : put(opcode.LONG_BINGET, known, 4);
    else if (typeof value === "boolean") put(value ? opcode.NEWTRUE : opcode.NEWFALSE);
    else if (typeof value === "number") addNumber(value);
    else {
      if (typeof value === "string") addText(value);
      else addObject(value);
      if (!Object.isFrozen(value)) return;
      memo.set(value, memo.size);
      put(opcode.MEMOIZE);
    }
  }

  function addNumber(value: number): void {
    if (!Number.isInteger(value)) {
      put(opcode.BINFLOAT);
      for (const byte of new Uint8Array(Float64Array.of(value).buffer).reverse()) put(byte);
    } else if (value >= 0 && value < 256) put(opcode.BININT1, value, 1);
    else if (value < 2 ** 31) put(opcode.BININT, value, 4);
    else {
      put(opcode.LONG1);
      put(7, value, 7);
    }
  }

  function addText(text: string): void {
    const bytes = utf8.encode(text);
    put(opcode.BINUNICODE, bytes.length, 4);
    out.reserve(bytes.length);
    out.raw(bytes);
  }

  function addObject(value: Extract<Plain, object>): void {
    if (value instanceof Pair) {
      value.items.forEach(add);
      put(opcode.TUPLE2);
    } else if (Symbol.iterator in value) {
      put(opcode.EMPTY_LIST);
      for (const item of value as Iterable<Plain>) {
        add(item);
        put(opcode.APPEND);
      }
    } else {
      put(opcode.EMPTY_DICT);
      put(opcode.MARK);
      for (const key in value) {
        add(key);
        add(value[key]);
      }
      put(opcode.SETITEMS);
    }
  }

  put(opcode.PROTO, 4, 1);
  add(top);
  put(opcode.STOP);
  return out.bytes.subarray(0, out.length);
}
