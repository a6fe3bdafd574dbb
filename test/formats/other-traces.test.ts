import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { readTraces, replay } from "bfc-sim";
import { describe, expect, test } from "vitest";
import { summarizeTrace } from "../../src/questions/run/trace-summary.js";
import { eventsOf } from "../support/events.js";
import { cli, corpus, example, fixture, hasCorpus, readJson, scratch, traceOf } from "../support/files.js";
import { recording, recordings } from "../support/recordings.js";

const story = async (text) =>
  eventsOf(await traceOf(text))
    .map(({ kind, bytes, of }) => (kind === "free" ? `-${of}` : `${kind[0]}${bytes}`))
    .join(" ");
const level4 = String(gunzipSync(readFileSync(fixture("mlp-level4-start.log.gz"))));

test("lifetimes put frees first at equal times, and take an inclusive end", async () => {
  expect(await story("id,lower,upper,size\nb,5,9,20\na,0,5,10\nc,5,6,30\nd,7,7,40\n")).toBe(
    "a10 -0 a20 a30 -3 a40 -5 -2",
  );
  expect(await story("ID;Begin;End;Size\na;0;5;10\nb;5;9;20\n")).toBe("a10 a20 -0 -1");
});

test("a realloc takes the new block before it frees the old", async () => {
  expect(await story("20000\n2\n4\n1\na 0 512\nr 0 640\na 1 8\nf 0\n")).toBe("a512 a640 -0 a8 -1");
  expect(await story("1\n2\na 0 8\nf 0")).toBe("a8 -0");
});

test("JSON Lines keep all 64 bits of a step, and take settings on the first line", async () => {
  const trace = await traceOf(
    '{"limit":"1MiB","growth":true}\n{"Event":"ALLOC","id":1,"bytes":"1 KiB","step":-3844816985402943267,"shape":[2,3],"x":{}}\n',
  );
  expect(trace.settings).toEqual({ limit: 2 ** 20, allowGrowth: true });
  expect(eventsOf(trace)).toEqual([
    { kind: "alloc", bytes: 1024, step: 2n ** 64n - 3844816985402943267n, shape: "[2,3]" },
  ]);
});

const SAVED = {
  "a byte-order mark and CRLF": (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`,
  "empty lines and spaces": (text) => `\n\n${text.replaceAll("\n", "  \n\n  ")}`,
  "no last newline": (text) => text.trimEnd(),
};
describe.each([
  ["JSON Lines", '{"event":"alloc","id":"a","bytes":300}\n{"event":"free","id":"a"}\n', "a300 -0"],
  ["lifetimes", "id,lower,upper,size\na,0,1,300\n", "a300 -0"],
  ["a malloc lab trace", "1\n2\na 0 300\nf 0\n", "a300 -0"],
  [
    "a verbose log",
    "] AllocateRaw gpu  300\n] AllocateRaw gpu  300 0x7f00\n] AllocateRaw gpu  9 0\n] DeallocateRaw gpu 300\n",
    "a300 f9 -0",
  ],
])("%s", (_, text, expected) => {
  test.each(Object.entries(SAVED))("reads the same with %s", async (_, save) =>
    expect(await story(save(text))).toBe(expected),
  );
});

test.each([
  ["id,lower,upper,size\na,3,2,10\n", "line 2: the buffer's lifetime ends before"],
  ["id,lower,upper,size\na,0,5,10\na,2,3,10\n", 'line 3: id "a" is allocated again'],
  ["1\n3\na 0 8\nf 0\nf 0\n", "line 5: double free"],
  ["1\n3\na 0 8\nf 0\nr 0 9\n", "line 5: double free"],
  ["id,lower,upper,size\na,0,5,10\nTotal,0,5,10\n", "line 3: this looks like a row of totals"],
  ['[{"event":"alloc","id":1,"bytes":8}]', "one object a line"],
  ["id,lower,upper,size\n#1,0,5\n", "line 2: the row is too short"],
  ["1\n3\na 0 8\nf 0\n", "line 4: the file is cut off"],
  ["1\n1\na 0 -8\n", 'line 3: "-8" is negative'],
  ['{"event":"alloc","id":1,"bytes":8}\n{"event":"free","id":2}\n', "line 2: free of unknown id"],
  ['{"event":"alloc","id":1,"bytes":8}\n{"event":"fr', "line 2: the JSON is cut off"],
  [`{"event":"alloc","id":1,"bytes":${"[".repeat(5000)}${"]".repeat(5000)}}`, "nested"],
  [`{"event":"alloc","id":1,"op":"${"x".repeat(2e6)}"}`, "a million characters"],
  ['{"displayTimeUnit":"ns","traceEvents":[]}', ".xplane.pb file beside it"],
])("bad input %# names its place and cause", (text, message) =>
  expect(traceOf(text)).rejects.toThrow(message),
);

test("a level 4 log replays with every address matched", async () => {
  const trace = await traceOf(level4);
  const returned = level4.match(/Returning: /g).length;
  expect(replay(trace).fidelity).toEqual({ compared: returned, matched: returned, firstMismatch: null });
  expect(trace.notes).toEqual([expect.stringContaining("64 GiB is assumed")]);
});

test("a level 3 free goes to the block whose memory is used again", async () => {
  const lines = [
    "AllocateRaw g  8 0x100",
    "AllocateRaw g  8 0x200",
    "DeallocateRaw g 8",
    "AllocateRaw g  9 0x100",
    "DeallocateRaw g 8",
    "",
  ];
  expect(await story(lines.join("\n"))).toBe("a8 a8 -0 a9 -1");
  expect((await traceOf(lines.join("\n"))).notes[0]).toContain("paired by guess");
});

test("calls that overlap are reported", async () => {
  const trace = await traceOf(
    "AllocateRaw g  8\nAllocateRaw g  9\nAllocateRaw g  9 0x200\nAllocateRaw g  8 0x100\n",
  );
  expect(trace.notes[0]).toContain("out of order");
});

test.each(recordings.filter(({ has }) => has("vlog3.log.gz")))(
  "the level 3 log of $name agrees with its profile",
  async ({ read, expected }) => {
    const [[log], [profile]] = [
      await readTraces(read("vlog3.log.gz")),
      await readTraces(read("profile.xplane.pb.gz")),
    ];
    const [ours, theirs] = [log, profile].map(summarizeTrace);
    expect([ours.allocations - ours.failures, ours.failures]).toEqual([
      theirs.allocations,
      expected.failures.length,
    ]);
    if (expected.scenario.threads === 1) expect(ours.peakRequestedBytes).toBe(theirs.peakRequestedBytes);
    expect(log.settings.allowGrowth).toBe(expected.allow_growth);
    expect(log.recordedRegions).toEqual(
      expect.arrayContaining(
        expected.regions.map(({ base }) => ({ address: Number(base), size: expect.any(Number) })),
      ),
    );
  },
);

test("--oom puts a log's failures back at their moments", () => {
  const { json } = cli([
    "replay",
    example("unet-oom.xplane.pb.gz"),
    "--oom",
    example("unet-oom.log"),
    "--json",
  ]);
  expect(json).toMatchObject({
    failures: 2,
    firstFailures: [{ event: 17008 }, { event: 17129 }],
    fidelity: { firstMismatch: null },
    notes: [expect.stringContaining("failed after 17,008 events")],
  });
  const other = cli([
    "replay",
    example("unet.xplane.pb.gz"),
    "--oom",
    fixture("recordings/oom-mlp-fragmentation/oom.log.gz"),
  ]);
  expect(other.prose).toContain("is of another run");
});

test("a log directory gives its latest profile", () => {
  const cwd = scratch();
  for (const [time, name] of [
    ["2026_01_01", "unet.xplane.pb.gz"],
    ["2026_01_02", "unet-oom.xplane.pb.gz"],
  ]) {
    mkdirSync(join(cwd, "logs/plugins/profile", time), { recursive: true });
    writeFileSync(
      join(cwd, "logs/plugins/profile", time, "host.xplane.pb"),
      gunzipSync(readFileSync(example(name))),
    );
  }
  expect(cli(["inspect", "logs", "--json"], { cwd }).json.traces).toMatchObject([{ events: 17201 }]);
});

test("a converted profile replays to TensorFlow's dump, and an input is never written over", () => {
  const cwd = scratch();
  cli(["convert", example("unet-oom.xplane.pb.gz"), "a.csv"], { cwd });
  cli(["convert", "a.csv", "b.jsonl.gz"], { cwd });
  const run = cli(["replay", "b.jsonl.gz", "--until", "17008", "--no-debug-fields", "--dump", "-"], { cwd });
  expect(run.bytes.equals(readFileSync(example("unet-oom.dump.pb")))).toBe(true);
  expect(cli(["convert", "a.csv", "./a.csv"], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("an input"),
  });
});

test("a report converts to a dump, and a saved workload replays as it ran", () => {
  const cwd = scratch();
  cli(["convert", example("unet-oom.log"), "oom.txtpb"], { cwd });
  expect(cli(["inspect", "oom.txtpb", "--json"], { cwd }).json.reports).toMatchObject([
    { bytesInUse: 76238848, largestFreeChunk: 35127296, problems: [] },
  ]);
  const { settingSources, ...ran } = cli(
    ["run", "random", "--events", "5000", "--limit", "1G", "--save-trace", "w.csv", "--json"],
    { cwd },
  ).json;
  expect(cli(["replay", "w.csv", "--json"], { cwd }).json).toMatchObject(ran);
});

describe.runIf(hasCorpus)("the corpus", () => {
  test("public profiles give their expected figures", () => {
    for (const [name, traces] of Object.entries(readJson(join(corpus, "public/profiles/expected.json")))) {
      expect(cli(["inspect", join(corpus, "public/profiles", name), "--json"]).json.traces).toMatchObject(
        traces,
      );
    }
  });

  test("a profile begun in mid-run counts its unmatched frees", async () => {
    const [trace] = await readTraces(recording("transformer-mid").read("profile.xplane.pb.gz"));
    expect(summarizeTrace(trace).unmatchedFrees).toBe(20);
  });

  test("a whole level 4 log matches every address", async () => {
    const [trace] = await readTraces(recording("mlp-vlog4").read("vlog4.log.gz"));
    expect(replay(trace).fidelity).toMatchObject({ compared: 1318, matched: 1318 });
  });
});

test("each run in one verbose log keeps its own name and limit", async () => {
  const died = String(gunzipSync(readFileSync(fixture("recordings/oom-mlp-fragmentation/vlog3.log.gz"))));
  const traces = await readTraces(Buffer.from(level4.replace(/.*mem-debug.*\n/g, "") + died));
  expect(traces.map(({ allocator, settings }) => [allocator, settings.limit])).toEqual([
    ["bfc_cpu_allocator_for_gpu", undefined],
    ["run2/bfc_cpu_allocator_for_gpu", 10 * 2 ** 20],
  ]);
});
