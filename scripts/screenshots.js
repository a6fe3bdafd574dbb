// Writes the pictures in docs/images. `npm run screenshots` builds first.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { launch } from "../test/browser/browser.js";

const folder = mkdtempSync(join(tmpdir(), "bfc-sim-"));
const url = pathToFileURL(join(folder, "page.html"));
execFileSync(process.execPath, ["dist/cli/main.js", "view", "-o", join(folder, "page.html")]);
const browser = await launch();

const page = await browser.newPage({ viewport: { width: 1200, height: 1140 }, reducedMotion: "reduce" });
await page.goto(`${url}#example=0`);
await page.getByText("Fix:").first().waitFor();
await page.getByText("Safe from").first().waitFor();
await page.screenshot({ path: "docs/images/page.png" });

execFileSync(process.execPath, [
  "dist/cli/main.js",
  "view",
  "examples/jax-oom",
  "-o",
  join(folder, "jax.html"),
]);
await page.goto(String(pathToFileURL(join(folder, "jax.html"))));
await page.getByText("No setting helps").first().waitFor();
await page.getByRole("region", { name: "Verdict" }).screenshot({ path: "docs/images/jax.png" });

const FIGURES = {
  holes: "a=2048 x=256 b=1024 y=256 -a -b",
  "best-fit": "a=2048 x=256 b=1024 y=256 -a -b c=400",
  merged: "a=2048 x=256 b=1024 y=256 -a -b c=400 -c -x",
};
for (const [name, ops] of Object.entries(FIGURES)) {
  await page.goto("about:blank");
  await page.goto(`${url}#${new URLSearchParams({ tab: "learn", ops, with: "limit:8192" })}`);
  await page.locator(".pool-figure").screenshot({ path: `docs/images/${name}.png` });
}
await browser.close();
rmSync(folder, { recursive: true });
