import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { sumOf } from "../../src/base/arrays.js";
import { GiB, MiB } from "../../src/base/units.js";
import { familyOf } from "../../src/families/families.js";
import { outcomeAmong } from "../../src/questions/inspect/outcome-among.js";
import { cli, example, fixture, readJson, traceOf } from "../support/files.js";
import { dropped, embeddedBy, opened } from "../support/session.js";

const UNET = ["unet-oom.xplane.pb.gz", "unet-oom.log"].map(example);

test("a log whose chunks are cut shows the bins that it states, or none", async () => {
  const text = readFileSync(fixture("logs/tf2.19.log"), "utf8").replace(/^.*InUse at.*\n/gm, "");
  const { session } = await dropped([["elided.log", text]]);
  const stated = [...text.matchAll(/Chunks in use: (\d+)/g)].map(([, count]) => Number(count));
  expect(session.report(0).bins.map(({ chunksInUse }) => chunksInUse)).toEqual(stated);
  const cut = text.replace(/^.*Bin \(.*\n/gm, "");
  expect((await dropped([["cut.log", cut]])).session.report(0).bins).toBeNull();
});

test("the peak in use of a log with no chunk sizes includes the padding", async () => {
  const folder = "recordings/oom-mlp-fragmentation";
  const { session } = await dropped([fixture(`${folder}/vlog3.log.gz`)]);
  const { curves, peakAt } = session.run("original", {}, "simulated");
  expect(curves.inUse[peakAt]).toBe(readJson(fixture(`${folder}/expected.json`)).peak_bytes_in_use);
});

test("a simulation with nothing changed is what replay gives", async () => {
  const { session, main } = await dropped(UNET);
  const { fidelity } = session.run("original", {}, "simulated");
  expect(fidelity).toEqual(cli(["replay", UNET[0], "--oom", UNET[1], "--json"]).json.fidelity);
  expect(Object.values(main.settingSources)).not.toContain("flag");
});

test("a colour means the same in a what-if, and the legend names each step that has it", async () => {
  const rows = Array.from(
    { length: 8 },
    (_, at) => `alloc,a,${at === 0 ? 9000 : 1000 + 256 * at},op${at},${at + 10}\nfree,a,,,`,
  );
  const { session } = await dropped([["t.csv", `event,id,bytes,op,step\n${rows.join("\n")}`]]);
  session.run("original", {}, "simulated");
  session.run("whatIf", { limit: 4096 }, "simulated");
  for (const mode of ["op", "step"]) {
    const [whatIf, original] = ["whatIf", "original"].map((name) => [
      ...session.colours(name, mode, "").colours,
    ]);
    expect(whatIf).toEqual(original.slice(1));
  }
  const { colours, legend } = session.colours("original", "step", "");
  expect(legend.find(({ colour }) => colour === colours[7]).label).toBe("steps 11, 17");
});

test("a run with no recorded failure is headed as its verdict is, and not as one that fits", async () => {
  const { session, main } = await dropped([UNET[0]]);
  session.run("original", {}, "simulated");
  expect(session.outcome("original")).toMatchObject({ state: "unknown", headline: main.outcome.headline });
});

test("a what-if that is below an earlier peak fails, though no request of the trace does", async () => {
  const text = "# unknown_bytes_at_start=0\n# peak_before_start=100MiB\nevent,id,bytes\nalloc,a,256\n";
  const { session } = await dropped([["t.csv", text]]);
  expect(session.run("whatIf", { limit: 64 * MiB }, "simulated").failuresAt).toHaveLength(0);
  expect(session.outcome("whatIf").state).toBe("fails");
});

test("an allocator that always grows is offered no preallocation", async () => {
  const { session } = await dropped(UNET);
  session.run("whatIf", { allowGrowth: false }, "simulated");
  expect(session.outcome("whatIf").cautions).toEqual([
    expect.stringContaining("no way to run with growth off"),
  ]);
  session.run("whatIf", { rules: "two-ended" }, "simulated");
  expect(session.outcome("whatIf").cautions).toEqual([
    expect.stringMatching(/TensorFlow's CPU.*no way.*two/),
  ]);
  const { modes, recommendation } = await session.limits(0, {});
  expect([modes[0].safeSettings, recommendation.changes.allowGrowth]).toEqual([null, true]);
});

test("what failed is not listed as held", async () => {
  const { session, main } = await opened(embeddedBy([]).examples.find(({ title }) => title === "A leak"));
  session.run("original", {}, "simulated");
  const { holders, bytesInUse } = session.moment("original", main.peakDemandEvent);
  expect(main.peakDemandBytes).toBeGreaterThan(GiB);
  expect(sumOf(holders, ({ bytes }) => bytes)).toBe(bytesInUse);
  expect(main.leakCheck.text).toContain(
    "if every request were served. The limit of 1 GiB runs out before that.",
  );
});

test("a free gap has no padding, whatever its record last held", async () => {
  const text = "# rules=two-ended\n# limit=16KiB\nevent,id,bytes\nalloc,a,100\nfree,a,\n";
  const { session } = await dropped([["t.csv", text]]);
  session.run("original", {}, "simulated");
  expect([...session.moment("original", 2).pictures[0].requested]).toEqual([16384]);
});

test("the memory that stands in for a guessed start is not suspected of leaking", async () => {
  const text = "# unknown_bytes_at_start=3GiB\nevent,id,bytes\nalloc,a,2GiB\n";
  const { session } = await dropped([["t.csv", text]]);
  session.run("whatIf", { limit: 4 * GiB }, "simulated");
  const { text: failure } = session.explain("whatIf", 0).decisions.at(-1);
  expect(failure).toMatch(/^It fails. Exhaustion/);
  expect(failure).not.toMatch(/leak|same size/);
});

test("changing the rules and changing back restores growth", async () => {
  const { main } = await dropped(UNET);
  const formOf = (changes) => familyOf(main).whatIf(main.settings, changes);
  const away = formOf({}).changed({ rules: "two-ended" });
  const back = formOf(away).changed({ rules: "classic" });
  expect([formOf(away).settings.allowGrowth, formOf(back).settings]).toEqual([false, main.settings]);
});

test("a what-if names the other GPUs on which its settings fail", async () => {
  const gpu = (number, size) => traceOf(`# allocator=GPU_${number}_bfc\nevent,id,bytes\nalloc,a,${size}\n`);
  const [own, ...peers] = await Promise.all([gpu(0, "1MiB"), gpu(1, "2MiB"), gpu(2, "5MiB")]);
  expect(outcomeAmong(own, peers, { limit: 4 * MiB })).toMatchObject({
    state: "fits",
    cautions: [expect.stringMatching(/fails on GPU_2_bfc\.$/)],
  });
});
