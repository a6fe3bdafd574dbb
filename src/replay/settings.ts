import { DIRECTIONS } from "../allocator/device.js";
import { checkChoice, checkCount, checkFlag, checkFraction } from "../base/checks.js";
import { GiB } from "../base/units.js";
import type { Settings, TraceFacts } from "../trace/trace.js";

export const PRESETS = {
  "tf-gpu": { allowGrowth: false, garbageCollection: true },
  "tf-gpu-growth": { allowGrowth: true, garbageCollection: true },
  "tf-cpu": { allowGrowth: true, garbageCollection: false, limit: 64 * GiB },
  jax: { allowGrowth: false, garbageCollection: false },
  "jax-growth": { allowGrowth: true, garbageCollection: false },
} as const satisfies Record<string, Partial<Settings>>;

export type Preset = keyof typeof PRESETS;
export const PRESET_NAMES = Object.keys(PRESETS) as Preset[];

export const DEFAULT_SETTINGS: Settings = {
  limit: 16 * GiB,
  ...PRESETS["tf-gpu"],
  fragmentationFraction: 0,
  timingCounter: false,
  deviceCapacity: null,
  joinRegions: false,
  regions: "up",
};
export const SETTING_NAMES = Object.keys(DEFAULT_SETTINGS) as (keyof Settings)[];

/** Where a setting came from. A `flag` is an option to the library. `assumed` is a guess about a recording. */
export type SettingSource = "flag" | "preset" | "file" | "assumed" | "default";

/** Settings to use in place of a trace's own. One given by name wins over the preset. */
export interface SettingChoices extends Partial<Settings> {
  preset?: Preset;
}

export interface ResolvedSettings {
  settings: Settings;
  sources: Record<keyof Settings, SettingSource>;
  /** Whether the choices describe some other run than the one recorded. */
  isWhatIf: boolean;
}

export function resolveSettings(trace: TraceFacts, choices: SettingChoices): ResolvedSettings {
  const preset =
    choices.preset === undefined ? {} : PRESETS[checkChoice("preset", choices.preset, PRESET_NAMES)];
  const layers: [SettingSource, Partial<Settings>][] = [
    ["default", DEFAULT_SETTINGS],
    ["assumed", trace.assumedSettings],
    ["file", trace.settings],
    ["preset", preset],
    ["flag", choices],
  ];
  const settings = { ...DEFAULT_SETTINGS };
  const sources = {} as ResolvedSettings["sources"];
  for (const [source, layer] of layers) {
    for (const name of SETTING_NAMES) {
      if (layer[name] === undefined) continue;
      Object.assign(settings, { [name]: layer[name] });
      sources[name] = source;
    }
  }
  if (settings.deviceCapacity === Infinity) settings.deviceCapacity = null;
  checkSettings(settings);

  // Filling in what the file leaves open about the allocator contradicts nothing. Choosing a device does.
  const { limit, allowGrowth, garbageCollection } = settings;
  const open = { limit, allowGrowth, garbageCollection };
  const recorded = { ...DEFAULT_SETTINGS, ...trace.assumedSettings, ...open, ...trace.settings };
  const isWhatIf =
    sources.regions === "flag" || SETTING_NAMES.some((name) => settings[name] !== recorded[name]);
  return { settings, sources, isWhatIf };
}

function checkSettings(settings: Settings): void {
  checkCount("limit", settings.limit);
  checkFraction("fragmentationFraction", settings.fragmentationFraction);
  checkCount("deviceCapacity", settings.deviceCapacity ?? 0);
  checkChoice("regions", settings.regions, DIRECTIONS);
  for (const name of ["allowGrowth", "garbageCollection", "timingCounter", "joinRegions"] as const) {
    checkFlag(name, settings[name]);
  }
}

/** Whether a name is that of an allocator of host memory. These always grow. A machine's name may lead it. */
export function isHostAllocator(name: string | null): boolean {
  return /(cpu|host)[^/]*$/i.test(name ?? "");
}
