import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { readTraces } from "bfc-sim";
import { expect, test } from "vitest";
import { eventsOf } from "../support/events.js";
import { bytesOf, traceOf } from "../support/files.js";

const CLEAN = `# limit=16GiB
# allocator=GPU_1_bfc
event,id,bytes,op,step
alloc,w1,1200000000,añadir,0
alloc,w2,1536,dense/kernel,-1
free,w1,,,
alloc,w1,4096,,
`;
const EVENTS = [
  { kind: "alloc", bytes: 1.2e9, op: "añadir", step: 0n },
  { kind: "alloc", bytes: 1536, op: "dense/kernel", step: 2n ** 64n - 1n },
  { kind: "free", of: 0 },
  { kind: "alloc", bytes: 4096 },
];
const eachRow = (change) => CLEAN.replace(/^[^#\n].*$/gm, change);

test.each([
  ["clean", CLEAN],
  ["with no last newline", CLEAN.trim()],
  ["with semicolons", CLEAN.replaceAll(",", ";")],
  ["with tabs", CLEAN.replaceAll(",", "\t")],
  ["with a byte-order mark", `\ufeff${CLEAN}`],
  ["with CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["with CR", CLEAN.replaceAll("\n", "\r")],
  ["with capitals", CLEAN.replace(/^(event.*|alloc|free|# limit)/gm, (text) => text.toUpperCase())],
  ["with spaces around cells", CLEAN.replaceAll(",", " , ")],
  ["with empty rows", CLEAN.replaceAll("\n", "\n,,,,\n\n")],
  ["under a title", `Memory trace, run 7\n\n${CLEAN}`],
  ["with extra columns", eachRow((row) => `x,${row},y`)],
  ["with columns in another order", eachRow((row) => row.split(",").reverse().join())],
  ["with every cell quoted", eachRow((row) => `"${row.replaceAll(",", '","')}"`).replaceAll("\n", "\r\n")],
  ["with settings padded by a spreadsheet", CLEAN.replace(/^#.*/gm, '"$&",,,,')],
  ["with comments among the rows", CLEAN.replace("free", "# step 1, begins\nfree")],
  ["with units and exponents", CLEAN.replace("1200000000", "1.2E+09").replace("1536", "1.500 KiB")],
  ["with grouped digits", CLEAN.replace("1200000000", '"1,200,000,000"').replace("4096", "4 096")],
  [
    "with decimal commas",
    CLEAN.replaceAll(",", ";").replace("1200000000", "1,2E+09").replace("1536", "1,5 KiB"),
  ],
])("reads a CSV %s", async (_, text) => {
  const trace = await traceOf(text);
  expect(trace).toMatchObject({ allocator: "GPU_1_bfc", settings: { limit: 2 ** 34 }, notes: [] });
  expect(eventsOf(trace)).toEqual(EVENTS);
});

test.each([
  ["gzipped", () => gzipSync(CLEAN)],
  ["as an ArrayBuffer", () => bytesOf(CLEAN).buffer],
  ["as a web stream", () => new Blob([gzipSync(CLEAN)]).stream()],
  ["a byte at a time", () => Readable.from([...bytesOf(CLEAN)].map((byte) => Uint8Array.of(byte)))],
])("reads a file %s", async (_, source) => expect(eventsOf((await readTraces(source()))[0])).toEqual(EVENTS));

test("rows and line numbers survive the seams between pieces", async () => {
  const rows = Array.from({ length: 9000 }, (_, id) => `alloc,${id},${id},"é, ""${id}""\nñ"\r\n`).join("");
  const events = eventsOf(await traceOf(`event,id,bytes,op\r\n${rows}`));
  expect(events).toEqual(events.map((_, id) => ({ kind: "alloc", bytes: id, op: `é, "${id}"\nñ` })));
  expect(events).toHaveLength(9000);
  await expect(traceOf(`event,id,bytes,op\r\n${rows}free,x,,`)).rejects.toThrow("line 18002:");
});

test.each([
  ["free,b,", 'line 3: free of unknown id "b"'],
  ["free,a,\nfree,a,", "line 4: double free"],
  ["alloc,a,1", 'line 3: id "a" is allocated again'],
  ["alloc,b,-5", 'line 3: "-5" is negative'],
  ["alloc,b,", "line 3: this alloc has no bytes"],
  ["alloc,,5", "line 3: this alloc has no id"],
  ["alloc,b\nfree,a,", "line 3: the row is too short"],
  ["alloc,b,1,024", "line 3: the row is too long"],
  ['alloc,b,"1,024"', 'line 3: "1,024" is ambiguous'],
  ["alloc,b,1.000", 'line 3: "1.000" is ambiguous'],
  ["alloc,b,2.5", "not a whole number"],
  ['alloc,"b,1\nfree,a,', "line 3: a quotation mark is not closed"],
  ["malloc,b,1", 'line 3: event "malloc" is not'],
  ["# limit=lots", 'line 3: "lots" is not a size'],
  ["# version=2", "needs a newer bfc-sim"],
])("refuses %j", (rows, message) =>
  expect(traceOf(`event,id,bytes\nalloc,a,1\n${rows}\n`)).rejects.toThrow(message),
);

test.each([
  ["", "empty"],
  ["event,id,size\n", "no bytes column"],
  ["event,id,bytes,bytes\n", "two columns"],
  ["event;id;bytes\nalloc;a;1.024 KiB\n", "ambiguous"],
])("refuses the file %j", (text, message) => expect(traceOf(text)).rejects.toThrow(message));

test("refuses a gzip that is cut off or fails its checksum", async () => {
  const packed = gzipSync(CLEAN);
  await expect(readTraces(packed.subarray(0, -9))).rejects.toThrow("gzip");
  packed[packed.length - 6] ^= 1;
  await expect(readTraces(packed)).rejects.toThrow("gzip");
});

test("a misspelt setting is pointed out", async () =>
  expect((await traceOf("# limt=1GiB\nevent,id,bytes\n")).notes.join()).toContain('"limt" is unknown'));

test.each([
  ["above the header", "alloc,a,256\nevent,id,bytes\n", "line 1: an event stands above the header"],
  ["short, with an id like a comment", "id,event,bytes\n#1,alloc\n", "line 2: the row is too short"],
])("an event that is %s is refused, not dropped", async (_, text, message) => {
  await expect(traceOf(text)).rejects.toThrow(message);
});

test("a setting may be written with a colon, and other remarks are passed over", async () => {
  const trace = await traceOf("# limit: 1MiB\n# author: me\nevent,id,bytes\n");
  expect([trace.settings, trace.notes]).toEqual([{ limit: 2 ** 20 }, []]);
});
