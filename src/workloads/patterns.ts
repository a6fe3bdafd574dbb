import { GiB, KiB } from "../base/units.js";
import { choice, count, defineWorkload, size } from "./definition.js";
import type { RandomSource } from "./random-source.js";
import { checkSizeRange, SIZE_PARAMETERS, sizeDistribution } from "./size-distribution.js";

const LIVE = count(1000, 4_000_000, "about how many allocations are live at once");

/** Lifetimes are counted in allocations, so the mean lifetime is also the mean number live. */
function lifetimeDistribution(random: RandomSource, name: string, mean: number): () => number {
  switch (name) {
    case "uniform":
      return () => random.between(1, 2 * mean - 1);
    case "fixed":
      return () => mean;
    case "bimodal":
      // Nine in ten are temporaries, which live a ninetieth as long as the rest.
      return () => 1 + Math.floor(random.exponential() * mean * (random.chance(0.9) ? 0.1 : 9.1));
    default:
      return () => 1 + Math.floor(random.exponential() * mean);
  }
}

export const random = defineWorkload({
  about: "independent requests with random sizes and lifetimes",
  parameters: {
    ...SIZE_PARAMETERS,
    lifetimes: choice(["exponential", "uniform", "fixed", "bimodal"], "how lifetimes are spread"),
    live: LIVE,
  },
  check: checkSizeRange,
  *generate(out, source, values) {
    const nextSize = sizeDistribution(source, values);
    const nextLifetime = lifetimeDistribution(source, values.lifetimes, values.live);
    const op = out.labels.internText("random");
    const dueAt = new Map<number, number[]>();
    for (let now = 0; ; now++) {
      for (const slot of dueAt.get(now) ?? []) out.free(slot);
      dueAt.delete(now);
      const slot = out.allocate(nextSize(), op);
      const due = now + nextLifetime();
      if (!dueAt.get(due)?.push(slot)) dueAt.set(due, [slot]);
      yield;
    }
  },
});

export const stack = defineWorkload({
  about: "last in, first out, rising and falling to random depths",
  parameters: { ...SIZE_PARAMETERS, live: count(1000, LIVE.max, "the most allocations live at once") },
  check: checkSizeRange,
  *generate(out, source, values) {
    const nextSize = sizeDistribution(source, values);
    const op = out.labels.internText("push");
    const slots: number[] = [];
    for (;;) {
      const depth = source.between(0, values.live);
      while (slots.length < depth) slots.push(out.allocate(nextSize(), op));
      for (const slot of slots.splice(depth).reverse()) out.free(slot);
      yield;
    }
  },
});

export const queue = defineWorkload({
  about: "first in, first out, like a prefetch buffer",
  parameters: { ...SIZE_PARAMETERS, live: LIVE },
  check: checkSizeRange,
  *generate(out, source, values) {
    const nextSize = sizeDistribution(source, values);
    const op = out.labels.internText("enqueue");
    const ring: number[] = [];
    for (let position = 0; ; position = (position + 1) % values.live) {
      if (position < ring.length) out.free(ring[position]);
      ring[position] = out.allocate(nextSize(), op);
      yield;
    }
  },
});

const KEEP_ONE_IN = 8;
const MAX_ROUND_BLOCKS = 32_768;

export const fragmenter = defineWorkload({
  about: "keeps one block in eight, then asks for blocks just too large for the holes",
  parameters: { volume: size(6 * GiB, "the bytes that each round allocates") },
  *generate(out, source, { volume }) {
    for (let cycle = 0; ; cycle++) {
      const step = out.labels.internStep(cycle);
      const kept: number[] = [];
      let bytes = Math.max(KiB / 4, Math.ceil((volume / MAX_ROUND_BLOCKS) * (1 + source.uniform())));
      for (let round = 0; round === 0 || bytes * KEEP_ONE_IN <= volume; round++, bytes *= KEEP_ONE_IN) {
        const op = out.labels.internText(`round_${round}`);
        const slots = Array.from({ length: Math.ceil(volume / bytes) }, () => out.allocate(bytes, op, step));
        slots.forEach((slot, index) => {
          if (index % KEEP_ONE_IN === KEEP_ONE_IN - 1) kept.push(slot);
          else out.free(slot);
        });
        yield;
      }
      for (const slot of kept) out.free(slot);
    }
  },
});
