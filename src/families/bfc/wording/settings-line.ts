import type { SettingSources } from "../../../model/family.js";
import { namesIn, phraseOf, SETTINGS, type SettingName, type Settings } from "../../settings.js";
import { isForced } from "../settings/reconcile.js";
import { DEFAULT_SETTINGS } from "../settings/table.js";

const ALWAYS_SHOWN: SettingName[] = ["limit", "allowGrowth", "garbageCollection"];

/** The settings that matter to a run, each with where it came from if `sources` tells. */
export function settingsLine(settings: Partial<Settings>, sources: SettingSources | null): string {
  // A search leaves growth open, and then tries it.
  const grows = settings.rules === "two-ended-swapped" && settings.allowGrowth !== false;
  const isShown = (name: SettingName): boolean =>
    ALWAYS_SHOWN.includes(name) ||
    (name === "grain" && grows) ||
    !["default", ...(SETTINGS[name].isQuiet ? ["preset"] : [])].includes(sources?.[name] ?? "default") ||
    settings[name] !== SETTINGS[name].initial;
  // The rules decide some settings, which then share the rules' source. The user did not give those.
  const whole = { ...DEFAULT_SETTINGS, ...settings, allowGrowth: grows };
  const sourceOf = (name: SettingName): string | undefined =>
    isForced({ ...whole, [name]: settings[name] }, name) && sources?.[name] === sources?.rules
      ? "by the rules"
      : sources?.[name];
  return namesIn(settings)
    .filter(isShown)
    .map((name) => phraseOf(name, settings) + (sources ? ` (${sourceOf(name)})` : ""))
    .join(", ");
}
