import { KiB, MiB } from "../base/units.js";
import { count, defineWorkload } from "./definition.js";

export const training = defineWorkload({
  about: "layers of random sizes: weights that stay, activations freed in reverse, and a varying batch",
  parameters: {
    depth: count(200, 100_000, "layers"),
    batch: count(128, 1_000_000, "the largest batch; each step takes from an eighth of it to all"),
  },
  *generate(out, random, { depth, batch }) {
    const weightBytes = random.logUniform(KiB, 8 * MiB);
    const bytesPerExample = random.logUniform(KiB, 512 * KiB);
    const scratchBytes = random.logUniform(4, MiB);
    const layers = Array.from({ length: depth }, (_, index) => ({
      weights: weightBytes(),
      perExample: bytesPerExample(),
      weightsOp: out.labels.internText(`layer_${index}/weights`),
      forwardOp: out.labels.internText(`layer_${index}/forward`),
      backwardOp: out.labels.internText(`gradients/layer_${index}`),
    }));
    for (const layer of layers) out.allocate(layer.weights, layer.weightsOp, out.labels.internStep(0));

    for (let stepId = 1; ; stepId++) {
      const step = out.labels.internStep(stepId);
      const examples = random.between(Math.ceil(batch / 8), batch);
      const activations = layers.map(({ perExample, forwardOp }) => {
        const scratch = out.allocate(scratchBytes(), forwardOp, step);
        const activation = out.allocate(perExample * examples, forwardOp, step);
        out.free(scratch);
        return activation;
      });
      const gradients: number[] = [];
      for (let index = depth - 1; index >= 0; index--) {
        const { perExample, weights, backwardOp } = layers[index];
        const delta = out.allocate(perExample * examples, backwardOp, step);
        gradients.push(out.allocate(weights, backwardOp, step));
        out.free(activations[index]);
        out.free(delta);
      }
      for (const gradient of gradients) out.free(gradient);
      yield;
    }
  },
});
