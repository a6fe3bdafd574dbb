import { formatOomLog } from "bfc-sim";
import { expect, test } from "vitest";
import { runScript } from "../support/run-script.js";
import { runOracle } from "./oracle.js";
import { makeScript } from "./scripts.js";

const total = Number(process.env.ORACLE_SCRIPTS ?? 1200) / 12;
const REPORT =
  /Allocator \(\w+\) ran out of memory trying to allocate \S+ \(rounded[\s\S]*?\n(?:[*_x]{100}|<allocator contains no memory>)\n/g;
const reportsIn = (log) => log.replace(/^\S+ \S+ [IW] \S+\] /gm, "").match(REPORT) ?? [];
const cases = Array.from({ length: total }, (_, at) => [at % 4 ? "random" : "crowded", at + 1]);

test.each(cases)("%s script %i gives TensorFlow's out-of-memory text", (kind, seed) => {
  // The last request is sure to fail. A request for no bytes would use up one of TensorFlow's ten reports.
  const script = `${makeScript(kind, seed)}a 999999 ${2 ** 40}\n`
    .replace(/^(a \d+) 0\b/gm, "$1 4096")
    .replace(/^a .*/gm, "$& log=1");
  for (const debug of [false, true]) {
    const ours = [];
    runScript(script, debug, (allocator, bytes, opName) => {
      if (ours.length < 10) ours.push(formatOomLog(allocator, bytes, { opName, debugFields: debug }));
    });
    expect(reportsIn(ours.join(""))).toHaveLength(ours.length);
    expect(reportsIn(ours.join(""))).toEqual(reportsIn(runOracle(script, { debug, logs: true }).stderr));
  }
});
