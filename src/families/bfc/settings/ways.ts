import { DIRECTIONS, type Direction } from "../../../allocator/device.js";
import type { Rules } from "../../../allocator/xla/rules.js";
import { formatBytes } from "../../../base/units.js";
import type { SettingChoices, Way } from "../../../model/family.js";
import type { TraceFacts } from "../../../model/trace.js";
import type { Settings } from "../../settings.js";
import type { ModeName } from "../../types.js";
import { growsAtOneEnd } from "./reconcile.js";
import { resolve } from "./resolve.js";
import { CUDA_GRAIN } from "./table.js";
import { canChange, TARGETS } from "./targets.js";

const GROWTH_TITLES: Record<Rules, (regions: Direction) => string> = {
  classic: (regions) => `Growth, regions ${regions}`,
  // JAX 0.11 goes back to the classic rules when it does not preallocate.
  "two-ended": (regions) => `Classic growth, regions ${regions}`,
  "two-ended-swapped": () => "Growth",
};
const FINE_GRAIN = `JAX grows its pool by ${formatBytes(CUDA_GRAIN)} at a time. The preset jax-two-ended-swapped does too, which also makes the search far quicker.`;

export function waysToRun(trace: TraceFacts, choices: SettingChoices): Way[] {
  const { settings, sources, targets } = resolve(trace, choices);
  const { rules, regions, allowGrowth } = settings;
  const canChoose = targets.some((target) => canChange(target, "allowGrowth"));
  const isAsked = sources.allowGrowth === "flag" || sources.allowGrowth === "preset";
  const standing = (grows: boolean): Way["standing"] => {
    if (!canChoose) return grows ? "only" : "closed";
    if (grows !== allowGrowth) return "open";
    return isAsked ? "asked" : growsAtOneEnd(settings) ? "only" : "open";
  };
  const growing = (name: ModeName, direction: Direction): Way["modes"][number] => ({
    name,
    title: GROWTH_TITLES[rules](direction),
    changes: { allowGrowth: true, regions: direction },
  });
  const alwaysGrows = standing(false) === "closed";
  const hasFineGrain =
    rules === "two-ended-swapped" && settings.grain !== CUDA_GRAIN && sources.grain === "default";
  const comparison = `${TARGETS[targets[0]].title} always grows. The preallocated limit is there for comparison.`;
  return [
    {
      name: "preallocated",
      title: "Preallocated",
      changes: { allowGrowth: false },
      modes: [
        { name: "preallocated", title: "Preallocated", changes: { allowGrowth: false, regions: "up" } },
      ],
      standing: standing(false),
      phrase: (limit) => (growsAtOneEnd(settings) ? `a fixed pool of ${limit}` : `${limit} preallocated`),
      note: alwaysGrows ? { text: comparison, isCaution: isAsked && !allowGrowth } : null,
    },
    {
      name: "growth",
      title: "With growth",
      changes: { allowGrowth: true },
      modes: [growing("growth", regions), growing("growthOtherDirection", regions === "up" ? "down" : "up")],
      standing: standing(true),
      phrase: (limit) =>
        growsAtOneEnd(settings)
          ? `a GPU with ${limit} to spare`
          : alwaysGrows
            ? limit
            : `${limit} with growth`,
      note: hasFineGrain ? { text: FINE_GRAIN, isCaution: true } : null,
    },
  ];
}

/** A real device may place regions either way, so an answer with growth must hold for both. */
export function bothDirections(settings: Settings): Settings[] {
  return settings.allowGrowth && !growsAtOneEnd(settings)
    ? DIRECTIONS.map((regions) => ({ ...settings, regions }))
    : [settings];
}
