import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { isAlive } from "./job.js";

/** How long a signalled process may take to begin its profile, and to write it. */
const [BEGIN_MS, WRITE_MS] = [10_000, 600_000];

/**
 * The hook puts a fatal signal off until the profile is written, and marks that in a file named by the process.
 * It cannot run while C code holds Python's lock, and a job must not outlive its signal for that.
 */
export function killStuckProcesses(folder: string, writing: () => number[]): void {
  for (const name of readdirSync(folder)) {
    const [pid, { size, mtimeMs }] = [Number.parseInt(name, 10), statSync(join(folder, name))];
    if (size === 0) continue;
    // Its id may be given to another process later.
    if (!isAlive(pid)) rmSync(join(folder, name));
    else if (Date.now() - mtimeMs > (writing().includes(pid) ? WRITE_MS : BEGIN_MS))
      process.kill(pid, "SIGKILL");
  }
}
