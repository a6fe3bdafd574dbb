import { signal } from "@preact/signals";

/** The keys of the URL's fragment. A link must keep working, so a key never changes its meaning. */
export type Key =
  | "tab"
  | "example"
  | "file"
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
  | "of"
  | "lesson"
  | "ops"
  | "with"
  | "decision";

export type View = Partial<Record<Key, string>>;
type Changes = Partial<Record<Key, string | number | null>>;

const WRITE_DELAY_MS = 150;
const LEARNING_KEYS: Key[] = ["tab", "lesson", "ops", "with", "decision"];

export const FIGURE_KEYS: Key[] = ["request", "limit", "of"];

const read = (): View => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** What is on show, as text. It lives in the fragment, so that a link, a reload or Back brings it back. */
export const view = signal(read());

let timer: ReturnType<typeof setTimeout> | undefined;

addEventListener("hashchange", () => {
  clearTimeout(timer);
  view.value = read();
});
addEventListener("pagehide", () => timer === undefined || write());

function write(): void {
  clearTimeout(timer);
  timer = undefined;
  history.replaceState(null, "", link());
}

function changed(base: View, changes: Changes): View {
  const entries = Object.entries({ ...base, ...changes }).filter(
    ([, value]) => value !== null && value !== "",
  );
  return Object.fromEntries(entries.map(([key, value]) => [key, String(value)]));
}

/** A small change, such as a zoom, which Back does not undo. */
export function setView(changes: Changes, base = view.peek()): void {
  view.value = changed(base, changes);
  // Browsers refuse a flood of history changes, and a drag makes one.
  clearTimeout(timer);
  timer = setTimeout(write, WRITE_DELAY_MS);
}

/** A change that leaves something behind, to which Back returns. */
export function navigate(changes: Changes, base = view.peek()): void {
  if (timer !== undefined) write();
  const before = link();
  view.value = changed(base, changes);
  if (link() !== before) history.pushState(null, "", link());
}

export function only(keys: readonly Key[], all = view.peek()): View {
  return Object.fromEntries(Object.entries(all).filter(([key]) => keys.includes(key as Key)));
}

/** The playground's scenario outlives whatever is opened in the other tab. */
export function learningPart(all = view.peek()): View {
  return only(LEARNING_KEYS, all);
}

export function link(): string {
  return `${location.href.split("#")[0]}#${new URLSearchParams(view.peek())}`;
}

/** A whole number from the fragment, which anyone may have edited. */
export function countIn(text: string | undefined, most: number, fallback: number): number {
  const count = Math.round(Number(text));
  return Number.isNaN(count) ? fallback : Math.max(0, Math.min(most, count));
}
