import { parseSize } from "../../src/base/units.js";
import { LESSONS } from "../../src/teach/lessons.js";
import { playLesson } from "../../src/teach/play-lesson.js";

const MiB = 2 ** 20;

/** The PyTorch parts of the lesson as scripts for the oracle, and their claims without the names. */
export function torchLesson() {
  const lesson = LESSONS.find(({ name }) => name === "pytorch");
  const parts = playLesson(lesson)
    .map((part, at) => ({ ...part, claim: lesson.parts[at].claim }))
    .filter(({ isBfc }) => !isBfc);
  const lineOf = (operation) => {
    const [name, size] = operation.split("=");
    return size ? `a ${name} ${parseSize(size)}` : `f ${name.slice(1)}`;
  };
  const scripts = parts.map(({ scenario: { operations, settings } }) => {
    const config = `config capacity_mib=${settings.limit / MiB} addresses=rising conf=${settings.allocConf ?? ""}`;
    return [config, ...operations.split(" ").map(lineOf), "dump\n"].join("\n");
  });
  return { scripts, claims: parts.map(({ claim }) => claim.replace(/\w:/g, "u:")) };
}

/** An answer of the oracle, in the form of such a claim. */
export function poolInAnswer(answer) {
  const word = (block) => `${block[0] === "u" ? "u" : "."}:${block.slice(1) / MiB}M`;
  const segments = Array.from(answer.matchAll(/^segment \d+ 0 large (.*)$/gm), ([, blocks]) =>
    blocks.split(" ").map(word).join(" "),
  );
  const failures = Array.from(answer.matchAll(/^a (\w) 0 0$/gm), ([, name]) => `!${name}`);
  return [segments.join(" | "), ...failures].join(" ");
}
