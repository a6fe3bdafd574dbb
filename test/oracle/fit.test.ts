import { readFileSync } from "node:fs";
import { findLimits, readTraces, workload } from "bfc-sim";
import { expect, test } from "vitest";
import { example } from "../support/files.js";
import { runOracle, scriptOfTrace } from "./oracle.js";

const TRACES = {
  unet: async () => (await readTraces(readFileSync(example("unet.xplane.pb.gz"))))[0],
  random: () => workload("random", { events: 3000, live: 30 }),
  training: () => workload("training", { events: 3000, depth: 12, batch: 32 }),
};

test.each(
  Object.keys(TRACES).flatMap((name) => [
    [name, false],
    [name, true],
  ]),
)(
  "TensorFlow runs %s at both limits and fails 256 bytes below each, with collection %s",
  async (name, garbageCollection) => {
    const trace = await TRACES[name]();
    const found = findLimits(trace, { garbageCollection });
    for (const [mode, settings] of Object.entries({
      preallocated: "growth=0",
      growth: "growth=1",
      growthOtherDirection: "growth=1 down=1",
    })) {
      const fits = (limit) =>
        !/^a \d+ 0 0$/m.test(
          runOracle(scriptOfTrace(trace, `limit=${limit} gc=${+garbageCollection} ${settings}`)).stdout,
        );
      const { smallestLimit, safeLimit } = found[mode];
      expect([smallestLimit, safeLimit, smallestLimit - 256, safeLimit - 256].map(fits)).toEqual([
        true,
        true,
        false,
        false,
      ]);
    }
  },
);
