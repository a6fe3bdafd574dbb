// Scripts for the oracle. README.md gives their format.
const KiB = 1024;
const MiB = KiB ** 2;
const GiB = KiB ** 3;

function scriptTools(seed) {
  let state = seed * 2654435761 + 1;
  function uniform() {
    state = (state + 0x6d2b79f5) | 0;
    let t = Math.imul(state ^ (state >>> 15), state | 1);
    t ^= t + Math.imul(t ^ (t >>> 7), t | 61);
    return ((t ^ (t >>> 14)) >>> 0) / 2 ** 32;
  }
  const below = (n) => Math.floor(uniform() * n);
  const lines = [];
  let nextId = 0;
  return {
    lines,
    uniform,
    below,
    chance: (p) => uniform() < p,
    pick: (options) => options[below(options.length)],
    logUniform: (low, high) => Math.floor(low * (high / low) ** uniform()),
    allocate(bytes, fields = "") {
      lines.push(`a ${nextId} ${bytes}${fields}`);
      return nextId++;
    },
    free: (id) => lines.push(`f ${id}`),
    takeRandom(ids) {
      const index = below(ids.length);
      const id = ids[index];
      ids[index] = ids.at(-1);
      ids.pop();
      return id;
    },
  };
}

// Events near the limit, under a random mix of every option: a few hundred, or for every tenth
// seed enough to wrap the history ring.
function random(seed) {
  const { lines, allocate, free, takeRandom, uniform, below, chance, pick, logUniform } = scriptTools(seed);
  const limit = logUniform(64 * KiB, 4 * GiB);
  const timing = chance(0.3);
  const collect = !timing && chance(0.55); // TensorFlow 2.19 can crash with both on.
  const coalesce = chance(0.3);
  // A device smaller than the limit makes the allocator back off. TensorFlow 2.19 then hangs on
  // requests up to 2560 bytes, and after some forty rounds of collection, so both are avoided.
  const long = seed % 10 === 0;
  const device = !(long && collect) && chance(0.3) ? Math.floor(limit * (0.4 + 0.55 * uniform())) : 0;
  lines.push(
    `config limit=${limit} growth=${+chance(0.7)} gc=${+collect} timing=${+timing}` +
      ` fraction=${pick([0, 0, 0, 0.001, 0.01, 0.1])} coalesce=${+coalesce}` +
      ` gap=${pick(coalesce ? [0, 0, 0, 4096] : [0, 4096, 2 * MiB])} down=${+chance(0.3)}` +
      (device ? ` device=${device}` : ""),
  );
  const smallest = device ? 2561 : 1;
  const common = Array.from({ length: 4 }, () => logUniform(smallest, limit / 8));
  const live = [];
  let frees = 0;
  const count = (long ? 9000 : 100) + below(400);
  for (let event = 0; event < count; event++) {
    const filling = Math.floor(event / 60) % 2 === 0;
    if (live.length && chance(filling ? 0.3 : 0.7)) {
      free(takeRandom(live));
      frees++;
    } else {
      const bytes = chance(0.01)
        ? 0
        : chance(0.4)
          ? pick(common)
          : logUniform(smallest, limit / pick([1, 4, 16]));
      const before = timing && frees && chance(0.3) ? ` before=${1 + below(frees)}` : "";
      const op = chance(0.9)
        ? ` op=${pick(["conv", "matmul", "relu", "grad/añadir"])} step=${event >> 6}`
        : "";
      live.push(allocate(bytes, before + op));
    }
    if (timing && chance(0.1)) lines.push(`frontier ${below(frees + 2)}`);
    if (chance(0.003)) lines.push("clear");
    if (chance(1.5 / count)) lines.push("stats", "dump");
  }
  lines.push("stats", "dump");
  return lines;
}

// Weights that stay, activations freed in reverse order, scratch space, and a varying batch.
function training(events) {
  const { lines, allocate, free, below, logUniform } = scriptTools(1);
  lines.push(`config limit=${16 * GiB} growth=0`);
  const layers = Array.from({ length: 200 }, () => ({
    weights: logUniform(KiB, 8 * MiB),
    activation: logUniform(KiB, 512 * KiB),
  }));
  for (const layer of layers) allocate(layer.weights);
  while (lines.length < events) {
    const batch = 16 + below(112);
    const activations = layers.map((layer) => {
      const scratch = allocate(logUniform(4, MiB));
      const activation = allocate(layer.activation * batch);
      free(scratch);
      return activation;
    });
    const gradients = layers.toReversed().map((layer) => {
      const delta = allocate(layer.activation * batch);
      const gradient = allocate(layer.weights);
      free(activations.pop());
      free(delta);
      return gradient;
    });
    gradients.forEach(free);
  }
  return lines;
}

// 50,000 live blocks of every size, freed in random order.
function churn(events) {
  const { lines, allocate, free, takeRandom, logUniform } = scriptTools(1);
  lines.push(`config limit=${16 * GiB} growth=0`);
  const live = [];
  while (lines.length < events) {
    if (live.length >= 50_000) free(takeRandom(live));
    live.push(allocate(logUniform(1, MiB)));
  }
  return lines;
}

// Up to events/8 holes of one size that cannot merge: the worst case for a bin.
function holes(events) {
  const { lines, allocate, free, takeRandom } = scriptTools(1);
  lines.push(`config limit=${16 * GiB} growth=0`);
  const blocks = [];
  for (let pair = 0; pair < events / 8; pair++) {
    blocks.push(allocate(KiB));
    allocate(256);
  }
  const count = blocks.length;
  while (lines.length < events) {
    while (blocks.length) free(takeRandom(blocks));
    while (blocks.length < count) blocks.push(allocate(KiB));
  }
  return lines;
}

// A tiny pool, a few sizes and a slow frontier: ties, forced merges and queue entries that outlive their chunks.
function crowded(seed) {
  const { lines, allocate, free, takeRandom, below, chance, pick } = scriptTools(seed);
  lines.push(`config limit=${256 * (16 + below(200))} timing=${+chance(0.85)} base=${0x7f0000000040}`);
  const live = [];
  const frontierRate = pick([0, 0.02, 0.2]);
  let frees = 0;
  for (let event = 0; event < 600; event++) {
    if (live.length && chance(Math.floor(event / 25) % 2 ? 0.75 : 0.25)) {
      free(takeRandom(live));
      frees++;
    } else {
      const before = chance(0.2) ? ` before=${1 + below(frees)}` : "";
      live.push(
        allocate(pick([1, 256, 512, 700, 1024, 3000, 9000]), `${before} op=op${event} step=${event}`),
      );
    }
    if (chance(frontierRate)) lines.push(`frontier ${frees + 1 - below(Math.min(frees, 12))}`);
    if (chance(0.01)) lines.push("dump");
  }
  lines.push("stats", "dump");
  return lines;
}

const KINDS = { random, crowded, training, churn, holes };

/** `random` and `crowded` take a seed; `training`, `churn` and `holes` take a number of events. */
export function makeScript(kind, argument) {
  return `${KINDS[kind](argument).join("\n")}\n`;
}
