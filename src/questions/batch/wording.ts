import { present } from "../../base/arrays.js";
import type { Range } from "../../base/range.js";
import { formatBytes, formatCount, formatLimit, formatPercent } from "../../base/units.js";
import type { Settings } from "../../families/settings.js";
import type { Way } from "../../model/family.js";
import { type BatchNeed, type BatchPrediction, MAX_BATCH } from "./prediction.js";

/** A third run may miss the line by this share before the line is in doubt. */
const CHECK_TOLERANCE = 0.05;
export const BLIND_SPOTS =
  "This is an estimate. It cannot see convolution scratch that autotuning chooses on a GPU, or XLA's rematerialization, and both change with the batch.";

export function lineText(check: BatchPrediction["check"]): string {
  if (!check) return "Two runs always lie on a line. A third, at another batch size, would check it.";
  const { batch, recordedBytes, predictedBytes } = check;
  const error = Math.abs(predictedBytes - recordedBytes);
  const verdict =
    error > CHECK_TOLERANCE * recordedBytes ? " So expect errors at least as large further out." : "";
  return `The two smallest runs predict a peak of ${formatBytes(predictedBytes)} at batch ${formatCount(batch)}, and its run had ${formatBytes(recordedBytes)}: off by ${formatPercent(error, recordedBytes)}.${verdict}`;
}

export function largestText(largest: number, cautious: number, { limit }: Settings): string {
  if (largest === 0) return `No batch fits in ${formatBytes(limit)}, not even 1.`;
  const advice =
    cautious > 0
      ? `To be cautious, use ${formatCount(cautious)}.`
      : "Even a batch of 1 leaves little to spare.";
  return `The largest batch that fits in ${formatBytes(limit)} is ${largest === MAX_BATCH ? "at least" : "about"} ${formatCount(largest)}. ${advice}`;
}

export function batchNeedText({ batch, limit, cautiousLimit }: BatchNeed, way: Way): string {
  const need = limit === null ? "more than any limit" : way.phrase(`about ${formatLimit(limit)}`);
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
