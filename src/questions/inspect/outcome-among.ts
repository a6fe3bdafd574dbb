import { present } from "../../base/arrays.js";
import { resolveSettings } from "../../families/families.js";
import type { SettingChoices } from "../../model/family.js";
import type { Trace } from "../../model/trace.js";
import { type Outcome, STATES, tryTrace } from "./outcome.js";
import { reportOf } from "./report.js";
import { outcomeOf } from "./wording/outcome.js";

/** The outcome of some settings, with what they would do to the other GPUs that they reach. */
export function outcomeAmong(
  trace: Trace,
  peers: readonly Trace[],
  choices: SettingChoices,
): Outcome & { cautions: string[] } {
  const trial = tryTrace(trace, choices);
  const failing = peers.filter((peer) => STATES[tryTrace(peer, choices).reason] === "fails");
  const names = failing.map(({ allocator }) => allocator).join(", ");
  return {
    ...outcomeOf(trial, trial.snapshot && reportOf(trial.snapshot, choices), trace, choices),
    cautions: present([
      resolveSettings(trace, choices).unsettable,
      failing.length > 0 && `The same settings reach the other GPUs, and the job fails on ${names}.`,
    ]),
  };
}
