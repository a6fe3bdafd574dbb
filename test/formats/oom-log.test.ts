import { readFileSync } from "node:fs";
import { join } from "node:path";
import { decodeDump, encodeDump, formatOomLog } from "bfc-sim";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { humanSize, humanSizeRange } from "../../src/formats/log/human-size.js";
import { reportOf } from "../../src/questions/inspect/report.js";
import { bytesOf, corpus, hasCorpus, readJson } from "../support/files.js";
import { DIALECTS, EXCEPTIONS, HARMLESS } from "../support/log-dialects.js";
import { recordings } from "../support/recordings.js";
import { allocatorFor, play, scenario } from "../support/scenarios.js";
import { layoutOf, poolOf, snapshotsOf } from "../support/snapshots.js";

describe.runIf(hasCorpus)("public logs", () => {
  const folder = join(corpus, "public/logs");
  const cases = hasCorpus ? Object.entries(readJson(join(folder, "expected.json"))) : [];

  test.each(cases)("%s", async (name, expected) => {
    const reports = (await snapshotsOf(readFileSync(join(folder, name)))).map((snapshot) =>
      reportOf(snapshot),
    );
    // The lines around Elixir's bar give the request and the limit.
    if (name.startsWith("exla"))
      Object.assign(expected[0], { requestedBytes: 117964800, limit: 10251200102 });
    // An exception's shape may pin down a request that the header rounds.
    expect(reports).toMatchObject(
      expected.map(({ requestedBytesRange, requestedBytes, ...figures }) =>
        requestedBytesRange ? figures : { ...figures, requestedBytes },
      ),
    );
    for (const [at, { requestedBytesRange: range }] of expected.entries()) {
      const { requestedBytes, requestedBytesRange } = reports[at];
      if (range && requestedBytes)
        expect(range[0] <= requestedBytes && requestedBytes <= range[1]).toBe(true);
      else if (range) expect(Math.abs(requestedBytesRange[0] / range[0] - 1)).toBeLessThan(1e-3);
    }
  });
});

test.each(recordings.filter(({ expected }) => expected.failures.length > 0))(
  "the log of $name gives its causes and its dumps' chunks",
  async ({ expected, read, has }) => {
    const snapshots = await snapshotsOf(read(has("oom.log") ? "oom.log" : "oom.log.gz"));
    expect(snapshots.map((snapshot) => reportOf(snapshot).verdict)).toEqual(
      expected.failures.map(({ cause }) => cause),
    );
    for (const [at, { dump }] of expected.failures.entries()) {
      expect(layoutOf(snapshots[at].chunks)).toEqual(layoutOf(decodeDump(read(dump)).chunk));
      expect(snapshots[at].settings.allowGrowth).toBe(expected.allow_growth);
    }
  },
);

test.each([
  [1023, "1023B"],
  [116992, "114.2KiB"],
  [1792, "1.8KiB"],
  [1048575, "1024.0KiB"],
  [4e9, "3.72GiB"],
])("%i bytes are written %s", (bytes, text) => expect(humanSize(bytes)).toBe(text));

test("a written size bounds the real one", () => {
  const sizes = fc.tuple(fc.nat(5000), fc.nat(40)).map(([n, shift]) => n * 2 ** shift + shift);
  fc.assert(
    fc.property(sizes, (bytes) => {
      const [least, most] = humanSizeRange(humanSize(bytes));
      return least <= bytes && bytes <= most;
    }),
    { numRuns: 2000 },
  );
});

function failureOf({ options, steps }, debugFields, more = {}) {
  const allocator = allocatorFor({ ...options, ...more });
  play(allocator, steps);
  const request = Math.ceil(options.limit / 256) * 256 + 256;
  return {
    text: formatOomLog(allocator, request - 3, { opName: "model/conv 1", debugFields }),
    layout: layoutOf(decodeDump(encodeDump(allocator)).chunk),
    truth: { ...allocator.stats, limit: options.limit },
    request,
  };
}
const failure = fc.tuple(scenario, fc.boolean()).map(([run, debugFields]) => failureOf(run, debugFields));

function expectNothingInvented(snapshot, { truth, layout, request }) {
  for (const name of [
    "limit",
    "bytesInUse",
    "poolBytes",
    "peakBytesInUse",
    "numAllocs",
    "largestAllocSize",
  ]) {
    const [least, most] = snapshot.rounded[name] ?? [0, Infinity];
    expect([name, snapshot[name] ?? truth[name], least <= truth[name] && truth[name] <= most]).toEqual([
      name,
      truth[name],
      true,
    ]);
  }
  if (snapshot.request) expect(snapshot.request[0] <= request && request <= snapshot.request[1]).toBe(true);
  if (snapshot.complete) expect(layoutOf(snapshot.chunks)).toEqual(layout);
  else expect(layout).toEqual(expect.arrayContaining(layoutOf(snapshot.chunks ?? [])));
}

describe.each(Object.entries(DIALECTS))("a report in the dialect of %s", (_, dialect) => {
  test.each(Object.entries(HARMLESS))("is read whole when it is %s", async (_, damage) => {
    const property = fc.asyncProperty(failure, async (written) => {
      const snapshots = await snapshotsOf(damage(dialect(written.text)));
      expect(snapshots).toMatchObject([
        { complete: true, request: expect.any(Array), bar: expect.any(String) },
      ]);
      expect(snapshots[0].limit ?? snapshots[0].rounded.limit).toBeDefined();
      expect([null, "model/conv 1"]).toContain(snapshots[0].op);
      expectNothingInvented(snapshots[0], written);
    });
    await fc.assert(property, { numRuns: 6 });
  });

  test("is never complete once chunk lines are cut out", async () => {
    const cuts = fc.tuple(fc.nat(), fc.integer({ min: 1, max: 40 }), fc.constantFrom([], ["..."]));
    const property = fc.asyncProperty(failure, cuts, async (written, [from, count, dots]) => {
      const lines = dialect(written.text).split("\n");
      const chunkLines = [...lines.keys()].filter((at) => / at \w+ (of|next)/.test(lines[at]));
      fc.pre(chunkLines.length > 0);
      lines.splice(chunkLines[from % chunkLines.length], count, ...dots);
      for (const snapshot of await snapshotsOf(lines.join("\n"))) {
        expect(snapshot.complete).toBe(false);
        expectNothingInvented(snapshot, written);
      }
    });
    await fc.assert(property, { numRuns: 60 });
  });

  test("invents nothing when it ends at any character, or follows another's tail", async () => {
    const property = fc.asyncProperty(
      failure,
      failure,
      fc.nat(900),
      fc.nat(30),
      async (first, second, cut, kept) => {
        const tail = dialect(first.text)
          .split("\n")
          .slice(-12 - kept)
          .join("\n");
        const snapshots = await snapshotsOf(tail + dialect(second.text).slice(0, -1 - cut));
        expect(snapshots).toHaveLength(2);
        expectNothingInvented(snapshots[0], first);
        expectNothingInvented(snapshots[1], second);
      },
    );
    await fc.assert(property, { numRuns: 60 });
  });
});

test.each(Object.entries(DIALECTS))(
  "an exception beside a report of %s adds no failure",
  async (_, dialect) => {
    const place = fc.record({
      isFirst: fc.boolean(),
      repeats: fc.integer({ min: 1, max: 3 }),
      hasHeader: fc.boolean(),
    });
    const property = fc.asyncProperty(
      failure,
      fc.constantFrom(...Object.values(EXCEPTIONS)),
      place,
      async (written, exception, { isFirst, repeats, hasHeader }) => {
        const report = hasHeader
          ? dialect(written.text)
          : dialect(written.text).replace(/.*an out of memory.*\n/, "");
        const raised = `${exception(written.request)}\n`.repeat(repeats);
        const snapshots = await snapshotsOf(isFirst ? raised + report : report + raised);
        expect(snapshots).toMatchObject([{ complete: true, request: expect.any(Array) }]);
        expectNothingInvented(snapshots[0], written);
        expect(await snapshotsOf(raised)).toHaveLength(1);
      },
    );
    await fc.assert(property, { numRuns: 30 });
  },
);

test.each(Object.entries(DIALECTS))(
  "a report of %s is read whole when it is wrapped at any width",
  async (_, dialect) => {
    const property = fc.asyncProperty(failure, fc.integer({ min: 40, max: 260 }), async (written, width) => {
      const snapshots = await snapshotsOf(
        dialect(written.text).replace(new RegExp(`.{${width}}(?=.)`, "g"), "$&\n"),
      );
      expect(snapshots).toMatchObject([{ complete: true, request: expect.any(Array) }]);
      expectNothingInvented(snapshots[0], written);
    });
    await fc.assert(property, { numRuns: 60 });
  },
);

test.each(["2.19", "1.15"])("GPUs that take turns line by line are told apart in %s", async (version) => {
  const property = fc.asyncProperty(fc.array(scenario, { minLength: 2, maxLength: 4 }), async (runs) => {
    const gpus = runs.map((run, gpu) => {
      const device = { ...run.options.device, base: (gpu + 1) * 2 ** 48 };
      return failureOf(run, false, { name: `GPU_${gpu}_bfc`, device, allowGrowth: false });
    });
    const lines = gpus.map(({ text }) => DIALECTS[version](text).split("\n"));
    fc.pre(gpus.every(({ layout }) => layout.length > 0));
    const turns = Array.from({ length: 400 }, (_, at) => lines.flatMap((own) => own[at] ?? []));
    const snapshots = await snapshotsOf(turns.flat().join("\n"));
    expect(snapshots.map(({ allocator, complete }) => [allocator, complete])).toEqual(
      gpus.map((_, gpu) => [`GPU_${gpu}_bfc`, true]),
    );
    expect(snapshots.map(({ chunks }) => layoutOf(chunks)).sort()).toEqual(
      gpus.map(({ layout }) => layout).sort(),
    );
  });
  await fc.assert(property, { numRuns: 40 });
});

test("the pieces in which a log arrives do not matter", async () => {
  const text = `${"x ".repeat(40_000)}\n${HARMLESS.notebook(HARMLESS.coloured(formatOomLog(poolOf("aa.b..c"), 3000).repeat(3)))}`;
  const bytes = bytesOf(text);
  async function* dribble() {
    for (let at = 0; at < bytes.length; at += 7) yield bytes.subarray(at, at + 7);
  }
  const whole = await snapshotsOf(text);
  expect(whole.map(({ complete }) => complete)).toEqual([true, true, true]);
  expect(await snapshotsOf(dribble())).toEqual(whole);
});

test("a header and a bar, as JAX logs them, give a request and no verdict", async () => {
  const prefix = "W external/xla/xla/tsl/framework/bfc_allocator.cc:501] ";
  const header = `${prefix}Allocator (GPU_0_bfc) ran out of memory trying to allocate 1.00MiB (rounded to 1048576)requested by op `;
  const [snapshot] = await snapshotsOf(`${header}${prefix}${"*".repeat(90)}____*_____`);
  const report = reportOf(snapshot);
  expect(report).toMatchObject({
    verdict: "unknown",
    requestedBytes: 2 ** 20,
    op: null,
    framework: "jax",
    limit: null,
  });
  expect(report.explanation).toContain("at least 9% of the pool was free, and that no free chunk reached 7%");
  expect(report.tips.at(-1).text).toContain("TF_CPP_MIN_LOG_LEVEL=0");
});

test("the head of one report is not given the statistics of another", async () => {
  const head = formatOomLog(poolOf("aaaaaa."), 3000).split("\n").slice(0, 25);
  const tail = formatOomLog(poolOf("a.b.c.d"), 2000).split("\n").slice(-13);
  expect(await snapshotsOf([...head, "...", ...tail].join("\n"))).toMatchObject([
    { request: [3072, 3072], bytesInUse: null },
    { request: null, bytesInUse: 4096 },
  ]);
});

test.each(['{"model": "vgg", "chunk": 512}', "id,start,end,label", "| id | event | time |"])(
  "a log may open with %s",
  async (line) => {
    expect(await snapshotsOf(`${line}\n${formatOomLog(poolOf("aa.b"), 3000)}`)).toMatchObject([
      { complete: true },
    ]);
  },
);
