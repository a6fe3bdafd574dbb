import { checkGrain } from "../../../allocator/device.js";
import { ruleConflict } from "../../../allocator/xla/rules.js";
import { checkChoice } from "../../../base/checks.js";
import { badOption } from "../../../base/errors.js";
import { formatBytes } from "../../../base/units.js";
import type { TraceFacts } from "../../../model/trace.js";
import { isSameRun, underRules } from "./reconcile.js";
import {
  checkSettings,
  DEFAULT_SETTINGS,
  goesWithoutSaying,
  namesIn,
  phraseOf,
  pickSettings,
  SETTING_NAMES,
  type SettingName,
  type Settings,
} from "./table.js";
import {
  FRAMEWORKS,
  fixedSettingsOf,
  PRESET_NAMES,
  PRESETS,
  type TargetChoices,
  type TargetName,
  targetsOf,
} from "./targets.js";

/** Where a setting came from. A `flag` is an option to the library. `assumed` is a guess about a recording. */
export type SettingSource = "flag" | "preset" | "file" | "assumed" | "default";

/** Settings to use in place of a trace's own. One given by name wins over the preset. */
export interface SettingChoices extends Partial<Settings>, TargetChoices {}

export const CHOICE_NAMES = [...SETTING_NAMES, "preset", "framework"] as const;

export interface ResolvedSettings {
  settings: Settings;
  sources: Record<SettingName, SettingSource>;
  /** What the user may be running, likeliest first. */
  targets: TargetName[];
  /** Whether the choices describe some other run than the one recorded. */
  isWhatIf: boolean;
}

export function resolveSettings(trace: TraceFacts, choices: SettingChoices): ResolvedSettings {
  const { preset, framework } = choices;
  if (framework !== undefined) checkChoice("framework", framework, FRAMEWORKS);
  // No guess may give the recorded allocator a setting that it does not have.
  const assumed = { ...trace.assumedSettings, ...fixedSettingsOf(targetsOf(trace, { framework })[0]) };
  const layers: [SettingSource, Partial<Settings>][] = [
    ["default", DEFAULT_SETTINGS],
    ["assumed", assumed],
    ["file", trace.settings],
    [
      "preset",
      preset === undefined
        ? {}
        : { rules: "classic", ...PRESETS[checkChoice("preset", preset, PRESET_NAMES)].settings },
    ],
    ["flag", choices],
  ];
  const chosen = { ...DEFAULT_SETTINGS };
  const sources = {} as ResolvedSettings["sources"];
  for (const [source, layer] of layers) {
    Object.assign(chosen, pickSettings(layer, namesIn(layer)));
    for (const name of namesIn(layer)) sources[name] = source;
  }
  if (chosen.deviceCapacity === Infinity) chosen.deviceCapacity = null;
  checkSettings(chosen);
  const settings = reconciled(chosen, sources);
  // Only JAX has other rules than the classic ones.
  const origin = settings.rules === "classic" ? trace : { allocator: null, framework: "jax" as const };
  const targets = targetsOf(origin, choices);

  // Filling in what the file leaves open about the allocator contradicts nothing. Choosing a device does.
  const { limit, allowGrowth, garbageCollection } = settings;
  const open = { limit, allowGrowth, garbageCollection };
  const recorded = underRules({ ...DEFAULT_SETTINGS, ...assumed, ...open, ...trace.settings });
  const isWhatIf = sources.regions === "flag" || !isSameRun(settings, recorded);
  return { settings, sources, targets, isWhatIf };
}

const WEAKEST_FIRST: SettingSource[] = ["default", "assumed", "file", "preset", "flag"];

/** Where a setting cannot go with the rules, the one from the stronger source wins. The other's source becomes the winner's. */
function reconciled(chosen: Settings, sources: ResolvedSettings["sources"]): Settings {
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
