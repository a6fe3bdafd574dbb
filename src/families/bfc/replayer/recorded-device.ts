import type { Device } from "../../../allocator/device.js";
import { sumOf } from "../../../base/arrays.js";
import type { Extent } from "../../../base/extents.js";
import { MiB, roundUpTo } from "../../../base/units.js";
import type { TraceFacts } from "../../../model/trace.js";
import type { Settings } from "../../settings.js";
import { firstSizes, growsAtOneEnd, underRules } from "../settings/reconcile.js";
import { releaseHas } from "../settings/releases.js";
import { CUDA_GRAIN } from "../settings/table.js";
import { isHostTarget } from "../settings/targets.js";

/** What the recording says of the request being replayed. */
export type RecordedOutcome = number | "failed" | "unknown";

const FALLBACK_BASE = 0x7f0000000000;
const FALLBACK_GAP = 2 * MiB;

/** A recent JAX gives its pool whole grains of the card, which shows once the allocator backs off. */
export function pageOf(trace: TraceFacts, { limit }: Settings): number {
  const rounds = releaseHas(trace, "wholeGrains") && !isHostTarget(trace.allocator);
  return rounds && limit % CUDA_GRAIN === 0 ? CUDA_GRAIN : 1;
}

/**
 * Puts regions where the real device did. Profiles do not list them, but the request that makes
 * the pool grow lands at the start of the new region, so its recorded address is the base.
 */
export class RecordedDevice implements Device {
  readonly coalesce: boolean;
  readonly grain: number;
  /** Whether each region starts where the last one ends. */
  private readonly isOneRange: boolean;
  /** The bytes that were mapped each time the pool tried to grow for a request that really failed. */
  readonly refusals: number[] = [];
  /** Whether a new region, or the request that it was for, began in an older one or at its end. Only then can regions join. */
  hasMetOlderRegion = false;
  hasUnmapped = false;
  /** Whether a region was given only after a larger one was refused; and every region that was given. */
  hasBackedOff = false;
  readonly given: Extent[] = [];
  sizeGiven = 0;
  private readonly refusedSizes: Set<number>;
  /** The driver maps whole multiples of this. */
  private readonly page: number;
  private readonly capacity: number;
  private readonly outcome: () => RecordedOutcome;
  private readonly listed: readonly Extent[];
  private listedUsed = 0;
  private mapped: { start: number; end: number }[] = [];

  constructor(settings: Settings, trace: TraceFacts, outcome: () => RecordedOutcome) {
    this.listed = trace.recordedRegions;
    this.refusedSizes = new Set(this.listed.length === 0 ? trace.card.refusedSizes : []);
    this.page = pageOf(trace, settings);
    this.coalesce = underRules(settings).joinRegions;
    this.grain = firstSizes(settings).grain;
    this.isOneRange = growsAtOneEnd(settings);
    this.capacity = settings.deviceCapacity ?? Infinity;
    this.outcome = outcome;
  }

  map(asked: number): number | null {
    const bytes = roundUpTo(asked, this.page);
    const outcome = this.outcome();
    if (typeof outcome === "number") this.noteStart(outcome);
    if (outcome === "unknown" && this.mappedBytes + bytes > this.capacity) return null;
    const next: Extent | undefined = this.listed[this.listedUsed];
    // A pool with two ends may take its first region for a request that then fails.
    if (outcome === "failed" && !(this.isOneRange && this.mapped.length === 0)) {
      this.refusals.push(this.mappedBytes);
      return null;
    }
    let start = typeof outcome === "number" ? this.baseFor(outcome) : null;
    if (next?.size === bytes) {
      start = next.address;
      this.listedUsed++;
    } else if ((next?.address === start && next.size < bytes) || this.refusedSizes.has(asked)) {
      this.hasBackedOff = true;
      return null;
    }
    // Once a replay has strayed from the recording, the recorded address may be taken.
    if (start === null || this.overlaps(start, bytes)) {
      start = this.mapped.reduce((top, { end }) => Math.max(top, end + FALLBACK_GAP), FALLBACK_BASE);
    }
    if (start + bytes > Number.MAX_SAFE_INTEGER) return null;
    this.noteStart(start);
    this.mapped.push({ start, end: start + bytes });
    this.given.push({ address: start, size: bytes });
    this.sizeGiven = bytes;
    return start;
  }

  unmap(address: number, bytes: number): void {
    this.hasUnmapped = true;
    this.mapped = this.mapped.filter(({ start }) => start < address || start >= address + bytes);
  }

  private get mappedBytes(): number {
    return sumOf(this.mapped, ({ start, end }) => end - start);
  }

  /** When regions join, the request may start in the free tail of the old one. */
  private baseFor(address: number): number {
    if (this.isOneRange && this.mapped.length > 0) return this.mapped[this.mapped.length - 1].end;
    let base = address;
    if (!this.coalesce) return base;
    for (const { start, end } of this.mapped.toSorted((a, b) => a.start - b.start)) {
      if (start <= base && base < end) base = end;
    }
    return base;
  }

  private noteStart(address: number): void {
    this.hasMetOlderRegion ||= this.mapped.some(({ start, end }) => start <= address && address <= end);
  }

  private overlaps(address: number, bytes: number): boolean {
    return this.mapped.some(({ start, end }) => address < end && start < address + bytes);
  }
}
