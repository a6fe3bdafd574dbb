import { BfcError, decodeDump, encodeDump, replay } from "bfc-sim";
import { expect, test } from "vitest";
import { traceOf } from "../support/files.js";

const OVERFLOW = `# limit=1KiB
event,id,bytes,op
alloc,a,512,first
alloc,b,1000,second
free,b,,
alloc,zero,0,
alloc,c,256,third
free,a,,
`;

test("a failure is counted, its free is skipped, and the run goes on", async () => {
  expect(replay(await traceOf(OVERFLOW))).toMatchObject({
    events: 6,
    allocations: 4,
    failures: 1,
    firstFailures: [{ event: 1, requestedBytes: 1000, op: "second", bytesInUse: 512, largestFreeChunk: 512 }],
    peakBytesInUse: 768,
    bytesInUse: 256,
    fragmentation: 256 / 768,
    fidelity: null,
  });
});

test("stopOnOom and until leave that moment to dump", async () => {
  const trace = await traceOf(OVERFLOW);
  const ops = (options) => decodeDump(encodeDump(replay(trace, options))).chunk.map((chunk) => chunk.opName);
  expect(replay(trace, { stopOnOom: true }).events).toBe(2);
  expect(ops({ stopOnOom: true })).toEqual(["first", "UNKNOWN"]);
  expect(ops({ until: 0 })).toEqual([]);
  expect(ops({ until: 5 })).toEqual(["first", "third", "UNKNOWN"]);
});

test("a setting comes from an option, else the preset, else the file, else the default", async () => {
  const trace = await traceOf("# limit=1MiB\n# growth=true\n# gc=true\nevent,id,bytes\n");
  expect(replay(trace, { preset: "jax", garbageCollection: true })).toMatchObject({
    settings: { limit: 2 ** 20, allowGrowth: false, garbageCollection: true, timingCounter: false },
    settingSources: {
      limit: "file",
      allowGrowth: "preset",
      garbageCollection: "flag",
      timingCounter: "default",
    },
  });
  expect(replay(await traceOf("event,id,bytes\n")).settings).toMatchObject({
    limit: 2 ** 34,
    allowGrowth: false,
    garbageCollection: true,
  });
});

test("the first address that differs from the recording is reported", async () => {
  const trace = await traceOf(
    "event,id,bytes,address\nalloc,a,256,0x1000\nalloc,b,256,0x1300\nalloc,c,256,0x1200\n",
  );
  expect(replay(trace).fidelity).toEqual({
    compared: 3,
    matched: 2,
    firstMismatch: { event: 1, recorded: 0x1300, simulated: 0x1100 },
  });
});

test("a request that failed in the recording is not held if it now succeeds", async () => {
  const trace = await traceOf("event,id,bytes,failed\nalloc,a,1024,true\nalloc,b,256,\n");
  expect(replay(trace)).toMatchObject({ failures: 0, peakBytesInUse: 1024, bytesInUse: 256 });
});

test("frontier and freed_before rows drive the timing counter", async () => {
  const rows = "event,id,bytes,freed_before\nalloc,a,256,\nalloc,b,256,\nfree,a,,\nfree,b,,\n";
  const failuresWith = async (row) =>
    replay(await traceOf(`${rows}${row}\nalloc,c,512,1\n`), {
      limit: 512,
      timingCounter: true,
      preset: "jax",
    }).failures;
  expect(await failuresWith("frontier,,,2")).toBe(1);
  expect(await failuresWith("frontier,,,3")).toBe(0);
});

test.each([{ limit: -1 }, { until: 0.5 }, { preset: "mxnet" }, { growth: true }, { regions: "left" }])(
  "the options %j are a typed error",
  async (options) => {
    const trace = await traceOf(OVERFLOW);
    expect(() => replay(trace, options)).toThrow(BfcError);
  },
);
