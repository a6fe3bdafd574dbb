// `npm run bench` measures every row; `npm run bench -- replay` those whose names hold that word.
import { spawnSync } from "node:child_process";
import { cpus } from "node:os";
import { fileURLToPath } from "node:url";
import * as cliffs from "./cliffs.js";
import * as commands from "./commands.js";
import * as midRun from "./mid-run.js";
import * as page from "./page.js";
import * as realism from "./realism.js";
import * as release from "./release.js";
import * as speed from "./speed.js";
import * as torch from "./torch.js";

const rows = {
  ...speed.rows,
  ...commands.rows,
  ...torch.rows,
  ...release.rows,
  ...cliffs.rows,
  ...page.rows,
  ...realism.rows,
  ...midRun.rows,
};
const [first, second] = process.argv.slice(2);

if (first === "--row") {
  await rows[second]();
} else {
  console.log(`${cpus()[0].model}, ${cpus().length} cores, Node ${process.version}\n`);
  console.log("| Work | bfc-sim | Baseline | Ratio | Target | |\n|---|---|---|---|---|---|");
  // A process for each row, so that what the compiler learnt from one does not colour the next.
  for (const name of Object.keys(rows).filter((row) => row.includes(first ?? ""))) {
    const { status } = spawnSync(process.execPath, [fileURLToPath(import.meta.url), "--row", name], {
      stdio: "inherit",
    });
    if (status !== 0) process.exitCode = 1;
  }
}
