// Whole processes: their time and peak memory, and how those grow with the input.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { workload } from "bfc-sim";
import { oracleFolder, scriptOfTrace } from "../test/oracle/oracle.js";
import {
  alternate,
  bin,
  inRoot,
  realProfile,
  report,
  reportTimes,
  runCli,
  runProcess,
  scratch,
} from "./measure.js";

const memory = ({ mebibytes }) => `${mebibytes.toFixed(0)} MiB`;
const timeOf =
  (...args) =>
  () =>
    runCli(...args).seconds;
const node =
  (...args) =>
  () =>
    runProcess([process.execPath, ...args]).seconds;
const quicker = (...runs) => runs.reduce((a, b) => (a.seconds < b.seconds ? a : b));

/** The quicker of two turns each, for a large input and a small one. */
function largeAndSmall(run, large, small) {
  const [a, b, c, d] = [large, small, large, small].map(run);
  return [quicker(a, c), quicker(b, d)];
}

function readProfile() {
  const { name, path } = realProfile();
  const { fidelity } = JSON.parse(runCli("replay", path, "--json").stdout);
  assert.equal(fidelity.matched, fidelity.compared);
  const descriptors = join(scratch, "xplane.binpb");
  execFileSync(
    inRoot("node_modules/.bin/buf"),
    ["build", "--config", '{"version":"v2"}', "-o", descriptors],
    { cwd: inRoot("bench") },
  );
  const times = alternate(
    5,
    timeOf("replay", path),
    node(inRoot("bench/decode-profile.js"), descriptors, path),
  );
  reportTimes(`\`replay\` of \`${name}\`, against \`fromBinary\` alone`, times, 0.5);
}

function peakMemory() {
  const ours = runCli("run", "training", "--limit", "80GiB", "--no-growth");
  const input = scriptOfTrace(workload("training"), `limit=${80 * 2 ** 30} growth=0`);
  const theirs = runProcess([join(oracleFolder(), "oracle")], { input });
  const ratio = `${(ours.mebibytes / theirs.mebibytes).toFixed(2)}×`;
  report(
    "Peak memory, `run training` at 80 GiB",
    memory(ours),
    `${memory(theirs)} (C++)`,
    ratio,
    "< 150 MiB",
    ours.mebibytes < 150,
  );
}

function longWorkload() {
  const [large, small] = largeAndSmall(
    (events) => runCli("run", "training", "--events", events),
    "1e8",
    "1e7",
  );
  reportTimes("`run training`, 100M events against 10M", [large.seconds, small.seconds], 11);
  const ratio = large.mebibytes / small.mebibytes;
  report(
    "Its peak memory",
    memory(large),
    memory(small),
    `${ratio.toFixed(2)}×`,
    "the same, within 10%",
    ratio <= 1.1,
  );
}

function longCsv() {
  const paths = ["2e7", "2e6"].map((events) => {
    runCli("convert", "training", join(scratch, `${events}.csv`), "--events", events);
    return join(scratch, `${events}.csv`);
  });
  const [large, small] = largeAndSmall((path) => runCli("replay", path), ...paths);
  reportTimes("`replay` of a CSV, 20M events against 2M", [large.seconds, small.seconds], 11);
  const allowed = 200 + (40 * 2e7) / 2 ** 20;
  report(
    "Its peak memory",
    memory(large),
    memory(small),
    "",
    `< ${allowed.toFixed(0)} MiB`,
    large.mebibytes < allowed,
  );
}

function largeDump() {
  const path = (chunks) => join(scratch, `${chunks}.pb`);
  const flags = (chunks) => ["--live", `${chunks}`, "--events", `${chunks - 1}`, "--max-size", "4K"];
  const written = largeAndSmall(
    (chunks) => runCli("run", "queue", ...flags(chunks), "--dump", path(chunks)),
    1e6,
    1e5,
  );
  const read = largeAndSmall((chunks) => runCli("inspect", path(chunks)), 1e6, 1e5);
  assert.match(read[0].stdout, /100.0% +999,999 /);
  reportTimes(
    "Writing a dump, 1M chunks against 100,000",
    written.map((run) => run.seconds),
    12,
  );
  reportTimes(
    "Inspecting it",
    read.map((run) => run.seconds),
    12,
  );
}

function scanLog(kind, block) {
  const path = join(scratch, "job.log");
  const [large, small] = [1e9, 1e8].map((bytes) => {
    writeFileSync(path, "");
    for (let written = 0; written < bytes; written += Buffer.byteLength(block)) appendFileSync(path, block);
    appendFileSync(path, readFileSync(inRoot("examples/unet-oom.log")));
    const run = runCli("inspect", path);
    assert.match(run.stdout, /^Fragmentation/);
    return run;
  });
  reportTimes(`\`inspect\` on 1 GB of ${kind}, against 100 MB`, [large.seconds, small.seconds], 11);
  report("Its peak memory", memory(large), memory(small), "", "< 300 MB", large.mebibytes * 2 ** 20 < 300e6);
}

function fit() {
  const { name, path } = realProfile();
  reportTimes(
    `\`fit\` on \`${name}\`, against \`replay\``,
    alternate(3, timeOf("fit", path), timeOf("replay", path)),
    8,
  );
}

function sweep() {
  const args = [
    "sweep",
    "training",
    "--events",
    "2e6",
    "--limit",
    "10G..25G:1G",
    "--gc",
    "on,off",
    "--json",
    "--jobs",
  ];
  const [two, one] = largeAndSmall((jobs) => runCli(...args, jobs), "2", "1");
  assert.equal(two.stdout, one.stdout);
  assert.equal(JSON.parse(one.stdout).rows.length, 64);
  reportTimes(
    "A sweep of 64 settings on 2M events, two workers against one",
    [two.seconds, one.seconds],
    1 / 1.6,
  );
}

export const rows = {
  "command-profile": readProfile,
  "command-memory": peakMemory,
  "command-workload": longWorkload,
  "command-csv": longCsv,
  "command-dump": largeDump,
  "command-log-line": () =>
    scanLog("one progress-bar line", " 51%|█████▊    | 481/938 [10:20<11:47, loss=5.758]\r".repeat(20_000)),
  "command-log-reports": () =>
    scanLog("reports", readFileSync(inRoot("examples/unet-oom.log"), "utf8").repeat(6)),
  "command-fit": fit,
  "command-sweep": sweep,
  "command-version": () =>
    reportTimes(
      "`--version`, against `node -e 0`",
      alternate(10, node(bin, "--version"), node("-e", "0")),
      2,
    ),
};
