import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { corpus, fixture, hasCorpus, readJson } from "./files.js";

const folder = hasCorpus ? join(corpus, "recordings") : fixture("recordings");

/** Real TensorFlow runs: the whole corpus when it is there, and otherwise the few kept as fixtures. */
export const recordings = readdirSync(folder)
  .filter((name) => existsSync(join(folder, name, "expected.json")))
  .map((name) => ({
    name,
    expected: readJson(join(folder, name, "expected.json")),
    path: (file) => join(folder, name, file),
    read: (file) => readFileSync(join(folder, name, file)),
    has: (file) => existsSync(join(folder, name, file)),
  }));

export const recording = (name) => recordings.find((candidate) => candidate.name === name);
export const wholeRecordings = recordings.filter(({ expected }) => expected.xplane_first_event === 0);
