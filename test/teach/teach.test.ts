import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseSize } from "../../src/base/units.js";
import { LESSONS } from "../../src/teach/lessons.js";
import { storyOfOperations } from "../../src/teach/narrate.js";
import { parseOperations } from "../../src/teach/operations.js";
import { playLesson } from "../../src/teach/play-lesson.js";
import { DIFFICULTIES, makeQuiz } from "../../src/teach/quiz.js";
import { eventsOf } from "../support/events.js";
import { cli, example, fixture } from "../support/files.js";
import { NaiveModel } from "../support/naive-model.js";
import { NaiveXlaModel } from "../support/naive-xla-model.js";
import { poolInAnswer, torchLesson } from "../support/torch-lesson.js";

const naiveModel = (settings) => ({
  model: new ((settings.rules ?? "classic") === "classic" ? NaiveModel : NaiveXlaModel)({
    allowGrowth: false,
    ...settings,
    device: { base: 0 },
  }),
  addresses: new Map(),
});

function apply({ model, addresses }, operation) {
  const [name, size, freedBefore = 0] = operation.replace(":collective", "").split(/[=@:]/);
  const collective = operation.endsWith(":collective");
  if (name === "frontier") return model.setSafeFrontier(Number(size));
  if (size === undefined) return model.free(addresses.get(name.slice(1)));
  return addresses
    .set(
      name,
      model.allocate(parseSize(size), { opName: name, freedBefore: Number(freedBefore), collective }),
    )
    .get(name);
}

const told = (operations, settings) => {
  const { story, events } = storyOfOperations(operations, settings);
  return story.tell(events - 1).decisions;
};

test.each(LESSONS)(
  "each claim of the lesson $name holds, on the allocator and on the naive model",
  (lesson) => {
    for (const [at, { scenario, isBfc }] of playLesson(lesson).entries()) {
      const { claim, setup, operations } = lesson.parts[at];
      expect(claim === undefined).toBe(setup === undefined && operations === undefined);
      if (claim === undefined || !isBfc) continue;
      const naive = naiveModel(scenario.settings);
      for (const operation of scenario.operations.split(" ")) apply(naive, operation);
      const word = ({ inUse, opName, size }) =>
        `${inUse ? opName : "."}:${size % 2 ** 20 ? size : `${size / 2 ** 20}M`}`;
      expect(naive.model.regions.map(({ chunks }) => chunks.map(word).join(" ")).join(" | ")).toBe(
        claim.replace(/ !\w+/, ""),
      );
    }
  },
);

test("the lesson on PyTorch claims what PyTorch itself answered", () => {
  const { scripts, claims } = torchLesson();
  const recorded = JSON.parse(readFileSync(fixture("torch-lesson.json"), "utf8"));
  expect(recorded.map(({ script }) => script)).toEqual(scripts);
  expect(recorded.map(({ answer }) => poolInAnswer(answer))).toEqual(claims);
});

test("a lesson whose claim is false does not run", () => {
  const parts = [{ text: "", settings: { limit: 1024 }, operations: "a=1", claim: "a:1 .:1023" }];
  expect(() => playLesson({ name: "wrong", parts })).toThrow("a:256 .:768");
});

test.each(DIFFICULTIES)("%s answers equal the naive model's, and vary", (difficulty) => {
  const seen = new Set();
  for (const { limit, setup, operation, question } of Array.from({ length: 25 }, (_, seed) =>
    makeQuiz(String(seed), difficulty, 5),
  ).flat()) {
    const naive = naiveModel({ limit });
    expect(setup.map((earlier) => apply(naive, earlier))).not.toContain(null);
    const before = naive.model.chunks.length;
    const sizes = new Map(naive.model.chunks.map((chunk) => [chunk.address, chunk.size]));
    const address = apply(naive, operation);
    const change = naive.model.chunks.length - before;
    const answers = {
      address: address?.toLocaleString("en") ?? "it fails",
      bin: String(Math.floor(Math.log2(sizes.get(address) / 256))),
      split: change === 1 ? "yes" : "no",
      fit: address === null ? "no" : "yes",
      merge: String(-change),
    };
    expect(question.answer).toBe(answers[question.kind]);
    if (question.kind !== "bin") expect(question.choices).toContain(question.answer);
    seen.add(`${question.kind} ${question.answer}`);
  }
  expect([...seen]).toEqual(
    expect.arrayContaining(["split yes", "split no", "fit yes", "fit no", "merge 0", "merge 1", "merge 2"]),
  );
});

test("a request is told with its rounding, bins, runner-up and split rule", () => {
  const texts = told("a=1000 b=4KiB -a c=300", { limit: 16384 }).map(({ text }) => text);
  expect(texts).toEqual([
    expect.stringMatching(/^300 bytes rounds up to 512.* bin 1,/),
    "Bin 1 is empty.",
    expect.stringMatching(/bin 2: the 1,024 bytes at 0\. The runner-up, at 5,120, is larger: 11,264/),
    expect.stringMatching(/^1,024 - 512 leaves 512 .* is split\. The rest, from 512, goes to bin 1/),
    expect.stringMatching(/^It gets 512 bytes at 0\. .* 212 bytes/),
  ]);
});

test("each decision's picture shows the pool once it has taken effect", () => {
  const sizes = told("a=256 b=512 c=256 d=1 -a -c -b", { limit: 4096 }).map(({ picture }) =>
    picture.chunks.map(({ size }) => size / 256).join(" "),
  );
  expect(sizes).toEqual(["1 2 1 1 11", "1 3 1 11", "4 1 11", "4 1 11"]);
});

test("any operations can be told, under any settings", () => {
  const settings = fc.record({
    limit: fc.constantFrom(0, 4096, 7 * 2 ** 20),
    allowGrowth: fc.boolean(),
    timingCounter: fc.boolean(),
    joinRegions: fc.boolean(),
    regions: fc.constantFrom("up", "down"),
    deviceCapacity: fc.constantFrom(null, 3 * 2 ** 20),
  });
  const draws = fc.array(fc.tuple(fc.nat(3), fc.constantFrom("0", "700", "2K@1", "1M", "3M")), {
    maxLength: 15,
  });
  fc.assert(
    fc.property(settings, draws, (chosen, steps) => {
      const live = new Set();
      const typed = steps.map(([name, size]) =>
        live.delete(name) ? `-n${name} frontier:${name}` : live.add(name) && `n${name}=${size}`,
      );
      const { story, events } = storyOfOperations(typed.join(" "), chosen);
      for (let event = 0; event < events; event++) {
        expect(
          story
            .tell(event)
            .decisions.map(({ text }) => text)
            .join(" "),
        ).toMatch(/^(?!.*(NaN|undefined|null)).+\.$/);
      }
    }),
  );
});

test("operations may be typed loosely", () => {
  expect(eventsOf(parseOperations("a = 4 KiB, b=1e3;\n−a", {}))).toEqual(
    eventsOf(parseOperations("a=4096 b=1000 -a", {})),
  );
});

test.each([
  ["a=1000 b4KiB", "  a=1000 b4KiB\n         ^^^^^", "a=4KiB"],
  ["a=1000 -b", "  a=1000 -b\n         ^^", "b=1000"],
  ["a=1 a=2", "  a=1 a=2\n      ^^^", "-a"],
  ["a=4KiBB", "  a=4KiBB\n  ^^^^^^^", "16GiB"],
])("%s is pointed at, with the right form", (typed, pointer, form) => {
  const { status, stdout, stderr } = cli(["explain", typed]);
  expect([status, stdout, stderr.includes(pointer), stderr.split("\n")[0].includes(form)]).toEqual([
    2,
    "",
    true,
    true,
  ]);
});

test("explain starts the first lesson, takes unquoted operations, and finds a trace's failure", () => {
  expect(cli(["explain"]).stdout).toMatch(/^Lesson 1 of 13/);
  expect(cli(["explain", "a=1000", "-a", "--limit", "4K"]).stdout).toContain("Free a");
  expect(cli(["explain", example("unet-oom.xplane.pb.gz"), "--oom", example("unet-oom.log")]).prose).toMatch(
    /Event 17,008: Allocate 36 MiB .* It fails\. Fragmentation/,
  );
});

test("a seed gives one sheet, which has answers only on request", () => {
  const sheet = (...flags) => cli(["quiz", "--markdown", ...flags]).stdout;
  const plain = sheet("--seed", "4");
  expect([
    sheet("--seed", "4", "--answers").startsWith(plain),
    plain.includes("Answer"),
    plain === sheet("--seed", "5"),
  ]).toEqual([true, false, false]);
});
