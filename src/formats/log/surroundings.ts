import { firstIndexWhere, present } from "../../base/arrays.js";
import { exactly, holds, overlap, type Range } from "../../base/range.js";
import { formatBytes, formatCount } from "../../base/units.js";
import { isHostAllocator } from "../../families/families.js";
import { type CardReadings, factsOf } from "../../model/card.js";
import type { Clues } from "../../model/clues.js";
import { rangeOf, type Snapshot } from "../../model/snapshot.js";
import type { DeviceFacts } from "./messages.js";

/** A paste may keep only the first refusal of a series, which is of a region up to twice the request. It then stands this close. */
const NEAR = 1000;
const MAX_DEVICES = 256;
/** The allocator backs off by tenths, so its last try is at most this much above the request. */
const LAST_TRY = 1.12;
/** Only the latest lines can concern the failures that are still waiting. */
const LINES_KEPT = 2048;

interface Refusal {
  offset: number;
  bytes: number;
  isHost: boolean;
}

/** What the lines before a failure say of its device: its limit, its free memory, and what it has refused. */
export class Surroundings {
  /** Each state of the devices, from where in the log it holds. The key null stands for all devices. */
  private readonly states: { offset: number; devices: Map<number | null, DeviceFacts> }[] = [];
  /** A refusal of 0 bytes marks a warning, which settles the refusals before it. */
  private readonly refusals: Refusal[] = [];
  private readonly series = { count: 0, first: 0, last: 0, isHost: false };
  private readonly refusedSizes = new Set<number>();
  private readonly warnedOf = new WeakMap<DeviceFacts, Range | null>();
  private uncreated: DeviceFacts[] = [];

  noteDevice(offset: number, device: number | "next" | null, facts: DeviceFacts): void {
    const devices = new Map(this.states.at(-1)?.devices);
    if (device === "next") {
      // GPUs are described in order, and then created in order. A paste may hold only the description.
      this.uncreated = [...this.uncreated.slice(-15), facts];
      devices.set(this.uncreated.length - 1, facts);
    } else if (device === null) {
      devices.set(null, { ...devices.get(null), ...facts });
    } else if (device < MAX_DEVICES) {
      // A new limit means a new process, of which the compiler has yet to say anything.
      devices.set(device, { ...facts, ...this.uncreated.shift() }).delete(null);
    }
    keep(this.states, { offset, devices });
  }

  /** The pool and the rest make up the card, to a page or two. */
  noteRest({ device, bytes }: { device: number; bytes: number }): void {
    const facts = this.states.at(-1)?.devices.get(device);
    if (facts?.limit && bytes > 0) facts.deviceBytes ??= facts.limit[0] + bytes;
  }

  noteRefusal(refusal: Refusal): void {
    const { series } = this;
    if (refusal.bytes > 0 && !refusal.isHost && this.refusedSizes.size < LINES_KEPT)
      this.refusedSizes.add(refusal.bytes);
    // The host's refusal is logged twice, in two wordings.
    if (refusal.bytes > 0 && !(refusal.isHost && refusal.bytes === series.last)) {
      Object.assign(series, {
        count: series.count + 1,
        first: series.first || refusal.bytes,
        last: refusal.bytes,
        isHost: refusal.isHost,
      });
    }
    keep(this.refusals, refusal);
  }

  /** The failure that began at `offset`, with what was known of its device by then. Its own figures win. */
  around(snapshot: Snapshot, offset: number): Snapshot {
    // The lines around are all TensorFlow's or XLA's.
    if (snapshot.framework === "pytorch") return snapshot;
    const isHost = snapshot.clues.device === "host" || isHostAllocator(snapshot.allocator);
    const {
      limit,
      allowGrowth,
      framework = null,
      ...clues
    } = isHost || snapshot.clues.runtime ? ({} as DeviceFacts) : this.factsOf(snapshot, offset);
    const usesLimit =
      limit !== undefined &&
      rangeOf(snapshot, "limit") === null &&
      limit[1] >= (rangeOf(snapshot, "bytesInUse")?.[0] ?? 0);
    return {
      ...snapshot,
      framework: snapshot.framework ?? framework ?? (snapshot.clues.isFromXla ? "jax" : null),
      settings: { allowGrowth: snapshot.settings.allowGrowth ?? allowGrowth },
      limit:
        snapshot.limit ??
        (usesLimit || holds(snapshot.rounded.limit, exactly(limit) ?? -1) ? exactly(limit) : null),
      rounded: usesLimit ? { ...snapshot.rounded, limit } : snapshot.rounded,
      clues: { ...clues, ...this.refusalBefore(snapshot, offset, isHost), ...snapshot.clues },
    };
  }

  /** What a trace of the same run can use. Regions are told apart by their sizes, so the GPU need not be. */
  card(): CardReadings {
    const capability = this.states.at(-1)?.devices.get(0)?.capability;
    return {
      ...factsOf({ capability }),
      ...(this.refusedSizes.size > 0 && { refusedSizes: [...this.refusedSizes] }),
    };
  }

  /** What the log shows, where it holds no failure. */
  remarks(): string[] {
    const { count, first, last, isHost } = this.series;
    const { argumentBytes, compiler } = this.states.at(-1)?.devices.get(null) ?? {};
    const needs = argumentBytes ?? compiler?.needs;
    const sizes =
      first === last ? formatBytes(first) : `${formatBytes(first)} at first and ${formatBytes(last)} at last`;
    return present([
      count > 0 &&
        `The ${isHost ? "host" : "device"} refused ${count === 1 ? "once" : `${formatCount(count)} times`} to let the pool grow, by ${sizes}. ` +
          `That is not fatal in itself, as the allocator asks again for a tenth less. Something else probably holds ${isHost ? "the machine's" : "GPU"} memory.`,
      needs !== undefined &&
        `XLA's compiler warns that a program needs about ${formatBytes(needs)}, more than its budget. That is not yet a failure, but it leaves the program little room, if any.`,
    ]);
  }

  private factsOf({ allocator, clues, request }: Snapshot, offset: number): DeviceFacts {
    const { devices } = latestBefore(this.states, offset) ?? {};
    if (!devices) return {};
    const number = clues.device ?? /^GPU_(\d{1,4})_/i.exec(allocator ?? "")?.[1];
    const own = [...devices].flatMap(([device, facts]) =>
      device !== null && device === Number(number ?? device) ? facts : [],
    );
    // A failure that names no device takes the facts only if every device has the same.
    const agree = own.every((facts) => JSON.stringify(facts) === JSON.stringify(own[0]));
    // A compiler's warning is of one program, and so of the first request that fails after it.
    const warning = devices.get(null) ?? {};
    if (!this.warnedOf.has(warning)) this.warnedOf.set(warning, request);
    const first = this.warnedOf.get(warning);
    const isStale = first && request && !overlap(first, request);
    return { ...(isStale ? warning.limit && { limit: warning.limit } : warning), ...(agree && own[0]) };
  }

  private refusalBefore({ request }: Snapshot, offset: number, isHost: boolean): Clues {
    const refusal = latestBefore(this.refusals, offset);
    if (!refusal || refusal.bytes === 0 || refusal.isHost !== isHost) return {};
    const [least, most] = request ?? [0, 0];
    const isOwn =
      refusal.bytes >= least &&
      (refusal.bytes <= most * LAST_TRY ||
        (offset - refusal.offset < NEAR && refusal.bytes <= most * 2 * LAST_TRY));
    return { refusal: isOwn ? "now" : "earlier" };
  }
}

function keep<Line>(lines: Line[], line: Line): void {
  if (lines.push(line) > 2 * LINES_KEPT) lines.splice(0, LINES_KEPT);
}

function latestBefore<Line extends { offset: number }>(lines: Line[], offset: number): Line | undefined {
  return lines[firstIndexWhere(lines.length, (at) => lines[at].offset > offset) - 1];
}
