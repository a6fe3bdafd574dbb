import { formatBytes } from "../base/units.js";
import type { Settings } from "../trace/trace.js";
import { DEFAULT_SETTINGS, SETTING_NAMES, type SettingSource } from "./settings.js";

const onOff = (value: boolean): string => (value ? "on" : "off");

const PHRASES: { [Name in keyof Settings]: (settings: Settings) => string } = {
  limit: ({ limit }) => `limit ${formatBytes(limit)}`,
  allowGrowth: ({ allowGrowth }) => `growth ${onOff(allowGrowth)}`,
  garbageCollection: ({ garbageCollection }) => `collection ${onOff(garbageCollection)}`,
  fragmentationFraction: ({ fragmentationFraction }) => `fragmentation fraction ${fragmentationFraction}`,
  timingCounter: ({ timingCounter }) => `timing counter ${onOff(timingCounter)}`,
  deviceCapacity: ({ deviceCapacity }) =>
    `device of ${deviceCapacity === null ? "any size" : formatBytes(deviceCapacity)}`,
  joinRegions: ({ joinRegions }) => `joining ${onOff(joinRegions)}`,
  regions: ({ regions }) => `regions going ${regions}`,
};
const ALWAYS_SHOWN: (keyof Settings)[] = ["limit", "allowGrowth", "garbageCollection"];

/** The settings that matter to a run, each with where it came from if `sources` tells. */
export function settingsLine(
  settings: Settings,
  sources: Record<keyof Settings, SettingSource> | null,
  except: (keyof Settings)[] = [],
): string {
  const isShown = (name: keyof Settings): boolean =>
    ALWAYS_SHOWN.includes(name) ||
    (sources?.[name] ?? "default") !== "default" ||
    settings[name] !== DEFAULT_SETTINGS[name];
  return SETTING_NAMES.filter((name) => isShown(name) && !except.includes(name))
    .map((name) => PHRASES[name](settings) + (sources ? ` (${sources[name]})` : ""))
    .join(", ");
}
