import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
export const inRoot = (path) => join(root, path);
export const bin = join(root, "dist/cli/main.js");
export const scratch = mkdtempSync(join(tmpdir(), "bfc-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export const inCorpus = (path) => join(process.env.BFC_CORPUS ?? join(root, "../shared"), path);
export const recordingPath = (name) => inCorpus(`recordings/${name}/profile.xplane.pb.gz`);

/** The largest real profile at hand: the corpus's ResNet-50, else the U-Net example. */
export function realProfile() {
  const path = recordingPath("resnet50");
  return existsSync(path)
    ? { name: "resnet50", path }
    : { name: "unet", path: join(root, "examples/unet.xplane.pb.gz") };
}

export function seconds(work) {
  const start = performance.now();
  work();
  return (performance.now() - start) / 1000;
}

export function fastest(passes, work) {
  return Math.min(...Array.from({ length: passes }, () => seconds(work)));
}

/** Runs the measurements in turn, several times over, and returns the least that each gave. */
export function alternate(rounds, ...measurements) {
  const results = Array.from({ length: rounds }, () => measurements.map((measure) => measure()));
  return measurements.map((_, at) => Math.min(...results.map((round) => round[at])));
}

/** A whole process: its output, wall time and peak resident memory in MiB. Needs GNU time. */
export function runProcess(command, options = {}) {
  let run;
  const wall = seconds(() => {
    run = spawnSync("time", ["-f", "%M", ...command], { encoding: "utf8", maxBuffer: 2 ** 30, ...options });
  });
  if (run.status !== 0) throw new Error(`${command.join(" ")} failed: ${run.error ?? run.stderr}`);
  return {
    stdout: run.stdout,
    seconds: wall,
    mebibytes: Number(run.stderr.trim().split("\n").at(-1)) / 1024,
  };
}

export const runCli = (...args) => runProcess([process.execPath, bin, ...args]);

export function report(work, measured, baseline, ratio, target, isMet) {
  console.log(
    `| ${work} | ${measured} | ${baseline} | ${ratio} | ${target} | ${isMet ? "met" : "**missed**"} |`,
  );
}

/** A row for two times, the first of which may be `most` times the second. */
export function reportTimes(work, [measured, baseline], most) {
  const time = (value) => `${value.toPrecision(3)} s`;
  const ratio = measured / baseline;
  report(work, time(measured), time(baseline), `${ratio.toFixed(2)}×`, `≤ ${most}×`, ratio <= most);
}

/** A row for two times on the same events, of which the C++'s should be `target` times ours. */
export function reportRates(work, events, [ours, theirs], target) {
  const rate = (time) => `${(events / time / 1e6).toFixed(1)}M events/s`;
  const ratio = theirs / ours;
  report(work, rate(ours), `${rate(theirs)} (C++)`, `${ratio.toFixed(2)}×`, `≥ ${target}×`, ratio >= target);
}
