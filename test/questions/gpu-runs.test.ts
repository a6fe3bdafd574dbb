// Recordings of the real CUDA builds on the stand-in GPU. Each expected figure is that of the card, or of a rerun.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { cli, fixture, scratch, traceOf } from "../support/files.js";

const MiB = 2 ** 20;
const run = (name) => fixture(`gpu/${name}`);
const logOf = (name) => join(run(name), "stderr.log.gz");
const profileOf = (name) =>
  join(run(name), "profiles", readdirSync(join(run(name), "profiles"))[0], "host.xplane.pb.gz");
const json = (...args) => cli([...args, "--json"]).json;
const mainOf = (...args) => {
  const { traces, main } = json(...args);
  return traces[main.trace];
};
const ids = (list) => list.map(({ id }) => id);
const fractionIn = (lines) => Number(/PYTHON_CLIENT_MEM_FRACTION=([\d.]+)/.exec(lines.join("\n"))[1]);

test.each(readdirSync(fixture("gpu")))(
  "%s replays exactly, also once converted, and names no machine",
  (name) => {
    const original = json("replay", run(name));
    expect(original.fidelity).toMatchObject({ matched: original.fidelity.compared, firstMismatch: null });
    const isTorch = name.startsWith("torch");
    expect(original.settings.rules).toBe(isTorch ? undefined : "classic");
    const copy = join(scratch(), "run.csv");
    cli(["convert", run(name), copy]);
    const { failures, poolBytes, fidelity, remedies } = original;
    expect(json("replay", copy)).toMatchObject({ failures, poolBytes, fidelity });
    expect(json("replay", copy).remedies?.higherLimit?.limitSet).toBe(remedies?.higherLimit?.limitSet);
    for (const path of [
      logOf(name),
      isTorch ? profileOf(name).replace("host.xplane.pb", "end.pickle") : profileOf(name),
    ])
      expect(gunzipSync(readFileSync(path)).toString("latin1")).not.toMatch(/\/(?:root|home|work|tmp)\//);
  },
);

describe("JAX", () => {
  test("a fraction is a share of the card that the profile states, whatever the run's own was", () => {
    for (const files of [[run("jax-fragmented")], [profileOf("jax-fragmented"), logOf("jax-fragmented")]]) {
      const { remedies, outcome } = mainOf(...files);
      expect(remedies.higherLimit.changes).toEqual({ limit: 334 * MiB });
      expect(fractionIn(remedies.higherLimit.jax)).toBeGreaterThanOrEqual(0.97);
      expect(fractionIn(remedies.higherLimit.jax)).toBeLessThan(1);
      expect(remedies.higherLimit.jax[0]).toBe("unset XLA_CLIENT_MEM_FRACTION");
      expect(ids(outcome.failure.tips)).not.toContain("raise-limit");
    }
  });

  test("the platform allocator is not advised, and one who uses it is told to stop", () => {
    expect(cli([logOf("jax-fragmented"), "--details"]).stdout).not.toContain("ALLOCATOR=platform");
    expect(ids(json(logOf("jax-platform")).reports[0].tips)).toContain("leave-platform");
    const [{ jax }] = mainOf(run("jax-platform")).remedies.atSameLimit;
    expect(jax).toContain("unset XLA_PYTHON_CLIENT_ALLOCATOR");
    expect(fractionIn(jax) * 345).toBeGreaterThanOrEqual(334);
  });

  test.each([run, profileOf])("a preallocation that backed off is replayed as one, %#", (fileOf) => {
    const result = json("replay", fileOf("jax-backed-off"));
    expect(result).toMatchObject({ poolBytes: 218 * MiB, regions: 1, settings: { allowGrowth: false } });
    expect(result.notes.join()).not.toContain("collective");
  });

  test("a failure in a pool that backed off is replayed, and blamed on the other process", () => {
    expect(json("replay", run("jax-taken"))).toMatchObject({ failures: 1, poolBytes: 144 * MiB });
    const { outcome, remedies } = mainOf(run("jax-taken"));
    expect(ids(outcome.failure.leads)).toEqual(["other-process"]);
    expect(remedies).toMatchObject({ reason: "device-too-small", higherLimit: null, atSameLimit: [] });
  });

  test("fit is for the programs as compiled, and its line has a margin", () => {
    const { recommended, recommendation, cautions } = json("fit", run("jax-net"));
    expect(recommended.preallocated / MiB).toBeGreaterThan(215);
    expect(recommended.preallocated / MiB).toBeLessThan(222);
    expect(recommendation.limitSet).toBe(Math.ceil((1.1 * recommendation.changes.limit) / MiB) * MiB);
    expect(fractionIn(recommendation.jax) * 1024).toBeCloseTo(recommendation.limitSet / MiB, 0);
    expect(cautions.join()).toMatch(/as XLA compiled them.*recomputing/);
  });

  test("a failure that the job caught is no death, and hides none", () => {
    expect(mainOf(run("jax-caught")).outcome.reason).toBe("caught");
    expect(json("fit", run("jax-caught")).recommended.preallocated).toBeLessThan(100 * MiB);
    expect(cli(["diff", run("jax-caught"), run("jax-caught"), "--fail-above", "5%"]).status).toBe(1);
    const { outcome, remedies } = mainOf(run("jax-caught-then-died"));
    expect(ids(outcome.failure.leads)).toEqual(["program-too-large"]);
    expect(outcome.explanation).not.toContain("1.953 GiB");
    expect([outcome.failure.requestedBytes, fractionIn(remedies.higherLimit.jax)]).toEqual([
      800 * MiB,
      0.9493,
    ]);
  });

  test("a log alone shows the card, so a fraction of 0.95 is not told to rise to 0.95", () => {
    expect(ids(json(logOf("jax-fragmented")).reports[0].tips)).not.toContain("raise-limit");
  });

  test("the release decides the rules", async () => {
    const rows = "event,id,bytes,address\nalloc,a,256,0x1000\nalloc,b,256,0x1100\n";
    const rulesOf = async (release) => {
      const { settings, assumedSettings } = await traceOf(`# framework=jax\n# limit=4MiB\n${release}${rows}`);
      return [settings.rules, assumedSettings.rules];
    };
    expect(await rulesOf("# release=0.10.2\n")).toEqual(["classic", undefined]);
    expect(await rulesOf("")).toEqual([undefined, "classic"]);
    expect(await rulesOf("# release=0.11.0\n")).toEqual([undefined, "two-ended"]);
  });

  test("an alignment is inferred only for a release that has one", async () => {
    const rows = "event,id,bytes,address\nalloc,a,256,0x1000\nalloc,b,256,0x2000\n";
    const isAligned = async (release) =>
      (await traceOf(`# framework=jax\n# limit=4MiB\n# release=${release}\n${rows}`)).notes
        .join()
        .includes("aligned");
    expect([await isAligned("0.9.2"), await isAligned("0.10.2")]).toEqual([false, true]);
  });
});

describe("TensorFlow", () => {
  test("a convolution's scratch is no need, and its refusal no failure", () => {
    const { recommended, recommendation, cautions } = json("fit", run("tf-scratch"));
    expect(recommendation.limitSet).toBeLessThan(450 * MiB);
    expect(recommended.preallocated).toBeGreaterThan(314 * MiB);
    expect(cautions.join()).toContain("faster algorithms");
    expect(json("replay", run("tf-scratch"), "--limit", "450MiB").failures).toBe(0);
  });

  test("an earlier peak on a GPU may be scratch", () => {
    const input =
      "# allocator=GPU_0_bfc\n# unknown_bytes_at_start=0\n# peak_before_start=1000MiB\nevent,id,bytes\nalloc,a,100MiB\n";
    const { prose } = cli(["fit", "-", "--details"], { input });
    expect(prose).toMatch(/peaked at 1000 MiB.*autotuning's scratch/);
    expect(prose).not.toContain("Expect the job to fail");
    expect(cli(["-", "--limit", "200MiB", "--json"], { input }).json.traces[0].outcome.state).toBe("unknown");
  });

  test("what it holds back is not blamed on another process", () => {
    const { outcome, remedies } = mainOf(run("tf-held-back"));
    expect(ids(outcome.failure.leads)).toEqual(["held-back"]);
    // A twentieth of the card stays free.
    expect(remedies.higherLimit.tensorflow).toEqual(["export TF_DEVICE_MIN_SYS_MEMORY_IN_MB=125"]);
    const [{ leads, tips }] = json(logOf("tf-held-back")).reports;
    expect([ids(leads), ids(tips)[0]]).toEqual([["held-back"], "use-reserve"]);
    expect(tips[0].text).toMatch(/^If 2 GiB or more of the card is free/);
  });

  test("a limit that is not plainly its own is replaced by a memory_limit", () => {
    const linesAt = (limit) => {
      const input = `# framework=tensorflow\n# limit=${limit}MiB\n# card_bytes=16GiB\n# card_free_for_pool=15GiB\n# card_capability=8\nevent,id,bytes,failed\nalloc,a,14400MiB,true\n`;
      return cli(["replay", "-", "--json"], { input }).json.remedies.higherLimit.tensorflow.join();
    };
    expect(linesAt(15 * 1024 - 1536)).toContain("TF_DEVICE_MIN_SYS_MEMORY_IN_MB=768");
    expect(linesAt(14336)).toContain(`memory_limit=${15 * 1024 - 768}`);
  });

  test("another process is, and building a model is no leak", () => {
    const { outcome, leaks, remedies } = mainOf(run("tf-taken"));
    expect(remedies).toMatchObject({ higherLimit: null, obstacle: expect.stringContaining("Free the card") });
    expect([ids(outcome.failure.leads), leaks]).toEqual([["other-process", "whole-array"], []]);
  });

  test("a card that is too small gets no limit", () => {
    expect(json("fit", run("tf-small-card"))).toMatchObject({
      recommendation: null,
      reason: "card-too-small",
    });
    expect(json("replay", run("tf-small-card"))).toMatchObject({
      failures: 1,
      remedies: { reason: "device-too-small", higherLimit: null },
    });
  });

  test("the lines for a fraction keep the limit, and a run that had one replays", () => {
    const { atSameLimit } = mainOf(run("tf-padded")).remedies;
    const { tensorflow } = atSameLimit.find(({ changes }) => changes.fragmentationFraction);
    expect(tensorflow.join()).toContain("memory_limit_mb=[284]");
    expect(json("replay", run("tf-fraction"))).toMatchObject({
      failures: 0,
      settings: { fragmentationFraction: 0.01 },
    });
  });

  test("a copy has no shape", () => {
    const { holders } = mainOf(run("tf-small-card"));
    expect(holders.find(({ op }) => op === "_EagerConst").shapes).toEqual([]);
  });

  test("a failure of pinned memory is not placed in the GPU's empty pool", () => {
    const log =
      "Allocator (gpu_host_bfc) ran out of memory trying to allocate 100.00MiB (rounded to 104857600)\nLimit: 67108864\nInUse: 0\nMaxInUse: 0\nNumAllocs: 0\n";
    const { reports, main } = cli(["gpu.csv", "-", "--json"], {
      input: log,
      cwd: scratch({ "gpu.csv": "# allocator=GPU_0_bfc\nevent,id,bytes\nalloc,a,256\n" }),
    }).json;
    expect([main, reports[0].traceEvent, ids(reports[0].tips)]).toEqual([
      { report: 1 },
      null,
      expect.arrayContaining(["raise-limit"]),
    ]);
  });
});

test("only settings that no stand-in can run are marked as untested", () => {
  const untested = (path) => json(path).reports[0].tips.filter(({ isUntested }) => isUntested);
  expect(untested(logOf("jax-fragmented"))).toEqual([]);
  expect(ids(untested(fixture("pastes/onnx-limit.txt")))).toEqual(["arena-limit", "arena-growth"]);
});
