import { VirtualDevice } from "../allocator/device.js";
import { sumOf } from "../base/arrays.js";
import { formatCount } from "../base/units.js";
import { blockViews } from "../dump/cache-state.js";
import { resolveSettings, underChoices } from "../families/families.js";
import { CacheReplayer } from "../families/torch/replayer.js";
import { FREE } from "../model/events.js";
import type { SettingChoices } from "../model/family.js";
import type { Trace } from "../model/trace.js";
import type { Decision, Step } from "./narrate.js";
import { exactSize, type Picture } from "./picture.js";

/** Runs a lesson's operations on PyTorch's allocator, and tells what passes between it and the driver. */
export class CacheStory {
  readonly simulation: CacheReplayer;
  private readonly trace: Trace;
  private readonly device: VirtualDevice;
  /** A decision has no picture until the blocks are in order again. */
  private told: (Omit<Decision, "picture"> & { picture?: Picture })[] = [];

  constructor(trace: Trace, choices: SettingChoices) {
    const { settings } = resolveSettings(trace, choices);
    this.trace = trace;
    this.device = new VirtualDevice({ capacity: settings.limit, base: 0 });
    this.simulation = new CacheReplayer(underChoices(trace, choices), settings, {
      device: this.device,
      observer: {
        onRegionAdded: (address: number, size: number, arePages: boolean) =>
          this.say(
            "grow",
            arePages
              ? `The driver maps ${exactSize(size)} of pages at ${formatCount(address)}, in an expandable segment.`
              : `The driver gives a new segment of ${exactSize(size)}.`,
          ),
        onRefused: (reserved) =>
          this.say(
            "note",
            this.told.length > 0
              ? "Nothing more in the cache can go back, and the driver refuses again."
              : `The driver refuses ${exactSize(reserved - this.simulation.pool.bytes)}, as it has ${exactSize(this.device.free)} left.`,
            this.picture(),
          ),
        onRegionReturned: (address, size) =>
          this.say(
            "collect",
            `The cache is emptied: the ${exactSize(size)} at ${formatCount(address)} go back to the driver.`,
            this.picture(),
          ),
      },
    });
  }

  picture(focus: number | null = null): Picture {
    return { chunks: blockViews(this.simulation), hiddenChunks: 0, focus, bins: null };
  }

  /** Tells the event with this index, which must not have run yet. */
  tell(event: number): Step {
    const { simulation } = this;
    simulation.run(event);
    const before = this.picture();
    this.told = [];
    simulation.run(event + 1);
    const { batch, index } = simulation;
    const isFree = batch.kind[index] === FREE;
    const { chunks } = this.picture();
    const [from, to] = isFree ? [before.chunks, chunks] : [chunks, before.chunks];
    const block = from.find(({ op }) => op !== null && !to.some((other) => other.op === op));
    const name = block?.op ?? this.trace.labels.text(batch.op[index]);
    const after = this.picture(block?.address ?? null);
    const idle = exactSize(sumOf(chunks, ({ inUse, size }) => (inUse ? 0 : size)));
    const [kind, text]: [Decision["kind"], string] = isFree
      ? ["free", `Its block is free, and stays in the cache. Now ${idle} is reserved and idle.`]
      : block
        ? ["place", `${name} takes the best fit: ${exactSize(block.size)} at ${formatCount(block.address)}.`]
        : ["fail", `Out of memory, with ${idle} reserved and idle.`];
    this.told.push({ kind, text });
    return {
      event,
      title: isFree ? `Free ${name}` : `Allocate ${exactSize(batch.bytes[index])} for ${name}`,
      bytes: isFree ? null : batch.bytes[index],
      before,
      decisions: this.told.map(({ picture = after, ...decision }) => ({ ...decision, picture })),
      after,
    };
  }

  private say(kind: Decision["kind"], text: string, picture?: Picture): void {
    const lead = this.told.length === 0 ? "No free block is large enough. " : "";
    this.told.push({ kind, text: lead + text, picture });
  }
}
