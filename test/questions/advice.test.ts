import { join } from "node:path";
import { replay } from "bfc-sim";
import fc from "fast-check";
import { expect, test } from "vitest";
import { sizeTraces } from "../../src/questions/fit/advice.js";
import { findRemedies } from "../../src/questions/inspect/remedies.js";
import { cli, corpus, example, fixture, hasCorpus, job, traceOf } from "../support/files.js";
import { settingsOfLines, UNTOUCHED } from "../support/pasted-lines.js";
import { csvOfSteps, smallSteps } from "../support/small-traces.js";

const MiB = 2 ** 20;
const GPU_SETTING = /TF_FORCE_GPU|TF_ENABLE_GPU|TF_GPU_ALLOCATOR|memory_limit|internal_frag|XLA_/;
const whole = job("eval-larger-batch/whole.xplane.pb.gz");

test("a CPU job that finishes in 190 MiB and dies in 189 is told 190, and given a tenth more in its own variable", () => {
  const { json } = cli(["fit", whole, "--json"]);
  expect(json.recommendation).toMatchObject({
    tensorflow: ["export TF_CPU_BFC_MEM_LIMIT_IN_MB=209"],
    changes: { limit: 190 * MiB },
    jax: [],
  });
  expect(json.headline).toMatch(/needs 190 MiB$/);
  const status = (limit) => cli(["replay", whole, "--limit", limit, "--fail-on-oom"]).status;
  expect(["158MiB", "189MiB", "190MiB"].map(status)).toEqual([1, 1, 0]);
});

test.each([
  [
    "TF_CPU_BFC_MEM_LIMIT_IN_MB=209",
    job("eval-larger-batch/oom.log.gz"),
    job("eval-larger-batch/oom.xplane.pb.gz"),
  ],
  ["TF_MKL_ALLOC_MAX_BYTES=", "fit", fixture("recordings/oom-mlp-mkl/profile.xplane.pb.gz")],
])("an allocator of host memory gets %s and nothing for a GPU", (line, ...args) => {
  const { stdout } = cli(args);
  expect(stdout).toContain(`\nexport ${line}`);
  expect(stdout).not.toMatch(GPU_SETTING);
});

test("a way to run that the target lacks is not recommended, and a preset lets the trace stand in", () => {
  const { recommendation, cautions } = cli(["fit", whole, "--no-growth", "--json"]).json;
  expect(recommendation).toEqual(cli(["fit", whole, "--json"]).json.recommendation);
  expect(cautions).toContainEqual(expect.stringContaining("always grows"));
  expect(cli(["fit", whole, "--preset", "jax"]).stdout).toMatch(
    /PREALLOCATE=true\nunset XLA_CLIENT_MEM_FRACTION\nexport XLA_PYTHON_CLIENT_MEM_FRACTION=0\.\d+ /,
  );
});

test("a JAX trace gets JAX's lines only, and never collects", () => {
  const input = "# framework=jax\n# limit=12GiB\nevent,id,bytes\nalloc,a,4GiB\n";
  const { json } = cli(["fit", "-", "--no-growth", "--json"], { input });
  expect(json.settings.garbageCollection).toBe(false);
  expect(json.recommendation).toMatchObject({
    tensorflow: [],
    jax: [
      expect.any(String),
      "unset XLA_CLIENT_MEM_FRACTION",
      // 4,506 MiB of 16,384.
      "export XLA_PYTHON_CLIENT_MEM_FRACTION=0.2751  # if the GPU has 16 GiB",
    ],
  });
  expect(json.cautions.join()).toContain("as XLA compiled them");
});

test.runIf(hasCorpus).each([
  ["jax-gemm", "jax"],
  ["jax-conv-8gpu", "jax"],
  ["tf-bert-gpu", "tensorflow"],
])("the profile %s shows that it is from %s", (name, framework) => {
  const { recommendation } = cli(["fit", join(corpus, `public/profiles/${name}.xplane.pb`), "--json"]).json;
  expect(["jax", "tensorflow"].filter((each) => recommendation[each].length > 0)).toEqual([framework]);
});

test("nothing is offered where the device refused, or where the simulation does not fail", () => {
  const files = [job("growth-refused/trace.csv"), "--oom", job("growth-refused/oom.log")];
  for (const flags of [[], ["--limit", "1GiB"]]) {
    expect(cli(["replay", ...files, ...flags, "--json"]).json.remedies).toMatchObject({
      atSameLimit: [],
      higherLimit: null,
      obstacle: expect.stringContaining("No setting helps"),
    });
  }
  expect(cli(["fit", ...files, "--json"]).json.recommendation).toBeNull();
  expect(cli([job("growth-refused/trace.csv"), job("growth-refused/oom.log")]).stdout).not.toMatch(
    /ALLOW_GROWTH|PREALLOCATE/,
  );
});

test("nothing is offered where the unchanged settings do not fail", async () => {
  const trace = await traceOf("event,id,bytes,failed\nalloc,a,256,true\n");
  expect(findRemedies(trace, {}, 0)).toMatchObject({
    atSameLimit: [],
    higherLimit: null,
    obstacle: expect.stringContaining("do not fail"),
  });
});

test("a limit is advised for every failed request of a run, and for every GPU", async () => {
  const gpu = (number, rows) =>
    traceOf(`# allocator=GPU_${number}_bfc\n# limit=1MiB\nevent,id,bytes,failed\n${rows}`);
  const twice = await gpu(0, "alloc,a,2MiB,true\nalloc,b,3MiB,true\nalloc,c,9MiB,\n");
  expect(findRemedies(twice, {}, 0).higherLimit.changes).toEqual({ limit: 3 * MiB });
  expect(findRemedies(twice, {}, 0, [await gpu(1, "alloc,a,5MiB,\n")]).higherLimit.changes).toEqual({
    limit: 5 * MiB,
  });
});

test("an earlier peak leads, and no limit below it is offered", () => {
  const profile = job("mid-run-after-validation/mid-run.xplane.pb.gz");
  const { json } = cli(["fit", profile, "--json"]);
  expect(json.headline).toContain("at least 111 MiB");
  expect(json.recommendation.title).toContain("may not be enough");
  const limits = [
    ...Object.values(json.recommended),
    json.recommendation.changes.limit,
    ...json.modes.flatMap((mode) => mode.safeSettings?.limit ?? []),
  ];
  expect(Math.min(...limits)).toBeGreaterThanOrEqual(116_398_336);
  expect(cli(["replay", profile, "--limit", "36MiB", "--json"]).json.remedies).toMatchObject({
    atSameLimit: [],
    higherLimit: null,
  });
  expect(cli([profile, "--limit", "100MiB", "--json"]).json.traces[0].outcome.state).toBe("fails");
  expect(cli(["replay", profile, "--limit", "100MiB", "--fail-on-oom"]).status).toBe(1);
});

test("a run that died gets its holders, and remedies that say how far they reach", () => {
  const { prose } = cli([job("leak/oom.log.gz"), job("leak/oom.xplane.pb.gz"), "--details"]);
  expect(prose).toMatch(/Largest holders.{0,80}head_1\/BiasAdd/);
  expect(prose).toContain("only known to get that far");
});

test("a fraction is printed where the answer rests on it, and is the last remedy", () => {
  const flags = ["--preset", "tf-gpu-growth", "--json"];
  const { recommendation } = cli([
    "fit",
    example("unet.xplane.pb.gz"),
    "--fragmentation-fraction",
    "0.001",
    ...flags,
  ]).json;
  expect(settingsOfLines(recommendation.tensorflow, UNTOUCHED.tf)).toMatchObject({
    fragmentationFraction: 0.001,
    allowGrowth: true,
  });
  const { atSameLimit } = cli(["replay", example("unet.xplane.pb.gz"), "--limit", "156MiB", ...flags]).json
    .remedies;
  expect(atSameLimit.map(({ changes }) => Object.keys(changes))).toEqual([
    ["allowGrowth"],
    ["fragmentationFraction"],
  ]);
  expect(atSameLimit[1].tensorflow.join()).toMatch(
    /Keras too.*memory_limit_mb=\[156\].*tf.compat.v1.Session/,
  );
});

test("every printed line, read back into settings, replays with no failure", async () => {
  const choices = fc.oneof(
    fc.record({ preset: fc.constantFrom("tf-cpu", "jax", "jax-growth") }),
    fc.record({
      preset: fc.constantFrom("tf-gpu", "tf-gpu-growth"),
      garbageCollection: fc.boolean(),
      fragmentationFraction: fc.constantFrom(0, 0, 0.01),
    }),
  );
  let recipes = 0;
  const property = fc.asyncProperty(
    smallSteps(MiB),
    choices,
    fc.integer({ min: 6, max: 36 }),
    async (steps, chosen, units) => {
      const trace = await traceOf(csvOfSteps(steps));
      const limit = units * MiB * 0.75;
      const target = chosen.preset === "tf-cpu" ? "cpu" : chosen.preset.split("-")[0];
      const [failure] = replay(trace, { ...chosen, limit }).firstFailures;
      const { atSameLimit = [], higherLimit = null } = failure
        ? findRemedies(trace, { ...chosen, limit }, failure.event)
        : {};
      for (const recipe of [
        (await sizeTraces([{ name: "", trace }], chosen)).recommendation,
        ...atSameLimit,
        higherLimit,
      ].filter(Boolean)) {
        const [lines, others] =
          target === "jax" ? [recipe.jax, recipe.tensorflow] : [recipe.tensorflow, recipe.jax];
        expect(others).toEqual([]);
        recipes++;
        for (const regions of ["up", "down"]) {
          expect(
            replay(trace, { ...settingsOfLines(lines, { ...UNTOUCHED[target], limit }), regions }).failures,
          ).toBe(0);
        }
      }
    },
  );
  await fc.assert(property);
  expect(recipes).toBeGreaterThan(100);
});

test("one array that fills a small card is suspected of being the data set", () => {
  const input = "# framework=tensorflow\n# limit=775MiB\nevent,id,bytes\nalloc,data,600MiB\nalloc,a,200MiB\n";
  expect(cli(["-"], { input }).prose).toContain("keep the data on the CPU");
});
