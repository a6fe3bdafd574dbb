import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import {
  BfcAllocator,
  checkDump,
  convert,
  createTrace,
  decodeDump,
  encodeDump,
  fixtures,
  inspect,
  readTraces,
  replay,
  traceEvents,
  workload,
} from "bfc-sim";
import fc from "fast-check";
import ts from "typescript";
import { expect, test } from "vitest";
import { cli, example, fixture, root, traceOf } from "../support/files.js";
import { csvWithTerms, xlaSteps } from "../support/xla-scenarios.js";

const filesIn = (folder) =>
  readdirSync(folder)
    .filter((name) => !/README|expected|answers|manifest|quizzes|(?:jax|torch)-oom/.test(name))
    .map((name) => join(folder, name));

test.each([example(""), ...["logs", "pastes", "version-1"].map(fixture)].flatMap(filesIn))(
  "inspect equals inspect --json on %s",
  async (path) => expect(await inspect(readFileSync(path))).toStrictEqual(cli([path, "--json"]).json),
);

test("inspect takes a list of text, bytes and streams, with the command's options", async () => {
  const [log, profile] = ["unet-oom.log", "unet-oom.xplane.pb.gz"].map(example);
  const inputs = [readFileSync(log, "utf8"), new Blob([readFileSync(profile)]).stream()];
  expect(await inspect(inputs, { preset: "tf-gpu" })).toStrictEqual(
    cli([log, profile, "--preset", "tf-gpu", "--json"]).json,
  );
});

const dumpOf = (trace, options = {}) => Buffer.from(encodeDump(replay(trace, options))).toString("base64");

test("a trace that is rebuilt from its events replays to the same dump", () =>
  fc.assert(
    fc.asyncProperty(xlaSteps(256, 40), fc.constantFrom("classic", "two-ended"), async (steps, rules) => {
      const trace = await traceOf(csvWithTerms(steps));
      const options = { limit: 2 ** 15, rules };
      expect(dumpOf(createTrace(traceEvents(trace)), options)).toBe(dumpOf(trace, options));
      expect(dumpOf(createTrace([...traceEvents(trace)], options))).toBe(dumpOf(trace, options));
    }),
    { numRuns: 40 },
  ));

test("so do a recording, one from mid-run, and a workload with stamps", async () => {
  const paths = [example("unet-oom.xplane.pb.gz"), fixture("piles/leak-mid-run.xplane.pb.gz")];
  const recorded = await Promise.all(paths.map((path) => traceOf(readFileSync(path))));
  for (const trace of [...recorded, workload("streams", { events: 2000 })])
    expect(dumpOf(createTrace(traceEvents(trace)))).toBe(dumpOf(trace));
});

test.each([
  [{ event: "free", id: "b" }, /^row 2: .*"b"/],
  [{ event: "alloc", id: "a", bytes: 1 }, /^row 2: .*"a"/],
  [{ event: "alloc", id: "b", bytes: -1 }, /^row 2: .*negative/],
  [{ event: "alloc", id: "b" }, /^row 2: .*bytes/],
  [{ event: "grab", id: "b" }, /^row 2: .*"grab"/],
  [null, /^row 2: a row must be an object/],
])("the bad row %j is refused by its number", (row, message) =>
  expect(() => createTrace([{ event: "alloc", id: "a", bytes: 1 }, row])).toThrow(
    expect.objectContaining({ name: "BfcError", message: expect.stringMatching(message) }),
  ),
);

test("a message encodes to the bytes that it came from, and an edit is caught", () => {
  const bytes = readFileSync(example("unet-oom.dump.pb"));
  const dump = decodeDump(bytes);
  expect(bytes.equals(encodeDump(dump))).toBe(true);
  expect(checkDump(dump)).toEqual([]);
  dump.stats.bytesInUse += 256n;
  expect(checkDump(decodeDump(encodeDump(dump)))).toContainEqual({
    rule: "bytes-in-use",
    message: expect.stringContaining("live chunks"),
  });
  expect(() => checkDump(new BfcAllocator({ limit: 1 }))).toThrow("takes a message");
});

test("a fixture's contiguousRanges can be counted from its dump", () => {
  for (const { figures, dump } of fixtures()) {
    const chunks = decodeDump(dump()).chunk.sort((a, b) => Number(a.address - b.address));
    const starts = chunks.filter(
      ({ address }, at) => at === 0 || chunks[at - 1].address + chunks[at - 1].size !== address,
    );
    expect(figures.contiguousRanges).toBe(starts.length);
  }
});

test("convert gives the command's bytes", async () => {
  const path = example("unet-oom.log");
  const { bytes } = cli(["convert", path, "-", "--to", "dump", "--report", "2"]);
  expect(bytes.equals(await convert(readFileSync(path), { to: "dump", report: 2 }))).toBe(true);
});

test("every export has a doc comment", () => {
  const entries = ["dist/index.d.ts", "dist/fixtures/arbitraries.d.ts"].map((path) => join(root, path));
  const program = ts.createProgram(entries, { module: ts.ModuleKind.NodeNext, noLib: true, types: [] });
  const checker = program.getTypeChecker();
  const exported = entries.flatMap((path) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(path))),
  );
  const isBare = (symbol) =>
    (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol).getDocumentationComment(
      checker,
    ).length === 0;
  expect(exported.length).toBeGreaterThan(50);
  expect(exported.filter(isBare).map(({ name }) => name)).toEqual([]);
});

test("settings given with a recording's own rows are a what-if, as they are for replay", async () => {
  const [trace] = await readTraces(readFileSync(example("unet.xplane.pb.gz")));
  for (const options of [{ rules: "two-ended" }, { allowGrowth: false, limit: 125 * 2 ** 20 }]) {
    const { peakBytesInUse, failures } = replay(trace, options);
    expect(replay(createTrace(traceEvents(trace), options))).toMatchObject({
      peakBytesInUse,
      failures,
      fidelity: null,
    });
  }
});
