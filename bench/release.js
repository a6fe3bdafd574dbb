// Whole commands, in turns with an earlier release, which is built from the repository's history.
import { execSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { bin, inRoot, realProfile, report, runCli, runProcess, scratch } from "./measure.js";

const [FIRST_RELEASE, LAST_RELEASE] = ["c42f49b", "0be5c2e"];

function buildRelease(release) {
  const cwd = join(scratch, "release");
  mkdirSync(cwd);
  execSync(`git archive ${release} | tar -x -C "${cwd}"`, { cwd: inRoot(".") });
  symlinkSync(inRoot("node_modules"), join(cwd, "node_modules"));
  execSync("node_modules/.bin/rolldown -c", { cwd, stdio: "ignore" });
  return join(cwd, "dist/cli/main.js");
}

/** Returns the quickest run of today's command, and of the release's. */
function compare(work, args, { turns, speedUp, memoryShare, release = FIRST_RELEASE }) {
  const programs = [bin, buildRelease(release)];
  const rounds = Array.from({ length: turns }, () =>
    programs.map((program) => runProcess([process.execPath, program, ...args])),
  );
  const [now, then] = programs.map(
    (_, at) => rounds.map((round) => round[at]).sort((a, b) => a.seconds - b.seconds)[0],
  );
  const ratio = then.seconds / now.seconds;
  const [time, memory] = [
    ({ seconds }) => `${seconds.toPrecision(3)} s`,
    ({ mebibytes }) => `${mebibytes.toFixed(0)} MiB`,
  ];
  report(work, time(now), time(then), `${ratio.toFixed(2)}× as fast`, `≥ ${speedUp}×`, ratio >= speedUp);
  const share = now.mebibytes / then.mebibytes;
  if (memoryShare)
    report(
      "Its peak memory",
      memory(now),
      memory(then),
      `${share.toFixed(2)}×`,
      `≤ ${memoryShare}×`,
      share <= memoryShare,
    );
  return [now, then];
}

function fit(args, target) {
  const [now, then] = compare(`\`fit ${args.join(" ")}\``, ["fit", ...args, "--json"], target).map(
    ({ stdout }) => JSON.parse(stdout),
  );
  const modes = ["preallocated", "growth", "growthOtherDirection"];
  const isNoLooser = modes.every((mode) => now[mode].safeLimit <= then[mode].safeLimit);
  const exact = modes.filter((mode) => now[mode].isSafeExact).length;
  report(
    "Its safe limits",
    `${exact} of 3 exact`,
    `${modes.filter((mode) => then[mode].isSafeExact ?? then[mode].exact).length} of 3 exact`,
    "",
    "none is looser",
    isNoLooser,
  );
}

const dump = join(scratch, "large.pb");
const WRITE_DUMP = [
  "run",
  "queue",
  "--live",
  "1e6",
  "--events",
  "999999",
  "--max-size",
  "4K",
  "--dump",
  dump,
];

export const rows = {
  ...Object.fromEntries(
    ["serving", "random", "training", "streams"].map((name) => [
      `release-fit-${name}`,
      () => fit([name], { turns: 1, speedUp: 5 }),
    ]),
  ),
  ...Object.fromEntries(
    ["1", "5", "7"].map((seed) => [
      `release-serving-${seed}`,
      () => fit(["serving", "--seed", seed], { turns: 2, speedUp: 3, release: LAST_RELEASE }),
    ]),
  ),
  "release-profile"() {
    const { name, path } = realProfile();
    compare(`\`replay\` of \`${name}\``, ["replay", path], { turns: 7, speedUp: 1.5 });
  },
  "release-csv"() {
    const path = join(scratch, "trace.csv");
    runCli("convert", "training", path, "--events", "4e6");
    compare("`replay` of a CSV of 4M events", ["replay", path], { turns: 3, speedUp: 1.5 });
  },
  "release-write-dump": () =>
    compare("Writing a dump of 1M chunks", WRITE_DUMP, { turns: 2, speedUp: 2, memoryShare: 0.5 }),
  "release-inspect-dump"() {
    runCli(...WRITE_DUMP);
    compare("Inspecting it", ["inspect", dump], { turns: 2, speedUp: 2, memoryShare: 0.5 });
  },
  "release-engine": () =>
    compare("`run training`, 30M events", ["run", "training", "--events", "3e7"], { turns: 3, speedUp: 1 }),
};
