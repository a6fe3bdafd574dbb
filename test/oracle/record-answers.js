// Stores scripts with digests of all that the oracle printed for them, for tests that have no TensorFlow.
import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { digest, runOracle } from "./oracle.js";
import { makeScript } from "./scripts.js";

const seeds = (count) => Array.from({ length: count }, (_, index) => index + 1);
const scripts = [
  ...seeds(39).map((seed) => [`random ${seed}`, makeScript("random", seed)]),
  ...seeds(12).map((seed) => [`crowded ${seed}`, makeScript("crowded", seed)]),
  ["an untouched allocator", "config limit=1024\nstats\ndump\n"],
  [
    "a merge pass that leaves two unstamped chunks apart",
    "config limit=768 timing=1\nfrontier 3\na 0 256\na 1 256\nf 0\nf 1\na 2 1024\ndump\n",
  ],
  ["a full pool", "config limit=1024\na 0 1024 op=fill step=18446744073709551615\ndump\n"],
  [
    "sizes past 32 bits, and a back-off in 32-bit floats",
    `config limit=${24 * 2 ** 30} growth=0 device=${19 * 2 ** 30}\n` +
      `a 0 ${2 ** 32 + 1}\na 1 ${2 ** 33}\na 2 300\nf 0\na 3 ${2 ** 32 - 2 ** 27}\nstats\ndump\n`,
  ],
];
const answers = scripts.map(([name, script]) => ({
  name,
  script,
  released: digest(runOracle(script).stdout),
  debug: digest(runOracle(script, { debug: true }).stdout),
}));
writeFileSync(
  new URL("../fixtures/oracle-answers.json.gz", import.meta.url),
  gzipSync(JSON.stringify(answers)),
);
