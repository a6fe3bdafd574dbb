import { checkGrain } from "../../../allocator/device.js";
import { MIN_CHUNK_SIZE } from "../../../allocator/sizes.js";
import { ruleConflict } from "../../../allocator/xla/rules.js";
import { badOption } from "../../../base/errors.js";
import { formatBytes } from "../../../base/units.js";
import type { SettingSource, SettingSources, WhatIfForm } from "../../../model/family.js";
import {
  goesWithoutSaying,
  phraseOf,
  SETTING_NAMES,
  SETTINGS,
  type SettingName,
  type Settings,
} from "../../settings.js";
import { CUDA_GRAIN, JAX_DEFAULT_SHARE } from "./table.js";

// Every clash between settings is settled in this file.

export function growsAtOneEnd({ rules, allowGrowth }: Pick<Settings, "rules" | "allowGrowth">): boolean {
  return rules === "two-ended-swapped" && allowGrowth;
}

/**
 * The settings that JAX would run with, where some of these cannot go together. Turning growth on
 * takes JAX 0.11 back to the classic rules, and a pool with two ends has no collection and no stamps.
 */
export function underRules(settings: Settings): Settings {
  const { rules, allowGrowth } = settings;
  const plain = { ...settings, initialSize: null, grain: MIN_CHUNK_SIZE };
  if (rules === "classic" || (rules === "two-ended" && allowGrowth)) return { ...plain, rules: "classic" };
  return {
    ...(allowGrowth ? { ...settings, joinRegions: true, regions: "up" } : plain),
    // A swapped pool keeps its grain while it is fixed, for when growth is tried.
    grain: rules === "two-ended-swapped" ? settings.grain : plain.grain,
    garbageCollection: false,
    timingCounter: false,
  };
}

/** Whether two mixes give one run. A pool that does not grow never uses its grain. */
export function isSameRun(a: Settings, b: Settings): boolean {
  return SETTING_NAMES.every((name) => a[name] === b[name] || (name === "grain" && !a.allowGrowth));
}

/** `underRules`, for a mix that was put together for the user, where an initial size above the limit gives way too. */
export function givingWay(mix: Settings): Settings {
  return underRules({ ...mix, initialSize: Number(mix.initialSize) > mix.limit ? null : mix.initialSize });
}

const WEAKEST_FIRST: SettingSource[] = ["default", "assumed", "file", "preset", "flag"];

/** Where a setting cannot go with the rules, the one from the stronger source wins. The other's source becomes the winner's. */
export function bySource(chosen: Settings, sources: SettingSources): Settings {
  const settings = { ...chosen };
  const lead = (name: SettingName): number =>
    WEAKEST_FIRST.indexOf(sources[name]) - WEAKEST_FIRST.indexOf(sources.rules);
  for (let name = ruleConflict(settings); name; name = ruleConflict(settings)) {
    if (lead(name) === 0)
      throw badOption(`${phraseOf(name, settings)} cannot go with ${phraseOf("rules", settings)}`);
    if (lead(name) > 0) [settings.rules, sources.rules] = ["classic", sources[name]];
    else [settings[name], sources[name]] = [false, sources.rules];
  }
  // These two are for a pool that grows, so to give one is to ask for growth.
  const implying = (["initialSize", "grain"] as const).find(
    (name) => settings[name] !== null && sources[name] !== "assumed" && lead(name) > lead("allowGrowth"),
  );
  if (implying && settings.rules === "two-ended-swapped")
    [settings.allowGrowth, sources.allowGrowth] = [true, sources[implying]];
  const result = underRules(settings);
  for (const name of SETTING_NAMES.filter((each) => result[each] !== settings[each])) {
    if (sources[name] === "flag")
      throw badOption(
        `${phraseOf(name, settings)} cannot go with ${phraseOf("rules", settings)} and ${phraseOf("allowGrowth", settings)}`,
      );
    sources[name] = goesWithoutSaying(name, result[name]) ? "default" : sources.rules;
  }
  const { initialSize, grain, limit } = result;
  checkGrain(grain);
  if (
    initialSize !== null &&
    (initialSize === 0 ||
      initialSize % grain !== 0 ||
      (initialSize > limit && sources.initialSize === "flag"))
  )
    throw badOption(
      `the initial size must be within the limit, and a positive multiple of the grain, ${formatBytes(grain)}`,
    );
  return result;
}

/** Whether the rules leave a switch no choice. */
export function isForced(settings: Settings, name: SettingName): boolean {
  return (
    SETTINGS[name].kind === "switch" &&
    underRules({ ...settings, [name]: !settings[name] })[name] === settings[name]
  );
}

export function whatIf(base: Settings, changes: Partial<Settings>): WhatIfForm {
  // The page has no control for the grain. A pool that it makes grow does so as JAX's does.
  const grain = changes.grain ?? (growsAtOneEnd(base) ? base.grain : CUDA_GRAIN);
  const wished = { ...base, ...changes, ...(changes.rules === "two-ended" && { allowGrowth: false }) };
  const settings = givingWay(growsAtOneEnd(wished) ? { ...wished, grain } : wished);
  const { rules, allowGrowth, garbageCollection, fragmentationFraction } = settings;
  const classic: SettingName[] = allowGrowth ? ["garbageCollection", "regions"] : ["garbageCollection"];
  return {
    settings,
    controls: [
      "limit",
      "rules",
      "allowGrowth",
      ...(rules === "classic" ? classic : []),
      "fragmentationFraction",
    ],
    changed: (more) => ({
      ...changes,
      ...(more.allowGrowth && changes.rules === "two-ended" && { rules: "classic" }),
      ...more,
    }),
    searchChoices: {
      rules,
      garbageCollection,
      fragmentationFraction,
      allowGrowth: rules === "two-ended" ? false : undefined,
      ...(rules === "two-ended-swapped"
        ? { allowGrowth: true, grain }
        : { initialSize: undefined, grain: undefined }),
    },
  };
}

/** The first size and the grain of a swapped pool that grows. A search may try a limit below either. */
export function firstSizes({ limit, initialSize, grain: wanted }: Settings): {
  initialSize: number;
  grain: number;
} {
  const grain = limit < wanted ? MIN_CHUNK_SIZE : wanted;
  const grains = Math.floor(limit / grain);
  return {
    grain,
    initialSize: Math.min(initialSize ?? Math.ceil(grains * JAX_DEFAULT_SHARE) * grain, grains * grain),
  };
}
