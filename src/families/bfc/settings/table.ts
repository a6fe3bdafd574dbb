import { DIRECTIONS } from "../../../allocator/device.js";
import { MIN_CHUNK_SIZE } from "../../../allocator/sizes.js";
import { RULES, type Rules } from "../../../allocator/xla/rules.js";
import { checkChoice, checkCount, checkFlag, checkFraction } from "../../../base/checks.js";
import { formatBytes, GiB } from "../../../base/units.js";

/** Everything that decides where a trace's allocations land. */
export interface Settings {
  limit: number;
  allowGrowth: boolean;
  garbageCollection: boolean;
  fragmentationFraction: number;
  timingCounter: boolean;
  /** The most that the device will map at once; null for no bound. */
  deviceCapacity: number | null;
  /** Whether regions that touch are joined. */
  joinRegions: boolean;
  /** Whether later regions lie above or below earlier ones. */
  regions: "up" | "down";
  rules: Rules;
  /** The first size of a swapped pool that grows; null for JAX's share of the limit. */
  initialSize: number | null;
  /** Such a pool grows by multiples of this. */
  grain: number;
}

export type SettingName = keyof Settings;

/** The kind of value that a setting takes. The check, the flag and the CSV's reader each follow from it. */
export type SettingKind =
  | { kind: "size" | "fraction" }
  | { kind: "switch"; helpWhenOff: string }
  | { kind: "choice"; noun: string; choices: readonly string[] };

type Setting<Value> = SettingKind & {
  /** Its key in a trace file and in a link. With dashes for underscores, it is the flag. */
  key: string;
  initial: Value;
  help: string;
  /** Whether files and sentences leave it out while it has its initial value. */
  isQuiet?: true;
  /** The setting and a value in a few words, such as "growth on". */
  phrase(value: Value): string;
};

const onOrOff = (name: string) => (isOn: boolean) => `${name} ${isOn ? "on" : "off"}`;

/** Every setting, under its name in the library. The initial values are TensorFlow's on a GPU. */
export const SETTINGS: { readonly [Name in SettingName]: Setting<Settings[Name]> } = {
  limit: {
    key: "limit",
    kind: "size",
    initial: 16 * GiB,
    help: "the most bytes in the pool, such as 16GiB",
    phrase: (bytes) => `limit ${formatBytes(bytes)}`,
  },
  allowGrowth: {
    key: "growth",
    kind: "switch",
    initial: false,
    help: "start small, and add regions as needed",
    helpWhenOff: "take the whole limit at once",
    phrase: onOrOff("growth"),
  },
  garbageCollection: {
    key: "gc",
    kind: "switch",
    initial: true,
    help: "give empty regions back as a last resort",
    helpWhenOff: "keep every region",
    phrase: onOrOff("garbage collection"),
  },
  fragmentationFraction: {
    key: "fragmentation_fraction",
    kind: "fraction",
    initial: 0,
    help: "the share of the limit that one chunk may waste",
    phrase: (fraction) => `fragmentation fraction ${fraction}`,
  },
  timingCounter: {
    key: "timing_counter",
    kind: "switch",
    initial: false,
    help: "stamp frees, and delay their merging",
    helpWhenOff: "merge frees at once",
    phrase: onOrOff("timing counter"),
  },
  deviceCapacity: {
    key: "device_capacity",
    kind: "size",
    initial: null,
    help: "the most that the device will give",
    phrase: (bytes) => `device of ${bytes === null ? "any size" : formatBytes(bytes)}`,
  },
  joinRegions: {
    key: "join_regions",
    kind: "switch",
    initial: false,
    help: "join regions that touch",
    helpWhenOff: "keep regions apart",
    phrase: onOrOff("joined regions"),
  },
  regions: {
    key: "regions",
    kind: "choice",
    noun: "direction",
    choices: DIRECTIONS,
    initial: "up",
    help: "where later regions lie",
    phrase: (direction) => `regions going ${direction}`,
  },
  rules: {
    key: "rules",
    kind: "choice",
    noun: "name",
    choices: RULES,
    initial: "classic",
    isQuiet: true,
    help: "TensorFlow's rules, those of JAX 0.11, or those of later XLA",
    phrase: (rules) => `${rules} rules`,
  },
  initialSize: {
    key: "initial_size",
    kind: "size",
    initial: null,
    isQuiet: true,
    help: "the first size of a swapped pool that grows (default: 75% of the limit)",
    phrase: (bytes) => `initial size ${bytes === null ? "75% of the limit" : formatBytes(bytes)}`,
  },
  grain: {
    key: "grain",
    kind: "size",
    initial: MIN_CHUNK_SIZE,
    isQuiet: true,
    help: "such a pool grows by multiples of this",
    phrase: (bytes) => `grain ${formatBytes(bytes)}`,
  },
};

export const SETTING_NAMES = Object.keys(SETTINGS) as SettingName[];

export const DEFAULT_SETTINGS = Object.fromEntries(
  SETTING_NAMES.map((name) => [name, SETTINGS[name].initial]),
) as unknown as Settings;

/** The settings that have a value, in the table's order. */
export function namesIn(settings: Partial<Settings>): SettingName[] {
  return SETTING_NAMES.filter((name) => settings[name] !== undefined);
}

export function pickSettings(settings: Partial<Settings>, names: readonly SettingName[]): Partial<Settings> {
  return Object.fromEntries(names.map((name) => [name, settings[name]]));
}

export function phraseOf<Name extends SettingName>(name: Name, settings: Partial<Settings>): string {
  return SETTINGS[name].phrase(settings[name] as Settings[Name]);
}

export function goesWithoutSaying(name: SettingName, value: unknown): boolean {
  return SETTINGS[name].isQuiet === true && value === SETTINGS[name].initial;
}

export function checkSettings(settings: Settings): void {
  for (const name of SETTING_NAMES) {
    const [setting, value] = [SETTINGS[name], settings[name]];
    if (value === setting.initial) continue;
    if (setting.kind === "choice") checkChoice(name, value, setting.choices);
    else
      ({ size: checkCount, fraction: checkFraction, switch: checkFlag })[setting.kind](name, value as never);
  }
}
