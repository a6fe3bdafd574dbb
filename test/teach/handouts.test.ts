import { expect, test } from "vitest";
import { parseSize } from "../../src/base/units.js";
import { cli, scratch } from "../support/files.js";
import { NaiveModel } from "../support/naive-model.js";

const explain = (...args) => cli(["explain", ...args]);
const problems = (...flags) => cli(["quiz", "--answers", "--json", ...flags]).json.problems;

test("a runner-up is a chunk that the request may take", () => {
  const { prose } = explain("a=1024 p=256 b=1024 q=256 -a -b r=1024@1", "--limit", "16KiB", "--from", "6");
  expect(prose).toContain("the 1,024 bytes at 0. The runner-up, at 2,560, is larger");
});

test("a request that failed leaves its name free, and one that was served does not", () => {
  expect(explain("a=4000 e=6000 -a e=6000", "--limit", "8KiB", "--from", "3").prose).toContain(
    "It gets 8,192 bytes at 0",
  );
  expect(explain("e=6000 e=6000", "--limit", "8KiB").stderr).toContain("e is still allocated");
});

test("a request above the limit is told with that one limit", () => {
  const { prose } = explain("b=2000", "--limit", "1000");
  expect(prose).toMatch(/limit of 1,000 bytes is too small.*not enough was free/);
  expect(prose).not.toContain("768");
});

test("sizes are taken as they are printed", () => {
  expect(explain("x=1,024, y=2,048", "--limit", "16,384").prose).toMatch(
    /limit 16 KiB.*1,024 bytes for x.*2,048 bytes for y/,
  );
  expect(explain("x=1,24").stderr).toContain("is not a size");
});

test("a handout has headings and fenced pictures, and names stay text", () => {
  expect(explain("best-fit", "--markdown").stdout).toMatch(
    /^# Lesson 2 .*\n## Allocate .*\n- .*\n```text\nAfter /s,
  );
  const cwd = scratch({ "t.csv": "event,id,bytes,op\nalloc,a,1,<b>[x](y)\n" });
  expect(cli(["explain", "t.csv", "--markdown"], { cwd }).stdout).toContain("for \\<b\\>\\[x\\](y)");
});

/** The answer to a problem, by the naive model. */
function solve({ limit, allowGrowth, setup, operation, kind }) {
  const model = new NaiveModel({ limit, allowGrowth });
  const addresses = {};
  const run = (word) => {
    const [name, size] = word.split("=");
    if (size === undefined) return model.free(addresses[name.slice(1)]);
    addresses[name] = model.allocate(parseSize(size));
    return addresses[name];
  };
  setup.forEach(run);
  const before = model.chunks.map((chunk) => ({ ...chunk }));
  const bytesOf = (chunks) => chunks.reduce((sum, { size }) => sum + size, 0);
  const address = run(operation);
  if (kind === "bin")
    return String(Math.floor(Math.log2(before.find((chunk) => chunk.address === address).size / 256)));
  const grown = bytesOf(model.chunks) - bytesOf(before);
  if (kind === "growth") return grown > 0 ? `${grown / 2 ** 20} MiB` : "it does not grow";
  if (address !== null) return "it fits";
  return parseSize(operation.split("=")[1]) > bytesOf(before.filter(({ inUse }) => !inUse))
    ? "exhaustion"
    : "fragmentation";
}

test.each(["bin", "growth", "fragmentation"])(
  "problems on %s are right, and no answer is a good guess",
  (topic) => {
    const all = ["easy", "hard"].flatMap((level) =>
      problems("--topics", topic, "--count", "30", "--difficulty", level),
    );
    const answers = all.map(({ answer }) => answer);
    expect(answers).toEqual(all.map(solve));
    expect(Math.max(...answers.map((one) => answers.filter((other) => other === one).length))).toBeLessThan(
      30,
    );
  },
);
