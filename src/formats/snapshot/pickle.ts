import { grown } from "../../base/arrays.js";
import { BfcError, badInput } from "../../base/errors.js";
import { Texts } from "../../base/texts.js";
import {
  APPEND,
  APPENDS,
  ARGUMENT_BYTES,
  BINFLOAT,
  BINGET,
  BININT,
  BININT1,
  BININT2,
  BINPUT,
  BINUNICODE,
  EMPTY_DICT,
  EMPTY_LIST,
  EMPTY_TUPLE,
  LONG_BINGET,
  LONG_BINPUT,
  LONG1,
  MARK,
  MEMOIZE,
  NEWFALSE,
  NEWTRUE,
  NONE,
  RUNS_CODE,
  SETITEM,
  SETITEMS,
  SHORT_BINUNICODE,
  STOP,
  TUPLE,
  TUPLE1,
  TUPLE2,
  TUPLE3,
} from "./opcodes.js";

// A pickle is a program for a stack machine. This runs only the opcodes that make plain data, so nothing in a file
// can name a function, let alone call one.

const MAX_NESTING = 32;
/** A snapshot spends some forty bytes on each list and dict. Far denser, a file would only fill the memory. */
const BYTES_PER_CONTAINER = 8;
const MAX_STACK = 50_000_000;

export type Dict = Record<string | symbol, unknown>;

/** Offered each item before it is appended. If it returns true it has taken the item, and the list stays without it. */
export type OnAppend = (list: unknown[], item: unknown) => boolean;

const damaged = (position: number): BfcError =>
  badInput(`byte ${position}: the pickle is cut off or damaged`);
const tooDeep = (): BfcError =>
  new BfcError("limit-exceeded", `a pickle can be nested ${MAX_NESTING} deep at most`);

/** Lists and tuples become arrays, and dicts objects. Integers are exact up to 2^53. */
export function readPickle(bytes: Uint8Array, onAppend: OnAppend): unknown {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  return build(bytes, view, survey(bytes, view), onAppend);
}

/** Checks every opcode, and finds the memo entries that are ever fetched. Python memoizes nearly all, and fetches few. */
function survey(bytes: Uint8Array, view: DataView): Int32Array {
  let [isFetched, containers] = [new Int32Array(1024), 0];
  for (let at = 0; at < bytes.length; ) {
    const opcode = bytes[at++];
    const length = ARGUMENT_BYTES[opcode];
    if (length === 0) {
      if (opcode === STOP) {
        if (containers <= 1000 + bytes.length / BYTES_PER_CONTAINER) return isFetched;
        throw new BfcError(
          "limit-exceeded",
          "the pickle is little but empty lists and dicts, and no snapshot",
        );
      }
      if (opcode === EMPTY_DICT || opcode === EMPTY_LIST || opcode === EMPTY_TUPLE) containers++;
      continue;
    }
    if (length < 0 && RUNS_CODE.includes(opcode))
      throw badInput(
        "the pickle names a Python class or function. Only plain data is read, and a snapshot of memory has nothing else",
      );
    if (length < 0 || at + length > bytes.length) throw damaged(at - 1);
    if (opcode === BINGET || opcode === LONG_BINGET) {
      const entry = opcode === BINGET ? bytes[at] : view.getUint32(at, true);
      if (entry >= bytes.length) throw damaged(at - 1);
      if (entry >>> 5 >= isFetched.length) isFetched = grown(isFetched, (entry >>> 4) + 2);
      isFetched[entry >>> 5] |= 1 << entry;
    } else if (opcode === SHORT_BINUNICODE || opcode === LONG1) at += bytes[at];
    else if (opcode === BINUNICODE) at += view.getUint32(at, true);
    at += length;
  }
  throw damaged(bytes.length);
}

function build(bytes: Uint8Array, view: DataView, isFetched: Int32Array, onAppend: OnAppend): unknown {
  const texts = new Texts(bytes);
  const [stack, marks]: [unknown[], number[]] = [[], []];
  /** How deeply each value on the stack is nested. */
  let depths = new Int32Array(4096);
  // The first entries are the keys of every dict, and are fetched millions of times.
  const [firstEntries, laterEntries] = [new Array<unknown>(4096).fill(undefined), new Map<number, unknown>()];
  let [top, entries, at] = [0, 0, 0];
  for (;;) {
    const opcode = bytes[at++];
    const argument = at;
    at += ARGUMENT_BYTES[opcode];
    let value: unknown;
    let depth = 0;
    switch (opcode) {
      case BINGET:
      case LONG_BINGET: {
        const entry = opcode === BINGET ? bytes[argument] : view.getUint32(argument, true);
        value = entry < firstEntries.length ? firstEntries[entry] : laterEntries.get(entry);
        if (value === undefined) throw damaged(argument);
        break;
      }
      case MEMOIZE:
      case BINPUT:
      case LONG_BINPUT: {
        const entry =
          opcode === MEMOIZE
            ? entries++
            : opcode === BINPUT
              ? bytes[argument]
              : view.getUint32(argument, true);
        if (entry < firstEntries.length) firstEntries[entry] = stack[top - 1];
        else if (entry >>> 5 < isFetched.length && isFetched[entry >>> 5] & (1 << entry))
          laterEntries.set(entry, stack[top - 1]);
        continue;
      }
      case MARK:
        if (marks.push(top) > MAX_NESTING) throw tooDeep();
        continue;
      case APPEND:
      case APPENDS:
      case SETITEM:
      case SETITEMS: {
        const from = opcode === APPEND ? top - 1 : opcode === SETITEM ? top - 2 : (marks.pop() ?? 0);
        const target = stack[from - 1];
        const isForList = opcode === APPEND || opcode === APPENDS;
        if (
          from < 1 ||
          from > top ||
          typeof target !== "object" ||
          target === null ||
          Array.isArray(target) !== isForList
        )
          throw damaged(argument);
        if (isForList) append(target as unknown[], stack, from, top, onAppend);
        else setItems(target as Dict, stack, from, top);
        depths[from - 1] = Math.max(depths[from - 1], depthOver(depths, from, top));
        top = from;
        continue;
      }
      case TUPLE:
      case TUPLE1:
      case TUPLE2:
      case TUPLE3: {
        const from = opcode === TUPLE ? (marks.pop() ?? -1) : top - (opcode - TUPLE1 + 1);
        if (from < 0 || from > top) throw damaged(argument);
        [value, depth, top] = [stack.slice(from, top), depthOver(depths, from, top), from];
        break;
      }
      case EMPTY_DICT:
        value = {};
        break;
      case EMPTY_LIST:
      case EMPTY_TUPLE:
        value = [];
        break;
      case BININT:
        value = view.getInt32(argument, true);
        break;
      case BININT1:
        value = bytes[argument];
        break;
      case BININT2:
        value = view.getUint16(argument, true);
        break;
      case LONG1:
        value = longAt(bytes, at, bytes[argument]);
        at += bytes[argument];
        break;
      case BINFLOAT:
        value = view.getFloat64(argument);
        break;
      case SHORT_BINUNICODE:
      case BINUNICODE: {
        const start = at;
        at += opcode === BINUNICODE ? view.getUint32(argument, true) : bytes[argument];
        value = texts.textAt(start, at);
        break;
      }
      case NONE:
      case NEWTRUE:
      case NEWFALSE:
        value = opcode === NONE ? null : opcode === NEWTRUE;
        break;
      case STOP:
        if (top !== 1) throw damaged(argument);
        return stack[0];
      default:
        continue;
    }
    if (top === depths.length) {
      if (top > MAX_STACK) throw damaged(argument);
      depths = grown(depths, 2 * top);
    }
    depths[top] = depth;
    stack[top++] = value;
  }
}

function append(list: unknown[], stack: unknown[], from: number, to: number, onAppend: OnAppend): void {
  for (let at = from; at < to; at++) if (!onAppend(list, stack[at])) list.push(stack[at]);
}

/** A key that is no text or number is of no use here, and one key would change the object's prototype. */
function setItems(dict: Dict, stack: unknown[], from: number, to: number): void {
  for (let at = from; at + 1 < to; at += 2) {
    const key = stack[at];
    if (typeof key === "string" ? key !== "__proto__" : typeof key === "number")
      dict[key as string] = stack[at + 1];
  }
}

function depthOver(depths: Int32Array, from: number, to: number): number {
  let deepest = 0;
  for (let at = from; at < to; at++) if (depths[at] > deepest) deepest = depths[at];
  if (deepest >= MAX_NESTING) throw tooDeep();
  return deepest + 1;
}

/** Little-endian, in two's complement. */
function longAt(bytes: Uint8Array, start: number, length: number): number {
  let value = length > 0 ? (bytes[start + length - 1] << 24) >> 24 : 0;
  for (let at = start + length - 2; at >= start; at--) value = value * 256 + bytes[at];
  return value;
}
