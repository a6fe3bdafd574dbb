import { binOf } from "../allocator/sizes.js";
import { type AllocatorView, viewOf } from "../allocator/view.js";
import { badOption } from "../base/errors.js";
import { formatAddress, formatCount, GiB } from "../base/units.js";
import { deviceFor } from "../families/bfc/replayer/engine-for.js";
import type { Simulation } from "../families/bfc/replayer/simulation.js";
import { startSimulation } from "../families/bfc/replayer/start.js";
import { chosenFamily, resolveSettings, underChoices } from "../families/families.js";
import type { Settings } from "../families/settings.js";
import type { ChunkView } from "../model/chunks.js";
import { CLEAR_STATS, FAILED_ALLOC, FREE, FRONTIER } from "../model/events.js";
import type { SettingChoices } from "../model/family.js";
import type { Trace } from "../model/trace.js";
import type { ReplayOptions } from "../questions/replay/replay.js";
import { type DecisionKind, Narrator, type Told } from "./narrator.js";
import { parseOperations } from "./operations.js";
import { exactSize, type Picture, pictureOfChunks } from "./picture.js";

export interface Decision {
  kind: DecisionKind;
  text: string;
  picture: Picture;
}

/** One event, told decision by decision. */
export interface Step {
  event: number;
  title: string;
  /** The bytes asked for; null if the event is no request. */
  bytes: number | null;
  before: Picture;
  decisions: Decision[];
  after: Picture;
}

export function canBeTold({ family }: Pick<Trace, "family">): boolean {
  return family === "bfc";
}

/** Replays a trace, and tells any of its events on the way. */
export class Story {
  readonly simulation: Simulation;
  readonly where: (address: number) => string;
  private readonly trace: Trace;
  private readonly narrator: Narrator;
  private readonly mostChunks: number | undefined;

  constructor(trace: Trace, options: ReplayOptions, where = formatAddress, mostChunks?: number) {
    const narrator = new Narrator(
      where,
      () => this.simulation.batch.number("freedBefore", this.simulation.index) ?? 0,
    );
    this.mostChunks = mostChunks;
    this.trace = trace;
    this.where = where;
    this.narrator = narrator;
    if (!canBeTold({ family: chosenFamily(options, trace.family) }))
      throw badOption(
        "only BFC's steps can be explained; to see these requests under it, give a preset such as tf-gpu",
      );
    const { settings, isWhatIf } = resolveSettings(trace, options);
    const onStart = (allocator: AllocatorView): void => narrator.attach(allocator);
    this.simulation = startSimulation(
      underChoices(trace, options),
      settings,
      { ...options, observer: narrator, onStart },
      !isWhatIf,
    );
  }

  picture(): Picture {
    return pictureOfChunks(this.narrator.settle(), null);
  }

  /** Tells the event with this index, which must not have run yet. */
  tell(event: number): Step {
    const { simulation, narrator } = this;
    simulation.run(event);
    const before = narrator.settle();
    const told: Told[] = [];
    narrator.told = told;
    simulation.run(event + 1);
    const { title, bytes } = this.conclude(told, before);
    const after = narrator.settle();
    narrator.told = null;

    const focus = told.findLast((decision) => decision.focus !== null)?.focus ?? null;
    const firstFocus = told.find(({ kind }) => kind === "choose" || kind === "free")?.focus ?? null;
    return {
      event,
      title,
      bytes,
      before: pictureOfChunks(before, firstFocus, this.mostChunks),
      decisions: told.map(({ kind, text, focus: own, chunks }) => ({
        kind,
        text,
        picture: pictureOfChunks(chunks ?? after, own, this.mostChunks),
      })),
      after: pictureOfChunks(after, focus, this.mostChunks),
    };
  }

  /** Names the event that has just run, and adds what no hook reports. */
  private conclude(told: Told[], before: ChunkView[]): Pick<Step, "title" | "bytes"> {
    const { simulation, narrator } = this;
    const { batch, index } = simulation;
    const note = (text: string, focus: number | null = null): void => narrator.say("note", () => text, focus);
    const kind = batch.kind[index];
    if (kind === CLEAR_STATS) {
      note("The count of allocations and the peak start afresh. No chunk changes.");
      return { title: "Clear the statistics", bytes: null };
    }
    if (kind === FRONTIER) {
      const count = batch.number("freedBefore", index);
      const hasStamps = viewOf(simulation).options.timingCounter;
      note(
        hasStamps
          ? `Frees stamped below ${count} are safe, and merge at the next request. The frontier never falls, so a higher one from before still holds.`
          : "Without the timing counter, this changes nothing.",
      );
      return { title: `Declare the safe frontier at ${count}`, bytes: null };
    }
    if (kind === FREE) {
      const freed = before.find((chunk) => chunk.address === told[0]?.focus);
      note(
        freed
          ? this.whereItRests(freed, told.length > 1)
          : "It never got any memory, so there is nothing to free.",
        told.at(-1)?.focus,
      );
      return {
        title: `Free ${freed?.op ?? (told.length > 1 ? "an allocation" : "a request that got nothing")}`,
        bytes: null,
      };
    }
    const bytes = batch.bytes[index];
    const freedBefore = batch.number("freedBefore", index);
    if (bytes === 0) note("A request for no bytes returns nothing, and changes nothing.");
    if (kind === FAILED_ALLOC && told.some((decision) => decision.kind === "place"))
      note("It failed in the recording, so it was freed again at once.");
    const op = this.trace.labels.text(batch.op[index]);
    return {
      title: `Allocate ${exactSize(bytes)}${op ? ` for ${op}` : ""}${freedBefore ? `, taking no stamp above ${freedBefore}` : ""}`,
      bytes,
    };
  }

  private whereItRests(freed: ChunkView, hasMerged: boolean): string {
    const chunk = this.narrator.settle().findLast(({ address }) => address <= freed.address) ?? freed;
    if (chunk.tag === "central_gap")
      return "It lay at the inner edge of its end, so it is now a part of the gap.";
    const bin = `bin ${binOf(chunk.size)}`;
    if (chunk.freedAtCount)
      return viewOf(this.simulation).timing?.mustWait(chunk.freedAtCount)
        ? `It is stamped ${chunk.freedAtCount}, and waits unmerged in ${bin} until the safe frontier passes that.`
        : `It is stamped ${chunk.freedAtCount}, and goes unmerged to ${bin}. The safe frontier is past that already, so the next request clears the stamp.`;
    return hasMerged
      ? `The merged chunk goes to ${bin}.`
      : `It has no free neighbour to merge with, and goes to ${bin}.`;
  }
}

/** Typed operations run on a device whose addresses start at 0, so that they are easy to add up. */
export function storyOfOperations(
  text: string,
  choices: SettingChoices,
  mostChunks?: number,
): { story: Story; trace: Trace; events: number; settings: Settings } {
  const trace = parseOperations(text, choices);
  const { settings } = resolveSettings(trace, choices);
  const { deviceCapacity, joinRegions, regions, grain, ...others } = settings;
  const device = deviceFor(
    settings,
    regions === "up" ? 0 : Math.min(2 ** 52, 4 * Math.max(settings.limit, GiB)),
  );
  return {
    story: new Story(trace, { ...others, device }, formatCount, mostChunks),
    trace,
    events: trace.events,
    settings,
  };
}
