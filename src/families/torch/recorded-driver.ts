import type { Device } from "../../allocator/device.js";
import type { Extent } from "../../base/extents.js";

interface Exchange extends Extent {
  isAdded: boolean;
}

/** Above any real address, for a replay that has strayed. */
const FALLBACK_BASE = 2 ** 50;

/** Answers as the real driver did. It gives what the recording lists next, and refuses while the recording gives memory back. */
export class RecordedDriver implements Device {
  readonly coalesce = false;
  /** What passed between the real allocator and its driver for the event that is being replayed. */
  listed: Exchange[] = [];
  /** Whether that event is a request that really failed. */
  isFailing = false;
  /** Whether the replay has asked for, or given back, what the recording did not. */
  hasStrayed = false;
  private fallback = FALLBACK_BASE;

  map(bytes: number): number | null {
    const [next] = this.listed;
    if (next ? !next.isAdded : this.isFailing) return null;
    if (next?.size === bytes) return (this.listed.shift() as Exchange).address;
    this.hasStrayed = true;
    return this.madeUp(bytes);
  }

  /** A new expandable segment starts where its first pages were mapped. */
  reserve(bytes: number): number {
    return this.listed.find(({ isAdded }) => isAdded)?.address ?? this.madeUp(bytes);
  }

  back(_address: number, bytes: number): boolean {
    return this.map(bytes) !== null;
  }

  unmap(address: number, bytes: number): void {
    const at = this.listed.findIndex(
      (each) => !each.isAdded && each.address === address && each.size === bytes,
    );
    if (at < 0) this.hasStrayed = true;
    else this.listed.splice(at, 1);
  }

  /** After each event, nothing should be left. */
  settle(): void {
    if (this.listed.length === 0) return;
    this.hasStrayed = true;
    this.listed = [];
  }

  private madeUp(bytes: number): number {
    this.fallback += bytes;
    return this.fallback - bytes;
  }
}
