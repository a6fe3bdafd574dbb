import { readdirSync, readFileSync } from "node:fs";
import { inspect } from "bfc-sim";
import { expect, test } from "vitest";
import { answerView } from "../../src/cli/views/answer-view.js";
import { allNamed, gather } from "../../src/library/input.js";
import { diagnose } from "../../src/questions/inspect/diagnosis.js";
import { cli, example, fixture, job, scratch } from "../support/files.js";

const PASTE = /^(export|unset|import) /;
const [log, died] = ["unet-oom.log", "unet-oom.xplane.pb.gz"].map(example);
const screenOf = async (contents, given = {}) =>
  answerView(diagnose(await gather(allNamed(contents, "input"), given)));
const inside = (folder) =>
  readdirSync(fixture(folder))
    .filter((name) => name !== "expected.json")
    .map((name) => fixture(`${folder}/${name}`));

function expectOneScreen(lines) {
  expect(lines.length).toBeLessThanOrEqual(40);
  expect(lines.findIndex((line) => PASTE.test(line))).toBeLessThan(15);
  expect(lines.join(" ")).not.toMatch(/\(assumed\)|do not tell why/);
}

test.each(["pastes", "logs", "piles"].flatMap(inside))("the answer to %s is one screen", async (path) => {
  expectOneScreen(await screenOf(readFileSync(path)));
});

test("a verdict, a cure and a culprit come in that order, and other failures are counted", async () => {
  const lines = await screenOf([log, died].map((path) => readFileSync(path)));
  expectOneScreen(lines);
  expect(lines.join("\n")).toMatch(
    /^Fragmentation.*\nexport TF_CPU_BFC.*In the way: 672 KiB in 6 chunks of adam.*Holding.*one more failure/s,
  );
});

test("long names, two frameworks and many caveats still fit", async () => {
  const name = "scope/".repeat(150);
  const rows = ["a,3MiB", "b,1MiB", "c,3MiB"].map((row, at) => `alloc,${row},${name}${at}`);
  const keys = Array.from({ length: 30 }, (_, at) => `# unknown_${at}=1`);
  const csv = [
    "# version=1",
    ...keys,
    "# limit=7MiB",
    "event,id,bytes,op",
    ...rows,
    "free,a,,",
    `alloc,d,4MiB,${name}`,
  ].join("\n");
  const lines = await screenOf(csv);
  expectOneScreen(lines);
  expect(lines.join("\n")).toMatch(/# TensorFlow.*# JAX.*Holding/s);
});

test.each([
  [[example("unet.xplane.pb.gz"), "--preset", "tf-gpu"]],
  [["serving", "--events", "3000"]],
  [[died, log]],
])("fit's answer is one screen too: %j", (args) => {
  const lines = cli(["fit", ...args])
    .stdout.trimEnd()
    .split("\n");
  expectOneScreen(lines);
  expect(lines.some((line) => PASTE.test(line))).toBe(true);
});

test("a lead heads an answer that has no verdict of its own", async () => {
  const [report] = (await inspect(readFileSync(fixture("pastes/jax-cuda-async.txt")))).reports;
  expect(report).toMatchObject({
    leads: [{ id: "not-bfc" }],
    headline: expect.stringContaining("another allocator"),
  });
});

test("every command takes a run's files together, as it takes --oom", () => {
  for (const [command, ...flags] of [
    ["replay", "--json"],
    ["fit", "--json"],
    ["sweep", "--json"],
    ["explain"],
  ]) {
    const together = cli([command, log, died, ...flags]);
    expect([together.status, together.stdout]).toEqual([
      0,
      cli([command, died, "--oom", log, ...flags]).stdout,
    ]);
    expect(together.stdout).not.toBe(cli([command, died, ...flags]).stdout);
  }
  const cwd = scratch({ "old.csv": "kept" });
  cli(["convert", died, log, "new.csv"], { cwd });
  expect(cli(["new.csv", "--json"], { cwd }).json.traces).toMatchObject([{ failures: 2 }]);
  expect(cli(["convert", died, log, "old.csv"], { cwd }).status).toBe(2);
});

test("a log beside fit's reruns goes to the run that it is of", () => {
  const files = ["whole.xplane.pb.gz", "oom.xplane.pb.gz", "oom.log.gz"].map((name) =>
    job(`eval-larger-batch/${name}`),
  );
  const alone = [[files[0]], files.slice(1)].map((run) => cli(["fit", ...run, "--json"]).json.recommended);
  expect(cli(["fit", ...files, "--json"]).json.traces.map(({ recommended }) => recommended)).toEqual(alone);
});
