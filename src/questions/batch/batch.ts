import { firstIndexWhere, largestOf, present, sumOf } from "../../base/arrays.js";
import { checkKeys, isCount } from "../../base/checks.js";
import { badInput, badOption, quote } from "../../base/errors.js";
import type { Range } from "../../base/range.js";
import { formatCount, formatPercent, MiB, roundDownTo, roundUpTo } from "../../base/units.js";
import { familyOf, resolveSettings } from "../../families/families.js";
import { CHOICE_NAMES, type Settings } from "../../families/settings.js";
import { inMemory } from "../../model/edit.js";
import type { SettingChoices, Way } from "../../model/family.js";
import { checkTrace, type Trace } from "../../model/trace.js";
import { byWay } from "../fit/fit.js";
import { MAX_LIMIT } from "../fit/search/coverage.js";
import { searchLimits, worst } from "../fit/search/search.js";
import { alwaysFits } from "../fit/search/trial.js";
import { demandOf } from "../holders/demand.js";
import { findLeaks } from "../leaks/leaks.js";
import { hasDied } from "../run/trace-summary.js";
import { exactPower, TRUSTED_REACH } from "./curves.js";
import { BatchModel, type BatchRun, type Kind } from "./model.js";
import { type BatchNeed, type BatchPrediction, MAX_BATCH } from "./prediction.js";
import { batchNeedText, blindSpots, largestText, lineText, nextRunText, oddKindTexts } from "./wording.js";

/** What to predict. Give `limit`, `at`, or both. The other settings are those of `replay`. */
export interface BatchOptions extends SettingChoices {
  /** Find what this batch needs. */
  at?: number;
}

const MAX_RUNS = 16;
const LEAST_PAIRED = 0.9;
/** Between two runs of one batch, a few sizes differ by chance: far less than this share of the requests, and of their bytes. */
const CHANCE_GROWTH = 0.003;
const CAUTIOUS_SHARE = 0.9;
/** The events that one search replays. Past that, only a sample of the smaller batches is tried. */
const SEARCH_BUDGET = 10_000_000;
/** A need is not vouched for where the runs allow this many times as much. */
const MOST_DOUBT = 2;

type Which = "likely" | "most";

const grows = ({ points: [own, far], number }: Kind): boolean =>
  number !== null || (far && own[1] !== far[1]);

/** Predicts other batch sizes from traces of one job at two or more. */
export function predictBatch(runs: readonly BatchRun[], options: BatchOptions): BatchPrediction {
  checkKeys(options, [...CHOICE_NAMES, "at"]);
  const { at: wanted, ...choices } = options;
  if (wanted === undefined && choices.limit === undefined)
    throw badOption("give a limit, or a batch to predict");
  const models = modelsOf(runs);
  const { trace } = models[0].run;
  const [family, { searched: settings, sources }] = [familyOf(trace), resolveSettings(trace, choices)];
  const largestUnder = (limit: number, which: Which): Scan[] =>
    models.map((model) => largestBatch(model, { ...settings, limit }, which));
  const scans = choices.limit === undefined ? null : largestUnder(choices.limit, "likely");
  const range = scans && rangeOfAll(scans.map(({ largest }) => largest));
  const withSpare = (which: Which): number =>
    Math.min(
      ...largestUnder(roundDownTo(CAUTIOUS_SHARE * settings.limit, family.grain), which).map(
        ({ largest }) => largest,
      ),
    );
  const likelyBatch = range && Math.min(range[0], withSpare("likely"));
  const cautiousBatch = likelyBatch && Math.min(likelyBatch, withSpare("most"));
  const ways = family.ways(trace, choices);
  const way = ways.find(({ standing }) => standing === "asked") ?? ways[0];
  const at = wanted === undefined ? null : needAt(models, checkBatch(wanted), settings, ways, way);
  const check = checkOf(models);
  const batches = models.map(({ run }) => run.batch);
  const isShort =
    Number(cautiousBatch) < CAUTIOUS_SHARE * Number(likelyBatch) ||
    (at !== null && at.limit !== null && at.cautiousLimit === null);
  const nextBatch = isShort ? nextRun(batches, cautiousBatch) : null;
  const isLeast = trace.framework === "jax";
  const stride = largestOf(scans ?? [], (scan) => scan.stride);
  const leak = findLeaks(trace, choices);
  return {
    headline: present([
      leak.leaks.length > 0 && "The job leaks, so this holds only for as many steps as the runs have.",
      range && largestText(range[0], cautiousBatch ?? 0, settings, isLeast),
      at && batchNeedText(at, way, isLeast),
      nextBatch !== null && nextRunText(nextBatch),
    ]).join(" "),
    largestBatch: range?.[0] ?? null,
    largestBatchRange: range,
    cautiousBatch,
    nextBatch,
    at,
    runs: models.map((model) => ({
      batch: model.run.batch,
      events: model.run.trace.events,
      pairedShare: model.shareOf(({ isPaired }) => isPaired),
    })),
    check,
    settings,
    settingSources: sources,
    settingsLine: family.describe(settings, sources),
    notes: present([
      leak.leaks.length > 0 && leak.leakCheck.text,
      at && "A range spans the runs' orders of events. The error of the prediction may be larger.",
      lineText(check),
      ...oddKindTexts(models[models.length - 1].kinds),
      models.some(
        (model) =>
          trace.framework === "tensorflow" &&
          model.shareOf(({ points: [own, far] }) => far && !!exactPower(own, far)) < model.shareOf(grows) / 2,
      ) &&
        "Most sizes that grow are not in proportion to these batch sizes. Check that each number is its run's, and that the runs have as many steps, all with full batches.",
      stride > 1 && `Of the smaller batches, one in ${formatCount(stride)} was replayed.`,
      runs.some(({ trace }) => trace.start) &&
        "A trace starts in mid-run, so its first layout is a guess, and any earlier peak is left out.",
      blindSpots(trace.framework),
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
    const third = runs.findLast(({ batch }) => batch !== run.batch && batch !== partner.batch);
    const model = new BatchModel(run, present([partner, third]));
    const [paired, growing] = [model.shareOf(({ isPaired }) => isPaired), model.shareOf(grows)];
    const both = `the runs at batches ${run.batch} and ${partner.batch}`;
    const lasting = model.shareOf(({ isScratch }) => !isScratch);
    const lastingPaired = model.shareOf(({ isScratch, isPaired }) => isPaired && !isScratch);
    if (paired < LEAST_PAIRED && lastingPaired <= LEAST_PAIRED * lasting)
      throw badInput(
        `${both} are not the same program at those batch sizes: only ${formatPercent(paired)} of the requested bytes could be paired. Check that each number is its run's`,
      );
    const growingRequests =
      sumOf(model.kinds.filter(grows), ({ requests }) => requests) /
      (sumOf(model.kinds, ({ requests }) => requests) || 1);
    if (Math.max(growing, growingRequests) < CHANCE_GROWTH)
      throw badInput(
        `next to no size differs between ${both}, so they do not show what the batch does. Check that the job took each batch size`,
      );
    return model;
  });
}

/** The largest batch that is safe to record or, where that is no larger than the runs, one that is not among them. */
function nextRun(batches: number[], cautious: number | null): number {
  const largest = batches[batches.length - 1];
  if (cautious === null || cautious > largest) return cautious ?? TRUSTED_REACH * largest;
  let batch = largest;
  while (batches.includes(batch)) batch--;
  return batch || largest + 1;
}

interface Scan {
  largest: number;
  /** Every so many batches were replayed. */
  stride: number;
}

/** More memory can fail where less succeeded, and so can a smaller batch. So this goes up from 1 to the first that fails. */
function largestBatch(model: BatchModel, settings: Settings, which: Which): Scan {
  const exceeds = (batch: number): boolean =>
    demandOf(model.traceAt(batch, which)).peakBytes > settings.limit;
  const most = firstIndexWhere(MAX_BATCH, (below) => exceeds(below + 1));
  const replays = Math.max(16, SEARCH_BUDGET / (model.run.trace.events + 1000) / 2);
  const scan = (from: number, to: number): Scan => {
    const stride = Math.max(1, Math.ceil((to - from) / replays));
    let largest = from;
    while (largest < to) {
      const batch = Math.min(to, largest + stride);
      if (!alwaysFits(model.traceAt(batch, which), settings))
        return { largest: scan(largest, batch - 1).largest, stride };
      largest = batch;
    }
    return { largest, stride };
  };
  return scan(0, most);
}

function needAt(models: BatchModel[], batch: number, settings: Settings, ways: Way[], way: Way): BatchNeed {
  const family = familyOf(models[0].run.trace);
  const traces = models.map((model) => model.traceAt(batch));
  const bounds = traces.map((trace) => demandOf(trace).peakBytes);
  if (largestOf(bounds, Number) > MAX_LIMIT)
    throw badOption(`a batch of ${formatCount(batch)} needs more than any limit`);
  const safe = byWay(ways, ({ changes }) => {
    const variants = family.variants({ ...settings, ...changes, deviceCapacity: null });
    const limits = traces.map((trace, at) =>
      worst(
        variants.map(
          (variant) =>
            searchLimits(trace, { settings: variant, lowerBound: bounds[at], budget: 3 * SEARCH_BUDGET })
              .safeLimit,
        ),
      ),
    );
    return limits.includes(null) ? null : present(limits);
  });
  const meanOf = (sizes: number[]): number => roundUpTo(sumOf(sizes, Number) / sizes.length, family.grain);
  const [chosen, ranges] = [safe[way.name], byWay(ways, ({ name }) => safe[name] && rangeOfAll(safe[name]))];
  const doubt = largestOf(
    models.entries(),
    ([at, model]) => demandOf(model.traceAt(batch, "most")).peakBytes / (bounds[at] || 1),
  );
  return {
    batch,
    lowerBound: meanOf(bounds),
    limit: chosen && meanOf(chosen),
    cautiousLimit:
      chosen && doubt <= MOST_DOUBT ? roundUpTo((Math.max(...chosen) * doubt) / CAUTIOUS_SHARE, MiB) : null,
    lowerBoundRange: rangeOfAll(bounds),
    ...Object.fromEntries(ways.map(({ name }) => [`${name}Range`, ranges[name]])),
    ways: ways.map(({ name, title }) => ({ title, range: ranges[name] })),
  } as BatchNeed;
}

function rangeOfAll(values: number[]): Range {
  return [Math.min(...values), Math.max(...values)];
}

function checkOf(models: BatchModel[]): BatchPrediction["check"] {
  const runs = models.map(({ run }) => run);
  const [first, last] = [runs[0], runs[runs.length - 1]];
  const second = runs.find(({ batch }) => batch > first.batch) as BatchRun;
  if (second.batch === last.batch) return null;
  const [recordedBytes, predictedBytes] = [
    last.trace,
    new BatchModel(second, [first]).traceAt(last.batch),
  ].map((trace) => demandOf(trace).peakBytes);
  return {
    batch: last.batch,
    recordedBytes,
    predictedBytes,
    bentSizes: models[models.length - 1].kinds.filter(({ size }) => size.shape === "bent").length,
  };
}
