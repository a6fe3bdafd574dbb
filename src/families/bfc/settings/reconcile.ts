import { MIN_CHUNK_SIZE } from "../../../allocator/sizes.js";
import { MiB } from "../../../base/units.js";
import { JAX_DEFAULT_SHARE } from "../wording/gpu-lines.js";
import { namesIn, pickSettings, SETTING_NAMES, type Settings } from "./table.js";

/** The size by which CUDA usually maps memory, and to which JAX aligns collective buffers. */
export const CUDA_GRAIN = 2 * MiB;

export function growsAtOneEnd({ rules, allowGrowth }: Pick<Settings, "rules" | "allowGrowth">): boolean {
  return rules === "two-ended-swapped" && allowGrowth;
}

/**
 * The settings that JAX would run with, where some of these cannot go together. Turning growth on
 * takes JAX 0.11 back to the classic rules, and a pool with two ends has no collection and no stamps.
 */
export function underRules(settings: Settings): Settings {
  const { rules, allowGrowth } = settings;
  const plain = { ...settings, initialSize: null, grain: MIN_CHUNK_SIZE };
  if (rules === "classic" || (rules === "two-ended" && allowGrowth)) return { ...plain, rules: "classic" };
  return {
    ...(allowGrowth ? { ...settings, joinRegions: true, regions: "up" } : plain),
    // A swapped pool keeps its grain while it is fixed, for when growth is tried.
    grain: rules === "two-ended-swapped" ? settings.grain : plain.grain,
    garbageCollection: false,
    timingCounter: false,
  };
}

/** Whether two mixes give one run. A pool that does not grow never uses its grain. */
export function isSameRun(a: Settings, b: Settings): boolean {
  return SETTING_NAMES.every((name) => a[name] === b[name] || (name === "grain" && !a.allowGrowth));
}

/** `underRules`, for a mix that was put together for the user, where an initial size above the limit gives way too. */
export function givingWay(mix: Settings): Settings {
  return underRules({ ...mix, initialSize: Number(mix.initialSize) > mix.limit ? null : mix.initialSize });
}

/** Some changes to a mix of settings, in which whatever cannot go with the rest has given way. */
export function reconciledChanges(settings: Settings, changes: Partial<Settings>): Partial<Settings> {
  return pickSettings(givingWay({ ...settings, ...changes }), namesIn(changes));
}

/** The first size and the grain of a swapped pool that grows. A search may try a limit below either. */
export function firstSizes({ limit, initialSize, grain: wanted }: Settings): {
  initialSize: number;
  grain: number;
} {
  const grain = limit < wanted ? MIN_CHUNK_SIZE : wanted;
  const grains = Math.floor(limit / grain);
  return {
    grain,
    initialSize: Math.min(initialSize ?? Math.ceil(grains * JAX_DEFAULT_SHARE) * grain, grains * grain),
  };
}
