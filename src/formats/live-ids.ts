import { BfcError, badInput, quote } from "../base/errors.js";

const MAX_LIVE = 5_000_000;
const FREED = -1;
const MIN_SWEEP = 65_536;

/**
 * The slots of live allocations, by a file's ids or addresses. Freed ids stay a while: deleting and
 * adding the same key makes a large `Map` slow, and they tell a double free from an unknown id.
 */
export class LiveIds<Id> {
  private slots = new Map<Id, number>();
  private liveCount = 0;

  checkUnused(id: Id): Id {
    if ((this.slots.get(id) ?? FREED) === FREED) return id;
    throw badInput(`id ${quote(id)} is allocated again while it is still live`);
  }

  wasFreed(id: Id): boolean {
    return this.slots.get(id) === FREED;
  }

  /** The error for a free that `take` could not match. */
  notLive(id: Id): BfcError {
    if (this.wasFreed(id)) return badInput(`double free: id ${quote(id)} is already freed`);
    return badInput(`free of unknown id ${quote(id)}: no live allocation has it`);
  }

  set(id: Id, slot: number): void {
    if (++this.liveCount > MAX_LIVE) {
      throw new BfcError("limit-exceeded", "a file can have 5 million allocations live at once at most");
    }
    this.slots.set(id, slot);
    if (this.slots.size > 2 * this.liveCount + MIN_SWEEP) this.sweep();
  }

  take(id: Id): number | undefined {
    const slot = this.slots.get(id);
    if (slot === undefined || slot === FREED) return undefined;
    this.slots.set(id, FREED);
    this.liveCount--;
    return slot;
  }

  private sweep(): void {
    const live = new Map<Id, number>();
    for (const [id, slot] of this.slots) if (slot !== FREED) live.set(id, slot);
    this.slots = live;
  }
}
