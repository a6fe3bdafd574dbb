import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli, example, root, scratch } from "../support/files.js";
import { oracleFolder } from "./oracle.js";

const isShell = (line) => /^(?:export|unset) /.test(line);

/** Runs one of the oracle's programs in a shell into which the lines were pasted. */
function after(lines, program, ...args) {
  const script = `${lines.filter(isShell).join("\n")}\nexec "$@"`;
  return spawnSync("bash", ["-ec", script, "bash", join(oracleFolder(), program), ...args], {
    encoding: "utf8",
  });
}

const linesOf = (...args) => cli(["fit", ...args, "--json"]).json.recommendation.tensorflow;
const gpuLines = (...flags) => linesOf(example("unet.xplane.pb.gz"), "--preset", "tf-gpu", ...flags);

test.each([
  [["--no-growth"], { allowGrowth: 0, garbageCollection: 0 }],
  [["--growth"], { allowGrowth: 1, garbageCollection: 1 }],
  [["--growth", "--no-gc"], { allowGrowth: 1, garbageCollection: 0 }],
])("TensorFlow's GPU allocator heeds the variables printed for %j", (flags, behaviour) => {
  expect(JSON.parse(after(gpuLines(...flags), "gpu-settings").stdout)).toEqual(behaviour);
});

// There is no GPU here, so one is put into TensorFlow's list of devices.
const ONE_GPU = `
from tensorflow.python.eager import context
context.context()._initialize_physical_devices()
context.context()._physical_devices.append(context.PhysicalDevice("/physical_device:GPU:0", "GPU"))
context.context()._visible_device_list = list(context.context()._physical_devices)
context.context()._memory_growth_map = {context.context()._physical_devices[-1]: None}
`;

test.each([
  [[], "context.context().config", "[138.0] 0.0"],
  [["--fragmentation-fraction", "0.001"], "session._config", expect.stringMatching(/^\[1\d\d\.0\] 0\.001$/)],
])("the Python printed for %j runs, and reaches TensorFlow's configuration", (flags, config, expected) => {
  const lines = gpuLines(...flags);
  const show = `options = ${config}.gpu_options.experimental\nprint(options.virtual_devices[0].memory_limit_mb, options.internal_fragmentation_fraction)`;
  const run = after(
    lines,
    "python",
    "-c",
    [ONE_GPU, ...lines.filter((line) => !isShell(line)), show].join("\n"),
  );
  expect(run.stdout.trim(), run.stderr).toEqual(expected);
});

test.each([
  ["TF_CPU_BFC_MEM_LIMIT_IN_MB", ["export TF_CPU_ALLOCATOR_USE_BFC=true", "export TF_ENABLE_ONEDNN_OPTS=0"]],
  ["TF_MKL_ALLOC_MAX_BYTES", ["export TF_ENABLE_ONEDNN_OPTS=1"]],
])("a real job finishes at the advised %s, and dies below its lower bound", (variable, setup) => {
  const [job, logs] = [join(root, "test/oracle/job.py"), scratch()];
  expect(after(setup, "python", job, logs).stdout).toContain("FINISHED");
  const lines = linesOf(logs);
  expect(lines).toEqual([expect.stringContaining(variable)]);
  expect(after([...setup, ...lines], "python", job).stdout).toContain("FINISHED");
  const { growth, recommendation } = cli(["fit", logs, "--json"]).json;
  const share = (0.9 * growth.lowerBound) / recommendation.changes.limit;
  const lower = lines[0].replace(/\d+$/, (limit) => Math.floor(limit * share));
  expect(after([...setup, lower], "python", job)).toMatchObject({
    stdout: "",
    stderr: expect.stringContaining("ran out of memory"),
  });
});

test("a real job finishes at the cautious batch, and dies at 1.25 times the largest", () => {
  const run = (batch, limit, ...args) =>
    after(
      [
        `export TF_CPU_ALLOCATOR_USE_BFC=true TF_ENABLE_ONEDNN_OPTS=0 BATCH=${batch} TF_CPU_BFC_MEM_LIMIT_IN_MB=${limit}`,
      ],
      "python",
      join(root, "test/oracle/job.py"),
      ...args,
    );
  const runs = [256, 384].map((batch) => {
    const logs = scratch();
    run(batch, 4096, logs);
    return `${batch}=${logs}`;
  });
  const { largestBatch, cautiousBatch } = cli(["batch", ...runs, "--limit", "256MiB", "--json"]).json;
  expect(largestBatch).toBeGreaterThan(1000);
  expect(run(cautiousBatch, 256).stdout).toContain("FINISHED");
  expect(run(Math.ceil(1.25 * largestBatch), 256).stderr).toContain("ran out of memory");
});
