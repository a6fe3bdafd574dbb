import { present } from "../../base/arrays.js";
import { MiB, roundUpTo } from "../../base/units.js";
import { familyOf, resolveSettings } from "../../families/families.js";
import { pickSettings, SETTING_NAMES, type Settings } from "../../families/settings.js";
import type { ModeName, WaySetting } from "../../families/types.js";
import type { SettingChoices, SettingSources, Way } from "../../model/family.js";
import type { Trace } from "../../model/trace.js";
import { type Fit, FitPlan, worstFit } from "./fit.js";
import { cardObstacle, type Offer, offerOf, withMargin } from "./offer.js";
import { type Limits, type Search, searchLimits, worst } from "./search/search.js";
import { fitsUnder, workingLimit } from "./search/trial.js";
import {
  fitHeadline,
  fitNotes,
  type NoAdvice,
  noLimitText,
  recommendationTitle,
  SMALL_LIMIT,
} from "./wording.js";

/** One form of a way to run, such as growing in one direction. */
export interface Mode extends Pick<Limits, "smallestLimit" | "safeLimit" | "failingRanges"> {
  name: ModeName;
  title: string;
  /** Under PyTorch's allocator, its settings; otherwise null. */
  allocConf: string | null;
  /** Settings at the safe limit that were replayed with no failure; null if there is an obstacle. */
  safeSettings: Partial<Settings> | null;
  obstacle: string | null;
}

/** What the user should set, given how much memory some traces need. */
export interface FitAdvice {
  headline: string;
  modes: Mode[];
  /** The limit to use, and the lines that set it. Without one, `reason` and the first of `notes` say why. */
  recommendation: (Offer & { title: string; changes: Partial<Settings> }) | null;
  reason: NoAdvice | null;
  /** Those of the notes that change what to do. */
  cautions: string[];
  settings: Omit<Settings, "limit" | WaySetting>;
  settingSources: SettingSources;
  settingsLine: string;
  traces: (Fit & { trace: string })[];
}

export interface SizingOptions {
  budget?: number;
  /** Runs the searches of one trace, for a caller that shows their progress or has threads. */
  runSearches?: (trace: Trace, searches: Search[]) => Limits[] | Promise<Limits[]>;
}

/** Every trace is searched under the settings of the first, so that one set of lines holds for them all. */
export async function sizeTraces(
  named: readonly { name: string; trace: Trace }[],
  choices: SettingChoices,
  {
    budget,
    runSearches = (trace, all) => all.map((search) => searchLimits(trace, search)),
  }: SizingOptions = {},
): Promise<Fit & FitAdvice> {
  const model = named[0].trace;
  const [family, { searched, sources }] = [familyOf(model), resolveSettings(model, choices)];
  const plans = named.map(({ trace }) => new FitPlan(trace, model, choices, budget));
  const fits: FitAdvice["traces"] = [];
  for (const [at, plan] of plans.entries())
    fits.push({ trace: named[at].name, ...plan.fitFrom(await runSearches(plan.trace, plan.searches)) });
  const [{ ways, searches }, traces] = [plans[0], plans.map(({ trace }) => trace)];
  const fit = worstFit(fits, ways);

  const need = ({ name }: Way): number => fit.recommended[name] ?? Infinity;
  const way =
    ways.find(({ standing }) => standing === "asked" || standing === "only") ??
    ways.reduce((a, b) => (need(b) < need(a) ? b : a));
  // A capacity that was only assumed is what the card happened to give, and its own figures say what it can give.
  const base = sources.deviceCapacity === "assumed" ? { ...searched, deviceCapacity: null } : searched;
  const settings = { ...base, ...way.changes };
  const shortfall =
    need(way) < Infinity && !family.isLimitTheCard(settings)
      ? cardObstacle(need(way), family.cardOf(model, choices))
      : null;
  const fault =
    fit.leaks.length > 0
      ? "leak"
      : traces.some((trace) => trace.endsBeforeFailure)
        ? "died-unrecorded"
        : shortfall
          ? "card-too-small"
          : null;
  // Lines that set a limit bring their own margin, and a card has none.
  const least = model.isModel && family.isLimitTheCard(settings) ? withMargin(need(way)) : need(way);
  const limit = fault || least === Infinity ? null : workingLimit(traces, settings, least);
  const reason = limit === null ? (fault ?? "no-limit") : null;
  const changes = limit !== null && { ...way.changes, limit };
  const fixed = pickSettings(
    searched,
    SETTING_NAMES.filter((name) => name !== "limit" && !(name in way.changes)),
  );
  const subject = named.length > 1 ? `The worst of ${named.length} traces` : named[0].name;
  return {
    headline: fitHeadline(subject, fit, ways, traces),
    ...fit,
    modes: searches.map(({ modes: [mode] }) => modeOf(mode, fit, traces, base, ways)),
    recommendation: changes
      ? {
          title: recommendationTitle(changes.limit, traces, family.isLimitTheCard(settings)),
          changes,
          ...offerOf([model, traces], choices, base, changes),
        }
      : null,
    reason,
    ...fitNotes(fit, reason, ways, traces, shortfall ?? noLimitText(base)),
    settings: fixed as FitAdvice["settings"],
    settingSources: sources,
    settingsLine: family.describe(fixed, sources),
    traces: fits,
  };
}

function modeOf(mode: Way["modes"][number], fit: Fit, traces: Trace[], base: Settings, ways: Way[]): Mode {
  const { name, title, changes } = mode;
  const { smallestLimit, safeLimit, failingRanges } = fit[name];
  const figures = {
    name,
    title,
    allocConf: changes.allocConf ?? null,
    smallestLimit,
    safeLimit,
    failingRanges,
  };
  const closed = ways.find(({ modes, standing }) => standing === "closed" && modes.includes(mode));
  if (closed?.note) return { ...figures, safeSettings: null, obstacle: closed.note.text };
  const safe = worst([fit[name].safeLimit, fit.peakBeforeTrace ?? 0]);
  const limits = safe === null ? [] : present([safe >= SMALL_LIMIT && roundUpTo(safe, MiB), safe]);
  const limit = limits.find((each) =>
    traces.every((trace) => fitsUnder(trace, { ...base, ...changes, limit: each })),
  );
  return limit === undefined
    ? { ...figures, safeSettings: null, obstacle: noLimitText(base) }
    : { ...figures, safeSettings: { limit, ...changes }, obstacle: null };
}
