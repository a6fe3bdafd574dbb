import { groupBy, present, sumOf } from "../../base/arrays.js";
import type { Origin } from "../../model/origin.js";
import { largestFirst, type Tally } from "./tally.js";

/** The ops under one name scope, such as a layer, and what they hold together. */
export interface Scope {
  /** The whole path, such as `model/encoder`. */
  scope: string;
  chunks: number;
  bytes: number;
  /** Largest first. Small ones are left out, and a scope that holds little is not opened. */
  children: Scope[];
}

const SHARE_LISTED = 0.01;
const SHARE_OPENED = 0.05;

/** A tally's scopes, as a tree that opens where the bytes are. Empty if no name has a scope. */
export function scopeTree({ total, ops, scopes }: Tally): Scope[] {
  // Of two equal scopes, the one with the larger op comes first.
  const origins = new Set<Origin>();
  for (const [op] of [...ops].sort(([, a], [, b]) => largestFirst(a.now, b.now)))
    for (let origin: Origin | null = op; origin; origin = origin.parent) origins.add(origin);
  const byParent = groupBy(origins, ({ parent }) => parent);
  const under = (parent: Origin | null): Scope[] =>
    (byParent.get(parent) ?? [])
      .flatMap((origin): Scope[] => {
        const own = present([ops.get(origin), scopes.get(origin)]);
        const [chunks, bytes] = [sumOf(own, ({ now }) => now.chunks), sumOf(own, ({ now }) => now.bytes)];
        if (bytes < SHARE_LISTED * total.now.bytes) return [];
        const children = under(origin);
        // A scope that has only one thing in it says nothing of its own.
        if (children[0]?.bytes === bytes) return children;
        const isOpened = bytes >= SHARE_OPENED * total.now.bytes;
        return [{ scope: origin.path, chunks, bytes, children: isOpened ? children : [] }];
      })
      .sort((a, b) => b.bytes - a.bytes);
  return scopes.size > 0 ? under(null) : [];
}

/** A line of the tree as it is shown. Its name is what it adds to the scope above it. */
export interface ScopeRow extends Pick<Scope, "chunks" | "bytes"> {
  name: string;
  depth: number;
}

const CHILDREN_SHOWN = 6;

export function scopeRows(scopes: readonly Scope[], parent: Scope | null = null, depth = 0): ScopeRow[] {
  const shown = scopes.slice(0, CHILDREN_SHOWN);
  const rows = shown.flatMap((each) => [
    {
      name: each.scope.slice(parent ? parent.scope.length + 1 : 0),
      chunks: each.chunks,
      bytes: each.bytes,
      depth,
    },
    ...scopeRows(each.children, each, depth + 1),
  ]);
  const rest = (figure: "chunks" | "bytes"): number =>
    (parent?.[figure] ?? sumOf(scopes, (each) => each[figure])) - sumOf(shown, (each) => each[figure]);
  const hasRest = shown.length > 0 && rest("bytes") >= shown[shown.length - 1].bytes / 2;
  return hasRest
    ? [...rows, { name: "(others)", chunks: rest("chunks"), bytes: rest("bytes"), depth }]
    : rows;
}
