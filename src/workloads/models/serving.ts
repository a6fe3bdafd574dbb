import { count, defineWorkload } from "../definition.js";
import { allocateTensor, DATA_TYPE } from "./tensors.js";

/** A cache grows by so many tokens at a time. */
const CACHE_BLOCK = 16;

interface Request {
  tokens: number;
  endsAt: number;
  /** The slot of each layer's keys and values. */
  caches: number[];
}

export const serving = defineWorkload({
  about: "a language model serving concurrent requests, whose caches grow until each one ends",
  parameters: {
    batch: count(16, 4096, "requests at once"),
    depth: count(12, 200, "layers"),
    width: count(768, 2 ** 20, "the model's width"),
    sequence: count(1024, 2 ** 20, "the most tokens in a request"),
    dtype: DATA_TYPE,
  },
  *generate(out, random, { batch, depth, width, sequence, dtype }) {
    let step = out.labels.internStep(0);
    const allocate = (op: string, ...shape: number[]): number =>
      allocateTensor(out, { shape, dataType: dtype }, op, step);
    const layers = Array.from({ length: depth }, (_, layer) => `layer_${layer}`);
    for (const layer of layers) {
      allocate(`${layer}/attention/weights`, 4, width, width);
      allocate(`${layer}/feed_forward/weights`, 2, width, 4 * width);
    }
    const cacheFor = (layer: string, tokens: number): number =>
      allocate(`${layer}/kv_cache`, 2, Math.ceil(tokens / CACHE_BLOCK) * CACHE_BLOCK, width);

    const admit = (): Request => {
      const tokens = random.between(1, Math.ceil(sequence / 2));
      const caches = layers.map((layer) => {
        const prompt = allocate(`${layer}/prefill`, tokens, 4 * width);
        const cache = cacheFor(layer, tokens);
        out.free(prompt);
        return cache;
      });
      return { tokens, endsAt: random.between(tokens, sequence), caches };
    };
    const advance = (request: Request): Request => {
      if (request.tokens++ >= request.endsAt) {
        for (const cache of request.caches) out.free(cache);
        return admit();
      }
      if (request.tokens % CACHE_BLOCK !== 1) return request;
      const caches = request.caches.map((old, layer) => {
        const larger = cacheFor(layers[layer], request.tokens);
        out.free(old);
        return larger;
      });
      return { ...request, caches };
    };

    let requests = Array.from({ length: batch }, admit);
    for (let stepId = 1; ; stepId++) {
      step = out.labels.internStep(stepId);
      for (const layer of layers) out.free(allocate(`${layer}/decode`, batch, 4 * width));
      requests = requests.map(advance);
      yield;
    }
  },
});
