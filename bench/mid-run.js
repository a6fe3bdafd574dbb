// How well a layout that is inferred in mid-run predicts, and what it costs.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BfcAllocator, findLimits, readTraces, replay } from "bfc-sim";
import { build } from "rolldown";
import { cutText, peakFrom, rowsOf } from "../test/support/cuts.js";
import { inRoot, realProfile, recordingPath, report, reportTimes, scratch, seconds } from "./measure.js";

const RECORDINGS = ["mlp", "unet", "unet-coalescing", "transformer", "resnet50"].filter((name) =>
  existsSync(recordingPath(name)),
);
const SHARES = [0.2, 0.35, 0.5, 0.65, 0.8];
const LIMIT = 16 * 2 ** 30;

const read = async (text) => (await readTraces(Buffer.from(text)))[0];
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** The same requests, with the addresses that a preallocated pool gives them. */
function preallocated(rows) {
  const allocator = new BfcAllocator({ limit: LIMIT, allowGrowth: false });
  const addresses = new Map();
  return rows.map((row) => {
    if (row.event === "free") {
      allocator.free(addresses.get(row.id));
      return row;
    }
    const address = allocator.allocate(row.bytes);
    addresses.set(row.id, address);
    return { ...row, address, chunk_bytes: allocator.allocatedSize(address) };
  });
}

/** Each recording as it ran, with growth, and as it would run preallocated. The cuts fall after it first nears its peak. */
async function* runs(allowGrowth) {
  for (const name of RECORDINGS) {
    const [whole] = await readTraces(readFileSync(recordingPath(name)));
    const rows = allowGrowth ? rowsOf(whole) : preallocated(rowsOf(whole));
    const peak = peakFrom(rows, 0);
    let inUse = 0;
    const busy = rows.findIndex(({ event, id, chunk_bytes: size }) => {
      inUse += event === "alloc" ? size : -rows[id].chunk_bytes;
      return inUse > peak / 2;
    });
    const cuts = SHARES.map((share) => Math.floor(busy + share * (rows.length - busy)));
    yield { rows, cuts, peak, header: { limit: LIMIT, growth: allowGrowth, gc: false } };
  }
}

async function prediction(allowGrowth) {
  const scores = [];
  for await (const { rows, cuts, header } of runs(allowGrowth)) {
    for (const from of cuts) {
      const half = Math.floor((from + rows.length) / 2);
      const [seen, all] = [
        await read(cutText(rows, header, from, half)),
        await read(cutText(rows, header, from)),
      ];
      const [first, both] = [
        replay(seen).fidelity,
        replay({ ...seen, events: all.events, batches: all.batches }).fidelity,
      ];
      scores.push((both.matched - first.matched) / (both.compared - first.compared));
    }
  }
  const exact = scores.filter((score) => score === 1).length;
  const text = `${percent(mean(scores))} of addresses; all of them in ${exact} of ${scores.length} cuts`;
  report(`Predict the second half, ${allowGrowth ? "growth" : "preallocated"}`, text, "", "", "none", true);
}

async function fitError(allowGrowth) {
  const safeLimit = (trace) =>
    findLimits(trace, { budget: 2e7 }).recommended[allowGrowth ? "growth" : "preallocated"];
  const [guessed, inferred] = [[], []];
  for await (const { rows, cuts, peak, header } of runs(allowGrowth)) {
    const truth = safeLimit(await read([header, ...rows].map((row) => JSON.stringify(row)).join("\n")));
    // A cut that has lost the peak cannot know of it, whatever its layout.
    for (const from of cuts.filter((cut) => peakFrom(rows, cut) > 0.95 * peak)) {
      const trace = await read(cutText(rows, header, from));
      guessed.push(safeLimit({ ...trace, start: { ...trace.start, layout: undefined } }) / truth - 1);
      // With growth `fit` guesses, as an inferred layout could only say that the run needs the pool that it had.
      inferred.push((allowGrowth ? trace.start.layout.peakPoolBytes : safeLimit(trace)) / truth - 1);
    }
  }
  const text = (errors) =>
    `${percent(mean(errors.map(Math.abs)))} on average, from ${percent(Math.min(...errors))} to ${percent(Math.max(...errors))}`;
  const work = `\`fit\` on ${guessed.length} cuts, ${allowGrowth ? "growth" : "preallocated"}`;
  report(work, `inferred: ${text(inferred)}`, `guessed: ${text(guessed)}`, "", "none", true);
}

/** The library infers a layout as it reads, so this bundles that step alone in order to time it. */
async function cost() {
  const file = join(scratch, "infer-start.mjs");
  await build({ input: inRoot("src/families/bfc/inference/layout/infer-start.ts"), output: { file } });
  const { inferStart } = await import(file);
  const { name, path } = realProfile();
  const start = performance.now();
  const [whole] = await readTraces(readFileSync(path));
  const reading = (performance.now() - start) / 1000;
  const text = cutText(rowsOf(whole), { limit: LIMIT }, 1000);
  const trace = await read(text);
  // Both are first runs, as they are in a command.
  reportTimes(
    `Infer the layout of \`${name}\`, against reading its profile`,
    [seconds(() => inferStart(trace)), reading],
    0.5,
  );
}

export const rows = {
  "mid-run-cost": cost,
  "mid-run-prediction": () => prediction(true).then(() => prediction(false)),
  "mid-run-fit": () => fitError(true).then(() => fitError(false)),
};
