import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BfcError, checkInvariants, replay, workload } from "bfc-sim";
import { describe, expect, test } from "vitest";
import { RandomSource } from "../../src/workloads/random-source.js";
import { WORKLOADS } from "../../src/workloads/workloads.js";
import { eventsOf } from "../support/events.js";
import { root } from "../support/files.js";

const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;
const eventsIn = (name, options) => eventsOf(workload(name, { events: 20_000, ...options }));

describe.each(Object.keys(WORKLOADS))("%s", (name) => {
  test("runs with no options, and leaves a sound pool", () => {
    const result = replay(workload(name), { framework: "tensorflow" });
    if (!("steps" in WORKLOADS[name].parameters)) expect(result.events).toBe(100_000);
    expect(checkInvariants(result)).toEqual([]);
  });

  test("frees only what is live, and only once", () => {
    const frees = eventsIn(name, { events: 60_000 }).filter(({ kind }) => kind === "free");
    expect(frees.length).toBeGreaterThan(0);
    expect(new Set(frees.map(({ of }) => of).filter(Number.isInteger)).size).toBe(frees.length);
  });

  test("repeats itself for a seed, and a short run is the start of a long one", () => {
    const trace = workload(name, { seed: 7, events: 3000 });
    expect(eventsOf(trace)).toEqual(eventsOf(trace));
    expect(eventsIn(name, { seed: "7", events: 1234 })).toEqual(eventsOf(trace).slice(0, 1234));
  });
});

test.each(["random", "stack", "queue", "fragmenter", "training"])("%s differs by seed", (name) =>
  expect(eventsIn(name, { seed: 1, events: 50 })).not.toEqual(eventsIn(name, { seed: 2, events: 50 })),
);

test.each([
  ["stack", "pop"],
  ["queue", "shift"],
])("%s frees in its order", (name, take) => {
  const live = [];
  eventsIn(name).forEach(({ kind, of }, at) => {
    if (kind === "alloc") live.push(at);
    else expect(of).toBe(live[take]());
  });
});

test("fragmenter fails with most of the pool free", () => {
  const [first] = replay(workload("fragmenter")).firstFailures;
  expect(first.bytesInUse + first.requestedBytes).toBeLessThan(first.poolBytes / 2);
});

test.each([
  ["uniform", (1000 + 1e6) / 2],
  ["log-uniform", (1e6 - 1000) / Math.log(1000)],
  ["powers-of-two", (2 ** 20 - 2 ** 10) / 10],
  ["bimodal", 0.9 * 1500 + 0.1 * 750_250],
])("%s sizes stay in range and have the right mean", (sizes, expected) => {
  const bytes = eventsIn("random", { sizes, minSize: 1000, maxSize: 1e6 }).flatMap(
    (event) => event.bytes ?? [],
  );
  expect(Math.min(...bytes)).toBeGreaterThanOrEqual(1000);
  expect(Math.max(...bytes)).toBeLessThanOrEqual(1e6);
  expect(mean(bytes) / expected).toBeCloseTo(1, 1);
});

test.each(["exponential", "uniform", "fixed", "bimodal"])("%s lifetimes keep about 50 live", (lifetimes) => {
  let live = 0;
  const counts = eventsIn("random", { lifetimes, live: 50, events: 100_000 }).map(({ kind }) => {
    live += kind === "alloc" ? 1 : -1;
    return live;
  });
  expect(mean(counts) / 50).toBeCloseTo(1, 1);
});

test("exponential draws have the tail e^-x", () => {
  const random = new RandomSource("1");
  const draws = Array.from({ length: 50_000 }, () => random.exponential());
  for (const x of [0.5, 1, 2.5]) expect(mean(draws.map((draw) => +(draw > x)))).toBeCloseTo(Math.exp(-x), 2);
});

test("no workload uses a function whose result varies by engine", () => {
  const folder = join(root, "src/workloads");
  for (const file of readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".ts"))) {
    expect(readFileSync(join(folder, file), "utf8")).not.toMatch(
      /Math\.(pow|exp|log\w*|sin|cos|cbrt|random)\(/,
    );
  }
});

test.each([
  ["nonesuch", {}],
  ["random", { live: 0 }],
  ["random", { sizes: "normal" }],
  ["random", { minSize: 9, maxSize: 8 }],
  ["random", { sizes: "powers-of-two", minSize: 5, maxSize: 7 }],
  ["stack", { depth: 3 }],
  ["queue", { events: -1 }],
])("%s refuses %j", (name, options) => expect(() => workload(name, options)).toThrow(BfcError));
