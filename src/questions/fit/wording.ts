import { present } from "../../base/arrays.js";
import { formatBytes, formatCount, MiB } from "../../base/units.js";
import type { Settings } from "../../families/settings.js";
import { EARLIER_SCRATCH, mayBeScratch } from "../../model/caveats.js";
import { ALLOC } from "../../model/events.js";
import type { Way } from "../../model/family.js";
import type { Trace } from "../../model/trace.js";
import { LEAK_TIP } from "../leaks/wording.js";
import { hasDied, missesPeak, summarizeTrace } from "../run/trace-summary.js";
import type { Fit } from "./fit.js";

/** Below this, a limit is given in bytes, since whole mebibytes would be too coarse. */
export const SMALL_LIMIT = 10 * MiB;

export type NoAdvice = "leak" | "died-unrecorded" | "card-too-small" | "no-limit";

const AS_COMPILED =
  "These figures are for the programs as XLA compiled them. It reads the limit, and under a lower one may fit in less by recomputing.";
const SCRATCH =
  "Convolutions also asked for scratch memory, which is left out, as they run without it. More memory lets them use faster algorithms.";
const MID_RUN =
  "The trace starts in mid-run, so these are estimates, and the whole job may need more. bfc-sim record keeps it from its start.";
const EARLIER_PEAK =
  "The part of the run that needs most memory came before the trace, and the limits that were searched cover only the rest.";

/** A figure for a part of a job must not pass for the whole job's. */
export function fitHeadline(subject: string, fit: Fit, ways: Way[], traces: Trace[]): string {
  const peak = formatBytes(fit.peakBeforeTrace ?? 0);
  const need =
    traces.some(missesPeak) && traces.some(mayBeScratch)
      ? `${limitText(fit[ways[0].modes[0].name].safeLimit ?? 0)} or so for its recorded steps, but had peaked at ${peak} before them`
      : traces.some(missesPeak)
        ? `at least ${peak}, the peak that it states from before it starts`
        : needText(
            fit,
            ways.filter(({ standing }) => standing !== "closed"),
          );
  if (fit.leaks.length > 0) return `${subject} keeps growing. The steps that were recorded need ${need}`;
  if (traces.some(({ endsBeforeFailure }) => endsBeforeFailure))
    return `${subject} died out of memory in a part that was not recorded, so its need is unknown. The recorded part needs ${need}`;
  if (traces.some(hasDied))
    return `${subject} ran out of memory. To ${traces.some(({ stillToCome }) => stillToCome) ? "finish that compiled step" : "get past that"}, it needs ${need}`;
  const reason = traces.find(({ cutShort }) => cutShort)?.cutShort;
  return reason
    ? `${subject} was cut short: ${reason}. The recorded part needs ${need}`
    : `${subject} needs ${need}`;
}

function needText(fit: Fit, ways: Way[]): string {
  const isExact = (way: Way): boolean => way.modes.every(({ name }) => fit[name].isSafeExact);
  const found = ways.filter(({ name }) => fit.recommended[name] !== null);
  if (found.length === 0)
    return ways.every(isExact)
      ? "more than any limit that was tried"
      : "a limit that the search could not prove within its budget";
  const about = (way: Way): string =>
    fit.estimate || (way.reach && !isExact(way)) ? "about " : isExact(way) ? "" : "at most ";
  const needs = found.map((way) => way.phrase(about(way) + limitText(fit.recommended[way.name] ?? 0)));
  const rest = ways
    .filter((way) => !found.includes(way))
    .map(({ title }) => `. ${title}, no limit was found that is sure to work`);
  return needs.join(", or ") + rest.join("");
}

/** Rounded up, since a limit that is rounded down fails. */
function limitText(limit: number): string {
  return limit < SMALL_LIMIT ? `${formatCount(limit)} bytes` : `${formatCount(Math.ceil(limit / MiB))} MiB`;
}

export function recommendationTitle(limit: number, traces: Trace[], isCard: boolean): string {
  const size = `${formatCount(limit / MiB)} MiB`;
  if (traces.some(missesPeak)) return `To allow for the earlier peak, in ${size}, which may not be enough`;
  if (isCard && traces[0].isModel) return `For a real job of this kind, allow a tenth more: a GPU of ${size}`;
  const part = traces.some(({ cutShort }) => cutShort) ? "To run the recorded part" : "To run";
  const past = traces.some(({ stillToCome }) => stillToCome)
    ? "To finish the step that died"
    : "To get past the recorded failure";
  const goal = traces.some(hasDied) ? past : part;
  return isCard
    ? `${goal}, the GPU must have ${traces.some(({ start }) => start) ? "about " : ""}${size}`
    : `${goal} in ${size}`;
}

export function noLimitText({ deviceCapacity }: Settings): string {
  return deviceCapacity == null
    ? "No limit was found that is sure to work."
    : `It needs more than the device's ${formatBytes(deviceCapacity)}.`;
}

export function fitNotes(
  { leakCheck, notes }: Fit,
  reason: NoAdvice | null,
  ways: Way[],
  traces: Trace[],
  obstacle: string,
): { notes: string[]; cautions: string[] } {
  const why = {
    leak: `. ${leakCheck.text} ${LEAK_TIP.text}`,
    "died-unrecorded":
      ": the run has a failure that is not in its trace, so it needs more than these figures.",
    "card-too-small": `. ${obstacle}`,
    "no-limit": `. ${obstacle}`,
  };
  const [{ hasAddresses }, ofWays] = [traces[0], present(ways.map(({ note }) => note))];
  const cautions = present([
    reason && `No limit is recommended${why[reason]}`,
    traces.some(missesPeak) &&
      (traces.some(mayBeScratch) ? `${EARLIER_PEAK} ${EARLIER_SCRATCH}` : EARLIER_PEAK),
    ...ofWays.map(({ text, isCaution }) => isCaution && text),
    traces[0].framework === "jax" && AS_COMPILED,
    traces.some(hasScratch) && SCRATCH,
    traces.some(({ start }) => start?.isStated) && MID_RUN,
    leakCheck.hasSuspect && leakCheck.text,
    mayHaveDied(traces[0]),
    ...traces.flatMap((trace) => trace.cautions ?? []),
  ]);
  const rest = present([
    leakCheck.state === "unknown" && hasAddresses && leakCheck.text,
    ...ofWays.map(({ text }) => text),
  ]);
  return { notes: [...new Set([...cautions, ...rest, ...notes])], cautions: [...new Set(cautions)] };
}

/** A profile ends without a word where its run died, and such a run had come near its limit. */
function mayHaveDied(trace: Trace): string | false {
  const { limit } = trace.settings;
  if (!trace.omitsFailures || limit === undefined || summarizeTrace(trace).peakBytesInUse < limit / 2)
    return false;
  return `This run had a limit of ${formatBytes(limit)}, and used over half of it. If it died, these figures are too low.`;
}

function hasScratch(trace: Trace): boolean {
  return [...trace.batches()].some(({ optional, kind }) =>
    optional?.some((isOptional, at) => isOptional && kind[at] === ALLOC),
  );
}
