import { GiB, MiB } from "../../../base/units.js";
import type { Card } from "../../../model/card.js";

export const RESERVE_VARIABLE = "TF_DEVICE_MIN_SYS_MEMORY_IN_MB";
/** With less than this free, TensorFlow holds back only a little. */
export const RESERVE_APPLIES_FROM = 2 * GiB;
/** A pool may end a page short of what was free. */
const SLIP = 4 * MiB;

/** What TensorFlow leaves of a card for its libraries, by the card's compute capability. */
export function reserveOf({ capability }: Card): number | null {
  if (capability === undefined) return null;
  return (capability <= 6 ? 500 : capability === 7 ? 1050 : capability === 8 ? 1536 : 1800) * MiB;
}

/** Whether a limit is what was free less that reserve, and so no setting of the program's; null if nothing tells. */
export function isLimitLessReserve(limit: number, card: Card): boolean | null {
  const [reserve, { deviceBytes = Infinity, freeForPool }] = [reserveOf(card), card];
  if (reserve === null) return null;
  // Libraries that load later take some of what was free at the start.
  const free = limit + reserve;
  if (free < RESERVE_APPLIES_FROM || free > deviceBytes + SLIP) return false;
  if (freeForPool === undefined) return null;
  return Math.abs(free - freeForPool) <= SLIP || (free > freeForPool ? null : false);
}
