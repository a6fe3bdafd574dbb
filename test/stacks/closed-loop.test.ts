import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { beforeAll, describe, test } from "vitest";
import { cli, root } from "../support/files.js";
import { linesOfTip, memoryLimit, printedFixes, recordJob, runJob } from "./stacks.js";

const jax = (job, env = {}) => ({ framework: "jax", job, env });
const tensorflow = (job, env = {}) => ({ framework: "tensorflow", job, env: { GPU_MIB: 4096, ...env } });
const F = "XLA_PYTHON_CLIENT_MEM_FRACTION";
const GROWS = { TF_FORCE_GPU_ALLOW_GROWTH: "true" };

const RAGGED = jax("frag.py", { GPU_MIB: 345, [F]: 0.95 });
const RAGGED_GROWING = jax("frag.py", { GPU_MIB: 460, XLA_PYTHON_CLIENT_PREALLOCATE: "false" });
const platform = (card) => jax("frag.py", { GPU_MIB: card, XLA_PYTHON_CLIENT_ALLOCATOR: "platform" });
const LARGE_BATCH = jax("mlp.py plain 64", { GPU_MIB: 440 });
const HELD_BACK = tensorflow("job.py dense 32768", { GPU_MIB: 2500 });
const PADDED = tensorflow("job.py dense", { BEFORE: memoryLimit(284) });
const TF_RAGGED = tensorflow("arrays.py ragged", { GPU_MIB: 16384, BEFORE: memoryLimit(2800) });
const TF_RAGGED_GROWING = tensorflow("arrays.py ragged", {
  GPU_MIB: 16384,
  BEFORE: memoryLimit(3100),
  ...GROWS,
});
const WIDENING = tensorflow("arrays.py widening", {
  BEFORE: memoryLimit(3200),
  ...GROWS,
  TF_ENABLE_GPU_GARBAGE_COLLECTION: "false",
});

beforeAll(() => {
  for (const framework of ["jax", "tensorflow"])
    execFileSync(join(root, "test/stacks/stand-in/build"), [framework]);
});

describe.concurrent("a job that died finishes with the fix that is printed, and gets further with each of the others", () => {
  test.for([
    ["JAX, too large a batch", LARGE_BATCH],
    [
      "JAX, too large a batch under the fraction's other name",
      jax("net.py plain 64", { XLA_CLIENT_MEM_FRACTION: 0.1 }),
    ],
    ["JAX, after a failure that it caught", jax("arrays.py caught-then-large")],
    ["JAX, fragmentation", RAGGED],
    ["JAX, fragmentation with growth", RAGGED_GROWING],
    ["JAX, the platform allocator", platform(345)],
    ["JAX, pinned memory", jax("arrays.py pinned", { XLA_PJRT_GPU_HOST_MEMORY_LIMIT_GB: 1 })],
    ["TensorFlow, too large a batch for what it holds back", HELD_BACK],
    [
      "TensorFlow, too large a batch for its memory_limit",
      tensorflow("job.py conv 512", { BEFORE: memoryLimit(200) }),
    ],
    [
      "TensorFlow, a reserve that was lowered already",
      tensorflow("job.py dense 32768", { GPU_MIB: 2500, TF_DEVICE_MIN_SYS_MEMORY_IN_MB: 1300 }),
    ],
    ["TensorFlow, padding", PADDED],
    ["TensorFlow, fragmentation", TF_RAGGED],
    ["TensorFlow, fragmentation with growth", TF_RAGGED_GROWING],
    ["TensorFlow, empty regions", WIDENING],
  ])("%s", async ([, run], context) => {
    const { expect } = context;
    const { hasFinished, trace, screen } = await recordJob(run, context);
    expect(hasFinished).toBe(false);
    const { atSameLimit, higherLimit } = trace.remedies;
    const fixes = [...atSameLimit, higherLimit].flatMap((fix) => (fix ? [fix[run.framework]] : []));
    const [first] = printedFixes(screen);
    expect(fixes, screen).toContainEqual(first);
    for (const lines of fixes) {
      const rerun = await recordJob(run, context, lines);
      if (rerun.hasFinished) continue;
      expect(lines, rerun.screen).not.toEqual(first);
      expect(rerun.trace.outcome.failedEvent).toBeGreaterThan(trace.outcome.failedEvent);
    }
  });
});

describe.concurrent("where no setting can help, none is printed, and what is asked for works", () => {
  const tipIds = ({ outcome }) => outcome.failure.tips.map(({ id }) => id);
  test.for([
    ["JAX, another process", jax("net.py plain 32", { GPU_TAKEN_MIB: 880 }), "other-process", { env: {} }],
    ["JAX, a leak", jax("arrays.py leak"), "find-leak", { job: "arrays.py steady" }],
    ["JAX, too small a card", jax("net.py plain 400"), "hold-less", { job: "net.py plain 200" }],
    [
      "TensorFlow, another process",
      tensorflow("job.py dense 16384", { GPU_TAKEN_MIB: 3700 }),
      "other-process",
      { env: { GPU_MIB: 4096 } },
    ],
    [
      "TensorFlow, a leak",
      tensorflow("arrays.py leak", { BEFORE: memoryLimit(600) }),
      "find-leak",
      { job: "arrays.py steady" },
    ],
    [
      "TensorFlow, too small a card",
      tensorflow("job.py dense 65536", { GPU_MIB: 2600, BEFORE: memoryLimit(2691) }),
      "hold-less",
      { job: "job.py dense 32768" },
    ],
  ])("%s", async ([, run, tip, change], context) => {
    const { expect } = context;
    const { hasFinished, trace, screen } = await recordJob(run, context);
    expect([hasFinished, printedFixes(screen)], screen).toEqual([false, []]);
    expect(tipIds(trace)).toContain(tip);
    expect((await runJob({ ...run, ...change })).hasFinished).toBe(true);
  });
});

describe.concurrent("a job that died finishes with the setting in a tip for its log alone", () => {
  const FRACTION = [
    "config = tf.compat.v1.ConfigProto()",
    "config.gpu_options.experimental.internal_fragmentation_fraction = 0.001",
    "config.gpu_options.experimental.virtual_devices.add(memory_limit_mb=[4100])",
    "session = tf.compat.v1.Session(config=config)",
  ];
  test.for([
    ["raise-limit", jax("mlp.py plain 64", { GPU_MIB: 440, XLA_CLIENT_MEM_FRACTION: 0.75 })],
    ["other-allocator", RAGGED],
    ["preallocate", RAGGED_GROWING],
    ["leave-platform", platform(448)],
    ["lower-limit", jax("arrays.py steady", { [F]: 1, GPU_KERNEL_MIB: 16 }), [`export ${F}=0.9`]],
    ["use-reserve", HELD_BACK],
    ["other-allocator", TF_RAGGED],
    ["preallocate", TF_RAGGED_GROWING],
    ["collect", WIDENING],
    [
      "raise-limit",
      tensorflow("arrays.py pinned", { TF_GPU_HOST_MEM_LIMIT_IN_MB: 64 }),
      ["export TF_GPU_HOST_MEM_LIMIT_IN_MB=1024"],
    ],
    ["pad-less", tensorflow("arrays.py padded", { GPU_MIB: 8192, BEFORE: memoryLimit(4100) }), FRACTION],
  ])("%s, %$", async ([id, run, typed = []], context) => {
    const { expect } = context;
    const { hasFinished, folder } = await recordJob(run, context);
    const [{ tips }] = cli([join(folder, "stderr.log"), "--json"]).json.reports;
    expect([hasFinished, tips.map((tip) => tip.id)]).toEqual([false, expect.arrayContaining([id])]);
    const lines = [...linesOfTip(tips.find((tip) => tip.id === id)), ...typed];
    const rerun = await runJob(run, { lines });
    expect(rerun.hasFinished, `${lines.join("\n")}\n${rerun.stderr.slice(-600)}`).toBe(true);
  });
});

describe.concurrent("a job that finished does so again under the limit that fit prints", () => {
  test.for([
    ["JAX", jax("job.py plain 16"), []],
    ["JAX with growth", jax("net.py plain 32"), ["--growth"]],
    ["TensorFlow with scratch", tensorflow("job.py conv 512", { GPU_SCRATCH_MIB: 1024 }), []],
    ["TensorFlow with growth", tensorflow("job.py dense"), ["--growth"]],
  ])("%s", async ([, run, flags], context) => {
    const { expect } = context;
    const { hasFinished, folder } = await recordJob(run, context);
    const [lines] = printedFixes(cli(["fit", folder, ...flags]).stdout);
    expect([hasFinished, lines.join()]).toEqual([true, expect.stringMatching(/FRACTION=|memory_limit=/)]);
    expect((await runJob(run, { lines })).hasFinished).toBe(true);
  });
});
