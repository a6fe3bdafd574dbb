// How the workloads made from shapes compare with recordings of the same models. Nothing here is timed.
import { existsSync, readFileSync } from "node:fs";
import { readTraces, workload } from "bfc-sim";
import { recordingPath, report } from "./measure.js";

const KiB = 1024;

function profileOf(trace) {
  const live = [];
  const sizes = [];
  let [now, peak] = [0, 0];
  for (const { length, kind, slot, bytes } of trace.batches()) {
    for (let at = 0; at < length; at++) {
      if (kind[at] === 0) sizes.push(bytes[at]);
      if (kind[at] === 0) live[slot[at]] = bytes[at];
      now += kind[at] === 0 ? bytes[at] : -live[slot[at]];
      peak = Math.max(peak, now);
    }
  }
  const large = sizes.filter((size) => size >= KiB).sort((a, b) => a - b);
  const quantile = (share) => (large[Math.floor((large.length - 1) * share)] / KiB).toFixed(0);
  const small = Math.round(100 * (1 - large.length / sizes.length));
  const text = `peak ${peak}; ${sizes.length} requests, ${small}% under 1 KiB; others' quartiles and largest ${[0.25, 0.5, 0.75, 1].map(quantile).join(", ")} KiB`;
  return { peak, text };
}

async function compare(name, steps) {
  if (!existsSync(recordingPath(name))) return console.error(`The ${name} recording is not at hand.`);
  const real = profileOf((await readTraces(readFileSync(recordingPath(name))))[0]);
  const made = profileOf(workload(name, { steps }));
  const ratio = made.peak / real.peak;
  report(
    `\`${name}\``,
    made.text,
    real.text,
    `${ratio.toFixed(3)}×`,
    "within 25%",
    Math.abs(ratio - 1) <= 0.25,
  );
}

export const rows = {
  "realism-mlp": () => compare("mlp", 5),
  "realism-transformer": () => compare("transformer", 12),
};
