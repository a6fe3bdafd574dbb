import { underChoices } from "../families/families.js";
import type { Settings } from "../families/settings.js";
import { caveats } from "../model/caveats.js";
import { checkFitsInMemory, upToLastFailure } from "../model/edit.js";
import type { Trace } from "../model/trace.js";
import { choicesIn, type Evidence, type OnNote } from "../questions/run/evidence.js";
import { chooseTrace, tracesIn } from "../questions/run/run.js";
import { type Axes, gridOf, ranked, type SweepRow } from "../questions/sweep/sweep.js";

/** The value of `sweep --json`. `runRows` gives each mix of settings its `sweepRow`, on whatever threads there are. */
export async function sweepRun(
  evidence: Evidence,
  axes: Axes,
  runRows: (trace: Trace, grid: Settings[]) => Promise<SweepRow[]>,
  onNote: OnNote,
): Promise<{ rows: SweepRow[]; events: number; estimate: boolean; notes: string[] }> {
  const whole = chooseTrace(tracesIn(evidence), onNote).trace;
  const trace = checkFitsInMemory(
    upToLastFailure(underChoices(whole, { ...evidence.given, allocConf: axes.allocConf?.[0] })),
  );
  const rows = ranked(await runRows(trace, gridOf(trace, choicesIn(evidence.given), axes)));
  return { rows, events: trace.events, estimate: trace.start !== null, notes: caveats(whole) };
}
