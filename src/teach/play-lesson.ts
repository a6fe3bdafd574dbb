import { MiB } from "../base/units.js";
import type { SettingChoices } from "../model/family.js";
import { CacheStory } from "./cache-story.js";
import { dumpExhibit, logExhibit } from "./exhibits.js";
import type { Lesson } from "./lessons.js";
import { type Step, Story, storyOfOperations } from "./narrate.js";
import { parseOperations, splitOperations } from "./operations.js";
import type { Picture } from "./picture.js";

/** A part of a lesson, run on the allocator. */
export interface PlayedPart {
  text: string;
  /** All that has been typed since the allocator was fresh, to go on from in the playground. */
  scenario: { operations: string; settings: SettingChoices };
  /** The playground and the questions are only for BFC. */
  isBfc: boolean;
  /** The pool once the scene is set; null if the part sets none. */
  scene: Picture | null;
  steps: Step[];
  exhibit: string[] | null;
}

export function playLesson(lesson: Lesson): PlayedPart[] {
  let settings: SettingChoices = {};
  let typed: string[] = [];
  return lesson.parts.map(({ text, setup = "", operations = "", claim, exhibit, settings: fresh }) => {
    if (fresh) [settings, typed] = [fresh, []];
    const first = typed.push(...splitOperations(setup));
    typed.push(...splitOperations(operations));
    const scenario = { operations: typed.join(" "), settings };
    const isBfc = settings.preset !== "torch";
    const story = isBfc
      ? storyOfOperations(scenario.operations, settings).story
      : new CacheStory(parseOperations(scenario.operations, settings), settings);
    const { simulation } = story;
    simulation.run(first);
    const scene = setup === "" ? null : story.picture();
    const steps = Array.from({ length: typed.length - first }, (_, offset) => story.tell(first + offset));

    const failed = simulation.failures.filter(({ event }) => event >= first);
    const found = [layoutOf(story.picture()), ...failed.map(({ op }) => `!${op}`)].join(" ");
    if (claim !== undefined && claim !== found)
      throw new Error(`the lesson ${lesson.name} claims ${claim}, but the allocator gives ${found}`);
    const shown =
      story instanceof Story && exhibit
        ? exhibit === "log"
          ? logExhibit(story.simulation, failed[0].requestedBytes)
          : dumpExhibit(story.simulation)
        : null;
    return { text, scenario, isBfc, scene, steps, exhibit: shown };
  });
}

function layoutOf({ chunks }: Picture): string {
  const words = chunks.map(({ startsRegion, inUse, op, size }, index) => {
    return `${startsRegion && index > 0 ? "| " : ""}${inUse ? op : "."}:${size % MiB === 0 ? `${size / MiB}M` : size}`;
  });
  return words.join(" ");
}
