import { createTrace, inspect } from "bfc-sim";
import fc from "fast-check";
import seedrandom from "seedrandom";
import { expect, test } from "vitest";

const KiB = 2 ** 10;

/** The ways in which a job may differ, whatever it keeps. */
const shapes = fc.record({
  seed: fc.nat(),
  steps: fc.integer({ min: 24, max: 80 }),
  layers: fc.integer({ min: 1, max: 8 }),
  trains: fc.boolean(),
  isRagged: fc.boolean(),
  isNamed: fc.boolean(),
  shutsDown: fc.boolean(),
});

/** Runs a made-up model. After each step, `after` gets the job's hands and the size of its output. */
async function jobOf({ seed, steps, layers, trains, isRagged, isNamed, shutsDown }, after) {
  const [random, rows, live] = [seedrandom(String(seed)), [], new Set()];
  const alloc = (op, bytes) => {
    live.add(rows.length);
    return rows.push({ event: "alloc", id: rows.length, bytes, op: isNamed ? op : undefined }) - 1;
  };
  const free = (id) => live.delete(id) && rows.push({ event: "free", id });
  const each = Array.from({ length: layers }, (_, layer) => layer);
  for (const layer of each) {
    const draft = alloc("random", (layer + 1) * 900 * KiB);
    alloc("variable", (layer + 1) * 900 * KiB);
    free(draft);
  }
  for (let step = 0; step < steps; step++) {
    const length = isRagged ? 8 + Math.floor(120 * random()) : 64;
    const held = [alloc("input", length * 3 * KiB)];
    for (const layer of each) {
      const scratch = alloc(`layer${layer}/matmul`, length * 70 * KiB);
      held.push(alloc(`layer${layer}/relu`, length * 17 * KiB));
      free(scratch);
      if (!trains) free(held.shift());
    }
    after({ alloc, free, random, step, bytes: length * 10 * KiB });
    for (const id of held.reverse()) {
      const gradient = trains && alloc("gradient", length * 19 * KiB);
      for (const done of [id, gradient]) free(done);
    }
  }
  if (shutsDown) for (const id of [...live]) free(id);
  return (await inspect(createTrace(rows, { limit: 2 ** 36 }))).traces[0];
}

const check = (more, holds) =>
  fc.assert(fc.asyncProperty(shapes, more, holds), { numRuns: Number(process.env.FC_RUNS ?? 40) });

test("a job that keeps nothing has a level floor", () =>
  check(fc.constant(0), async (shape) => {
    const { leakCheck } = await jobOf(shape, ({ alloc, free, bytes }) => free(alloc("output", bytes)));
    expect(leakCheck.state).toBe("none");
  }));

test("outputs that are kept at an even pace leak, and are counted", () =>
  check(fc.integer({ min: 1, max: 2 }), async (shape, every) => {
    const { leaks } = await jobOf(shape, ({ alloc, free, step, bytes }) => {
      const id = alloc("output", bytes);
      if (step % every > 0) free(id);
    });
    expect(leaks).toMatchObject([{ op: shape.isNamed ? "output" : null }]);
    if (!shape.isNamed || shape.isRagged) return;
    expect(leaks[0].bytesPerRound).toBe(640 * KiB);
    // The last step's own output may be freed with the rest, as the program ends.
    expect([0, 1]).toContain(leaks[0].chunks - Math.ceil(shape.steps / every));
  }));

test("no floor that rises to the end is none", () =>
  check(fc.constantFrom("at random", "one tensor", "doubling", "queue", "late"), async (shape, how) => {
    const kept = [];
    const { leakCheck } = await jobOf(shape, ({ alloc, free, random, step, bytes }) => {
      const isLate = step === shape.steps - 3;
      if (how === "doubling" && !Number.isInteger(Math.log2(step + 1))) return;
      if (how === "at random" && !isLate && random() > 0.3) return;
      if (how === "late" && step < shape.steps - 5) return;
      const grows = how === "one tensor" || how === "doubling";
      kept.push(alloc("kept", grows ? (step + 1) * 100 * KiB : how === "queue" ? 640 * KiB : bytes));
      if (kept.length > 1 && (grows || (how === "queue" && step % 2))) free(kept.shift());
    });
    expect(leakCheck.state).not.toBe("none");
  }));

test("no window that has turned over, and no list that is emptied, leaks", () =>
  check(fc.tuple(fc.integer({ min: 1, max: 22 }), fc.boolean()), async (shape, [length, empties]) => {
    const kept = [];
    const { leaks } = await jobOf(shape, ({ alloc, free, bytes }) => {
      kept.push(alloc("output", bytes));
      if (kept.length > length) for (const id of kept.splice(0, empties ? length : 1)) free(id);
    });
    expect(leaks).toEqual([]);
  }));
