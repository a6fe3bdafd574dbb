import { KiB, MiB } from "../base/units.js";
import { count, defineWorkload, size } from "./definition.js";
import { checkSizeRange, SIZE_PARAMETERS, sizeDistribution } from "./size-distribution.js";

export const leak = defineWorkload({
  about: "a training loop that keeps one tensor from every step, until memory runs out",
  parameters: {
    depth: count(24, 100_000, "activations in a step"),
    leak: size(12 * MiB, "the bytes kept from each step"),
  },
  *generate(out, random, values) {
    const sizes = Array.from({ length: values.depth }, random.logUniform(64 * KiB, 128 * MiB));
    const ops = sizes.map((_, layer) => out.labels.internText(`layer_${layer}/forward`));
    const leakOp = out.labels.internText("history/append");
    for (let stepId = 1; ; stepId++) {
      const step = out.labels.internStep(stepId);
      const activations = sizes.map((bytes, layer) => out.allocate(bytes, ops[layer], step));
      out.allocate(values.leak, leakOp, step);
      for (const slot of activations.reverse()) out.free(slot);
      yield;
    }
  },
});

export const streams = defineWorkload({
  about: "several streams under the timing counter; all but the first may reuse only what is safely freed",
  parameters: {
    ...SIZE_PARAMETERS,
    streams: count(3, 1000, "streams"),
    live: count(64, 100_000, "allocations live at once on each stream"),
    lag: count(32, 1e9, "how many later frees a freed chunk waits for before it may merge"),
  },
  facts: { settings: { timingCounter: true } },
  check: checkSizeRange,
  *generate(out, random, values) {
    const nextSize = sizeDistribution(random, values);
    const all = Array.from({ length: values.streams }, (_, stream) => ({
      op: out.labels.internText(`stream_${stream}`),
      live: [] as number[],
    }));
    let frees = 0;
    let frontier = 0;
    for (;;) {
      const stream = random.below(all.length);
      const { op, live } = all[stream];
      const position = live.length < values.live ? live.length : random.below(live.length);
      if (position < live.length) {
        out.free(live[position]);
        frees++;
      }
      if (frees - values.lag > frontier && random.chance(0.25)) {
        frontier = frees - values.lag;
        out.frontier(frontier);
      }
      live[position] = out.allocate(nextSize(), op);
      if (stream > 0) out.setNumber("freedBefore", Math.max(1, frontier));
      yield;
    }
  },
});
