import { groupBy } from "../../base/arrays.js";
import { checkCount } from "../../base/checks.js";
import { formatBytes, parseSize, plural } from "../../base/units.js";
import { isHostAllocator } from "../../families/families.js";
import type { Trace } from "../../model/trace.js";
import { demandOf } from "../holders/demand.js";
import { hasDied } from "../run/trace-summary.js";
import { compareTraces, type TraceDifference } from "./traces.js";

const PERCENTAGE = /^(\d{1,6}(?:\.\d{1,6})?) ?%$/;

/** The bytes by which a peak may rise, for a threshold in bytes, or one such as "5%" or "16MiB". */
export function allowedRise(threshold: number | string, peak: number): number {
  if (typeof threshold !== "string") return checkCount("failAbove", threshold);
  const percent = PERCENTAGE.exec(threshold.trim())?.[1];
  return percent === undefined ? parseSize(threshold) : Math.floor((Number(percent) * peak) / 100);
}

/** Compares every device of two runs, and gives the one that comes off worst. A run that did not finish never passes. */
export function guardRuns(
  earlier: readonly Trace[],
  later: readonly Trace[],
  threshold: number | string,
): TraceDifference {
  const [old, young] = [earlier, later].map(devicesOf);
  const { pairs, unpaired } = pairDevices(old, young);
  const { difference, allowedBytes } = pairs
    .map(([before, after]) => compareTraces(before, after))
    .map((each) => ({
      difference: each,
      allowedBytes: allowedRise(threshold, each.before.peakRequestedBytes),
    }))
    .reduce((a, b) => (b.difference.change - b.allowedBytes > a.difference.change - a.allowedBytes ? b : a));
  const allowed = `${formatBytes(allowedBytes)} that is allowed`;
  const which =
    pairs.length > 1 ? ` This is ${difference.after.allocator}, the worst of ${pairs.length} devices.` : "";
  const unfinished = whyUnfinished(later);
  const fault =
    (unfinished && `The second run does not pass, as ${unfinished}.`) ||
    (difference.change > allowedBytes && `That is more than the ${allowed}.${which}`) ||
    (unpaired.length > 0 &&
      `The second run does not pass: it has ${plural(young.length, "device")}, the first has ${old.length}, and ${unpaired[0].allocator} has none to be compared with.`);
  const doubt = later.some(({ omitsFailures }) => omitsFailures) ? ", if the second run finished" : "";
  return {
    ...difference,
    // A run that stops early always seems to need less.
    headline: unfinished
      ? `The second run did not finish. Up to there, t${difference.headline.slice(1)}`
      : difference.headline,
    guard: {
      allowedBytes,
      passes: !fault,
      text: fault || `That is within the rise of ${allowed}${doubt}.${which}`,
    },
  };
}

function whyUnfinished(traces: readonly Trace[]): string | undefined {
  if (traces.some(hasDied)) return "it ran out of memory";
  if (traces.some(({ caughtFailures }) => caughtFailures))
    return "it ran out of memory, and may have done less instead";
  const reason = traces.find(({ cutShort }) => cutShort)?.cutShort;
  return reason && `it was cut short: ${reason}`;
}

/** Beside a GPU, host memory follows the pace of the input, and differs from run to run. */
function devicesOf(traces: readonly Trace[]): readonly Trace[] {
  const gpus = traces.filter(({ allocator }) => !isHostAllocator(allocator));
  return gpus.length > 0 ? gpus : traces;
}

/** By whole name; then, as hosts and process ids change from run to run, by the allocator's own name; then by size alone. */
function pairDevices(
  earlier: readonly Trace[],
  later: readonly Trace[],
): { pairs: [Trace, Trace][]; unpaired: Trace[] } {
  const largestFirst = (traces: readonly Trace[]): Set<Trace> => {
    const sized = traces.map((trace) => ({ trace, peak: demandOf(trace).peakBytes }));
    return new Set(sized.sort((a, b) => b.peak - a.peak).map(({ trace }) => trace));
  };
  const [old, young] = [earlier, later].map(largestFirst);
  const keys: ((trace: Trace) => unknown)[] = [
    ({ allocator }) => allocator,
    ({ allocator }) => allocator?.split("/").at(-1),
    () => null,
  ];
  const pairs: [Trace, Trace][] = [];
  for (const keyOf of keys) {
    const waiting = groupBy(young, keyOf);
    for (const before of old) {
      const after = waiting.get(keyOf(before))?.shift();
      if (!after) continue;
      pairs.push([before, after]);
      old.delete(before);
      young.delete(after);
    }
  }
  return { pairs, unpaired: [...old, ...young] };
}
