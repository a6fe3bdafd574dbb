import { roundDown } from "../../../allocator/sizes.js";
import { present } from "../../../base/arrays.js";
import { formatLimit } from "../../../base/units.js";
import type { Family } from "../../../model/family.js";
import { namesIn, phraseOf, type Settings } from "../../settings.js";
import { growsAtOneEnd } from "./reconcile.js";

/** A pool that is taken all at once must leave some of the GPU to its driver. */
const FIXED_POOL_SHARE = 0.95;
const FRACTIONS = [0.01, 0.001, 0.0001, 0];

type Changes = Partial<Settings>;

export const remedies: Family["remedies"] = (settings, work) => {
  if (growsAtOneEnd(settings)) {
    // Such a pool grows only for one end. A fixed one lets both ends use all that it has.
    const fixed = { allowGrowth: false, limit: roundDown(FIXED_POOL_SHARE * settings.limit) };
    const changes = ([fixed, { ...fixed, rules: "classic" }] as Changes[]).find(work);
    const summary = `a fixed pool of ${formatLimit(fixed.limit)}${changes?.rules ? " that is filled from one end" : ""}`;
    return changes ? [{ changes, summary }] : [];
  }
  const found =
    settings.rules === "classic"
      ? classicRemedies(settings, work)
      : present<Changes>([
          { rules: "classic" },
          settings.rules === "two-ended" && { allowGrowth: true },
        ]).filter(work);
  return found.map((changes) => ({
    changes,
    summary: namesIn(changes)
      .map((name) => phraseOf(name, changes))
      .join(" and "),
  }));
};

/** The changes that touch fewest settings, and then one fraction, which few programs can set. */
function classicRemedies(settings: Settings, work: (changes: Changes) => boolean): Changes[] {
  const growth = { allowGrowth: !settings.allowGrowth };
  const collection = { garbageCollection: !settings.garbageCollection };
  const single = (settings.allowGrowth ? [growth, collection] : [growth]).filter(work);
  const switches =
    single.length > 0 || settings.allowGrowth ? single : [{ ...growth, ...collection }].filter(work);
  const fraction = (switches.length > 0 ? [{}] : [{}, growth])
    .flatMap((base) => FRACTIONS.map((fragmentationFraction) => ({ ...base, fragmentationFraction })))
    .find((changes) => changes.fragmentationFraction !== settings.fragmentationFraction && work(changes));
  return present([...switches, fraction]);
}
