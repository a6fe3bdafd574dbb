import { checkChoice } from "../base/checks.js";
import { badOption } from "../base/errors.js";
import type { CardReadings } from "../model/card.js";
import type { Family, ResolvedSettings, SettingChoices } from "../model/family.js";
import type { Recorder } from "../model/recorder.js";
import { FRAMEWORKS } from "../model/recorder.js";
import type { Replayer, StartOptions } from "../model/replayer.js";
import type { Trace, TraceFacts } from "../model/trace.js";
import { checkReplayable } from "../model/trace.js";
import { bfc } from "./bfc/family.js";
import { PRESET_NAMES as BFC_PRESETS } from "./bfc/settings/targets.js";
import { namesIn, phraseOf, pickSettings, SETTING_NAMES, type Settings } from "./settings.js";
import { torch } from "./torch/family.js";
import { TORCH_SETTINGS } from "./torch/table.js";
import type { Preset } from "./types.js";

export const PRESET_NAMES: Preset[] = [...BFC_PRESETS, "torch"];

const FAMILIES: Record<Recorder["family"], Family> = { bfc, torch };

export function familyOf({ family }: Pick<Recorder, "family">): Family {
  return FAMILIES[family];
}

/** The family that some choices ask for; `own` if they leave it open. */
export function chosenFamily(choices: SettingChoices, own: Recorder["family"]): Recorder["family"] {
  const { preset, framework } = choices;
  if (preset !== undefined) checkChoice("preset", preset, PRESET_NAMES);
  if (framework !== undefined) checkChoice("framework", framework, FRAMEWORKS);
  const [byPreset, byFramework] = [preset && preset === "torch", framework && framework === "pytorch"];
  if (preset && framework && byPreset !== byFramework)
    throw badOption(`the preset ${preset} is not for ${framework}`);
  const [setting] = namesIn(choices).filter((name) => name in TORCH_SETTINGS);
  const isTorch = byPreset ?? byFramework ?? (own === "torch" || setting !== undefined);
  if (!isTorch && setting) throw badOption(`${phraseOf(setting, choices)} is for PyTorch's allocator`);
  return isTorch ? "torch" : "bfc";
}

/** Under another family than its own, a trace is only its requests and its limit. */
export function underChoices<T extends TraceFacts>(trace: T, choices: SettingChoices): T {
  const family = chosenFamily(choices, trace.family);
  if (family === trace.family) return trace;
  const { start, settings } = trace;
  return {
    ...trace,
    family,
    framework: family === "torch" ? "pytorch" : null,
    hasAddresses: false,
    settings: pickSettings({ limit: settings.limit }),
    assumedSettings: {},
    recordedRegions: [],
    unreplayable: undefined,
    start: start && {
      blocks: start.blocks,
      unknownBytes: start.unknownBytes,
      earlierPeak: start.earlierPeak,
    },
  };
}

export function resolveSettings(trace: TraceFacts, choices: SettingChoices): ResolvedSettings {
  const own = underChoices(trace, choices);
  return familyOf(own).resolve(own, choices);
}

/** `card` is what the run's other files state of its GPU. */
export function withInference(trace: Trace, card: CardReadings = {}): Trace {
  const own = isHostAllocator(trace.allocator) ? trace : { ...trace, card: { ...card, ...trace.card } };
  return familyOf(trace).infer(own);
}

/** A replayer on the recording's own regions if the choices leave its settings alone, else on made-up ones. */
export function startReplay(given: Trace, options: SettingChoices & StartOptions): Replayer {
  const trace = underChoices(given, options);
  const { settings, isWhatIf } = resolveSettings(trace, options);
  if (isWhatIf) checkReplayable(trace);
  return familyOf(trace).start(trace, settings, options, !isWhatIf);
}

export function isHostAllocator(allocator: string | null): boolean {
  return (Object.keys(FAMILIES) as Recorder["family"][]).some(
    (family) => FAMILIES[family].targetOf({ family, allocator, framework: null }).isHost,
  );
}

/** The choices that put the user's changes into force on top of earlier ones. */
export function withChanges(
  trace: TraceFacts,
  choices: SettingChoices,
  changes: Partial<Settings>,
): SettingChoices {
  const own = underChoices(trace, choices);
  const base = resolveSettings(own, choices).settings;
  const { settings } = familyOf(own).whatIf(base, changes);
  const named = namesIn({ ...choices, ...changes });
  const names = SETTING_NAMES.filter((name) => named.includes(name) || settings[name] !== base[name]);
  return { ...choices, ...pickSettings(settings, names) };
}
