import { present } from "../../base/arrays.js";
import type { Range } from "../../base/range.js";
import { formatBytes, formatCount, formatLimit, formatPercent, plural } from "../../base/units.js";
import type { Settings } from "../../families/settings.js";
import type { Way } from "../../model/family.js";
import type { Framework } from "../../model/recorder.js";
import { exponentOf } from "./curves.js";
import type { Kind } from "./model.js";
import { type BatchNeed, type BatchPrediction, MAX_BATCH } from "./prediction.js";

/** A third run may miss the line by this share before the line is in doubt. */
const CHECK_TOLERANCE = 0.05;

export function blindSpots(framework: Framework | null): string {
  return framework === "jax"
    ? "This is an estimate, for the programs as XLA compiled them. It reads the limit, and fits a larger batch by recomputing."
    : "This is an estimate. It cannot see convolution scratch that autotuning chooses on a GPU, which changes with the batch.";
}

export function nextRunText(batch: number): string {
  return `For a surer answer, record one more run at batch ${formatCount(batch)}, and give them all.`;
}

/** Names the largest of each sort that does not simply follow the batch. */
export function oddKindTexts(kinds: readonly Kind[]): string[] {
  const sorts: [(kind: Kind) => boolean, string][] = [
    [
      ({ number }) => number !== null,
      "makes more requests in a larger batch. They are counted as larger ones",
    ],
    [({ points: [own, far] }) => far && exponentOf(own, far) > 1.05, "grows faster than the batch"],
    [
      ({ size, points }) => size.shape === "bent" && points.length > 2,
      "follows no line through the three runs",
    ],
    [({ points }) => points.length < 2, "has a request that the other run lacks, which is taken to grow"],
  ];
  return sorts.flatMap(([isOdd, text]) => {
    const [largest] = kinds.filter(isOdd).sort((a, b) => b.bytes - a.bytes);
    return largest ? `${largest.op === null ? "An op with no name" : `\`${largest.op}\``} ${text}.` : [];
  });
}

export function lineText(check: BatchPrediction["check"]): string {
  if (!check) return "Two runs always lie on a line. A third, at another batch size, would check it.";
  const { batch, recordedBytes, predictedBytes, bentSizes } = check;
  const error = Math.abs(predictedBytes - recordedBytes);
  const verdict =
    error > CHECK_TOLERANCE * recordedBytes ? " So expect errors at least as large further out." : "";
  return `The two smallest runs predict a peak of ${formatBytes(predictedBytes)} at batch ${formatCount(batch)}, and its run had ${formatBytes(recordedBytes)}: off by ${formatPercent(error, recordedBytes)}.${verdict} ${bentSizes === 0 ? "Every size follows a line or a power" : `${plural(bentSizes, "size")} left ${bentSizes === 1 ? "its" : "their"} line`}.`;
}

export function largestText(
  largest: number,
  cautious: number,
  { limit }: Settings,
  isLeast: boolean,
): string {
  if (largest === 0) return `No batch fits in ${formatBytes(limit)}, not even 1.`;
  const advice =
    cautious > 0
      ? `To be cautious, use ${formatCount(cautious)}.`
      : "No batch is sure to leave a tenth spare.";
  return `The largest batch that fits in ${formatBytes(limit)} is ${isLeast || largest === MAX_BATCH ? "at least" : "about"} ${formatCount(largest)}. ${advice}`;
}

export function batchNeedText({ batch, limit, cautiousLimit }: BatchNeed, way: Way, isMost: boolean): string {
  const need =
    limit === null
      ? "more than any limit"
      : way.phrase(`${isMost ? "at most " : ""}about ${formatLimit(limit)}`);
  return `A batch of ${formatCount(batch)} needs ${need}.${cautiousLimit === null ? "" : ` To be cautious, allow ${formatLimit(cautiousLimit)}.`}`;
}

/** The figures behind the headline, each under its label. */
export function batchFigures({
  largestBatchRange,
  at,
  runs,
}: BatchPrediction): [label: string, value: string][] {
  const span = (range: Range | null, format: (value: number) => string): string =>
    range === null ? "none works" : [...new Set(range.map((value) => format(value)))].join(" to ");
  const paired = runs.map(
    ({ batch, pairedShare }) => `${formatPercent(pairedShare)} at batch ${formatCount(batch)}`,
  );
  return present<[string, string]>([
    largestBatchRange && [
      "Largest batch",
      `${span(largestBatchRange, formatCount)}, in the runs' orders of events`,
    ],
    at && ["Peak of demand", span(at.lowerBoundRange, formatBytes)],
    ...(at?.ways ?? []).map(({ title, range }): [string, string] => [
      `Safe limit, ${title[0].toLowerCase()}${title.slice(1)}`,
      span(range, formatLimit),
    ]),
    ["Bytes paired", paired.join(", ")],
  ]);
}
