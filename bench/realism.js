// How the workloads made from shapes compare with recordings of the same models. Nothing here is timed.
import { existsSync, readFileSync } from "node:fs";
import { findLimits, readTraces, workload } from "bfc-sim";
import { recordingPath, report } from "./measure.js";

const SEEDS = Array.from({ length: 20 }, (_, at) => at + 1);

/** The lower bound in MiB, and how far above it each safe limit lies, in percent. */
function figuresOf(trace) {
  const { preallocated, recommended } = findLimits(trace, { preset: "tf-gpu" });
  const above = (limit) => 100 * (limit / preallocated.lowerBound - 1);
  return {
    "lower bound, MiB": preallocated.lowerBound / 2 ** 20,
    "preallocated, %": above(recommended.preallocated),
    "growth, %": above(recommended.growth),
  };
}

async function compare(name, steps) {
  if (!existsSync(recordingPath(name))) return console.error(`The ${name} recording is not at hand.`);
  const real = figuresOf((await readTraces(readFileSync(recordingPath(name))))[0]);
  const made = SEEDS.map((seed) => figuresOf(workload(name, { steps, seed })));
  for (const [figure, recorded] of Object.entries(real)) {
    const [least, most] = [Math.min, Math.max].map((pick) => pick(...made.map((each) => each[figure])));
    const range = `${least.toFixed(1)} to ${most.toFixed(1)}`;
    report(
      `\`${name}\`, ${figure}`,
      range,
      recorded.toFixed(1),
      "",
      "within the range",
      least <= recorded && recorded <= most,
    );
  }
}

export const rows = {
  "realism-mlp": () => compare("mlp", 5),
  "realism-transformer": () => compare("transformer", 12),
};
