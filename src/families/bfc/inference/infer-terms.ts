import { NONE } from "../../../allocator/chunks.js";
import { ENGINE } from "../../../allocator/engine.js";
import { MIN_CHUNK_SIZE, roundUp } from "../../../allocator/sizes.js";
import { ORDINARY, type Terms, termsOf } from "../../../allocator/xla/rules.js";
import { FAILED_ALLOC } from "../../../model/events.js";
import type { Trace } from "../../../model/trace.js";
import type { Settings } from "../../settings.js";
import { Simulation } from "../replayer/simulation.js";
import { CUDA_GRAIN } from "../settings/table.js";

/** A trace whose requests have been given the terms that explain their addresses, and how many needed any. */
export interface Termed {
  trace: Trace;
  special: number;
}

const ALIGNMENTS = [CUDA_GRAIN, ...Array.from({ length: 23 }, (_, power) => MIN_CHUNK_SIZE * 2 ** power)];
/** Likeliest first. JAX aligns collective buffers, and no others. */
const SPECIAL_TERMS = [true, false].flatMap((collective) =>
  ALIGNMENTS.map((alignment) => termsOf(alignment, collective)),
);

function hasTerms(trace: Trace): boolean {
  return [...trace.batches()].some(({ alignment, collective }) => alignment ?? collective);
}

/** A profile records no ends and no alignments, so this replays it, and asks of each request which would put it where it went. */
export function withTerms(recorded: Trace, settings: Settings): Termed {
  if (hasTerms(recorded)) return { trace: recorded, special: 0 };
  const batches = Array.from(recorded.batches(), (batch) => batch.slice(0, batch.length));
  const trace = { ...recorded, batches: () => batches };
  const simulation = new Simulation(trace, settings, { followsRecording: true });
  const engine = simulation[ENGINE];
  // The first request can be placed only in a pool that is there.
  const primer = engine.ends && engine.pool.bytes === 0 ? engine.allocate(1, 0, 0, 0) : NONE;
  if (primer !== NONE) engine.free(primer);
  const choices = SPECIAL_TERMS.filter(({ collective }) => engine.ends || !collective);

  let [event, special] = [0, 0];
  for (const batch of batches) {
    for (let index = 0; index < batch.length && !simulation.hasDiffered; index++, event++) {
      const rounded = roundUp(batch.bytes[index]);
      if (rounded === 0) continue;
      simulation.run(event);
      const [address, size] = [batch.number("address", index), batch.number("chunkBytes", index)];
      const explains = (terms: Terms): boolean => {
        const part = engine.preview(terms, rounded);
        return batch.kind[index] === FAILED_ALLOC
          ? part === null
          : part?.address === address && part.size === (size ?? part.size);
      };
      const terms = explains(ORDINARY) ? undefined : choices.find(explains);
      if (!terms) continue;
      special++;
      for (const [column, value] of [
        ["alignment", terms.alignment > MIN_CHUNK_SIZE && terms.alignment],
        ["collective", terms.collective],
      ] as const) {
        if (!value) continue;
        batch[column] ??= new Float64Array(batch.length).fill(Number.NaN);
        batch[column][index] = Number(value);
      }
    }
  }
  return { trace, special };
}
