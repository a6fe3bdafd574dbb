import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { findLimits, readTraces, replay, workload } from "bfc-sim";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { withoutIdleRequests } from "../../src/families/bfc/prober/idle-requests.js";
import { BfcProber } from "../../src/families/bfc/prober/probe.js";
import { DEFAULT_SETTINGS } from "../../src/families/bfc/settings/table.js";
import { worstLimits } from "../../src/questions/fit/fit.js";
import { searchLimits } from "../../src/questions/fit/search/search.js";
import { corpus, hasCorpus, readJson, traceOf } from "../support/files.js";
import { NaiveModel } from "../support/naive-model.js";
import { recording, wholeRecordings } from "../support/recordings.js";
import { csvOfSteps, smallSteps } from "../support/small-traces.js";

const MiB = 2 ** 20;
const PARADOX = [["A", 1], ["B", 4], ["C", 2], ["B"], ["D", 1], ["A"], ["E", 5]].map(([id, units]) =>
  units ? { id, bytes: units * 256 } : { id },
);

function naivelyFits(steps, options) {
  const model = new NaiveModel(options);
  const live = new Map();
  return steps.every(({ id, bytes, freedBefore, frontier }) => {
    if (frontier !== undefined) model.setSafeFrontier(frontier);
    else if (bytes === undefined) model.free(live.get(id));
    else return live.set(id, model.allocate(bytes, { freedBefore })).get(id) !== null;
    return true;
  });
}

function byTrying(steps, options, limits) {
  const live = new Map();
  let lowerBound = 0;
  for (const { id, bytes } of steps) {
    live.set(id, Math.ceil((bytes ?? 0) / 256) * 256);
    lowerBound = Math.max(
      lowerBound,
      [...live.values()].reduce((a, b) => a + b),
    );
  }
  const fits = limits.map((limit) => naivelyFits(steps, { ...options, limit }));
  return {
    lowerBound,
    smallestLimit: limits[fits.indexOf(true)] ?? null,
    safeLimit: limits[fits.lastIndexOf(false) + 1] ?? null,
  };
}

test("more memory can fail where less succeeded", async () => {
  expect(findLimits(await traceOf(csvOfSteps(PARADOX))).preallocated).toMatchObject({
    lowerBound: 8 * 256,
    smallestLimit: 9 * 256,
    safeLimit: 12 * 256,
    failingRanges: [[11 * 256, 12 * 256 - 1]],
    exact: true,
  });
});

// With larger units, only a multiple of half a unit, or 256 bytes more, can be a threshold.
test.each([
  ["every limit", 256, 300, (units) => [units * 256]],
  ["limits around regions", MiB / 2, 400, (units) => [(units * MiB) / 4, (units * MiB) / 4 + 256]],
  ["limits around the waste cap", 64 * MiB, 500, (units) => [units * 32 * MiB, units * 32 * MiB + 256]],
])("all three figures equal those from trying %s", async (_, unit, count, limitsAt) => {
  const limits = Array.from({ length: count }, (_, units) => limitsAt(units)).flat();
  const choices = fc.record({
    garbageCollection: fc.boolean(),
    timingCounter: fc.constantFrom(false, false, true),
    joinRegions: fc.boolean(),
  });
  const property = fc.asyncProperty(smallSteps(unit), choices, async (steps, { joinRegions, ...options }) => {
    const found = findLimits(await traceOf(csvOfSteps(steps)), { ...options, joinRegions });
    for (const [mode, allowGrowth, direction] of [
      ["preallocated", false, "up"],
      ["growth", true, "up"],
      ["growthOtherDirection", true, "down"],
    ]) {
      const device = { direction, coalesce: joinRegions };
      expect(found[mode]).toMatchObject({
        ...byTrying(steps, { ...options, allowGrowth, device }, limits),
        exact: true,
      });
    }
  });
  await fc.assert(property, { numRuns: Number(process.env.FC_RUNS ?? 10) });
});

test("with a fraction, or past its budget, a search gives limits that work and says that they are bounds", async () => {
  const property = fc.asyncProperty(
    smallSteps(256),
    fc.constantFrom({ budget: 1 }, { fragmentationFraction: 0.05 }),
    async (steps, choice) => {
      const { preallocated } = findLimits(await traceOf(csvOfSteps(steps)), choice);
      for (const limit of [preallocated.smallestLimit, preallocated.safeLimit]) {
        expect(naivelyFits(steps, { ...choice, limit, allowGrowth: false })).toBe(true);
        // The first few replays may prove a limit, whatever the budget.
        if (preallocated.exact && limit > 256)
          expect(naivelyFits(steps, { limit: limit - 256, allowGrowth: false })).toBe(false);
      }
      // With no budget there is one replay from below, and two at the top.
      expect(preallocated.exact && preallocated.replays > ("budget" in choice ? 3 : 1)).toBe(false);
    },
  );
  await fc.assert(property);
});

test("the smallest limit is split into requests, rounding, padding and holes", async () => {
  const steps = PARADOX.map((step) => (step.id === "E" ? { ...step, bytes: 1200 } : step));
  // At 9 units, D splits the last two and leaves one free, and E fills the five of A and B.
  expect(findLimits(await traceOf(csvOfSteps(steps))).preallocated.breakdown).toEqual({
    requested: 1968,
    rounding: 80,
    padding: 0,
    holes: 256,
  });
});

test("a failed run counts up to its first failed request, and says so", async () => {
  const found = findLimits(
    await traceOf("event,id,bytes,failed\nalloc,a,256,\nalloc,,512,true\nalloc,b,99999,\n"),
  );
  expect(found).toMatchObject({
    events: 2,
    preallocated: { smallestLimit: 768 },
    notes: [expect.stringContaining("failed after 1 event")],
  });
});

test("of several traces, the worst of each figure is reported", async () => {
  const fits = [await traceOf(csvOfSteps(PARADOX)), await traceOf("event,id,bytes\nalloc,a,2560\n")].map(
    (trace) => findLimits(trace),
  );
  expect(worstLimits(fits.map((one) => one.preallocated))).toMatchObject({
    lowerBound: 2560,
    smallestLimit: 2560,
    safeLimit: 3072,
  });
  fits.push(findLimits(await traceOf("event,id,bytes\nalloc,a,2816\n")));
  expect(worstLimits(fits.map((one) => one.preallocated))).toMatchObject({
    smallestLimit: 3072,
    failingRanges: [],
  });
});

describe.runIf(hasCorpus)("the corpus", () => {
  const profileOf = async (name) => (await readTraces(recording(name).read("profile.xplane.pb.gz")))[0];
  const GROWTH = { unet: 169_869_312, transformer: 311_394_304, resnet50: 510_525_440 };

  test.each(wholeRecordings.filter(({ expected }) => expected.preallocated_fit))(
    "$name",
    async ({ name, expected }) => {
      const { preallocated, growth } = findLimits(await profileOf(name), { garbageCollection: false });
      const { lowerBound, smallestLimit, safeLimit } = preallocated;
      expect(Object.values(expected.preallocated_fit).slice(0, 3)).toEqual([
        lowerBound,
        smallestLimit,
        safeLimit,
      ]);
      if (name in GROWTH) expect(growth.smallestLimit).toBe(GROWTH[name]);
    },
  );

  test("public lifetimes", async () => {
    for (const [name, expected] of Object.entries(readJson(join(corpus, "public/lifetimes/expected.json")))) {
      const { preallocated } = findLimits(
        (await readTraces(readFileSync(join(corpus, "public/lifetimes", name))))[0],
      );
      expect({ ...preallocated, failingRanges: preallocated.failingRanges.length }).toMatchObject(expected);
    }
  });

  test("the estimate for a mid-run profile is within 5% of the whole run's answer", async () => {
    const events = String(gunzipSync(recording("transformer-mid").read("events.txt.gz")));
    const whole = findLimits(
      await traceOf(
        `event,id,bytes\n${events.replace(/^a (\d+) (\d+).*/gm, "alloc,$1,$2").replace(/^f (\d+)/gm, "free,$1,")}`,
      ),
    );
    const estimate = findLimits(await profileOf("transformer-mid"));
    expect(estimate.estimate).toBe(true);
    for (const mode of ["preallocated", "growth"])
      expect(Math.abs(estimate[mode].safeLimit / whole[mode].safeLimit - 1)).toBeLessThan(0.05);
  });
});

test("a replay that resumes from a checkpoint ends as the naive model does, over all its reach", () => {
  const choices = fc.record({
    allowGrowth: fc.boolean(),
    garbageCollection: fc.boolean(),
    regions: fc.constantFrom("up", "down"),
  });
  return fc.assert(
    fc.asyncProperty(smallSteps(MiB / 2), choices, async (steps, { regions, ...options }) => {
      const prober = new BfcProber(
        await traceOf(csvOfSteps(steps)),
        { ...DEFAULT_SETTINGS, ...options, regions },
        1,
      );
      for (let limit = 0; limit < Infinity; ) {
        const { fits, slack } = prober.probe(limit);
        for (const each of [limit, limit + Math.min(slack - 256, 2 ** 30)])
          expect(naivelyFits(steps, { ...options, limit: each, device: { direction: regions } })).toBe(fits);
        limit += slack;
      }
    }),
  );
});

test("the search from the top finds the safe limit of a whole walk", () => {
  const allowGrowth = false;
  const trace = workload("random", { events: 30_000, live: 1500 });
  const settings = { ...DEFAULT_SETTINGS, allowGrowth };
  const whole = new BfcProber(trace, settings, Infinity);
  const { lowerBound } = findLimits(trace, { budget: 0 }).preallocated;
  let safeLimit = lowerBound;
  for (let limit = lowerBound; limit < Infinity; ) {
    const { fits, slack } = whole.probe(limit);
    limit += slack;
    if (!fits) safeLimit = limit;
  }
  expect(searchLimits(trace, { settings, lowerBound })).toMatchObject({
    safeLimit,
    exact: true,
    checkedUpTo: expect.any(Number),
  });
  expect(
    [safeLimit - 256, safeLimit].map((limit) => replay(trace, { limit, allowGrowth }).failures > 0),
  ).toEqual([true, false]);
});

test("requests that are freed at once change no answer, though most are not replayed", () => {
  const blinks = fc.array(fc.array(fc.integer({ min: 1, max: 6 }), { maxLength: 3 }), { minLength: 22 });
  let dropped = 0;
  const property = fc.asyncProperty(
    smallSteps(MiB / 2),
    blinks,
    fc.boolean(),
    async (long, sizes, allowGrowth) => {
      const blink = (units) => [{ id: "blink", bytes: (units * MiB) / 2 - 100 }, { id: "blink" }];
      const steps = long
        .filter((step) => !step.frontier)
        .flatMap((step, at) => [step, ...sizes[at].flatMap(blink)]);
      const trace = await traceOf(csvOfSteps(steps));
      dropped += trace.events - withoutIdleRequests(trace).events;
      const options = { allowGrowth, garbageCollection: true };
      const prober = new BfcProber(trace, { ...DEFAULT_SETTINGS, ...options }, 1);
      for (let limit = 0; limit < Infinity; ) {
        const { fits, slack } = prober.probe(limit);
        for (const each of [limit, limit + Math.min(slack - 256, 2 ** 30)])
          expect(naivelyFits(steps, { ...options, limit: each })).toBe(fits);
        limit += slack;
      }
    },
  );
  return fc.assert(property).then(() => expect(dropped).toBeGreaterThan(100));
});

test("a smallest limit that is slow to prove is a bound, until a budget is given", () => {
  const trace = workload("serving");
  const { lowerBound } = findLimits(trace, { budget: 0 }).preallocated;
  const settings = { ...DEFAULT_SETTINGS, allowGrowth: false };
  const [usual, proved] = [undefined, 150e6].map((budget) =>
    searchLimits(trace, { settings, lowerBound, budget }),
  );
  expect([usual.isSmallestExact, proved.isSmallestExact, usual.isSafeExact]).toEqual([false, true, true]);
  expect(usual.safeLimit).toBe(proved.safeLimit);
  expect(usual.smallestLimit).toBeGreaterThanOrEqual(proved.smallestLimit);
  expect(replay(trace, { limit: usual.smallestLimit, allowGrowth: false }).failures).toBe(0);
});
