import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { corpus, fixture, hasCorpus } from "../support/files.js";
import { answerOf, linesOf } from "../support/torch-scripts.js";

const scriptsIn = (path) => JSON.parse(gunzipSync(readFileSync(path)));
const scripts = scriptsIn(
  hasCorpus ? join(corpus, "torch/scripts.json.gz") : fixture("torch/scripts.json.gz"),
);

test.each(scripts.map(({ script, answer }) => [script.split("\n")[0], script, answer]))(
  "agrees with PyTorch on %s",
  (_, script, answer) => {
    expect(answerOf(script)).toEqual(linesOf(answer));
  },
);
