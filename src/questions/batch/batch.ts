import { roundDown, roundUp } from "../../allocator/sizes.js";
import { firstIndexWhere, largestOf, present, sumOf } from "../../base/arrays.js";
import { checkKeys, isCount } from "../../base/checks.js";
import { badInput, badOption, quote } from "../../base/errors.js";
import type { Range } from "../../base/range.js";
import { formatBytes, formatCount, formatLimit, formatPercent, MiB } from "../../base/units.js";
import {
  CHOICE_NAMES,
  type ResolvedSettings,
  resolveSettings,
  type SettingChoices,
} from "../../families/bfc/settings/resolve.js";
import type { Settings } from "../../families/bfc/settings/table.js";
import { inMemory } from "../../model/edit.js";
import { checkTrace, type Trace } from "../../model/trace.js";
import { searchedSettings } from "../fit/fit.js";
import { MAX_LIMIT } from "../fit/search/coverage.js";
import { searchLimits, worst } from "../fit/search/search.js";
import { alwaysFits, bothDirections } from "../fit/search/trial.js";
import { demandOf } from "../holders/demand.js";
import { findLeaks } from "../leaks/leaks.js";
import { hasDied } from "../run/trace-summary.js";
import { BatchModel, type BatchRun } from "./model.js";

/** What to predict. Give `limit`, `at`, or both. The other settings are those of `replay`. */
export interface BatchOptions extends SettingChoices {
  /** Find what this batch needs. */
  at?: number;
}

/** What one batch size needs. A range spans the runs, whose orders of events differ. */
export interface BatchNeed {
  batch: number;
  /** The peak of demand, as the runs predict it on average. */
  lowerBound: number;
  /** The safe limit, likewise: with growth if that was asked for, and otherwise preallocated. Null if none works. */
  limit: number | null;
  /** The limit to use: the worst run's, with a tenth of it spare. */
  cautiousLimit: number | null;
  lowerBoundRange: Range;
  preallocatedRange: Range | null;
  growthRange: Range | null;
}

/** An estimate of how a job's memory follows its batch size. */
export interface BatchPrediction {
  headline: string;
  /** With a limit: up to this, every batch fits in every run's order of events. 0 if none does. */
  largestBatch: number | null;
  /** The same for the worst order and the best. */
  largestBatchRange: Range | null;
  /** The batch to use, which leaves a tenth of the limit spare. */
  cautiousBatch: number | null;
  at: BatchNeed | null;
  /** For each run: the share of its requested bytes that was paired with another run's. */
  runs: { batch: number; events: number; pairedShare: number }[];
  /** With three runs or more: the peak of demand of the largest, and what the two smallest predict for it. */
  check: { batch: number; recordedBytes: number; predictedBytes: number } | null;
  settings: Settings;
  settingSources: ResolvedSettings["sources"];
  notes: string[];
}

const MAX_RUNS = 16;
const MAX_BATCH = 2 ** 24;
const LEAST_PAIRED = 0.9;
/** Between two runs of one batch, a few sizes differ by chance: far less than this share of the requests, and of their bytes. */
const CHANCE_GROWTH = 0.003;
const CAUTIOUS_SHARE = 0.9;
/** The events that one search replays. Past that, only a sample of the smaller batches is tried. */
const SEARCH_BUDGET = 10_000_000;
/** A third run may miss the line by this share before the line is in doubt. */
const CHECK_TOLERANCE = 0.05;
const BLIND_SPOTS =
  "This is an estimate. It cannot see convolution scratch that autotuning chooses on a GPU, or XLA's rematerialization, and both change with the batch.";

/** Predicts other batch sizes from traces of one job at two or more. */
export function predictBatch(runs: readonly BatchRun[], options: BatchOptions): BatchPrediction {
  checkKeys(options, [...CHOICE_NAMES, "at"]);
  const { at: wanted, ...choices } = options;
  if (wanted === undefined && choices.limit === undefined)
    throw badOption("give a limit, or a batch to predict");
  const models = modelsOf(runs);
  const resolved = resolveSettings(models[0].run.trace, choices);
  const settings = searchedSettings(resolved);
  const largestUnder = (limit: number): Scan[] =>
    models.map((model) => largestBatch(model, { ...settings, limit }));
  const scans = choices.limit === undefined ? null : largestUnder(choices.limit);
  const range = scans && rangeOfAll(scans.map(({ largest }) => largest));
  const cautiousBatch =
    range &&
    Math.min(
      range[0],
      ...largestUnder(roundDown(CAUTIOUS_SHARE * settings.limit)).map(({ largest }) => largest),
    );
  const grows = settings.allowGrowth && ["flag", "preset"].includes(resolved.sources.allowGrowth);
  const at = wanted === undefined ? null : needAt(models, checkBatch(wanted), settings, grows);
  const check = checkOf(models.map(({ run }) => run));
  const stride = largestOf(scans ?? [], (scan) => scan.stride);
  const leak = findLeaks(models[0].run.trace);
  return {
    headline: present([
      leak.leaks.length > 0 && "The job leaks, so this holds only for as many steps as the runs have.",
      range && largestText(range[0], Number(cautiousBatch), settings),
      at && needText(at, grows),
    ]).join(" "),
    largestBatch: range?.[0] ?? null,
    largestBatchRange: range,
    cautiousBatch,
    at,
    runs: models.map(({ run, alignment }) => ({
      batch: run.batch,
      events: run.trace.events,
      pairedShare: alignment.paired,
    })),
    check,
    settings,
    settingSources: resolved.sources,
    notes: present([
      leak.leaks.length > 0 && leak.leakCheck.text,
      at && "A range spans the runs' orders of events. The error of the prediction may be larger.",
      lineText(check),
      models.some(
        ({ alignment, run }) =>
          run.trace.framework === "tensorflow" && alignment.proportional < alignment.growing / 2,
      ) &&
        "Most sizes that grow are not in proportion to these batch sizes. Check that each number is its run's, and that the runs have as many steps, all with full batches.",
      stride > 1 && `Of the smaller batches, one in ${formatCount(stride)} was replayed.`,
      runs.some(({ trace }) => trace.start) &&
        "A trace starts in mid-run, so its first layout is a guess, and any earlier peak is left out.",
      BLIND_SPOTS,
    ]),
  };
}

/** The trace that the run with the largest batch predicts for another. */
export function predictTrace(runs: readonly BatchRun[], batch: number): Trace {
  return (modelsOf(runs).at(-1) as BatchModel).traceAt(checkBatch(batch));
}

function checkBatch(batch: number): number {
  if (isCount(batch) && batch >= 1 && batch <= MAX_BATCH) return batch;
  throw badOption(`a batch must be a whole number from 1 to ${formatCount(MAX_BATCH)}, not ${quote(batch)}`);
}

/** In order of batch. Each run is paired with the one whose batch is furthest from its own. */
function modelsOf(given: readonly BatchRun[]): BatchModel[] {
  if (!Array.isArray(given) || given.length > MAX_RUNS)
    throw badOption(`give a list of up to ${MAX_RUNS} runs`);
  const runs = given
    .map((run) => ({ batch: checkBatch(run?.batch), trace: inMemory(checkTrace(run.trace)) }))
    .sort((a, b) => a.batch - b.batch);
  const [least, most] = [runs[0], runs[runs.length - 1]];
  if (least?.batch === most?.batch) throw badOption("it takes runs at two different batch sizes or more");
  const died = runs.find(({ trace }) => hasDied(trace));
  if (died)
    throw badInput(`the run at batch ${died.batch} ran out of memory, so it does not show all that it needs`);
  return runs.map((run) => {
    const partner = run.batch - least.batch > most.batch - run.batch ? least : most;
    const model = new BatchModel(run, partner);
    const { paired, growing, laws } = model.alignment;
    const both = `the runs at batches ${run.batch} and ${partner.batch}`;
    if (paired < LEAST_PAIRED)
      throw badInput(
        `${both} are not the same program at those batch sizes: only ${formatPercent(paired)} of the requested bytes could be paired. Check that each number is its run's`,
      );
    const growingRequests = laws.filter((law) => law && law.slope > 0).length / (laws.length || 1);
    if (Math.max(growing, growingRequests) < CHANCE_GROWTH)
      throw badInput(
        `next to no size differs between ${both}, so they do not show what the batch does. Check that the job took each batch size`,
      );
    return model;
  });
}

interface Scan {
  largest: number;
  /** Every so many batches were replayed. */
  stride: number;
}

/** More memory can fail where less succeeded, and so can a smaller batch. So this goes up from 1 to the first that fails. */
function largestBatch(model: BatchModel, settings: Settings): Scan {
  const exceeds = (batch: number): boolean => demandOf(model.traceAt(batch)).peakBytes > settings.limit;
  const most = firstIndexWhere(MAX_BATCH, (below) => exceeds(below + 1));
  const replays = Math.max(16, SEARCH_BUDGET / (model.run.trace.events + 1000) / 2);
  const scan = (from: number, to: number): Scan => {
    const stride = Math.max(1, Math.ceil((to - from) / replays));
    let largest = from;
    while (largest < to) {
      const batch = Math.min(to, largest + stride);
      if (!alwaysFits(model.traceAt(batch), settings))
        return { largest: scan(largest, batch - 1).largest, stride };
      largest = batch;
    }
    return { largest, stride };
  };
  return scan(0, most);
}

function needAt(models: BatchModel[], batch: number, settings: Settings, grows: boolean): BatchNeed {
  const traces = models.map((model) => model.traceAt(batch));
  const bounds = traces.map((trace) => demandOf(trace).peakBytes);
  if (largestOf(bounds, Number) > MAX_LIMIT)
    throw badOption(`a batch of ${formatCount(batch)} needs more than any limit`);
  const [preallocated, growth] = [false, true].map((allowGrowth) => {
    const variants = bothDirections({ ...settings, allowGrowth, deviceCapacity: null });
    const limits = traces.map((trace, at) =>
      worst(
        variants.map(
          (variant) =>
            searchLimits(trace, { settings: variant, lowerBound: bounds[at], budget: 3 * SEARCH_BUDGET })
              .safeLimit,
        ),
      ),
    );
    return limits.includes(null) ? null : limits.map(Number);
  });
  const meanOf = (sizes: number[]): number => roundUp(Math.ceil(sumOf(sizes, Number) / sizes.length));
  const chosen = grows ? growth : preallocated;
  return {
    batch,
    lowerBound: meanOf(bounds),
    limit: chosen && meanOf(chosen),
    cautiousLimit: chosen && Math.ceil(Math.max(...chosen) / CAUTIOUS_SHARE / MiB) * MiB,
    lowerBoundRange: rangeOfAll(bounds),
    preallocatedRange: preallocated && rangeOfAll(preallocated),
    growthRange: growth && rangeOfAll(growth),
  };
}

function rangeOfAll(values: number[]): Range {
  return [Math.min(...values), Math.max(...values)];
}

function checkOf(runs: BatchRun[]): BatchPrediction["check"] {
  const [first, last] = [runs[0], runs[runs.length - 1]];
  const second = runs.find(({ batch }) => batch > first.batch) as BatchRun;
  if (second.batch === last.batch) return null;
  const [recordedBytes, predictedBytes] = [last.trace, new BatchModel(second, first).traceAt(last.batch)].map(
    (trace) => demandOf(trace).peakBytes,
  );
  return { batch: last.batch, recordedBytes, predictedBytes };
}

function lineText(check: BatchPrediction["check"]): string {
  if (!check) return "Two runs always lie on a line. A third, at another batch size, would check it.";
  const { batch, recordedBytes, predictedBytes } = check;
  const error = Math.abs(predictedBytes - recordedBytes);
  const verdict =
    error > CHECK_TOLERANCE * recordedBytes ? " So expect errors at least as large further out." : "";
  return `The two smallest runs predict a peak of ${formatBytes(predictedBytes)} at batch ${formatCount(batch)}, and its run had ${formatBytes(recordedBytes)}: off by ${formatPercent(error, recordedBytes)}.${verdict}`;
}

function largestText(largest: number, cautious: number, { limit }: Settings): string {
  if (largest === 0) return `No batch fits in ${formatBytes(limit)}, not even 1.`;
  const advice =
    cautious > 0
      ? `To be cautious, use ${formatCount(cautious)}.`
      : "Even a batch of 1 leaves little to spare.";
  return `The largest batch that fits in ${formatBytes(limit)} is ${largest === MAX_BATCH ? "at least" : "about"} ${formatCount(largest)}. ${advice}`;
}

function needText({ batch, limit, cautiousLimit }: BatchNeed, grows: boolean): string {
  const need =
    limit === null
      ? "more than any limit"
      : `about ${formatLimit(limit)} ${grows ? "with growth" : "preallocated"}`;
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
    at && ["Safe limit, preallocated", span(at.preallocatedRange, formatLimit)],
    at && ["Safe limit, with growth", span(at.growthRange, formatLimit)],
    ["Bytes paired", paired.join(", ")],
  ]);
}
