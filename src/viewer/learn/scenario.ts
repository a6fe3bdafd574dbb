import { signal } from "@preact/signals";
import { messageOf } from "../../base/errors.js";
import { KiB } from "../../base/units.js";
import type { Settings } from "../../families/settings.js";
import { dumpExhibit } from "../../teach/exhibits.js";
import { type Step, storyOfOperations } from "../../teach/narrate.js";
import { soundOperations } from "../../teach/operations.js";
import type { Picture } from "../../teach/picture.js";
import { navigate, only, setView, type View, view } from "../shell/fragment.js";
import { settingsOfText } from "../shell/settings-text.js";

const DEFAULTS = { limit: 16 * KiB, allowGrowth: false, garbageCollection: true };

/** Each edit, latest last. Back and links change the scenario too, so an edit counts only while its result is on show. */
const edits = signal<{ before: View; after: string }[]>([]);

const scenarioOnShow = (): string => JSON.stringify([view.value.ops, view.value.with]);
const latestEdit = (): number => edits.value.findLastIndex(({ after }) => after === scenarioOnShow());

/** Edits the playground's scenario. Undo brings back the one before. */
export function editScenario(
  changes: { ops?: string; with?: string; decision?: number | null },
  move = setView,
): void {
  const before = only(["ops", "with"]);
  move({ lesson: "playground", decision: null, ...changes });
  edits.value = [...edits.peek(), { before, after: scenarioOnShow() }];
}

/** An edit that loses the whole scenario, so that Back undoes it too. */
export function replaceScenario(ops: string, settings: string): void {
  editScenario({ ops, with: settings }, navigate);
}

export function canUndo(operations: string[]): boolean {
  return latestEdit() >= 0 || operations.length > 0;
}

/** A scenario that came in a link has no edits to undo, and loses its last operation instead. */
export function undo(operations: string[]): void {
  const at = latestEdit();
  const { ops = "", with: settings = "" } = edits.peek()[at]?.before ?? {
    ...view.peek(),
    ops: operations.slice(0, -1).join(" "),
  };
  edits.value = edits.peek().filter((_, index) => index !== at);
  setView({ ops, with: settings, decision: null });
}

/** A scenario that has been run. */
export interface Played {
  operations: string[];
  /** The link's own settings, and all that are in force. */
  given: Partial<Settings>;
  settings: Settings;
  /** What had to be left out of the link. */
  problem: string | null;
  steps: Step[];
  /** The pool and its dump before the first step, and the dump after each. */
  empty: Picture;
  dumps: string[][];
}

export function withDefaults(given: Partial<Settings>): Partial<Settings> {
  const hasEnds = (given.rules ?? "classic") !== "classic";
  return { ...DEFAULTS, ...(hasEnds && { garbageCollection: false }), ...given };
}

/** Runs as much of a link as can be run. */
export function playScenario(text: string, settingsInLink: string): Played {
  const given = settingsOfText(settingsInLink);
  try {
    if (given) return play(text, given);
  } catch (error) {
    return { ...play(text, {}), problem: messageOf(error) };
  }
  return { ...play(text, {}), problem: "its settings are damaged" };
}

function play(text: string, given: Partial<Settings>): Played {
  const { operations, problem } = soundOperations(text, withDefaults(given));
  const { story, events, settings } = storyOfOperations(operations.join(" "), withDefaults(given), Infinity);
  const empty = story.picture();
  const dumps = [dumpExhibit(story.simulation)];
  const steps = Array.from({ length: events }, (_, event) => {
    const step = story.tell(event);
    dumps.push(dumpExhibit(story.simulation));
    return step;
  });
  return { operations, given, settings, problem, steps, empty, dumps };
}
