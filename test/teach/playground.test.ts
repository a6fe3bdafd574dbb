import { expect, test } from "vitest";
import { KiB, MiB } from "../../src/base/units.js";
import { playScenario, withOperations, withSetting } from "../../src/teach/playground.js";

const lastStep = (text, settings = {}) =>
  playScenario(text, settings)
    .steps.at(-1)
    .decisions.map((decision) => decision.text)
    .join(" ");

test("a stray unit is refused, and does not join the operation before it", () =>
  expect(() => withOperations(playScenario("a=1 b=2", {}), "kb c=300")).toThrow('"kb" is not an operation'));

test("a frontier says that it turns the timing counter on for what came before", () => {
  expect(playScenario("a=256 -a", {}).notes).toEqual([]);
  expect(playScenario("a=256 -a frontier:1", {}).notes).toEqual([expect.stringContaining("moved chunks")]);
});

test("an operation that one limit leaves out comes back with the other", () => {
  const small = playScenario("a=20KiB a=256", {});
  const large = playScenario(small.written.join(" "), withSetting(small, { limit: 64 * KiB }));
  expect([small.operations.length, large.operations.length]).toEqual([2, 1]);
  expect(playScenario(withOperations(large, "b=256"), {}).operations).toEqual(["a=20KiB", "a=256", "b=256"]);
});

test("changing the rules and changing back restores growth", () => {
  const away = playScenario("", withSetting(playScenario("", { allowGrowth: true }), { rules: "two-ended" }));
  const back = playScenario("", withSetting(away, { rules: "classic" }));
  expect([away.settings.allowGrowth, back.settings.allowGrowth]).toEqual([false, true]);
});

test.each([
  ["a=8KiB b=8KiB -a s=1024:collective", { rules: "two-ended" }, "but at the other end of the pool"],
  [
    "a=12KiB s=1024:collective",
    { rules: "two-ended-swapped", allowGrowth: true },
    "this end of the pool cannot grow",
  ],
])("the failure of %s is put down to its end of the pool", (text, settings, cause) => {
  expect(lastStep(text, settings)).toContain(cause);
  expect(lastStep(text, settings)).not.toMatch(/align|device/i);
});

test("a swapped pool promises no size for its next growth", () => {
  const settings = { rules: "two-ended-swapped", allowGrowth: true, limit: 128 * MiB };
  expect(lastStep("a=96MiB", settings)).not.toContain("next time");
});

test("a free does not wait for a frontier that has passed", () => {
  expect(lastStep("frontier:5 a=256 -a")).toContain("past that already");
  expect(lastStep("frontier:1 a=256 b=256 -a -b")).toContain("until the safe frontier passes");
});

test("a free chunk that falls just short is not printed as the request's size", () => {
  const told = lastStep(`z=17MiB a=${16 * MiB - 256} b=256 c=1MiB -a e=16MiB`, {
    limit: 35 * MiB,
    fragmentationFraction: 1e-6,
  });
  expect(told).toMatch(/request was for 16 MiB.*largest free chunk was 16 MiB, 256 B too little/);
});
