import { factsOf, type KnownCard } from "../../../model/card.js";
import type { Recipe, SettingChoices } from "../../../model/family.js";
import type { TraceFacts } from "../../../model/trace.js";
import { phraseOf, pickSettings, type Settings } from "../../settings.js";
import { growsAtOneEnd, underRules } from "../settings/reconcile.js";
import { resolve } from "../settings/resolve.js";
import { JAX_DEFAULT_SHARE } from "../settings/table.js";
import {
  canChange,
  isHostTarget,
  isUnusual,
  lackOf,
  OFFERED_SETTINGS,
  TARGETS,
  type Target,
} from "../settings/targets.js";
import { isPlatformPool } from "./gpu-lines.js";

/** The user's word comes first, then what the run states, and then a guess. */
export function cardUnder(trace: TraceFacts, choices: SettingChoices): KnownCard {
  const { settings, sources, targets } = resolve(trace, choices);
  const { deviceCapacity: capacity } = settings;
  if (capacity !== null && sources.deviceCapacity !== "assumed")
    return { deviceBytes: capacity, freeForPool: capacity };
  if (TARGETS[targets[0]].host) return {};
  // A device that refused is known to give no more than it gave.
  const stated = factsOf({ ...trace.card, freeForPool: trace.card.freeForPool ?? capacity ?? undefined });
  if (stated.deviceBytes !== undefined) return stated;
  // Only a limit that a GPU's own recording states says anything of that GPU.
  const isGpu = (trace.allocator ?? trace.framework) !== null && !isHostTarget(trace.allocator);
  const { limit } = trace.settings;
  const isWhole = growsAtOneEnd(resolve(trace, {}).settings) || isPlatformPool(trace.allocator);
  const guess =
    isGpu && limit
      ? limit / (isWhole ? 1 : JAX_DEFAULT_SHARE)
      : growsAtOneEnd(settings) && sources.limit !== "default" && settings.limit;
  return guess && targets.includes("jax-gpu") ? { ...stated, deviceBytes: guess, isGuess: true } : stated;
}

/** The lines that make `changes`, and that give every other setting on which the result rests. */
export function recipeFor(trace: TraceFacts, choices: SettingChoices, changes: Partial<Settings>): Recipe {
  const [{ settings: base, sources, targets }, card] = [resolve(trace, choices), cardUnder(trace, choices)];
  const recorded = { ...trace, limit: sources.limit === "default" ? undefined : base.limit };
  const settings = underRules({ ...base, ...changes });
  const recipe: Recipe = { tensorflow: [], jax: [], pytorch: [], notes: [], cautions: [] };
  for (const name of targets) {
    const target: Target = TARGETS[name];
    const needed = OFFERED_SETTINGS.filter(
      (setting) => setting in changes || isUnusual(setting, settings, name),
    );
    const lack = lackOf(name, settings, needed);
    if (lack) {
      recipe.notes.push(lack);
      continue;
    }
    const wanted = pickSettings(
      settings,
      needed.filter((setting) => canChange(name, setting)),
    );
    const { lines, cautions, notes } = target.lines(wanted, {
      allowGrowth: settings.allowGrowth,
      rules: settings.rules,
      recorded,
      card,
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
