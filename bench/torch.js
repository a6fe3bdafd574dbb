// PyTorch's allocator and snapshots, beside PyTorch's own C++ and Python on the stand-in GPU.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { replay } from "bfc-sim";
import {
  alternate,
  fastest,
  inCorpus,
  inRoot,
  report,
  reportRates,
  reportTimes,
  runCli,
  runProcess,
  scratch,
} from "./measure.js";
import { synthetic } from "./speed.js";

const STAND_IN = inRoot("test/stacks/stand-in");
const JOBS = inRoot("test/stacks/jobs/pytorch");
const EVENTS_CHECKED = 20_000;
/** So many steps of `serving.py` make a million events. */
const MILLION = 2950;

const onStandIn = (command, input) =>
  execFileSync(join(STAND_IN, "run"), ["pytorch", ...command], {
    input,
    encoding: "utf8",
    maxBuffer: 2 ** 30,
    env: { ...process.env, GPU_MIB: "81920" },
  });
const environment = () => execFileSync(join(STAND_IN, "build"), ["pytorch"], { encoding: "utf8" }).trim();
const python = (...args) => runProcess([join(environment(), "bin/python"), ...args]);

/** Recording one takes minutes, so it is kept beside the stand-in. */
function snapshotOf(steps) {
  const folder = join(environment(), "bfc-snapshots");
  const path = join(folder, `serving-${steps}.pickle`);
  mkdirSync(folder, { recursive: true });
  if (!existsSync(path)) onStandIn(["python", join(JOBS, "serving.py"), `${steps}`, path]);
  return path;
}

async function allocator(kind) {
  const { trace, script } = await synthetic(kind);
  const lines = script.split("\n").filter((line) => /^[af] /.test(line));
  const input = lines.map((line) => (line[0] === "f" ? `${line} 0` : line)).join("\n");
  const times = alternate(
    3,
    () => fastest(3, () => assert.equal(replay(trace, { preset: "torch" }).failures, 0)),
    () => JSON.parse(onStandIn(["allocator-bench"], input)).seconds,
  );
  const start = ["config capacity_mib=81920", ...lines.slice(0, EVENTS_CHECKED), "stats"].join("\n");
  const stats = onStandIn(["python", join(JOBS, "oracle.py")], start).match(/^stats .*/m)[0];
  const { bytesInUse, poolBytes } = replay(trace, { preset: "torch", until: EVENTS_CHECKED });
  assert.match(stats, new RegExp(` allocated=${bytesInUse} .*reserved=${poolBytes} `));
  reportRates(`\`replay()\` as PyTorch, \`${kind}\``, trace.events, times, 3);
}

function replayed(path) {
  const run = runCli("replay", path, "--json");
  const { fidelity } = JSON.parse(run.stdout);
  assert.ok(fidelity.compared > 0 && fidelity.matched === fidelity.compared);
  return run;
}

function replayCommand() {
  const path = snapshotOf(MILLION);
  const load = () => python("-c", "import pickle, sys; pickle.load(open(sys.argv[1], 'rb'))", path);
  reportTimes(
    "`replay` of a million events, against `pickle.load`",
    alternate(
      4,
      () => replayed(path).seconds,
      () => load().seconds,
    ),
    2,
  );
  const [ours, theirs] = [replayed(path), load()].map(({ mebibytes }) => Math.round(mebibytes));
  const ratio = ours / theirs;
  report("Its peak memory", `${ours} MiB`, `${theirs} MiB`, `${ratio.toFixed(2)}×`, "≤ 0.5×", ratio <= 0.5);
}

/** A run of PyTorch's own viewer. It is isolated, since the modules beside it would hide Python's own. */
function plot(path, output) {
  const viewer = onStandIn(["python", "-c", "import torch.cuda._memory_viz as m; print(m.__file__)"]).trim();
  return () => python("-I", viewer, "trace_plot", path, "-o", output).seconds;
}

function inspectCommand() {
  const path = snapshotOf(MILLION);
  const times = alternate(3, () => runCli("inspect", path).seconds, plot(path, join(scratch, "plot.html")));
  reportTimes("`inspect` of a million events, against `_memory_viz.py trace_plot`", times, 0.5);
}

function page() {
  const [ours, theirs] = ["page.html", "plot.html"].map((name) => join(scratch, name));
  runCli("view", snapshotOf(MILLION), "-o", ours);
  plot(snapshotOf(MILLION), theirs)();
  const [own, peer] = [ours, theirs].map((path) => statSync(path).size / 1e6);
  const label = "The page of a million events, against `trace_plot`'s";
  const ratio = own / peer;
  report(
    label,
    `${own.toFixed(1)} MB`,
    `${peer.toFixed(0)} MB`,
    `${ratio.toFixed(2)}×`,
    "≤ 0.1×",
    ratio <= 0.1,
  );
}

function gigabyte() {
  const paths = [8 * MILLION, MILLION].map(snapshotOf);
  const [large, small] = paths.map(replayed);
  const label = `\`replay\` of ${(statSync(paths[0]).size / 1e9).toFixed(2)} GB, in ${large.mebibytes.toFixed(0)} MiB, against an eighth of it`;
  reportTimes(label, [large.seconds, small.seconds], 9);
}

function fit() {
  const path = inCorpus("torch/jobs/ragged-16.pickle.gz");
  const [time] = alternate(5, () => runCli("fit", path).seconds);
  report("`fit` on `ragged-16`", `${time.toPrecision(3)} s`, "", "", "< 1 s", time < 1);
}

export const rows = {
  "torch-training": () => allocator("training"),
  "torch-churn": () => allocator("churn"),
  "torch-replay": replayCommand,
  "torch-inspect": inspectCommand,
  "torch-page": page,
  "torch-gigabyte": gigabyte,
  "torch-fit": fit,
};
