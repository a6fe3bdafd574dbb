import { checkChoice, checkCount, checkFlag, checkFraction, checkText } from "../base/checks.js";
import type { Setting } from "../model/setting.js";
import { BFC_SETTINGS, type BfcSettings } from "./bfc/settings/table.js";
import { TORCH_SETTINGS, type TorchSettings } from "./torch/table.js";

/** Everything that decides where a trace's allocations land. Under PyTorch's allocator there are only its own, `limit` and `regions`. */
export type Settings = BfcSettings & Partial<TorchSettings>;
export type SettingName = keyof Settings;

/** Every family's settings. Flags, files and links have one set of names for them all. */
export const SETTINGS = { ...BFC_SETTINGS, ...TORCH_SETTINGS };
export const SETTING_NAMES = Object.keys(SETTINGS) as SettingName[];
export const CHOICE_NAMES = [...SETTING_NAMES, "preset", "framework"] as const;

/** The settings that have a value, in the table's order. */
export function namesIn(settings: Partial<Settings>): SettingName[] {
  return SETTING_NAMES.filter((name) => settings[name] !== undefined);
}

export function pickSettings(
  settings: Partial<Settings>,
  names: readonly SettingName[] = namesIn(settings),
): Partial<Settings> {
  return Object.fromEntries(names.map((name) => [name, settings[name]]));
}

export function phraseOf<Name extends SettingName>(name: Name, settings: Partial<Settings>): string {
  return (SETTINGS[name] as Setting<Settings[Name]>).phrase(settings[name] as Settings[Name]);
}

export function goesWithoutSaying(name: SettingName, value: unknown): boolean {
  return SETTINGS[name].isQuiet === true && value === SETTINGS[name].initial;
}

export function checkSettings(settings: Partial<Settings>): void {
  for (const name of namesIn(settings)) {
    const [setting, value] = [SETTINGS[name], settings[name]];
    if (value === setting.initial) continue;
    if (setting.kind === "text") setting.check(checkText(name, value as string));
    else if (setting.kind === "choice") checkChoice(name, value, setting.choices);
    else
      ({ size: checkCount, fraction: checkFraction, switch: checkFlag })[setting.kind](name, value as never);
  }
}
