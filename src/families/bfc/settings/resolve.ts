import { checkChoice } from "../../../base/checks.js";
import type {
  ResolvedSettings,
  SettingChoices,
  SettingSource,
  SettingSources,
} from "../../../model/family.js";
import { FRAMEWORKS } from "../../../model/recorder.js";
import type { TraceFacts } from "../../../model/trace.js";
import { checkSettings, namesIn, pickSettings, type Settings } from "../../settings.js";
import { bySource, isSameRun, underRules } from "./reconcile.js";
import { DEFAULT_SETTINGS } from "./table.js";
import {
  fixedSettingsOf,
  lackOf,
  OFFERED_SETTINGS,
  PRESET_NAMES,
  PRESETS,
  type TargetName,
  targetsOf,
} from "./targets.js";

export interface Resolved extends ResolvedSettings {
  /** What the user may be running, likeliest first. */
  targets: TargetName[];
}

export function resolve(trace: TraceFacts, choices: SettingChoices): Resolved {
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
  const sources = {} as SettingSources;
  for (const [source, layer] of layers) {
    Object.assign(chosen, pickSettings(layer));
    for (const name of namesIn(layer)) sources[name] = source;
  }
  if (chosen.deviceCapacity === Infinity) chosen.deviceCapacity = null;
  checkSettings(chosen);
  const settings = bySource(chosen, sources);
  // Only JAX has other rules than the classic ones.
  const origin = settings.rules === "classic" ? trace : { allocator: null, framework: "jax" as const };
  const targets = targetsOf(origin, choices);

  // Filling in what the file leaves open about the allocator contradicts nothing. Choosing a device does.
  const { limit, allowGrowth, garbageCollection } = settings;
  const open = { limit, allowGrowth, garbageCollection };
  const recorded = underRules({ ...DEFAULT_SETTINGS, ...assumed, ...open, ...trace.settings });
  const isWhatIf = sources.regions === "flag" || !isSameRun(settings, recorded);
  // An initial size that was only worked out from addresses belongs to the recorded limit, and not to others.
  const searched = sources.initialSize === "assumed" ? { ...settings, initialSize: null } : settings;
  const asked = OFFERED_SETTINGS.filter((name) => sources[name] === "flag");
  const lacks = targetsOf(trace, choices).map((target) => lackOf(target, settings, asked));
  return {
    settings,
    sources,
    searched,
    targets,
    isWhatIf,
    unsettable: lacks.includes(null) ? null : lacks[0],
  };
}
