import { formatBytes, formatLimit, MiB, roundDownTo, roundUpTo } from "../../base/units.js";
import { familyOf } from "../../families/families.js";
import type { Settings } from "../../families/settings.js";
import type { KnownCard } from "../../model/card.js";
import type { Recipe, SettingChoices } from "../../model/family.js";
import { hasLines } from "../../model/family.js";
import type { Trace } from "../../model/trace.js";
import { workingLimit } from "./search/trial.js";

/** Lines that set a limit with a margin above the need. */
export interface Offer extends Recipe {
  /** The limit that they set, which was replayed too. */
  limitSet: number;
}

/** Reruns of one job have needed up to about this much more than the first, as their threads ran in another order. */
export const withMargin = (need: number): number => need + need / 10;
/** The shares of a card that its driver is left: where the job can spare it, and at the least. */
const [USUAL_SPARE, LEAST_SPARE] = [0.05, 0.01];
/** A card's memory is mapped in such pages. */
const PAGE = 2 * MiB;

/** The largest pool that the card can give, and the largest that leaves it easy room. Infinite if it is unknown. */
export function roomOn({ deviceBytes = Infinity, freeForPool = deviceBytes }: KnownCard): {
  most: number;
  usual: number;
} {
  if (freeForPool === Infinity) return { most: Infinity, usual: Infinity };
  const whole = deviceBytes === Infinity ? freeForPool : deviceBytes;
  const most = Math.min(freeForPool, (1 - LEAST_SPARE) * deviceBytes);
  const usual = freeForPool - USUAL_SPARE * Math.min(whole, freeForPool);
  return { most: roundDownTo(most, whole > 100 * PAGE ? PAGE : 1), usual: roundDownTo(usual, MiB) };
}

/** Why a card cannot give a pool of some size; null if it can, or if its size is only guessed. */
export function cardObstacle(need: number, card: KnownCard): string | null {
  const { deviceBytes, freeForPool = deviceBytes, isGuess } = card;
  if (freeForPool === undefined || (isGuess && card.freeForPool === undefined)) return null;
  if (need <= (isGuess ? freeForPool : roomOn(card).most)) return null;
  const needs = `it needs ${formatLimit(need)}`;
  if (deviceBytes === undefined || isGuess)
    return `The card gave only ${formatBytes(freeForPool)}, and ${needs}.`;
  return need > roomOn({ deviceBytes }).most
    ? `The card is too small: ${needs}, and the card has ${formatBytes(deviceBytes)}, of which its driver takes some.`
    : `Only ${formatBytes(freeForPool)} of the card's ${formatBytes(deviceBytes)} was free for the pool, and ${needs}. Free the rest of the card.`;
}

/** Where another process holds most of a card, the little that it leaves is no cure for a run that died; null otherwise. */
export function scrapsObstacle(
  had: number,
  { deviceBytes = 0, freeForPool = Infinity }: KnownCard,
): string | null {
  if (freeForPool >= deviceBytes / 2 || freeForPool - had >= deviceBytes / 10) return null;
  return `Free the card: ${formatBytes(deviceBytes - freeForPool)} of its ${formatBytes(deviceBytes)} was held elsewhere.`;
}

/**
 * The lines for `changes`, whose limit is the least that works. They allow a tenth more, as far as the card has room.
 * A run that died shows only part of its need, so it gets what the card can give.
 */
export function offerOf(
  [model, traces]: [Trace, readonly Trace[]],
  choices: SettingChoices,
  base: Settings,
  changes: Partial<Settings> & { limit: number },
): Offer {
  const [family, { limit: need }] = [familyOf(model), changes];
  const [card, settings] = [family.cardOf(model, choices), { ...base, ...changes }];
  const hasDied = traces.some(({ firstFailure }) => firstFailure !== null);
  // Where the framework is open too, a guess at JAX's card must not bound TensorFlow's lines.
  const room = roomOn(
    card.isGuess && (need > roomOn(card).most || model.framework !== "jax")
      ? { freeForPool: card.freeForPool }
      : card,
  );
  const isTight = need > room.usual;
  const takesCard = hasDied && room.usual < Infinity;
  const wanted = isTight
    ? Math.min((need + room.most) / 2, withMargin(need))
    : takesCard
      ? room.usual
      : Math.min(roundUpTo(withMargin(need), MiB), room.usual);
  const limit = family.isLimitTheCard(settings)
    ? need
    : (workingLimit(traces, settings, Math.max(need, roundDownTo(wanted, MiB))) ?? need);
  const recipe = family.recipe(model, choices, { ...changes, limit });
  const why = isTight
    ? "nearly all that the card had free. If the driver then runs short, the job must hold less"
    : takesCard
      ? "what the card can easily give, since the rest of the job may need more"
      : hasDied
        ? "a tenth more. The rest of the job may need more still, so give it all that you can"
        : `${wanted < withMargin(need) ? "what the card can easily give" : "a tenth more"}, since another run may order its events differently`;
  const texts =
    hasLines(recipe) && (limit > need || isTight) ? [`The lines set ${formatLimit(limit)}, ${why}.`] : [];
  return {
    ...recipe,
    limitSet: limit,
    cautions: [...texts, ...recipe.cautions],
    notes: [...texts, ...recipe.notes],
  };
}
