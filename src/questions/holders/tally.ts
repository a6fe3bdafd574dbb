import { sumOf } from "../../base/arrays.js";
import type { ChunkView } from "../../model/chunks.js";
import { OLDER_THAN_TRACE, type Origin, Origins, UNKNOWN_STRETCH } from "../../model/origin.js";
import type { Pass } from "../../model/program.js";
import { liveBytes, pilesOf, type Snapshot } from "../../model/snapshot.js";

/** Live chunks that share an op or, where there are no names, a size. */
export interface Holder {
  op: string | null;
  size: number | null;
  /** The user's own line, such as `train.py:41`. */
  source: string | null;
  chunks: number;
  bytes: number;
  /** At a trace's peak of demand: the types and shapes of the largest, such as `float32[16,64]`. */
  shapes?: string[];
  /** For a program's temporary buffer: its values at the program's own peak, largest first. Each counts as a chunk. */
  inside?: Holder[];
  /** For such a value: whether it is of the forward or the backward pass. */
  pass?: Pass | null;
}

/** What one op, scope or size holds now, and the most that it has held. */
export interface Account {
  now: Holder;
  most: Holder;
}

const accountOf = (origin: Origin | null, size: number | null): Account => {
  const empty = { op: origin?.path ?? null, size, source: origin?.source ?? null, chunks: 0, bytes: 0 };
  return { now: empty, most: { ...empty } };
};

/** Adds memory up by op, by scope and, where it has no origin, by size. */
export class Tally {
  readonly total = accountOf(null, null);
  readonly ops = new Map<Origin, Account>();
  /** Each counts all that lies under it. */
  readonly scopes = new Map<Origin, Account>();
  readonly sizes = new Map<number, Account>();
  private readonly paths = new Map<Origin, Account[]>();

  /** A free takes chunks and bytes away again. Returns the holder that they count towards. */
  add(origin: Origin | null, size: number, chunks = 1, bytes = chunks * size): Holder {
    const accounts = origin ? this.pathOf(origin) : [open(this.sizes, size, null, size), this.total];
    for (const { now, most } of accounts) {
      now.chunks += chunks;
      now.bytes += bytes;
      if (now.bytes > most.bytes) [most.chunks, most.bytes] = [now.chunks, now.bytes];
    }
    return accounts[0].now;
  }

  /** Largest first. Beside real names, a size says little, so all that has none is one holder. */
  holders(): Holder[] {
    const [named, sized] = [this.ops, this.sizes].map((all) => Array.from(all.values(), ({ now }) => now));
    const isFolded =
      sized.length > 0 && named.some(({ op }) => op !== OLDER_THAN_TRACE && op !== UNKNOWN_STRETCH);
    const [chunks, bytes] = [sumOf(sized, (each) => each.chunks), sumOf(sized, (each) => each.bytes)];
    return [...named, ...(isFolded ? [{ op: null, size: null, source: null, chunks, bytes }] : sized)].sort(
      largestFirst,
    );
  }

  private pathOf(origin: Origin): Account[] {
    let accounts = this.paths.get(origin);
    if (accounts) return accounts;
    const scopes: Origin[] = [];
    for (let scope = origin.parent; scope; scope = scope.parent) scopes.unshift(scope);
    const above = scopes.map((scope) => open(this.scopes, scope, scope, null));
    accounts = [open(this.ops, origin, origin, null), ...above, this.total];
    this.paths.set(origin, accounts);
    return accounts;
  }
}

export function largestFirst(a: Holder, b: Holder): number {
  return b.bytes - a.bytes || (String(a.op) < String(b.op) ? -1 : 1);
}

function open<Key>(
  accounts: Map<Key, Account>,
  key: Key,
  origin: Origin | null,
  size: number | null,
): Account {
  const account = accounts.get(key) ?? accountOf(origin, size);
  accounts.set(key, account);
  return account;
}

export function tallyOfChunks(chunks: readonly Pick<ChunkView, "inUse" | "op" | "size">[]): Tally {
  const [tally, origins] = [new Tally(), new Origins()];
  for (const { inUse, op, size } of chunks)
    if (inUse) tally.add(op === null ? null : origins.ofName(op), size);
  return tally;
}

export function holdersBySize(snapshot: Snapshot): Holder[] {
  return pilesOf(snapshot).map(({ size, count }) => ({
    op: null,
    size,
    source: null,
    chunks: count,
    bytes: size * count,
  }));
}

/** By op, if the named chunks say as much as the sizes do. */
export function holdersOf(snapshot: Snapshot): Holder[] {
  const chunks = snapshot.chunks ?? [];
  const hasNames = chunks.some((chunk) => chunk.inUse && chunk.op !== null);
  const counted = sumOf(snapshot.inUseBySize, ({ size, count }) => size * count);
  return hasNames && liveBytes(chunks) >= counted ? tallyOfChunks(chunks).holders() : holdersBySize(snapshot);
}
