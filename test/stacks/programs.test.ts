import { describe, test } from "vitest";
import { cli } from "../support/files.js";
import { recordJob, runJob } from "./stacks.js";

const jax = (job, env = {}) => ({ framework: "jax", job, env });
const sum = (holders) => holders.reduce((total, { bytes }) => total + bytes, 0);

describe.concurrent("a program's totals are those of memory_analysis(), and its peak has names", () => {
  test.for(["scan 16", "scan 16 donated", "scan 16 ckpt", "conv 32", "conv 32 donated ckpt"])(
    "%s",
    async (job, context) => {
      const { expect } = context;
      const { trace, stdout } = await recordJob(jax(`models.py ${job}`), context);
      const stated = JSON.parse(stdout.replace("finished", ""));
      expect(trace.programs.filter(({ name }) => name === "jit_update")).toMatchObject([stated]);
      const parts = trace.holders.flatMap((holder) => holder.inside ?? holder);
      expect(sum(parts.filter(({ op, source }) => op ?? source))).toBeGreaterThan(
        0.95 * trace.peakDemandBytes,
      );
    },
  );
});

describe.concurrent("a cure in the code saves something, no more than it says", () => {
  test.for([
    ["donate", "mlp.py plain 64", "mlp.py donated 64"],
    ["donate", "job.py plain 16", "job.py donated 16"],
    ["checkpoint", "net.py plain 32", "net.py ckpt 32"],
    ["checkpoint", "models.py scan 16", "models.py scan 16 ckpt"],
    ["checkpoint", "models.py conv 32", "models.py conv 32 ckpt"],
  ])("%s, for %s", async ([id, before, after], context) => {
    const { expect } = context;
    const roomy = { GPU_MIB: 8192 };
    const [plain, cured] = [
      await recordJob(jax(before, roomy), context),
      await recordJob(jax(after, roomy), context),
    ];
    const saving = plain.trace.peakDemandBytes - cured.trace.peakDemandBytes;
    const justShort = `${plain.trace.peakDemandBytes - 2 ** 20}`;
    const { inCode } = cli(["replay", plain.folder, "--limit", justShort, "--json"]).json.remedies;
    expect(saving).toBeGreaterThan(0);
    expect(saving).toBeLessThanOrEqual(inCode.find((cure) => cure.id === id).upToBytes);
  });
});

test("donating saves nothing where a scan gathers its results in the outputs, as the cure warns", async (context) => {
  const peakOf = ({ trace }) => trace.peakDemandBytes;
  const plain = await recordJob(jax("models.py scan 16", { GPU_MIB: 8192 }), context);
  const donated = await recordJob(jax("models.py scan 16 donated", { GPU_MIB: 8192 }), context);
  const { prose } = cli(["replay", plain.folder, "--limit", `${peakOf(plain) - 2 ** 20}`]);
  // The weights have 16 MiB. Either run may by chance still hold its last batch, of 2 MiB.
  context.expect(Math.abs(peakOf(plain) - peakOf(donated))).toBeLessThanOrEqual(2 * 2 ** 20);
  context.expect(prose).toContain("With a scan it may save nothing.");
});

describe.concurrent("a job that died finishes with the first cure in the code", () => {
  test.for([
    ["donate", "mlp.py plain 64", "mlp.py donated 64", 360],
    ["checkpoint", "models.py scan 112", "models.py scan 112 ckpt", 1024],
  ])("%s, for %s", async ([id, before, after, card], context) => {
    const { hasFinished, trace } = await recordJob(jax(before, { GPU_MIB: card }), context);
    context.expect([hasFinished, trace.outcome.failure.tips[0].id]).toEqual([false, id]);
    context.expect((await runJob(jax(after, { GPU_MIB: card }))).hasFinished).toBe(true);
  });
});
