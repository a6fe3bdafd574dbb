import type { Direction } from "../../allocator/device.js";
import type { Rules } from "../../allocator/xla/rules.js";
import { present } from "../../base/arrays.js";
import { formatBytes, formatCount, MiB } from "../../base/units.js";
import { CUDA_GRAIN, growsAtOneEnd, underRules } from "../../families/bfc/settings/reconcile.js";
import {
  type ResolvedSettings,
  resolveSettings,
  type SettingChoices,
} from "../../families/bfc/settings/resolve.js";
import type { Settings } from "../../families/bfc/settings/table.js";
import { canChange, TARGETS } from "../../families/bfc/settings/targets.js";
import { type Recipe, recipeFor, type Setup, setupOf } from "../../families/bfc/wording/recipe.js";
import { LEAK_TIP } from "../../families/bfc/wording/tips.js";
import type { Trace } from "../../model/trace.js";
import { hasDied, missesPeak, peersOf, summarizeTrace } from "../run/trace-summary.js";
import { type Fit, fitFrom, planFit, searchedSettings, worstFit } from "./fit.js";
import { type Limits, type Search, searchLimits, worst } from "./search/search.js";
import { fitsUnder, workingLimit } from "./search/trial.js";

/** Below this, a limit is given in bytes, since whole mebibytes would be too coarse. */
const SMALL_LIMIT = 10 * MiB;

/** One way to run: preallocated, or growing in one direction. */
export interface Mode {
  name: "preallocated" | "growth" | "growthOtherDirection";
  title: string;
  /** Settings at the safe limit that were replayed with no failure; null if there is an obstacle. */
  safeSettings: Partial<Settings> | null;
  obstacle: string | null;
}

/** The limit to use, and the lines that set it. */
export interface Recommendation extends Recipe {
  title: string;
  changes: Partial<Settings>;
}

/** How much memory some traces need, and what the user should set. */
export interface Sizing extends Fit {
  headline: string;
  modes: Mode[];
  /** Null where no limit works, as on a device that is too small. The first of `notes` then says why. */
  recommendation: Recommendation | null;
  settings: Omit<Settings, "limit" | "allowGrowth">;
  settingSources: ResolvedSettings["sources"];
  traces: (Fit & { trace: string })[];
}

export interface NamedTrace {
  name: string;
  trace: Trace;
}

export interface SizingOptions {
  budget?: number;
  /** Runs the searches of one trace, for a caller that shows their progress or has threads. */
  runSearches?: (trace: Trace, searches: Search[]) => Limits[] | Promise<Limits[]>;
}

/** A file's trace, and then the other GPUs of that file, which the same lines would reach. */
export function withPeers(file: string, trace: Trace, all: readonly Trace[]): NamedTrace[] {
  const peers = peersOf(trace, all);
  return [trace, ...peers].map((each) => ({
    name: peers.length > 0 ? `${file}, ${each.allocator}` : file,
    trace: each,
  }));
}

/** Every trace is searched under the settings of the first, so that one set of lines holds for them all. */
export async function sizeTraces(
  named: readonly NamedTrace[],
  choices: SettingChoices,
  {
    budget,
    runSearches = (trace, all) => all.map((search) => searchLimits(trace, search)),
  }: SizingOptions = {},
): Promise<Sizing> {
  const resolved = resolveSettings(named[0].trace, choices);
  const [settings, { sources }] = [searchedSettings(resolved), resolved];
  const { limit, allowGrowth, ...fixed } = settings;
  const fits: Sizing["traces"] = [];
  const traces: Trace[] = [];
  for (const { name, trace } of named) {
    const plan = planFit(trace, settings, budget);
    fits.push({ trace: name, ...fitFrom(plan, await runSearches(plan.trace, plan.searches)) });
    traces.push(plan.trace);
  }
  const fit = worstFit(fits);
  const setup = { ...setupOf(named[0].trace, choices), settings };
  const subject = named.length > 1 ? `The worst of ${named.length} traces` : named[0].name;
  const lacksPeak = traces.some(missesPeak);

  const isChosen =
    growsAtOneEnd(settings) || sources.allowGrowth === "flag" || sources.allowGrowth === "preset";
  const canChoose = setup.targets.some((target) => canChange(target, "allowGrowth"));
  const { preallocated, growth } = fit.recommended;
  const grows = isChosen || !canChoose ? allowGrowth : (growth ?? Infinity) < (preallocated ?? Infinity);
  const leaks = fit.leaks.length > 0;
  const answer = leaks ? LEAKS : recommend(traces, setup, grows, grows ? growth : preallocated);
  const need = lacksPeak
    ? `at least ${formatBytes(Number(fit.peakBeforeTrace))}, the peak that it states from before it starts`
    : needText(fit, canChoose || !grows, settings);
  return {
    headline: leaks ? `${subject} leaks: ${fit.leakCheck.text}` : headlineOf(subject, need, traces),
    ...fit,
    modes: modesOf(fit, traces, settings),
    recommendation: typeof answer === "string" ? null : answer,
    notes: present([
      typeof answer === "string" && answer,
      lacksPeak && EARLIER_PEAK,
      settings.rules === "two-ended-swapped" &&
        settings.grain !== CUDA_GRAIN &&
        sources.grain === "default" &&
        FINE_GRAIN,
      typeof answer !== "string" && named.length === 1 && named[0].trace.hasAddresses && ONE_SAMPLE,
      fit.leakCheck.state === "unknown" &&
        (fit.leakCheck.hasSuspect || named[0].trace.hasAddresses) &&
        fit.leakCheck.text,
      ...traces.map(mayHaveDied).slice(0, 1),
      !canChoose &&
        grows &&
        `${TARGETS[setup.targets[0]].title} always grows. The preallocated limit is there for comparison.`,
      ...fit.notes,
    ]),
    settings: fixed,
    settingSources: sources,
    traces: fits,
  };
}

/** A figure for a part of a job must not pass for the whole job's. */
function headlineOf(subject: string, need: string, traces: Trace[]): string {
  if (traces.some(({ endsBeforeFailure }) => endsBeforeFailure))
    return `${subject} died out of memory in a part that was not recorded, so its need is unknown. The recorded part needs ${need}`;
  if (traces.some(hasDied)) return `${subject} ran out of memory. To get past that, it needs ${need}`;
  const reason = traces.find(({ cutShort }) => cutShort)?.cutShort;
  return reason
    ? `${subject} was cut short: ${reason}. The recorded part needs ${need}`
    : `${subject} needs ${need}`;
}

const LEAKS = `No limit is recommended: these figures hold only for as many steps as the trace has. ${LEAK_TIP.text}`;
const FINE_GRAIN = `JAX grows its pool by ${formatBytes(CUDA_GRAIN)} at a time. The preset jax-two-ended-swapped does too, which also makes the search far quicker.`;
const ONE_SAMPLE =
  "This limit has no margin, and another run may order its events differently and need more. Leave a tenth spare, or give several recordings.";
const EARLIER_PEAK =
  "The part of the run that needs most memory came before the trace, and the limits that were searched cover only the rest.";

/** A profile ends without a word where its run died, and such a run had come near its limit. */
function mayHaveDied(trace: Trace): string | false {
  const { limit } = trace.settings;
  if (!trace.omitsFailures || limit === undefined || summarizeTrace(trace).peakBytesInUse < limit / 2)
    return false;
  return `This run had a limit of ${formatBytes(limit)}, and used over half of it. If it died, these figures are too low.`;
}

function recommend(
  traces: Trace[],
  setup: Setup,
  allowGrowth: boolean,
  safeLimit: number | null,
): Recommendation | string {
  if (traces.some(({ endsBeforeFailure }) => endsBeforeFailure))
    return "No limit is recommended: the run has a failure that is not in its trace, so it needs more than these figures.";
  const settings = underRules({ ...setup.settings, allowGrowth });
  const limit = safeLimit === null ? null : workingLimit(traces, settings, safeLimit);
  if (limit === null) return `No limit is recommended. ${obstacleText(settings)}`;
  const goal = traces.some((trace) => trace.firstFailure !== null)
    ? "To get past the recorded failure"
    : traces.some(({ cutShort }) => cutShort)
      ? "To run the recorded part"
      : "To run";
  const changes = { allowGrowth, limit };
  const size = `${formatCount(limit / MiB)} MiB`;
  const title = traces.some(missesPeak)
    ? `To try ${size}, which may not be enough`
    : growsAtOneEnd(settings)
      ? `${goal}, the GPU must have ${size}`
      : `${goal} in ${size}`;
  return { title, changes, ...recipeFor(setup, changes) };
}

const GROWTH_TITLES: Record<Rules, (regions: Direction) => string> = {
  classic: (regions) => `Growth, regions ${regions}`,
  // JAX 0.11 goes back to the classic rules when it does not preallocate.
  "two-ended": (regions) => `Classic growth, regions ${regions}`,
  "two-ended-swapped": () => "Growth",
};

function modesOf(fit: Fit, traces: Trace[], base: Settings): Mode[] {
  const mode = (name: Mode["name"], allowGrowth: boolean, regions: Settings["regions"]): Mode => {
    const safe = worst([fit[name].safeLimit, fit.peakBeforeTrace ?? 0]);
    const limits = safe === null ? [] : present([safe >= SMALL_LIMIT && Math.ceil(safe / MiB) * MiB, safe]);
    const limit = limits.find((each) =>
      traces.every((trace) => fitsUnder(trace, { ...base, allowGrowth, regions, limit: each })),
    );
    return {
      name,
      title: allowGrowth ? GROWTH_TITLES[base.rules](regions) : "Preallocated",
      safeSettings: limit === undefined ? null : { limit, allowGrowth, regions },
      obstacle: limit === undefined ? obstacleText(base) : null,
    };
  };
  const modes = [
    mode("preallocated", false, "up"),
    mode("growth", true, base.regions),
    mode("growthOtherDirection", true, base.regions === "up" ? "down" : "up"),
  ];
  return base.rules === "two-ended-swapped" ? modes.slice(0, 2) : modes;
}

function obstacleText({ deviceCapacity }: Settings): string {
  return deviceCapacity === null
    ? "No limit was found that is sure to work."
    : `It needs more than the device's ${formatBytes(deviceCapacity)}.`;
}

function needText(fit: Fit, canPreallocate: boolean, settings: Settings): string {
  const { preallocated, growth } = fit.recommended;
  const stated =
    growth === null ? [fit.preallocated] : [fit.preallocated, fit.growth, fit.growthOtherDirection];
  const isExact = stated.every((mode) => mode.isSafeExact);
  const about = fit.estimate ? "about " : isExact ? "" : "at most ";
  if (growth === null && canPreallocate && preallocated !== null)
    return `${about}${limitText(preallocated)} preallocated. With growth, no limit was found that is sure to work`;
  if (growth === null || (preallocated === null && canPreallocate)) {
    const isProved = [fit.preallocated, fit.growth].every(
      (mode) => mode.safeLimit !== null || mode.isSafeExact,
    );
    const withGrowth =
      growth === null ? "" : `${about}${limitText(growth)} with growth. Preallocated, it needs `;
    return (
      withGrowth +
      (isProved
        ? "more than any limit that was tried"
        : "a limit that the search could not prove within its budget")
    );
  }
  if (growsAtOneEnd(settings))
    return `a GPU with ${about}${limitText(growth)} to spare, or a fixed pool of ${limitText(preallocated)}`;
  return (
    about +
    (canPreallocate
      ? `${limitText(preallocated)} preallocated, or ${limitText(growth)} with growth`
      : limitText(growth))
  );
}

/** Rounded up, since a limit that is rounded down fails. */
function limitText(limit: number | null): string {
  if (limit === null) return "more than any limit";
  return limit < SMALL_LIMIT ? `${formatCount(limit)} bytes` : `${formatCount(Math.ceil(limit / MiB))} MiB`;
}
