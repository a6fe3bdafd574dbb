import { groupBy, sumOf } from "../../base/arrays.js";
import type { Holder } from "../inspect/blockers.js";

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
/** Names may have any number of parts, and no model's scopes go deeper. */
const MAX_DEPTH = 32;

/** Each scope that an op lies in, outermost first, and last the op itself. */
export function pathsOf(op: string): string[] {
  const parts = op.split("/");
  return [...parts.slice(1, MAX_DEPTH).map((_, depth) => parts.slice(0, depth + 1).join("/")), op];
}

/** Adds holders up by their names, as a tree that opens where the bytes are. Empty if no name has a scope. */
export function scopeTree(holders: readonly Holder[]): Scope[] {
  const total = sumOf(holders, ({ bytes }) => bytes);
  const named = holders.flatMap(({ op, chunks, bytes }) =>
    op === null ? [] : { paths: pathsOf(op), chunks, bytes },
  );
  const scopesAt = (members: typeof named, depth: number): Scope[] => {
    const deepEnough = members.filter(({ paths }) => depth < paths.length);
    const groups = [...groupBy(deepEnough, ({ paths }) => paths[depth])];
    return groups
      .flatMap(([scope, own]): Scope[] => {
        const [chunks, bytes] = [sumOf(own, (each) => each.chunks), sumOf(own, (each) => each.bytes)];
        if (bytes < SHARE_LISTED * total) return [];
        const children = scopesAt(own, depth + 1);
        // A scope that has only one thing in it says nothing of its own.
        if (children[0]?.bytes === bytes) return children;
        return [{ scope, chunks, bytes, children: bytes < SHARE_OPENED * total ? [] : children }];
      })
      .sort((a, b) => b.bytes - a.bytes);
  };
  return named.some(({ paths }) => paths.length > 1) ? scopesAt(named, 0) : [];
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
