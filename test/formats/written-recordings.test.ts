import { readFileSync } from "node:fs";
import { join } from "node:path";
import { convert, createTrace, readTraces, replay, traceEvents, workload } from "bfc-sim";
import { arbitrarySettings, arbitraryTrace } from "bfc-sim/fast-check";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { cli, example, scratch } from "../support/files.js";

const [KiB, MiB] = [2 ** 10, 2 ** 20];

/** Each request and free, less the requests at some events. A free is told by the place of its request. */
function movesIn(trace, failed = new Set()) {
  const [moves, places] = [[], new Map()];
  for (const [at, { event, id, bytes, op, failed: hasFailed }] of [...traceEvents(trace)].entries()) {
    if (event === "alloc" && !hasFailed && !failed.has(at)) places.set(id, moves.push([bytes, op]));
    if (event === "free" && places.has(id)) moves.push(places.get(id));
    if (event === "free") places.delete(id);
  }
  return moves;
}

async function expectRoundTrip(trace, to, settings) {
  const failed = new Set();
  replay(trace, { ...settings, onFailure: ({ event }) => failed.add(event) });
  const moves = movesIn(trace, failed);
  fc.pre(moves.length > 0);
  const [read] = await readTraces(await convert(trace, { to, ...settings }));
  expect(movesIn(read)).toEqual(moves);
  return read;
}

const torchSettings = fc.record({
  preset: fc.constant("torch"),
  limit: fc.constantFrom(1024 * MiB, 64 * MiB),
  allocConf: fc.constantFrom("", "expandable_segments:True", "max_split_size_mb:21"),
});
const small = arbitraryTrace({ maxEvents: 200 });

describe.each(["xplane", "pickle"])("%s", (to) => {
  test("reads back to the same successful requests, frees and names, under either allocator", async () => {
    await fc.assert(
      fc.asyncProperty(small, fc.oneof(arbitrarySettings(), torchSettings), async (trace, settings) => {
        await expectRoundTrip(trace, to, settings);
      }),
    );
  });

  test("keeps any name", async () => {
    const name = fc.oneof(
      fc.string({ unit: "grapheme" }),
      fc.constantFrom("a//b/", "main:3/f:9 (train.py:9)", "addr", "empty_cache", "12", "wrapper/wrapper"),
    );
    await fc.assert(
      fc.asyncProperty(fc.array(name, { minLength: 1 }), async (names) => {
        const rows = names.map((op, id) => ({ event: "alloc", id, bytes: 1 + id, op }));
        await expectRoundTrip(createTrace(rows), to, {});
      }),
    );
  });

  test("a workload's file replays at every address", async () => {
    const trace = workload("transformer", { steps: 2 });
    const { fidelity } = replay(await expectRoundTrip(trace, to, {}));
    const requests = replay(trace).allocations;
    expect(fidelity).toMatchObject({ compared: requests, matched: requests });
  });
});

test("a snapshot replays at every address, and fails where it did", async () => {
  await fc.assert(
    fc.asyncProperty(small, torchSettings, async (trace, settings) => {
      const { failures, allocations, poolBytes } = replay(trace, settings);
      const read = replay(await expectRoundTrip(trace, "pickle", settings));
      expect(read).toMatchObject({ failures, poolBytes, fidelity: { matched: allocations - failures } });
    }),
  );
});

test.each([
  ["xplane", example("unet.xplane.pb.gz")],
  ["pickle", example("unet.xplane.pb.gz")],
  ["xplane", example("autoencoder-16.xplane.pb.gz")],
])("a recording keeps its addresses as %s", async (to, path) => {
  const addressesIn = async (bytes) =>
    [...traceEvents((await readTraces(bytes))[0])].flatMap(({ event, address }) =>
      event === "alloc" ? address : [],
    );
  expect(await addressesIn(await convert(readFileSync(path), { to }))).toEqual(
    await addressesIn(readFileSync(path)),
  );
});

test("a profile keeps steps, shapes and types", async () => {
  const row = {
    event: "alloc",
    id: 0,
    bytes: 24,
    op: "a",
    step: "18446744073709551615",
    shape: "[2,3]",
    dtype: "float32",
  };
  const [read] = await readTraces(await convert(createTrace([row]), { to: "xplane" }));
  expect([...traceEvents(read)]).toMatchObject([row]);
});

test("the command picks each by its ending, and says what is lost", () => {
  const folder = scratch();
  const notesOf = (name, ...args) => cli(["convert", ...args, join(folder, name)]).stderr;
  expect(notesOf("a.pickle", "mlp")).toBe("");
  expect(notesOf("b.xplane.pb.gz", "mlp", "--limit", "8MiB")).toMatch(
    /requests failed.*leaves\s+those\s+out/s,
  );
  expect(notesOf("c.pickle", example("unet.xplane.pb.gz"))).toMatch(/will\s+not\s+replay/);
  expect(
    ["a.pickle", "b.xplane.pb.gz"].map(
      (name) => cli(["replay", join(folder, name), "--json"]).json.allocator,
    ),
  ).toEqual(["cuda:0", "GPU_0_bfc"]);
  expect(cli(["convert", "random", "--events", "10000001", join(folder, "d.pickle")]).stderr).toContain(
    "10 million",
  );
});

test("the curves have a row for the start and for each event", () => {
  const input = "event,id,bytes\nalloc,a,1000\nalloc,b,300\nalloc,c,9000\nfree,a,\n";
  const curvesOf = (...flags) =>
    cli(["replay", "-", "--limit", `${4 * KiB}`, "--curves", "-", ...flags], { input }).stdout;
  const rows = [
    "events,bytes_in_use,pool_bytes,largest_free_chunk,failures",
    ...["0,0,0,0,0", "1,1024,4096,3072,0", "2,1536,4096,2560,0", "3,1536,4096,2560,1", "4,512,4096,2560,1"],
  ];
  expect([curvesOf(), curvesOf("--stop-on-oom")]).toEqual(
    [rows, rows.slice(0, -1)].map((some) => `${some.join("\n")}\n`),
  );
});

test("a solver's offset is the recorded address", async () => {
  const [trace] = await readTraces(
    Buffer.from("id,lower,upper,size,offset\na,0,3,4,8\nb,1,9,4,0\nc,2,9,4,\n"),
  );
  expect([...traceEvents(trace)].slice(0, 3).map(({ address }) => address)).toEqual([
    "0x8",
    "0x0",
    undefined,
  ]);
});

test("a profile keeps its framework, and a snapshot its cap", async () => {
  const reread = async (trace, options) => (await readTraces(await convert(trace, options)))[0];
  for (const framework of ["jax", "tensorflow"])
    expect((await reread(workload("mlp"), { to: "xplane", framework })).framework).toBe(framework);
  const capped = { limit: 100 * MiB, memoryFraction: 0.3 };
  expect(
    (await reread(workload("transformer", { steps: 2 }), { to: "pickle", ...capped })).settings,
  ).toMatchObject(capped);
});
