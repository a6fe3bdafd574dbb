import { beforeAll, expect, test } from "vitest";
import { runScript } from "../support/run-script.js";
import { oracleFolder, runOracle } from "./oracle.js";
import { makeScript } from "./scripts.js";

const total = Number(process.env.ORACLE_SCRIPTS ?? 1200);
const seeds = (kind, count) => Array.from({ length: Math.ceil(count) }, (_, index) => [kind, index + 1]);

beforeAll(() => void oracleFolder());

test.each([...seeds("random", (total * 5) / 6), ...seeds("crowded", total / 6)])(
  "%s script %i gives TensorFlow's addresses, statistics and dump bytes",
  (kind, seed) => {
    const script = makeScript(kind, seed);
    for (const debug of [false, true])
      expect(runScript(script, debug)).toBe(runOracle(script, { debug }).stdout);
  },
);
