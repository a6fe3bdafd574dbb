import { FIRST_REGION_SIZE } from "../allocator/growth.js";
import { MIN_CHUNK_SIZE } from "../allocator/sizes.js";
import { present } from "../base/arrays.js";
import { messageOf } from "../base/errors.js";
import { formatBytes, KiB } from "../base/units.js";
import { whatIf } from "../families/bfc/settings/reconcile.js";
import { DEFAULT_SETTINGS } from "../families/bfc/settings/table.js";
import { withChanges } from "../families/families.js";
import type { SettingName, Settings } from "../families/settings.js";
import type { SettingChoices } from "../model/family.js";
import { NO_FACTS } from "../model/trace.js";
import { dumpExhibit } from "./exhibits.js";
import { type Step, storyOfOperations } from "./narrate.js";
import {
  isWellFormed,
  OperationError,
  parseOperations,
  soundOperations,
  splitOperations,
} from "./operations.js";
import type { Picture } from "./picture.js";

const DEFAULTS = { limit: 16 * KiB, allowGrowth: false, garbageCollection: true };

/** The playground's operations, run under the user's settings. */
export interface Played {
  /** All that were typed, and those of them that can run under these settings. */
  written: string[];
  operations: string[];
  /** The user's own settings, and all that are in force. */
  given: Partial<Settings>;
  settings: Settings;
  controls: SettingName[];
  /** What had to be left out. */
  problem: string | null;
  notes: string[];
  steps: Step[];
  /** The pool and its dump before the first step, and the dump after each. */
  empty: Picture;
  dumps: string[][];
}

/** Runs as much of a scenario as can be run. Null settings are damaged ones. */
export function playScenario(text: string, given: Partial<Settings> | null): Played {
  try {
    if (given) return play(text, given);
  } catch (error) {
    return { ...play(text, {}), problem: messageOf(error) };
  }
  return { ...play(text, {}), problem: "its settings are damaged" };
}

/** The scenario with more operations. An error's place is in what was typed. */
export function withOperations({ written, operations, given }: Played, typed: string): string {
  // The semicolon keeps a stray unit from joining the size before it.
  const lead = `${operations.join(" ")};`;
  try {
    parseOperations(lead + typed, choicesOf(given));
  } catch (error) {
    if (!(error instanceof OperationError)) throw error;
    throw new OperationError(error.message, typed, error.start - lead.length, error.end - lead.length);
  }
  return [...written, ...splitOperations(typed)].join(" ");
}

export function withSetting({ given }: Played, more: Partial<Settings>): Partial<Settings> {
  return whatIf(DEFAULT_SETTINGS, given).changed(more);
}

/** A small pool grows by the smallest steps. */
function choicesOf(given: Partial<Settings>): SettingChoices {
  const { grain, ...choices } = withChanges(NO_FACTS, DEFAULTS, { grain: MIN_CHUNK_SIZE, ...given });
  return given.grain === undefined ? choices : { ...choices, grain };
}

function play(text: string, given: Partial<Settings>): Played {
  const choices = choicesOf(given);
  const { operations, problem } = soundOperations(text, choices);
  const { story, events, settings } = storyOfOperations(operations.join(" "), choices, Infinity);
  const empty = story.picture();
  const dumps = [dumpExhibit(story.simulation)];
  const steps = Array.from({ length: events }, (_, event) => {
    const step = story.tell(event);
    dumps.push(dumpExhibit(story.simulation));
    return step;
  });
  const isClassic = settings.rules === "classic";
  const notes = present([
    isClassic &&
      settings.allowGrowth &&
      settings.limit <= FIRST_REGION_SIZE &&
      `The first region is ${formatBytes(FIRST_REGION_SIZE)}, so growth shows only above that limit.`,
    settings.timingCounter &&
      !given.timingCounter &&
      "frontier and @ need the timing counter, so it is on from the start. Earlier frees no longer merge at once, which may have moved chunks.",
  ]);
  const controls: SettingName[] = ["limit", "rules", "allowGrowth"];
  if (isClassic) controls.push("garbageCollection", "timingCounter");
  const written = splitOperations(text).filter(isWellFormed);
  return { written, operations, given, settings, controls, problem, notes, steps, empty, dumps };
}
