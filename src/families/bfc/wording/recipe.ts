import type { Recipe, SettingChoices } from "../../../model/family.js";
import type { TraceFacts } from "../../../model/trace.js";
import { phraseOf, pickSettings, type SettingName, type Settings } from "../../settings.js";
import { growsAtOneEnd, underRules } from "../settings/reconcile.js";
import { type Resolved, resolve } from "../settings/resolve.js";
import { JAX_DEFAULT_SHARE } from "../settings/table.js";
import {
  canChange,
  defaultsOf,
  isHostTarget,
  OFFERED_SETTINGS,
  TARGETS,
  type Target,
  type TargetName,
} from "../settings/targets.js";

/** The memory of the GPU, if anything shows it. */
function deviceBytesOf(trace: TraceFacts, { settings, sources }: Resolved): number | null {
  if (settings.deviceCapacity !== null && sources.deviceCapacity !== "assumed")
    return settings.deviceCapacity;
  // Only a limit that a GPU's own recording states says anything of that GPU.
  const isGpu = (trace.allocator ?? trace.framework) !== null && !isHostTarget(trace.allocator);
  const { limit } = trace.settings;
  if (isGpu && limit) return limit / (growsAtOneEnd(resolve(trace, {}).settings) ? 1 : JAX_DEFAULT_SHARE);
  return growsAtOneEnd(settings) && sources.limit !== "default" ? settings.limit : null;
}

/** The lines that make `changes`, and that give every other setting on which the result rests. */
export function recipeFor(trace: TraceFacts, choices: SettingChoices, changes: Partial<Settings>): Recipe {
  const resolved = resolve(trace, choices);
  const [{ settings: base, targets }, deviceBytes] = [resolved, deviceBytesOf(trace, resolved)];
  const settings = underRules({ ...base, ...changes });
  const recipe: Recipe = { tensorflow: [], jax: [], notes: [], cautions: [] };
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
    const { lines, cautions, notes } = target.lines(wanted, {
      allowGrowth: settings.allowGrowth,
      rules: settings.rules,
      deviceBytes,
    });
    recipe[target.framework] = lines;
    recipe.notes.push(...cautions, ...notes);
    recipe.cautions.push(...cautions);
  }
  for (const name of ["timingCounter", "joinRegions"] as const) {
    // A pool that never grows has no regions to join.
    if (settings[name] && !growsAtOneEnd(settings) && (name === "timingCounter" || settings.allowGrowth))
      recipe.notes.push(`This also takes ${phraseOf(name, settings)} as given; no line sets that.`);
  }
  return { ...recipe, notes: [...new Set(recipe.notes.toReversed())].reverse() };
}

/** Whether a target would behave otherwise if it were left alone. The user already has the limit. */
function isUnusual(name: SettingName, settings: Settings, target: TargetName): boolean {
  // A pool that never grows has one region, and nothing to trade it for.
  if (name === "limit" || (name === "garbageCollection" && !settings.allowGrowth)) return false;
  return settings[name] !== defaultsOf(target)[name];
}
