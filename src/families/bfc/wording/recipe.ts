import type { TraceFacts } from "../../../model/trace.js";
import { growsAtOneEnd, underRules } from "../settings/reconcile.js";
import { type ResolvedSettings, resolveSettings, type SettingChoices } from "../settings/resolve.js";
import { phraseOf, pickSettings, type SettingName, type Settings } from "../settings/table.js";
import {
  canChange,
  defaultsOf,
  FRAMEWORK_NAMES,
  FRAMEWORKS,
  type Framework,
  isHostAllocator,
  OFFERED_SETTINGS,
  TARGETS,
  type Target,
  type TargetName,
} from "../settings/targets.js";
import { JAX_DEFAULT_SHARE } from "./gpu-lines.js";

/** How to get some settings: lines to paste for each framework, empty where the user's target cannot. */
export interface Recipe extends Record<Framework, string[]> {
  /** What to know before pasting them, or why there are none. */
  notes: string[];
}

/** A run's settings, and what the user may be running. */
export interface Setup extends Pick<ResolvedSettings, "settings" | "targets"> {
  /** The memory of the GPU, if anything shows it. */
  deviceBytes: number | null;
}

export function setupOf(trace: TraceFacts, choices: SettingChoices): Setup {
  const { settings, sources, targets } = resolveSettings(trace, choices);
  // Only a limit that a GPU's own recording states says anything of that GPU.
  const isGpu = (trace.allocator ?? trace.framework) !== null && !isHostAllocator(trace.allocator);
  const ownLimit = !isGpu ? undefined : trace.settings.limit;
  const capacity = sources.deviceCapacity === "assumed" ? null : settings.deviceCapacity;
  return {
    settings,
    targets,
    deviceBytes:
      capacity ??
      (ownLimit
        ? ownLimit / (growsAtOneEnd(resolveSettings(trace, {}).settings) ? 1 : JAX_DEFAULT_SHARE)
        : growsAtOneEnd(settings) && sources.limit !== "default"
          ? settings.limit
          : null),
  };
}

/** The lines that make `changes`, and that give every other setting on which the result rests. */
export function recipeFor(
  { settings: base, targets, deviceBytes }: Setup,
  changes: Partial<Settings>,
): Recipe {
  const settings = underRules({ ...base, ...changes });
  const recipe: Recipe = { tensorflow: [], jax: [], notes: [] };
  for (const name of targets) {
    const target: Target = TARGETS[name];
    const needed = OFFERED_SETTINGS.filter(
      (setting) => setting in changes || isUnusual(setting, settings, name),
    );
    const lacking = needed.filter(
      (setting) => !canChange(name, setting) && isUnusual(setting, settings, name),
    );
    if (lacking.length > 0) {
      const phrases = lacking.map((setting) => phraseOf(setting, settings)).join(" or ");
      const standIn = target.host ? " Give a GPU's preset to let this trace stand in for one." : "";
      recipe.notes.push(`${target.title} has no way to run with ${phrases}.${standIn}`);
      continue;
    }
    const wanted = pickSettings(
      settings,
      needed.filter((setting) => canChange(name, setting)),
    );
    const { lines, notes } = target.lines(wanted, {
      allowGrowth: settings.allowGrowth,
      rules: settings.rules,
      deviceBytes,
    });
    recipe[target.framework] = lines;
    recipe.notes.push(...notes);
  }
  for (const name of ["timingCounter", "joinRegions"] as const) {
    // A pool that never grows has no regions to join.
    if (settings[name] && !growsAtOneEnd(settings) && (name === "timingCounter" || settings.allowGrowth))
      recipe.notes.push(`This also takes ${phraseOf(name, settings)} as given; no line sets that.`);
  }
  return { ...recipe, notes: [...new Set(recipe.notes.toReversed())].reverse() };
}

/** Each framework's lines, under a comment that names it. */
export function blocksOf(recipe: Recipe): string[][] {
  return FRAMEWORKS.filter((name) => recipe[name].length > 0).map((name) => [
    `# ${FRAMEWORK_NAMES[name]}`,
    ...recipe[name],
  ]);
}

export function hasLines(recipe: Recipe): boolean {
  return blocksOf(recipe).length > 0;
}

/** Whether a target would behave otherwise if it were left alone. The user already has the limit. */
function isUnusual(name: SettingName, settings: Settings, target: TargetName): boolean {
  // A pool that never grows has one region, and nothing to trade it for.
  if (name === "limit" || (name === "garbageCollection" && !settings.allowGrowth)) return false;
  return settings[name] !== defaultsOf(target)[name];
}
