import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import {
  brokenFixtures,
  checkDump,
  decodeDump,
  encodeDump,
  fixture,
  fixtures,
  inspect,
  readTraces,
  replay,
} from "bfc-sim";
import fc from "fast-check";
import { expect, test } from "vitest";
import { reportOf } from "../../src/questions/inspect/report.js";
import { digest } from "../oracle/oracle.js";
import { cli, readJson, scratch } from "../support/files.js";
import { snapshotsOf } from "../support/snapshots.js";

function kit(...flags) {
  const folder = scratch();
  expect(cli(["fixtures", folder, ...flags]).status).toBe(0);
  return {
    folder,
    manifest: readJson(join(folder, "manifest.json")),
    read: (path) => readFileSync(join(folder, path)),
  };
}
const dumpOf = (name, options?) => decodeDump(fixture(name, options).dump());
const sum = (chunks, value = (chunk) => chunk.size) =>
  chunks.reduce((total, chunk) => total + Number(value(chunk)), 0);

test("every file decodes to the manifest's figures, breaks no rule, and follows from its trace", async () => {
  const { manifest, read } = kit("--chunks", "5000");
  for (const { name, figures, files } of manifest.scenarios) {
    const [trace] = await readTraces(read(files.trace));
    for (const build of ["released", "debug"]) {
      const { chunk, stats } = decodeDump(read(files[build].binary));
      const live = chunk.filter(({ inUse }) => inUse);
      const largestFreeChunk = Math.max(
        0,
        ...chunk.filter(({ inUse }) => !inUse).map(({ size }) => Number(size)),
      );
      expect({ name, ...figures }).toMatchObject({
        name,
        chunks: chunk.length,
        chunksInUse: live.length,
        poolBytes: sum(chunk),
        bytesInUse: sum(live),
        paddingBytes: sum(live, ({ size, requestedSize }) => size - requestedSize),
        largestFreeChunk,
        numAllocs: Number(stats.numAllocs),
        peakBytesInUse: Number(stats.peakBytesInUse),
        largestAllocSize: Number(stats.largestAllocSize),
      });
      expect(Math.fround(figures.fragmentation ?? Number.NaN)).toBe(stats.fragmentationMetric);
      expect(
        read(files[build].binary).equals(encodeDump(replay(trace), { debugFields: build === "debug" })),
      ).toBe(true);
      for (const encoding of ["json", "text"]) {
        const [{ problems, dump: whole }] = await snapshotsOf(read(files[build][encoding]));
        const dump = whole();
        expect([problems, dump.chunk.length, dump.chunk.at(-1), dump.stats]).toEqual([
          [],
          chunk.length,
          chunk.at(-1),
          stats,
        ]);
      }
      const log = files[build].oomLog;
      expect(log && reportOf((await snapshotsOf(read(log)))[0]).verdict).toBe(figures.verdict);
    }
  }
  expect(
    manifest.scenarios
      .filter(({ figures }) => figures.verdict)
      .map(({ name, figures }) => name.endsWith(figures.verdict)),
  ).toEqual([true, true, true, true]);
});

test("--check names the one rule that each broken dump breaks", () => {
  const { manifest, folder } = kit();
  expect(manifest.broken).toHaveLength(brokenFixtures().length);
  for (const { rule, file } of manifest.broken) {
    const { status, json } = cli(["inspect", join(folder, file), "--check", "--json"]);
    expect([status, json.problems.map((problem) => problem.rule)]).toEqual([1, [rule]]);
  }
});

test("each scenario shows what it is named for", async () => {
  expect(dumpOf("empty").chunk).toEqual([]);
  expect(dumpOf("one-chunk").chunk).toHaveLength(1);
  expect(dumpOf("full").stats.fragmentationMetric).toBeNaN();
  expect(
    dumpOf("every-bin").binSummary.every(
      (bin) => bin.totalChunksInUse > 0 && bin.totalChunksInBin > bin.totalChunksInUse,
    ),
  ).toBe(true);
  expect(dumpOf("checkerboard").chunk.every(({ inUse }, at) => inUse === (at % 2 === 0))).toBe(true);
  expect(fixture("heavy-padding").figures.paddingBytes).toBeGreaterThan(7 * 2 ** 20);
  expect(["many-regions", "joined-regions"].map((name) => fixture(name).figures.regions)).toEqual([20, 1]);
  expect((await inspect(fixture("many-regions").dump())).reports[0].regions).toBe(20);
  expect(dumpOf("after-collection").chunk.map(({ size }) => Number(size) / 2 ** 20)).toEqual([2, 14]);
  expect(dumpOf("stamped").chunk.map(({ freedAtCount }) => Number(freedAtCount))).toEqual([
    0, 3, 4, 5, 6, 0, 0, 0, 0,
  ]);
  expect(dumpOf("wrapped-history").snapShot[0].actionCount).toBe(101n);
  expect(dumpOf("wide-values").chunk[2]).toMatchObject({
    stepId: 2n ** 64n - 1n,
    opName: expect.stringContaining("🚀"),
  });
  for (const chunks of [1, 2, 3, 4, 999, 1000])
    expect(dumpOf("sized", { chunks }).chunk).toHaveLength(chunks);
});

// This pins bytes that the tests above and the oracle's have checked. A change here changes users' fixtures.
test("the same seed gives the same bytes, and another seed others", () => {
  const digestOf = (...flags) => {
    const { folder, read } = kit("--chunks", "100", ...flags);
    return digest(
      Buffer.concat(
        readdirSync(folder, { recursive: true })
          .filter((path) => path.includes(".") && !/^(manifest|two-ended)/.test(path))
          .sort()
          .map(read),
      ),
    );
  };
  expect([digestOf(), digestOf("--seed", "2")]).toEqual(["c0cdf7fb5d97354b", "acde80b24a3899dd"]);
});

test("a dump is made to order", () => {
  const order = fc.record({
    regions: fc.integer({ min: 1, max: 20 }),
    more: fc.integer({ min: 2, max: 300 }),
    verdict: fc.constantFrom(undefined, "exhaustion", "fragmentation", "growth-refused"),
    seed: fc.nat(),
  });
  fc.assert(
    fc.property(order, ({ more, ...rest }) => {
      const { regions, verdict = null } = rest;
      const { figures, dump } = fixture("sized", { ...rest, chunks: regions + more });
      const message = decodeDump(dump());
      expect([message.chunk.length, checkDump(message)]).toEqual([regions + more, []]);
      expect(figures).toMatchObject({ regions, contiguousRanges: regions, verdict });
    }),
  );
});

test("a scenario heeds an order or refuses it, and the whole kit only gains one", () => {
  expect(fixture("fragmentation", { chunks: 100 }).figures).toMatchObject({
    chunks: 100,
    verdict: "fragmentation",
  });
  for (const [name, options, message] of [
    ["checkerboard", { chunks: 100 }, "cannot heed the option chunks"],
    ["exhaustion", { verdict: "fragmentation" }, "cannot heed the option verdict"],
    ["sized", { chunks: 2, regions: 3 }, "as many chunks"],
    ["sized", { chunks: 2, verdict: "fragmentation" }, "3 chunks or more"],
    ["sized", { regions: 21 }, "from 1 to 20"],
  ])
    expect(() => fixture(name, options)).toThrow(message);
  const figuresOf = (options) => fixtures(options).map(({ figures }) => figures);
  expect(figuresOf({ chunks: 50 })).toMatchObject([...figuresOf({}), { chunks: 50 }]);
});

test("the kit's profiles and snapshots replay at every address, to the manifest's figures", async () => {
  const { manifest, read } = kit();
  for (const { name, files, figures } of manifest.scenarios.filter(({ figures }) => figures.numAllocs > 0)) {
    const [trace] = await readTraces(read(files.profile));
    // A profile has no stamps, and so cannot show why merging was delayed.
    const { peakBytesInUse, fidelity } = replay(trace);
    if (name !== "stamped")
      expect([name, peakBytesInUse, fidelity.matched]).toEqual([
        name,
        figures.peakBytesInUse,
        figures.numAllocs,
      ]);
  }
  for (const { file, figures } of manifest.snapshots) {
    const { poolBytes, bytesInUse, failures, fidelity } = replay((await readTraces(read(file)))[0]);
    expect([poolBytes, bytesInUse, failures, fidelity.firstMismatch]).toEqual([
      figures.reservedBytes,
      figures.allocatedBytes,
      Number(file.includes("out-of-memory")),
      null,
    ]);
  }
});
