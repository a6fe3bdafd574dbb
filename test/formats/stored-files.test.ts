import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { reportOf } from "../../src/questions/inspect/report.js";
import { settingsOfText } from "../../src/viewer/shell/settings-text.js";
import { cli, fixture, readJson, scratch } from "../support/files.js";
import { snapshotsOf } from "../support/snapshots.js";

// version-1/ holds files that the first release wrote, and `answers.json` what that release made of them.
const answers = readJson(fixture("version-1/answers.json"));

test.each(Object.entries(answers))("the first release's %s still opens", (name, expected) => {
  const { reports, traces } = cli([fixture(`version-1/${name}`), "--json"]).json;
  expect(reports[0] ?? traces[0]).toMatchObject(expected);
});

test("its manifest's scenarios keep their figures and settings", () => {
  const kit = scratch();
  cli(["fixtures", kit]);
  const [old, now] = [fixture("version-1"), kit].map((folder) => readJson(join(folder, "manifest.json")));
  // The figures of `training` follow its workload, which may be made more true to life.
  const expected = old.scenarios.map((each) => (each.name === "training" ? { ...each, figures: {} } : each));
  expect(now.scenarios.slice(0, old.scenarios.length)).toMatchObject(expected);
});

test("its links keep their settings", () => {
  expect(settingsOfText("limit:16384,growth:true,gc:false,fragmentation_fraction:0.01,regions:down")).toEqual(
    {
      limit: 16384,
      allowGrowth: true,
      garbageCollection: false,
      fragmentationFraction: 0.01,
      regions: "down",
    },
  );
});

// Each is the pool aa.b..c, in KiB, asked for 3 KiB, or the part of that report that its name says.
const FULL = {
  verdict: "fragmentation",
  limit: 7168,
  bytesInUse: 4096,
  complete: true,
  largestFreeChunk: 2048,
};
const BAR_ONLY = {
  verdict: "unknown",
  requestedBytes: 3072,
  limit: null,
  bar: expect.stringMatching(/^\*+_/),
};
// "3.0KiB" may stand for a little more than is free, which would be exhaustion.
const ROUGH = { ...FULL, verdict: "unknown", requestedBytesRange: [3072, 3328] };
const PARTIAL = {
  "tf0.12.log": ROUGH,
  "tf1.13.log": ROUGH,
  "jax-bar-only.log": { ...BAR_ONLY, framework: "jax" },
  "elixir-bar-only.log": BAR_ONLY,
  "tf0.8-tail-only.log": { verdict: "unknown", limit: 7168, bytesInUse: 4096, complete: false },
  "tf2.19-elided.log": { verdict: "fragmentation", poolBytes: 7168, complete: false },
  "tf2.19-debug-build.log": { ...FULL, holders: [{ op: "a" }, { op: "b" }, { op: "c" }] },
};

test.each(readdirSync(fixture("logs")))("the log %s is read", async (name) => {
  const snapshots = await snapshotsOf(readFileSync(fixture(`logs/${name}`)));
  expect(snapshots.map((snapshot) => reportOf(snapshot))).toMatchObject([PARTIAL[name] ?? FULL]);
});
