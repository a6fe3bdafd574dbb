// Events a second, beside TensorFlow's C++ allocator on the same events.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { BfcAllocator, readTraces, replay } from "bfc-sim";
import { runOracle, scriptOfTrace } from "../test/oracle/oracle.js";
import { makeScript } from "../test/oracle/scripts.js";
import { alternate, fastest, realProfile, reportRates } from "./measure.js";

const EVENTS = 2_000_000;
const ROUNDS = 3;

export async function synthetic(kind) {
  const script = makeScript(kind, EVENTS);
  const csv = script
    .replace(/^config.*/, "event,id,bytes")
    .replace(/^a (\d+) (\d+)$/gm, "alloc,$1,$2")
    .replace(/^f (\d+)$/gm, "free,$1,");
  const [trace] = await readTraces(Buffer.from(csv));
  return {
    name: kind,
    trace,
    script,
    options: { limit: 2 ** 34, allowGrowth: false, garbageCollection: false },
  };
}

async function recorded() {
  const { name, path } = realProfile();
  const [trace] = await readTraces(readFileSync(path));
  // Naming a direction puts the regions where the oracle's device puts them.
  const options = { ...trace.settings, garbageCollection: false, regions: "up" };
  return {
    name,
    trace,
    script: scriptOfTrace(trace, `limit=${options.limit} growth=${+options.allowGrowth}`),
    options,
  };
}

function byReplay({ trace, options }, observer) {
  replay(trace, { ...options, observer });
}

function byAddress({ trace, options }, observer) {
  const allocator = new BfcAllocator({ ...options, observer });
  const batches = [...trace.batches()];
  const live = new Float64Array(batches.at(-1).slotCount);
  for (const batch of batches) playBatch(allocator, batch, live);
}

function playBatch(allocator, { length, kind, slot, bytes }, live) {
  for (let at = 0; at < length; at++) {
    if (kind[at] === 0) live[slot[at]] = allocator.allocate(bytes[at]);
    else allocator.free(live[slot[at]]);
  }
}

function checkAddresses(work, play) {
  const ours = [];
  play(work, { onAllocate: (address) => ours.push(address) });
  const theirs = [...runOracle(work.script).stdout.matchAll(/^a \d+ (\d+)/gm)].map((match) =>
    Number(match[1]),
  );
  assert.ok(
    ours.length === theirs.length && ours.every((address, at) => address === theirs[at]),
    "addresses differ",
  );
}

function compare(label, work, play, target) {
  const { events } = work.trace;
  const passes = Math.max(3, Math.ceil(EVENTS / events));
  const [ours, theirs] = alternate(
    ROUNDS,
    () => fastest(passes, () => play(work, null)),
    () => JSON.parse(runOracle(work.script, { args: ["--bench", String(passes)] }).stdout).seconds,
  );
  // Afterwards, as an observer would slow the timed code for good. Nothing is reported unless it passes.
  checkAddresses(work, play);
  reportRates(`${label}, \`${work.name}\``, events, [ours, theirs], target);
}

export const rows = {
  "replay-training": async () => compare("`replay()`", await synthetic("training"), byReplay, 3),
  "replay-churn": async () => compare("`replay()`", await synthetic("churn"), byReplay, 3),
  "replay-recording": async () => compare("`replay()`", await recorded(), byReplay, 3),
  "replay-holes": async () => compare("`replay()`", await synthetic("holes"), byReplay, 2),
  "address-training": async () => compare("by address", await synthetic("training"), byAddress, 1.5),
  "address-churn": async () => compare("by address", await synthetic("churn"), byAddress, 1.5),
};
