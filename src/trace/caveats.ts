import type { TraceFacts } from "./trace.js";

/** What limits the trust that a result on this trace deserves. */
export function caveats(trace: TraceFacts): string[] {
  const notes = [...trace.notes];
  if (trace.start) {
    notes.push(
      "The trace starts in mid-run, so the layout of its pool is a guess and simulated figures are estimates. " +
        "For exact ones, start the profiler before the program makes its first tensor.",
    );
  }
  if (trace.omitsFailures)
    notes.push("A profile never records failed requests; --oom LOG puts a run's failures back.");
  return notes;
}
