// The opcodes of a pickle that make plain data.
export const MARK = 0x28;
export const STOP = 0x2e;
export const BININT = 0x4a;
export const BININT1 = 0x4b;
export const BININT2 = 0x4d;
export const NONE = 0x4e;
export const BINFLOAT = 0x47;
export const APPEND = 0x61;
export const APPENDS = 0x65;
export const SETITEM = 0x73;
export const SETITEMS = 0x75;
export const EMPTY_LIST = 0x5d;
export const EMPTY_DICT = 0x7d;
export const EMPTY_TUPLE = 0x29;
export const TUPLE = 0x74;
export const TUPLE1 = 0x85;
export const TUPLE2 = 0x86;
export const TUPLE3 = 0x87;
export const BINGET = 0x68;
export const LONG_BINGET = 0x6a;
export const BINPUT = 0x71;
export const LONG_BINPUT = 0x72;
export const MEMOIZE = 0x94;
export const PROTO = 0x80;
export const FRAME = 0x95;
export const NEWTRUE = 0x88;
export const NEWFALSE = 0x89;
export const LONG1 = 0x8a;
export const SHORT_BINUNICODE = 0x8c;
export const BINUNICODE = 0x58;
/** GLOBAL, STACK_GLOBAL, INST, OBJ, REDUCE, BUILD, NEWOBJ, NEWOBJ_EX, the three EXTs, PERSID and BINPERSID. */
export const RUNS_CODE = [0x63, 0x93, 0x69, 0x6f, 0x52, 0x62, 0x81, 0x92, 0x82, 0x83, 0x84, 0x50, 0x51];

/** The bytes that follow each opcode; for text and long integers, the bytes of the length that does. -1 for any other opcode. */
export const ARGUMENT_BYTES = new Int8Array(256).fill(-1);
for (const [bytes, opcodes] of [
  [0, [MARK, STOP, NONE, APPEND, APPENDS, SETITEM, SETITEMS, EMPTY_LIST, EMPTY_DICT, EMPTY_TUPLE]],
  [0, [TUPLE, TUPLE1, TUPLE2, TUPLE3, MEMOIZE, NEWTRUE, NEWFALSE]],
  [1, [BININT1, BINGET, BINPUT, PROTO, LONG1, SHORT_BINUNICODE]],
  [2, [BININT2]],
  [4, [BININT, LONG_BINGET, LONG_BINPUT, BINUNICODE]],
  [8, [BINFLOAT, FRAME]],
] as const) {
  for (const opcode of opcodes) ARGUMENT_BYTES[opcode] = bytes;
}
