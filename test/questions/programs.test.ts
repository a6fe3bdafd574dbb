// Expected figures are the jobs' own shapes and lines, and what memory_analysis() and reruns gave for them.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { BfcError, convert, decodeDump, inspect, readTraces, replay } from "bfc-sim";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { cli, corpus, fixture, hasCorpus, root, scratch } from "../support/files.js";

const MiB = 2 ** 20;
const run = (name) => fixture(`gpu/${name}`);
const profileOf = (name) =>
  join(run(name), "profiles", readdirSync(join(run(name), "profiles"))[0], "host.xplane.pb.gz");
const json = (...args) => cli([...args, "--json"]).json;
const mainOf = (...args) => {
  const { traces, main } = json(...args);
  return traces[main.trace];
};
const sum = (holders) => holders.reduce((total, { bytes }) => total + bytes, 0);
/** The line of a job that has some text. */
const lineOf = (job, text) =>
  `${job}:${
    readFileSync(join(root, "test/stacks/jobs/jax", job), "utf8")
      .split("\n")
      .findIndex((line) => line.includes(text)) + 1
  }`;

describe("every allocation has an origin", () => {
  test.each(readdirSync(fixture("gpu")).filter((name) => name.startsWith("jax")))("in %s", (name) => {
    const rows = cli(["convert", run(name), "-", "--to", "jsonl"])
      .stdout.trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const requests = rows.filter(({ event }) => event === "alloc");
    expect(requests.length).toBeGreaterThan(5);
    expect(requests.filter(({ op }) => !/\/(?:output|temporaries)|^copy from the host$/.test(op))).toEqual(
      [],
    );
    const widths = { f32: 4, s32: 4 };
    for (const { shape, dtype, bytes } of requests.filter(({ shape }) => shape))
      expect(JSON.parse(shape).reduce((product, length) => product * length, widths[dtype])).toBe(bytes);
  });

  test.runIf(hasCorpus).each([
    ["jax-gemm", "jit_dot/output"],
    ["jax-conv-8gpu", "jit_forward_3d_conv/temporaries"],
  ])("in the public %s, which starts in mid-run", (name, op) => {
    const { holders } = mainOf(join(corpus, `public/profiles/${name}.xplane.pb`));
    expect(holders.find((holder) => holder.op === op).source).toMatch(/^generate_\w+\.py:\d+$/);
  });

  test("an output's name is marked as a guess", () => {
    const outputs = mainOf(run("jax-died-in-step")).holders.filter(({ op }) => op.includes("output:"));
    expect(outputs.map(({ op, bytes, source }) => [op, bytes, source]).sort()).toEqual(
      ["m", "params", "v"].map((name) => [
        `jit_update/output: ${name}?`,
        64 * MiB,
        lineOf("mlp.py", "= step("),
      ]),
    );
  });
});

describe("the temporary buffer opens", () => {
  test("into values with their lines, shapes and passes", () => {
    const { holders, programs } = mainOf(run("jax-leak"));
    expect(programs.find(({ name }) => name === "jit_train_step").temporaryBytes).toBe(235_932_952);
    const { inside } = holders.find(({ op }) => op === "jit_train_step/temporaries");
    expect(sum(inside)).toBe(235_929_608);
    expect(inside.find(({ op }) => op === "jvp(head)/dot_general")).toMatchObject({
      bytes: 4 * 2048 * 8000,
      shapes: ["f32[2048,8000]"],
      pass: "forward",
      source: lineOf("job.py", 'params["embed"].T'),
    });
  });

  test("with what a scan saves under its loop", () => {
    const [{ inside }] = mainOf(run("jax-scan")).holders;
    expect(inside[0]).toMatchObject({
      op: "jvp(stack)/while",
      source: lineOf("models.py", "lax.scan("),
      pass: "forward",
    });
    expect(inside[0].bytes).toBeGreaterThanOrEqual(2 * 4 * 8 * 16 * 128 * 1024);
  });

  test("for TensorFlow's compiled functions too", () => {
    const [{ op, inside }] = mainOf(run("tf-compiled")).holders;
    expect(op).toBe("train/temporaries");
    expect(inside).toContainEqual(expect.objectContaining({ op: "layer0/matmul", bytes: 4 * 8192 * 1024 }));
  });

  test("on the first screen, in 40 lines", () => {
    const { stdout } = cli([run("jax-large-buffer")]);
    expect(stdout).toMatch(/Inside jit_update\/temporaries.*forward.*backward.*net\.py:7 +forward/s);
    expect(stdout.trimEnd().split("\n").length).toBeLessThanOrEqual(40);
  });
});

describe("the names reach", () => {
  test("a leak", () => {
    expect(mainOf(run("jax-leak")).leaks).toMatchObject([
      { op: "jit_logits/output", shapes: ["f32[2,128,8000]"], source: lineOf("job.py", "kept.append") },
    ]);
  });

  test("no leak where four results are kept in turn", () => {
    expect(mainOf(run("jax-platform")).leaks).toEqual([]);
  });

  test("the chunks in the way, a dump and explain", () => {
    const name = `jit_attend/output (${lineOf("frag.py", "kept = kept[")})`;
    expect(mainOf(run("jax-fragmented")).outcome.failure.window.chunks.map(({ op }) => op)).toEqual([name]);
    const path = join(scratch(), "pool.pb");
    cli(["replay", run("jax-fragmented"), "--stop-on-oom", "--dump", path]);
    expect(decodeDump(readFileSync(path)).chunk.map(({ opName }) => opName)).toContain(name);
    expect(json(path).reports[0].holders[0]).toMatchObject({ op: "jit_attend/output", source: "frag.py:10" });
    expect(cli(["explain", run("jax-fragmented")]).stdout).toContain("temporaries");
  });

  test("diff, which finds the block that grew", () => {
    const { byScope } = json("diff", run("jax-net"), run("jax-net-wider"));
    const blocks = byScope.filter(({ scope }) => /forward\/block\d$/.test(scope));
    expect(blocks).toMatchObject([
      { scope: expect.stringMatching(/block2$/), bytesBefore: 36 * MiB, bytesAfter: 64 * MiB },
    ]);
  });

  test.each(["csv", "jsonl"])("a trace that is converted to %s", async (to) => {
    const profile = readFileSync(profileOf("jax-large-buffer"));
    const gist = async (input) => {
      const { holders, programs, remedies, peakDemandBytes } = (
        await inspect(input, { allocator: "GPU_0_bfc" })
      ).traces[0];
      return { holders, programs, inCode: remedies.inCode, peakDemandBytes };
    };
    expect(await gist(await convert(profile, { to }))).toEqual(await gist(profile));
  });
});

describe("a step that died", () => {
  test.each([run, profileOf])("needs all that its program was still to ask for, %#", (fileOf) => {
    const { peakDemandBytes, peakDemandEvent, events, remedies, failures } = mainOf(
      fileOf("jax-died-in-step"),
    );
    // Twelve matrices in, twelve out, and the batch.
    expect(Math.floor(peakDemandBytes / (MiB / 2))).toBe(2 * 24 * 16 + 1);
    expect([failures, peakDemandEvent <= events]).toEqual([1, true]);
    expect(remedies.higherLimit.changes.limit).toBeGreaterThan(400 * MiB);
    expect(json("fit", fileOf("jax-died-in-step")).recommended.preallocated).toBeGreaterThan(400 * MiB);
    expect(json("replay", fileOf("jax-died-in-step"), "--until", "peak").failures).toBe(1);
  });

  test("is told what donation could save", () => {
    expect(mainOf(run("jax-died-in-step")).remedies.inCode).toMatchObject([
      { id: "donate", upToBytes: 192 * MiB, arguments: ["params", "m", "v"] },
    ]);
  });

  test("leads with a cure in the code where no setting helps, and blames no shape", () => {
    const { outcome, remedies, cautions } = mainOf(run("jax-large-buffer"));
    expect(remedies.higherLimit).toBeNull();
    expect(outcome.failure.op).toContain("jit_update/temporaries");
    expect(outcome.failure.tips[0].id).toBe("checkpoint");
    expect(outcome.failure.tips.map(({ id }) => id)).not.toContain("check-shape");
    expect(cautions.join()).toContain("already rematerialized");
  });

  test("is offered no cure that could not close the gap", () => {
    const offered = (limit) =>
      json("replay", run("jax-net"), "--limit", limit).remedies.inCode.map(({ id }) => id);
    // It peaks near 220 MiB. Forward values hold 140, and outputs with a twin 20.
    expect(["210MiB", "150MiB", "40MiB"].map(offered)).toEqual([
      ["checkpoint", "donate"],
      ["checkpoint"],
      [],
    ]);
  });
});

test("a damaged program costs only its names", async () => {
  const whole = gunzipSync(readFileSync(profileOf("jax-scan")));
  const gpuOf = async (bytes) => (await readTraces(bytes)).find(({ allocator }) => allocator === "GPU_0_bfc");
  const { fidelity, peakBytesInUse } = replay(await gpuOf(whole));
  // The profile starts with its one program, which the name of its stat follows.
  const [start, end] = [200, whole.indexOf("Hlo Proto") - 200];
  const damage = fc.array(fc.tuple(fc.integer({ min: start, max: end }), fc.nat(255)), {
    minLength: 1,
    maxLength: 30,
  });
  await fc.assert(
    fc.asyncProperty(damage, async (changes) => {
      const bytes = Uint8Array.from(whole);
      for (const [at, value] of changes) bytes[at] = value;
      expect(replay(await gpuOf(bytes))).toMatchObject({ fidelity, peakBytesInUse });
      expect((await inspect(bytes)).traces[0].holders[0].op).toMatch(/^jit_update/);
    }),
    { numRuns: 40 },
  );
  await expect(readTraces('event,id,bytes\nalloc,a,1\n# program=["a"]\n')).rejects.toThrow(BfcError);
});
