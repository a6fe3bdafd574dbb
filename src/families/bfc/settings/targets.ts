import { checkChoice } from "../../../base/checks.js";
import { badOption } from "../../../base/errors.js";
import { GiB, MiB } from "../../../base/units.js";
import type { Framework, Recorder } from "../../../model/recorder.js";
import {
  namesIn,
  phraseOf,
  pickSettings,
  SETTING_NAMES,
  type SettingName,
  type Settings,
} from "../../settings.js";
import { jaxGpuLines, type LineContext, type Lines, tensorflowGpuLines } from "../wording/gpu-lines.js";
import { CUDA_GRAIN, DEFAULT_SETTINGS } from "./table.js";

/** What a user runs: one framework's allocator, for one kind of memory. */
export interface Target {
  title: string;
  framework: Framework;
  /** For host memory: the allocator's name, and the variable that sets its limit. Null for a GPU. */
  host: { name: RegExp; limitVariable: string } | null;
  /** Where it differs from the table of settings. */
  defaults: Partial<Settings>;
  /** The settings that its users can really change, most convenient first. */
  changeable: readonly SettingName[];
  /** The lines that give it these settings, which must be changeable ones. */
  lines(settings: Partial<Settings>, context: LineContext): Lines;
}

export const HOST_DEFAULT_LIMIT = 64 * GiB;
const GROWS_AND_KEEPS = { allowGrowth: true, garbageCollection: false };

/** An allocator of host memory always grows and never collects. One variable sets its limit, in `unit` bytes. */
function hostTarget(
  title: string,
  framework: Framework,
  name: RegExp,
  limitVariable: string,
  unit: number,
): Target {
  return {
    title,
    framework,
    host: { name, limitVariable },
    defaults: { ...GROWS_AND_KEEPS, limit: HOST_DEFAULT_LIMIT },
    changeable: ["limit"],
    lines: ({ limit }) => ({
      lines: limit === undefined ? [] : [`export ${limitVariable}=${Math.ceil(limit / unit)}`],
      cautions: [],
      notes: [],
    }),
  };
}

/** An allocator's name is tried against the host targets in this order. */
export const TARGETS = {
  "tf-gpu": {
    title: "TensorFlow on a GPU",
    framework: "tensorflow",
    host: null,
    defaults: {},
    changeable: ["limit", "allowGrowth", "garbageCollection", "fragmentationFraction"],
    lines: tensorflowGpuLines,
  },
  "jax-gpu": {
    title: "JAX on a GPU",
    framework: "jax",
    host: null,
    defaults: { garbageCollection: false },
    changeable: ["limit", "allowGrowth", "rules"],
    lines: jaxGpuLines,
  },
  "jax-pinned": hostTarget(
    "JAX's pinned host memory",
    "jax",
    /^xla\w*_host_bfc$/i,
    "XLA_PJRT_GPU_HOST_MEMORY_LIMIT_GB",
    GiB,
  ),
  "tf-pinned": hostTarget(
    "TensorFlow's pinned host memory",
    "tensorflow",
    /_host_bfc$/i,
    "TF_GPU_HOST_MEM_LIMIT_IN_MB",
    MiB,
  ),
  "tf-onednn": hostTarget("TensorFlow's oneDNN allocator", "tensorflow", /mkl/i, "TF_MKL_ALLOC_MAX_BYTES", 1),
  "tf-cpu": hostTarget("TensorFlow's CPU allocator", "tensorflow", /cpu/i, "TF_CPU_BFC_MEM_LIMIT_IN_MB", MiB),
} satisfies Record<string, Target>;

export type TargetName = keyof typeof TARGETS;
const TARGET_NAMES = Object.keys(TARGETS) as TargetName[];

/** A preset names a target, and some of its settings. Its rules are the classic ones unless it names others. */
export const PRESETS = {
  "tf-gpu": { target: "tf-gpu", settings: { allowGrowth: false, garbageCollection: true } },
  "tf-gpu-growth": { target: "tf-gpu", settings: { allowGrowth: true, garbageCollection: true } },
  "tf-cpu": { target: "tf-cpu", settings: TARGETS["tf-cpu"].defaults },
  jax: { target: "jax-gpu", settings: { allowGrowth: false, garbageCollection: false } },
  "jax-growth": { target: "jax-gpu", settings: GROWS_AND_KEEPS },
  "jax-two-ended": {
    target: "jax-gpu",
    settings: { rules: "two-ended", allowGrowth: false, garbageCollection: false },
  },
  "jax-two-ended-swapped": {
    target: "jax-gpu",
    settings: { ...GROWS_AND_KEEPS, rules: "two-ended-swapped", grain: CUDA_GRAIN },
  },
} satisfies Record<string, { target: TargetName; settings: Partial<Settings> }>;

export type Preset = keyof typeof PRESETS;
export const PRESET_NAMES = Object.keys(PRESETS) as Preset[];

/** The targets that the user may be running. There are two for a GPU whose framework nothing shows. */
export function targetsOf(
  recorder: Pick<Recorder, "allocator" | "framework">,
  { preset, framework }: { preset?: string; framework?: Framework } = {},
): TargetName[] {
  const suits = (target: TargetName, wanted = framework): boolean =>
    TARGETS[target].framework === (wanted ?? TARGETS[target].framework);
  if (preset !== undefined) {
    const { target } = PRESETS[checkChoice("preset", preset, PRESET_NAMES)];
    if (!suits(target)) throw badOption(`the preset ${preset} is not for ${framework}`);
    return [target];
  }
  const name = recorder.allocator?.split("/").at(-1) ?? "";
  const host = TARGET_NAMES.find((target) => TARGETS[target].host?.name.test(name));
  if (host && suits(host)) return [host];
  return TARGET_NAMES.filter(
    (target) => TARGETS[target].host === null && suits(target, framework ?? recorder.framework ?? undefined),
  );
}

export function isHostTarget(allocator: string | null): boolean {
  return TARGETS[targetsOf({ allocator, framework: null })[0]].host !== null;
}

export function defaultsOf(target: TargetName): Settings {
  return { ...DEFAULT_SETTINGS, ...TARGETS[target].defaults };
}

export function canChange(target: TargetName, name: SettingName): boolean {
  return (TARGETS[target] as Target).changeable.includes(name);
}

/** The settings that some target offers. The rest describe the device, and no line changes them. */
export const OFFERED_SETTINGS = SETTING_NAMES.filter((name) =>
  TARGET_NAMES.some((target) => canChange(target, name)),
);

/** The defaults of its own that a target's users cannot change. */
export function fixedSettingsOf(target: TargetName): Partial<Settings> {
  const { defaults } = TARGETS[target];
  return pickSettings(
    defaults,
    namesIn(defaults).filter((name) => !canChange(target, name)),
  );
}

/** Whether a target would behave otherwise if it were left alone. The user already has the limit. */
export function isUnusual(name: SettingName, settings: Settings, target: TargetName): boolean {
  // A pool that never grows has one region, and nothing to trade it for.
  if (name === "limit" || (name === "garbageCollection" && !settings.allowGrowth)) return false;
  return settings[name] !== defaultsOf(target)[name];
}

/** Says which of some settings a target's users cannot give it; null if they can give it all. */
export function lackOf(target: TargetName, settings: Settings, names: readonly SettingName[]): string | null {
  const lacking = names.filter((name) => !canChange(target, name) && isUnusual(name, settings, target));
  if (lacking.length === 0) return null;
  const phrases = lacking.map((name) => phraseOf(name, settings)).join(" or ");
  return `${TARGETS[target].title} has no way to run with ${phrases}.`;
}
