import { signal } from "@preact/signals";

/** The keys of the URL's fragment. A link must keep working, so a key never changes its meaning. */
export type Key =
  | "tab"
  | "example"
  | "item"
  | "addresses"
  | "colour"
  | "find"
  | "time"
  | "space"
  | "at"
  | "run"
  | "whatif"
  | "request"
  | "limit"
  | "lesson"
  | "ops"
  | "with"
  | "decision";

const WRITE_DELAY_MS = 150;

const read = (): Partial<Record<Key, string>> =>
  Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** What is on show, as text. It lives in the fragment, so that a link or a reload brings it back. */
export const view = signal(read());
addEventListener("hashchange", () => {
  view.value = read();
});

let timer: ReturnType<typeof setTimeout> | undefined;

export function setView(changes: Partial<Record<Key, string | number | null>>, base = view.peek()): void {
  const entries = Object.entries({ ...base, ...changes }).filter(
    ([, value]) => value !== null && value !== "",
  );
  view.value = Object.fromEntries(entries.map(([key, value]) => [key, String(value)]));
  // Browsers refuse a flood of history changes, and a drag makes one.
  clearTimeout(timer);
  timer = setTimeout(() => history.replaceState(null, "", link()), WRITE_DELAY_MS);
}

export function link(): string {
  return `${location.href.split("#")[0]}#${new URLSearchParams(view.peek())}`;
}

/** A whole number from the fragment, which anyone may have edited. */
export function countIn(text: string | undefined, most: number, fallback: number): number {
  const count = Math.round(Number(text));
  return Number.isNaN(count) ? fallback : Math.max(0, Math.min(most, count));
}
