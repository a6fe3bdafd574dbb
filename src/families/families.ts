import type { CardReadings } from "../model/card.js";
import type { Family, ResolvedSettings, SettingChoices } from "../model/family.js";
import type { Recorder } from "../model/recorder.js";
import type { Replayer, StartOptions } from "../model/replayer.js";
import type { Trace, TraceFacts } from "../model/trace.js";
import { bfc } from "./bfc/family.js";
import { namesIn, pickSettings, type Settings } from "./settings.js";

export { PRESET_NAMES } from "./bfc/settings/targets.js";

const FAMILIES: Record<Recorder["family"], Family> = { bfc };

export function familyOf({ family }: Pick<Recorder, "family">): Family {
  return FAMILIES[family];
}

export function resolveSettings(trace: TraceFacts, choices: SettingChoices): ResolvedSettings {
  return familyOf(trace).resolve(trace, choices);
}

/** `card` is what the run's other files state of its GPU. */
export function withInference(trace: Trace, card: CardReadings = {}): Trace {
  const own = isHostAllocator(trace.allocator) ? trace : { ...trace, card: { ...card, ...trace.card } };
  return familyOf(trace).infer(own);
}

/** A replayer on the recording's own regions if the choices leave its settings alone, else on made-up ones. */
export function startReplay(trace: Trace, options: SettingChoices & StartOptions): Replayer {
  const { settings, isWhatIf } = resolveSettings(trace, options);
  return familyOf(trace).start(trace, settings, options, !isWhatIf);
}

export function isHostAllocator(allocator: string | null): boolean {
  return (Object.keys(FAMILIES) as Recorder["family"][]).some(
    (family) => FAMILIES[family].targetOf({ family, allocator, framework: null }).isHost,
  );
}

/** Some changes to a mix of settings, in which whatever cannot go with the rest has given way. */
export function reconciledChanges(
  of: Pick<Recorder, "family">,
  settings: Settings,
  changes: Partial<Settings>,
): Partial<Settings> {
  return pickSettings(familyOf(of).reconcile({ ...settings, ...changes }), namesIn(changes));
}
