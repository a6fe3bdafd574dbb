import { readFileSync } from "node:fs";
import { join } from "node:path";
import { findLimits, replay } from "bfc-sim";
import fc from "fast-check";
import { expect, test } from "vitest";
import { cutText, peakFrom } from "../support/cuts.js";
import { cli, scratch, traceOf } from "../support/files.js";
import { NaiveXlaModel } from "../support/naive-xla-model.js";
import { allocatorFor } from "../support/scenarios.js";
import {
  BASE,
  csvWithTerms,
  playSteps,
  profiledRows,
  xlaScenario,
  xlaSteps,
} from "../support/xla-scenarios.js";

const MiB = 2 ** 20;
const numRuns = Number(process.env.FC_RUNS ?? 25);
const LIMITS = Array.from({ length: 260 }, (_, at) => 256 * (at + 1));

function byTrying(steps, optionsAt) {
  const fits = LIMITS.map((limit) => !playSteps(new NaiveXlaModel(optionsAt(limit)), steps).includes(null));
  return {
    smallestLimit: LIMITS[fits.indexOf(true)],
    safeLimit: LIMITS[fits.lastIndexOf(false) + 1],
    exact: true,
  };
}

test.each(["classic", "two-ended", "two-ended-swapped"])(
  "under %s rules, fit equals trying every limit",
  (rules) =>
    fc.assert(
      fc.asyncProperty(xlaSteps(256, 16), async (steps) => {
        const { preallocated } = findLimits(await traceOf(csvWithTerms(steps)), { rules });
        expect(preallocated).toMatchObject(byTrying(steps, (limit) => ({ limit, rules })));
      }),
      { numRuns },
    ),
);

test("so it does for a pool that grows from three quarters of the GPU", () =>
  fc.assert(
    fc.asyncProperty(xlaSteps(256, 16), async (steps) => {
      const rules = "two-ended-swapped";
      const { growth } = findLimits(await traceOf(csvWithTerms(steps)), { rules });
      const initialSize = (limit) => Math.ceil((0.75 * limit) / 256) * 256;
      expect(growth).toMatchObject(
        byTrying(steps, (limit) => ({ limit, rules, initialSize: initialSize(limit) })),
      );
    }),
    { numRuns },
  ));

test("and for one with an initial size, whose lower end no limit may help", () =>
  fc.assert(
    fc.asyncProperty(xlaSteps(256, 16), fc.constantFrom(2, 4), async (small, mebibytes) => {
      const steps = small.map((step) => (step.bytes ? { ...step, bytes: step.bytes * 1024 } : step));
      const [rules, initialSize, grain] = ["two-ended-swapped", mebibytes * MiB, 2 * MiB];
      const trace = await traceOf(csvWithTerms(steps));
      const limits = Array.from({ length: 60 }, (_, at) => initialSize + at * grain);
      const fits = limits.map((limit) => replay(trace, { rules, initialSize, grain, limit }).failures === 0);
      expect(findLimits(trace, { rules, initialSize, grain }).growth).toMatchObject({
        smallestLimit: limits[fits.indexOf(true)] ?? null,
        safeLimit: limits[fits.lastIndexOf(false) + 1] ?? null,
        exact: true,
      });
    }),
    { numRuns },
  ));

test("a safe limit that is only a bound is still safe, however small the budget", () =>
  fc.assert(
    fc.asyncProperty(xlaSteps(256, 16), fc.nat(30_000), async (steps, budget) => {
      const rules = "two-ended-swapped";
      const { safeLimit } = findLimits(await traceOf(csvWithTerms(steps)), { rules, budget }).preallocated;
      expect(safeLimit ?? Infinity).toBeGreaterThanOrEqual(
        byTrying(steps, (limit) => ({ limit, rules })).safeLimit,
      );
    }),
    { numRuns: 4 * numRuns },
  ));

const COLLECTIVE_LAST =
  "event,id,bytes,alignment,collective\nalloc,a,8MiB,,\nalloc,n,3MiB,2MiB,true\nalloc,m,1MiB,2MiB,true\nalloc,b,4MiB,,\n";

test("fit and replay have one default for the grain", () => {
  const cwd = scratch({ "t.csv": COLLECTIVE_LAST });
  const flags = ["t.csv", "--rules", "two-ended-swapped", "--json"];
  for (const more of [[], ["--grain", "2MiB"]]) {
    const { growth, settings } = cli(["fit", ...flags, ...more, "--budget", "2e5"], { cwd }).json;
    const limit = String(growth.smallestLimit);
    expect(cli(["replay", ...flags, ...more, "--growth", "--limit", limit], { cwd }).json).toMatchObject({
      failures: 0,
      settings: { grain: settings.grain },
    });
  }
});

test("where the initial size leaves the lower end no room, it is proved that no limit works", async () => {
  const options = { preset: "jax-two-ended-swapped", initialSize: 8 * MiB };
  expect(findLimits(await traceOf(COLLECTIVE_LAST), options).growth).toMatchObject({
    smallestLimit: null,
    safeLimit: null,
    exact: true,
  });
});

test("a lower end that cannot grow is named as the cause", () => {
  const cwd = scratch({ "t.csv": "event,id,bytes,collective\nalloc,a,12MiB,\nalloc,n,2MiB,true\n" });
  cli(["replay", "t.csv", "--preset", "jax-two-ended-swapped", "--limit", "16MiB", "--oom-log", "oom.log"], {
    cwd,
  });
  expect(cli(["oom.log"], { cwd }).prose).toMatch(
    /^Fragmentation: .* cannot grow .* 0 B free, and the limit left room for about 4 MiB/,
  );
});

/** JAX's own ways to run, in which only collective buffers are aligned. */
const jaxRun = fc
  .tuple(fc.constantFrom("two-ended", "two-ended-swapped"), fc.boolean(), xlaSteps(MiB, 80))
  .map(([rules, grows, steps]) => ({
    options: {
      limit: 256 * MiB,
      rules,
      ...(grows && rules !== "two-ended" && { initialSize: 192 * MiB }),
      device: { base: BASE, coalesce: true, grain: 2 * MiB },
    },
    steps: steps.map((step) => (step.bytes ? { ...step, alignment: step.collective ? 2 * MiB : 256 } : step)),
  }));

const lines = (...rows) => rows.map((row) => JSON.stringify(row)).join("\n");

test("a profile with no ends and no alignments replays with its addresses", () =>
  fc.assert(
    fc.asyncProperty(jaxRun, async (run) => {
      const rows = profiledRows(run);
      const { fidelity } = replay(await traceOf(lines({ version: 1, limit: run.options.limit }, ...rows)));
      const compared = rows.filter(({ address }) => address).length;
      expect(fidelity).toEqual({ compared, matched: compared, firstMismatch: null });
    }),
  ));

test("so does one that starts in mid-run", () =>
  fc.assert(
    fc.asyncProperty(jaxRun, async (run) => {
      const rows = profiledRows(run);
      const from = rows.length >> 1;
      fc.pre(rows.slice(from).some(({ address }) => address));
      expect(replay(await traceOf(cutText(rows, { limit: run.options.limit }, from)))).toMatchObject({
        start: "inferred",
        peakBytesInUse: peakFrom(rows, from),
        fidelity: { firstMismatch: null },
      });
    }),
  ));

/** The example in which a hole is taken before a gap that fits better. */
const HOLE_FIRST = [[0, 2048], [1, 1024], [0], [2, 1024], [3, 2048]].map(([id, bytes]) =>
  bytes ? { id, bytes, alignment: 256, collective: false } : { id },
);

test.each([
  ["two-ended", HOLE_FIRST.slice(0, 4), { rules: "two-ended", source: "file" }],
  ["two-ended-swapped", HOLE_FIRST.slice(0, 4), { rules: "two-ended-swapped", source: "file" }],
  // The classic rules put the first two requests in the same places.
  ["two-ended", HOLE_FIRST.slice(0, 2), { rules: "classic", source: "assumed" }],
])("rules are proved only where no others give the addresses: %s", async (rules, steps, expected) => {
  const rows = profiledRows({ options: { limit: 4096, rules }, steps });
  const { settings, settingSources } = replay(await traceOf(lines({ version: 1, limit: 4096 }, ...rows)));
  expect({ rules: settings.rules, source: settingSources.rules }).toEqual(expected);
});

test("a saved trace keeps its terms and its rules", () =>
  fc.assert(
    fc.property(xlaScenario, fc.constantFrom("a.csv", "a.jsonl"), ({ options, steps }, name) => {
      const { rules, limit } = options;
      const cwd = scratch({ "in.csv": csvWithTerms(steps) });
      cli(["convert", "in.csv", name, "--rules", rules, "--limit", String(limit)], { cwd });
      const model = allocatorFor({ rules, limit, allowGrowth: false });
      const failures = playSteps(model, steps).filter((address) => address === null).length;
      expect(cli(["replay", name, "--json", "--no-advice"], { cwd }).json).toMatchObject({
        failures,
        peakBytesInUse: model.stats.peakBytesInUse,
        settings: { rules },
      });
    }),
    { numRuns: 4 },
  ));

test("where only the two ends are to blame, the remedy turns them off, and the report reads back", () => {
  const cwd = scratch({ "a.csv": csvWithTerms(HOLE_FIRST) });
  const flags = ["a.csv", "--preset", "jax-two-ended", "--limit", "4096"];
  const { remedies, failures } = cli(["replay", ...flags, "--json", "--oom-log", "oom.log"], { cwd }).json;
  expect(failures).toBe(1);
  expect(remedies.atSameLimit[0].jax.join()).toContain(
    "--xla_gpu_enable_allocator_spatial_partitioning=false",
  );
  expect(readFileSync(join(cwd, "oom.log"), "utf8")).toContain("central gap 1.0KiB");
  expect(cli(["oom.log", "--json"], { cwd }).json.reports).toMatchObject([
    { verdict: "fragmentation", requestedBytes: 2048, bytesInUse: 2048, problems: [] },
  ]);
  const { rows } = cli(["sweep", ...flags.slice(0, 3), "--limit", "4096,5120", "--json"], { cwd }).json;
  expect(rows).toMatchObject([
    { limit: 5120, fits: true, rules: "two-ended" },
    { limit: 4096, fits: false, rules: "two-ended" },
  ]);
  expect(
    cli(["replay", "a.csv", "--preset", "jax", "--limit", "4096", "--json"], { cwd }).json.failures,
  ).toBe(0);
});

test("a growing pool whose lower end runs out is offered a fixed one", () => {
  // These fill the pool's first 75%.
  const rows = Array.from({ length: 21 }, (_, id) => `alloc,${id},10MiB,\n`).join("");
  const cwd = scratch({ "t.csv": `event,id,bytes,collective\n${rows}alloc,n,20MiB,true\n` });
  const args = ["replay", join(cwd, "t.csv"), "--preset", "jax-two-ended-swapped"];
  const [remedy] = cli([...args, "--limit", "280MiB", "--json"]).json.remedies.atSameLimit;
  expect(remedy.jax.join()).toMatch(/PREALLOCATE=true.*MEM_FRACTION=0.95 /);
  expect(cli([...args, "--no-growth", "--limit", String(remedy.changes.limit), "--fail-on-oom"]).status).toBe(
    0,
  );
});

test("a dump whose only large hole is one end's says so", () => {
  const cwd = scratch({ "t.csv": "event,id,bytes\nalloc,a,4096\nalloc,b,1024\nfree,a,\n" });
  cli(["replay", "t.csv", "--rules", "two-ended", "--limit", "8KiB", "--dump", "d.pb"], { cwd });
  expect(cli(["d.pb", "--request", "4096"], { cwd }).stdout).toContain("fits only at the lower end");
});

test("a sweep has no rows for a setting that the rules ignore", () => {
  const args = ["--events", "100", "--preset", "jax-two-ended", "--limit", "1G", "--gc", "on,off", "--json"];
  expect(cli(["sweep", "mlp", ...args]).json.rows).toHaveLength(1);
});

test("a preset's grain outlasts a fixed pool, and a saved trace", () => {
  const cwd = scratch({ "t.csv": COLLECTIVE_LAST });
  const flags = ["--preset", "jax-two-ended-swapped", "--rules", "two-ended-swapped", "--no-growth"];
  cli(["convert", "t.csv", "saved.csv", ...flags], { cwd });
  for (const args of [["t.csv", ...flags], ["saved.csv"]])
    expect(cli(["fit", ...args, "--json"], { cwd }).json.settings.grain).toBe(2 * MiB);
});

test("a limit that the budget left unproved is not said to be beyond reach", () => {
  const cwd = scratch({
    "t.csv":
      "event,id,bytes,alignment,collective\nalloc,a,1024,,\nalloc,n,768,4096,true\nalloc,b,512,2048,\n",
  });
  const { headline, preallocated } = cli(
    ["fit", "t.csv", "--rules", "two-ended-swapped", "--budget", "1", "--json"],
    { cwd },
  ).json;
  expect([preallocated.safeLimit, headline]).toEqual([null, expect.stringContaining("could not prove")]);
});

test("a grain that a fixed pool never uses leaves the run as it was recorded", () => {
  const cwd = scratch({ "t.csv": COLLECTIVE_LAST });
  cli(["convert", "t.csv", "fixed.csv", "--rules", "two-ended-swapped", "--no-growth"], { cwd });
  const flags = ["--preset", "jax-two-ended-swapped", "--no-growth", "--json"];
  expect(cli(["fixed.csv", ...flags], { cwd }).json.traces[0].isAsRecorded).toBe(true);
});

test("a setting is put down to the rules only if they force it", () => {
  const { prose } = cli(["run", "stack", "--events", "9", "--rules", "two-ended", "--join-regions"]);
  expect(prose).toContain("garbage collection off (by the rules), joined regions on (flag)");
});
