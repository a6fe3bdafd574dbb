import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bin, cli, example, root } from "../support/files.js";

const MiB = 2 ** 20;
const [died, log, unet] = ["unet-oom.xplane.pb.gz", "unet-oom.log", "unet.xplane.pb.gz"].map(example);

test("the U-Net needs 125 MiB in one piece, and 162 with growth", () => {
  expect(cli(["fit", unet, "--preset", "tf-gpu"]).stdout).toContain(
    "needs 125 MiB preallocated, or 162 MiB with growth",
  );
});

test("a failed request changes the answer that a profile alone gives", () => {
  const growth = (...flags) => cli(["fit", died, "--json", ...flags]).json.growth.smallestLimit / MiB;
  expect([Math.ceil(growth("--no-gc")), growth("--oom", log)]).toEqual([122, 162]);
});

test.each([
  ["replay", died, "--oom", log],
  ["replay", log, died],
  ["inspect", log, died, "--details"],
])("%s names the settings that get past a failure", (...args) => {
  const { stdout } = cli([...args, "--preset", "tf-gpu-growth"]);
  expect(stdout).toContain("export TF_FORCE_GPU_ALLOW_GROWTH=false\n");
  expect(stdout).toContain(`memory_limit=${Math.ceil(1.1 * 162)}`);
  expect(stdout).not.toContain("GARBAGE");
});

test("where no setting helps, the advice says how much must go and who holds it", () => {
  const input = "event,id,bytes,op\nalloc,a,3MiB,big\nalloc,b,2MiB,small\n";
  expect(cli(["replay", "-", "--limit", "4MiB", "--json"], { input }).json.remedies).toMatchObject({
    atSameLimit: [],
    mustGo: { atLeast: MiB },
    holders: [{ op: "big" }, { op: "small" }],
  });
});

test("a sweep ranks what fits first, and is the same on any number of workers", () => {
  const rows = (jobs) =>
    cli(["sweep", "--gc", unet, "--limit", "124M..126M:1M,162M", "--jobs", jobs, "--json"]).json.rows;
  const fitting = rows("2")
    .slice(0, 5)
    .map(({ limit, allowGrowth, fits }) => [limit / MiB, allowGrowth, fits]);
  expect(fitting).toEqual([
    [125, false, true],
    [126, false, true],
    [162, false, true],
    [162, true, true],
    [expect.any(Number), expect.any(Boolean), false],
  ]);
  expect(rows("1")).toEqual(rows("3"));
});

test("a sweep prints CSV", () => {
  const { stdout } = cli(["sweep", "-", "--limit", "512", "--no-growth", "--csv"], {
    input: "event,id,bytes\nalloc,a,256\nalloc,b,300\n",
  });
  expect(stdout.split("\n")[1]).toBe("512,false,true,0,false,256,512,1,0,1,300");
  const manual = readFileSync(join(root, "docs/commands.md"), "utf8").match(/## sweep[^#]*/)[0];
  expect(
    stdout
      .split("\n")[0]
      .split(",")
      .filter((name) => !manual.includes(`\`${name}\``)),
  ).toEqual([]);
});

test("too large a grid is refused before the trace is opened", () => {
  const run = cli(["sweep", "no-such-file", "--limit", "1..6000:1", "--gc", "on,off"]);
  expect([run.status, run.stderr]).toEqual([2, expect.stringContaining("12,000 settings")]);
});

test("Ctrl-C ends a long sweep", async () => {
  const child = spawn(process.execPath, [bin, "sweep", "random", "--events", "2e6", "--limit", "8G..12G:1M"]);
  setTimeout(() => child.kill("SIGINT"), 2000);
  expect(await once(child, "exit")).toEqual([null, "SIGINT"]);
});
