import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { cli, example, readJson, root, scratch } from "../support/files.js";
import { runJob } from "./stacks.js";

const SOURCES = [
  [example("unet.xplane.pb.gz")],
  ["llm", "--size", "125m", "--steps", "2"],
  ["llm", "--size", "125m", "--steps", "2", "--alloc-conf", "expandable_segments:True"],
  ["transformer", "--preset", "tf-gpu", "--growth", "--limit", "200MiB"],
  ["transformer", "--preset", "torch", "--limit", "200MiB"],
];

beforeAll(() => {
  for (const name of ["tensorflow", "pytorch"])
    execFileSync(join(root, "test/stacks/stand-in/build"), [name]);
});

/** Each source's file and its replay, and the kit. */
function written(ending) {
  const folder = scratch();
  const paths = SOURCES.map((_, at) => join(folder, at + ending));
  for (const [at, source] of SOURCES.entries()) cli(["convert", ...source, paths[at]]);
  cli(["fixtures", folder]);
  const replays = SOURCES.map((source) => cli(["replay", ...source, "--json", "--no-advice"]).json);
  return { folder, paths, replays, manifest: readJson(join(folder, "manifest.json")) };
}

async function opened(framework, script, paths) {
  const { stdout, stderr } = await runJob({ framework, job: [script, ...paths].join(" ") });
  expect(stdout, stderr).not.toBe("");
  return JSON.parse(stdout);
}

test("XProf opens our profiles, and reports our figures", async () => {
  const { folder, paths, replays, manifest } = written(".xplane.pb");
  const scenarios = manifest.scenarios.filter(({ files }) => files.profile);
  const all = [...paths, ...scenarios.map(({ files }) => join(folder, files.profile))];
  expect(await opened("tensorflow", "open_profile.py", all)).toEqual([
    ...replays.map(({ allocator, peakBytesInUse, settings }) => ({
      name: allocator,
      peak: peakBytesInUse,
      limit: settings.limit,
    })),
    ...scenarios.map(({ figures, settings }) => ({
      name: "GPU_0_bfc",
      peak: figures.peakBytesInUse,
      limit: settings.limit,
    })),
  ]);
});

test("PyTorch's _memory_viz.py opens our snapshots, and reports our figures", async () => {
  const { folder, paths, replays, manifest } = written(".pickle");
  const all = [...paths, ...manifest.snapshots.map(({ file }) => join(folder, file))];
  expect(await opened("pytorch", "open_snapshot.py", all)).toEqual(
    [
      ...replays.map(({ regions, poolBytes, bytesInUse, failures }) => [
        regions,
        poolBytes,
        bytesInUse,
        failures,
      ]),
      ...manifest.snapshots.map(({ figures: { segments, reservedBytes, allocatedBytes, verdict } }) => [
        segments,
        reservedBytes,
        allocatedBytes,
        verdict ? 1 : 0,
      ]),
    ].map(([segments, reserved, inUse, failures]) => ({
      segments,
      reserved,
      inUse,
      failures,
      hasPlot: true,
    })),
  );
});
