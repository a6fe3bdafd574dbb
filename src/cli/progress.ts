const QUIET_MS = 700;
const REDRAW_MS = 100;
const BAR_CELLS = 30;
const CLEAR_LINE = "\r\x1b[K";

/** Reports how much is done, out of a total if one is known. `isUrgent` draws it now, before a long silence. */
export type Progress = (done: number, total?: number, isUrgent?: boolean) => void;

/** Runs a task that reports its progress. A bar shows on a terminal once the run has proved slow. */
export async function withProgress<T>(
  label: string,
  task: (progress: Progress) => T | Promise<T>,
): Promise<T> {
  let drawnAt = 0;
  const progress: Progress = (done, total, isUrgent) => {
    const now = performance.now();
    if (!process.stderr.isTTY || (!isUrgent && (now < QUIET_MS || now - drawnAt < REDRAW_MS))) return;
    drawnAt = now;
    const share = total ? Math.min(1, done / total) : null;
    const bar = "#".repeat(Math.round((share ?? 0) * BAR_CELLS)).padEnd(BAR_CELLS, ".");
    const state = share === null ? done.toLocaleString("en") : `[${bar}] ${Math.floor(share * 100)}%`;
    process.stderr.write(`${CLEAR_LINE}${label} ${state}`);
  };
  try {
    return await task(progress);
  } finally {
    if (drawnAt > 0) process.stderr.write(CLEAR_LINE);
  }
}

/** Names a phase that cannot report its progress, if it is large or the run is already slow. */
export function withLabel<T>(label: string, isLarge: boolean, work: () => T): T {
  const isShown = process.stderr.isTTY && (isLarge || performance.now() > QUIET_MS);
  if (isShown) process.stderr.write(`${CLEAR_LINE}${label}…`);
  try {
    return work();
  } finally {
    if (isShown) process.stderr.write(CLEAR_LINE);
  }
}
