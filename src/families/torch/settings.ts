import { type Conf, entriesOf, parseConf } from "../../allocator/torch/conf.js";
import { badOption } from "../../base/errors.js";
import { GiB } from "../../base/units.js";
import type { ResolvedSettings, SettingChoices, SettingSource, SettingSources } from "../../model/family.js";
import type { TraceFacts } from "../../model/trace.js";
import {
  checkSettings,
  goesWithoutSaying,
  namesIn,
  phraseOf,
  pickSettings,
  type SettingName,
  type Settings,
} from "../settings.js";

export const USUAL_LIMIT = 80 * GiB;
const DEFAULTS = { limit: USUAL_LIMIT, regions: "down", allocConf: "", memoryFraction: 1 } as const;
const OWN = [...Object.keys(DEFAULTS), "deviceCapacity"] as SettingName[];

export function resolve(trace: TraceFacts, choices: SettingChoices): ResolvedSettings {
  const foreign = namesIn(choices).find((name) => !OWN.includes(name) && choices[name] !== null);
  if (foreign)
    throw badOption(`PyTorch's allocator cannot run with ${phraseOf(foreign, choices)}, which is for BFC`);
  const layers: [SettingSource, Partial<Settings>][] = [
    ["default", DEFAULTS],
    // A recording's capacity is for its own card, and is stated apart only beside a cap.
    ["assumed", { ...trace.assumedSettings, deviceCapacity: undefined }],
    ["file", trace.settings],
    ["flag", choices],
  ];
  const merged = (count: number): Settings =>
    Object.assign({}, ...layers.slice(0, count).map(([, layer]) => ownOf(layer)));
  const sources = Object.fromEntries(
    layers.flatMap(([source, layer]) => namesIn(ownOf(layer)).map((name) => [name, source])),
  ) as SettingSources;
  const chosen = merged(layers.length);
  if (sources.limit === "flag" && sources.deviceCapacity === "file") chosen.deviceCapacity = null;
  checkSettings(chosen);
  const settings = { ...chosen, allocConf: withEntries(chosen.allocConf, {}) };
  const isWhatIf = sources.regions === "flag" || !isSameRun(settings, merged(layers.length - 1));
  return { settings, sources, searched: settings, isWhatIf };
}

function ownOf(layer: Partial<Settings>): Partial<Settings> {
  return pickSettings(
    layer,
    namesIn(layer).filter((name) => OWN.includes(name)),
  );
}

export function confOf({ allocConf = "", memoryFraction = 1 }: Partial<Settings>): Conf {
  const conf = parseConf(allocConf);
  return memoryFraction < 1 ? { ...conf, memoryFraction } : conf;
}

/** Two strings may spell the same settings. */
export function hasSameConf(a: Partial<Settings>, b: Partial<Settings>): boolean {
  return JSON.stringify(confOf(a)) === JSON.stringify(confOf(b));
}

export function isSameRun(a: Settings, b: Settings): boolean {
  return (
    a.limit === b.limit &&
    (a.deviceCapacity ?? null) === (b.deviceCapacity ?? null) &&
    a.regions === b.regions &&
    hasSameConf(a, b)
  );
}

/** A string of settings, tidied, with some keys set or, by null, taken out. */
export function withEntries(
  allocConf: string | undefined,
  changes: Record<string, string | number | null>,
): string {
  return Object.entries({ ...Object.fromEntries(entriesOf(allocConf ?? "")), ...changes })
    .flatMap(([key, value]) => (value === null ? [] : `${key}:${value}`))
    .join(",");
}

export function describe(settings: Partial<Settings>, sources: SettingSources | null): string {
  return namesIn(ownOf(settings))
    .filter(
      (name) =>
        !goesWithoutSaying(name, settings[name]) && !(name === "regions" && sources?.regions === "default"),
    )
    .map((name) => phraseOf(name, settings) + (sources ? ` (${sources[name]})` : ""))
    .join(", ");
}
