import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { readTraces } from "bfc-sim";
import { onTestFinished } from "vitest";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const fixture = (name) => join(root, "test/fixtures", name);
export const example = (name) => join(root, "examples", name);
export const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));
export const bytesOf = (text) => new TextEncoder().encode(text);
export const traceOf = async (text, options?) =>
  (await readTraces(typeof text === "string" ? bytesOf(text) : text, options))[0];

/** Larger recordings, and other people's files, that are not in the repository. Tests use them when present. */
export const corpus = process.env.BFC_CORPUS ?? join(root, "../shared");
export const hasCorpus = existsSync(join(corpus, "recordings"));

/** A folder that lasts for one test, holding the given files. */
export function scratch(files = {}, onFinished = onTestFinished) {
  const folder = mkdtempSync(join(tmpdir(), "bfc-sim-"));
  onFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const bin = join(root, "dist/cli/main.js");

/** Runs the built command. */
export function cli(args, options = {}) {
  const run = spawnSync(process.execPath, [bin, ...args], { cwd: root, maxBuffer: 2 ** 28, ...options });
  return {
    status: run.status,
    bytes: run.stdout,
    stdout: String(run.stdout),
    stderr: String(run.stderr),
    /** The output with its wrapping undone. */
    prose: String(run.stdout).replace(/\s+/g, " "),
    get json() {
      return JSON.parse(this.stdout);
    },
  };
}

/** Runs a line of bash that calls `bfc-sim`. */
export function shell(line, cwd = scratch()) {
  const script = `bfc-sim() { "${process.execPath}" "${bin}" "$@"; }; ${line}`;
  return { ...spawnSync("bash", ["-c", script], { cwd, encoding: "utf8" }), cwd };
}

/** A file of a real job whose true needs were found by running it again. */
export const job = (name) => fixture(`jobs/${name}`);
