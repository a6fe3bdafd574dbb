import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { BfcError, convert, inspect, readTraces, replay } from "bfc-sim";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readPickle } from "../../src/formats/snapshot/pickle.js";
import { cli, corpus, fixture, hasCorpus, readJson, scratch, traceOf } from "../support/files.js";
import { pickled } from "../support/pickles.js";

const MiB = 2 ** 20;
const snapshotOf = (name) => {
  const folder = fixture(`gpu/torch-${name}/profiles`);
  return gunzipSync(readFileSync(join(folder, readdirSync(folder)[0], "end.pickle.gz")));
};
const dataOf = (name) => readPickle(snapshotOf(name), () => false);
const count = (events, action) => events.filter((event) => event.action === action).length;
const total = (segments, key) => segments.reduce((sum, segment) => sum + segment[key], 0);

describe.each(["serving", "expandable", "capped", "taken"])("the snapshot of %s", (name) => {
  const data = dataOf(name);
  const [events] = data.device_traces;
  const agrees = (trace, some) =>
    expect(replay(trace)).toMatchObject({
      fidelity: { compared: count(some, "alloc"), matched: count(some, "alloc"), firstMismatch: null },
      failures: count(some, "oom"),
      poolBytes: total(data.segments, "total_size"),
      bytesInUse: total(data.segments, "allocated_size"),
    });

  test("replays to its own last state, and does so from a CSV and from JSON Lines", async () => {
    const trace = await traceOf(snapshotOf(name));
    agrees(trace, events);
    for (const to of ["csv", "jsonl"]) agrees(await traceOf(await convert(trace, { to })), events);
  });

  test("replays when a ring has lost its front", async () => {
    const starts = [...events.keys()].filter((at) => events[at].action === "free_requested");
    for (const share of [0.05, 0.3, 0.6]) {
      const rest = events.slice(starts[Math.floor(share * starts.length)]);
      if (count(rest, "alloc") === 0) continue;
      const trace = await traceOf(pickled({ ...data, device_traces: [rest] }));
      agrees(trace, rest);
      agrees(await traceOf(await convert(trace, { to: "csv" })), rest);
    }
  });
});

test("a holder has the user's line, and the backward pass has its name", async () => {
  const [{ holders }] = (await inspect(snapshotOf("serving"))).traces;
  expect(holders.slice(0, 2)).toMatchObject([
    { op: "(backward pass)", source: null },
    { op: expect.stringMatching(/cross_entropy$/), source: "serving.py:21" },
  ]);
});

test("one with no trace is a pool at one moment", async () => {
  const { segments } = dataOf("serving");
  expect(await inspect(pickled({ segments, device_traces: [[]] }))).toMatchObject({
    traces: [],
    reports: [{ framework: "pytorch", poolBytes: total(segments, "total_size"), complete: true }],
  });
});

test("one that does not replay is shown, and gets no what-if", async () => {
  const data = dataOf("serving");
  for (const event of data.device_traces[0]) if (/^(?:alloc|free)/.test(event.action)) event.size += 32;
  const path = join(scratch({ "other.pickle": pickled(data) }), "other.pickle");
  expect(cli([path])).toMatchObject({
    status: 0,
    prose: expect.stringMatching(/Holding.*departs from the recording/),
  });
  for (const args of [["fit"], ["sweep"], ["replay", "--alloc-conf", "expandable_segments:True"]])
    expect(cli([...args, path])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("no other settings"),
    });
});

test("its pool is written as a dump that passes the check", () => {
  const dump = join(scratch(), "pool.pb");
  cli(["replay", fixture("gpu/torch-serving"), "--until", "peak", "--dump", dump]);
  expect(cli([dump, "--check"]).status).toBe(0);
});

const nested = (depth) => (depth === 0 ? [] : [nested(depth - 1)]);

test.each([
  ["names a global", Buffer.from("\x80\x02cos\nsystem\nX\x02\0\0\0id\x85R.", "latin1"), /class or function/],
  [
    "names one by the stack",
    Buffer.from("\x80\x04\x8c\x02os\x8c\x06system\x93.", "latin1"),
    /class or function/,
  ],
  ["is nested too deeply", pickled(nested(40)), /nested 32 deep/],
  ["is cut off", snapshotOf("caught").subarray(0, 5000), /cut off/],
  ["is other data", pickled({ weights: [1, 2] }), /no snapshot/],
  ["has a size that is text", pickled({ segments: [{ address: 0, total_size: "big" }] }), /total_size/],
])("a pickle that %s is refused", async (_, bytes, message) => {
  await expect(inspect(bytes)).rejects.toThrow(message);
});

test("a key cannot change a prototype", () => {
  const read = readPickle(pickled(JSON.parse('{"__proto__": {"segments": []}}')), () => false);
  expect(read.segments).toBeUndefined();
});

test("a damaged snapshot gives an answer or a typed error", async () => {
  const clean = snapshotOf("caught");
  const damage = fc.array(fc.tuple(fc.integer({ min: 2, max: clean.length - 1 }), fc.nat(255)), {
    maxLength: 3,
  });
  await fc.assert(
    fc.asyncProperty(damage, async (changes) => {
      const bytes = Buffer.from(clean);
      for (const [at, value] of changes) bytes[at] = value;
      const result = await inspect(bytes).catch((error) => error);
      expect(result instanceof BfcError || Array.isArray(result.traces), result.stack).toBe(true);
    }),
  );
});

describe.runIf(hasCorpus)("other people's snapshots", () => {
  const folder = join(corpus, "public/snapshots");
  test.each(hasCorpus ? Object.entries(readJson(join(folder, "expected.json"))) : [])(
    "%s",
    async (name, { devices }) => {
      const bytes = readFileSync(join(folder, name));
      const { reports, traces } = await inspect(bytes);
      const all = traces.length > 0 ? await readTraces(bytes) : [];
      for (const { device, reservedAtEnd, allocatedAtEnd, allocations, replays, peakReserved } of devices) {
        const isOwn = ({ allocator }) => allocator === `cuda:${device}`;
        expect(reports.find(isOwn)).toMatchObject({ poolBytes: reservedAtEnd, bytesInUse: allocatedAtEnd });
        if (replays)
          expect(replay(all.find(isOwn))).toMatchObject({
            fidelity: { compared: allocations, matched: allocations },
            peakPoolBytes: peakReserved,
          });
        else if (allocations)
          expect(() => replay(all.find(isOwn), { limit: MiB })).toThrow(/no other settings/);
      }
    },
  );
});

test("a thread's frame in assembly is no line of the user's", async () => {
  const frames = [
    { filename: "??", name: "torch::autograd::Engine::thread_main", line: 0 },
    { filename: "clone3.S", name: "clone3", line: 81 },
  ];
  const data = dataOf("serving");
  const events = data.device_traces[0].map((event) => ({ ...event, frames }));
  const { traces } = await inspect(pickled({ ...data, device_traces: [events] }));
  expect(traces[0].holders).toMatchObject([{ op: "(backward pass)", source: null }]);
});

test("a cap that was set in mid-run leaves no ground for other settings", async () => {
  const events = [
    { action: "segment_alloc", addr: 2 ** 40, size: 600 * MiB },
    ...["alloc", "free_requested", "free_completed"].map((action) => ({
      action,
      addr: 2 ** 40,
      size: 600 * MiB,
    })),
    {
      action: "segment_free",
      addr: 2 ** 40,
      size: 600 * MiB,
      frames: [{ filename: "m.py", name: "empty_cache", line: 1 }],
    },
    { action: "oom", size: 400 * MiB, device_free: 1024 * MiB },
  ];
  const [{ unreplayable, remedies }] = (await inspect(pickled({ segments: [], device_traces: [events] })))
    .traces;
  expect([unreplayable, remedies.higherLimit]).toEqual([expect.stringContaining("in mid-run"), null]);
});
