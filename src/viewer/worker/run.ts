import { placementView } from "../../analysis/moment.js";
import { firstIndexWhere, sumOf } from "../../base/arrays.js";
import type { ChunkView } from "../../dump/chunk-views.js";
import { BLANK_SNAPSHOT, type Snapshot, snapshotOfState } from "../../dump/snapshot.js";
import { type ReplayResult, replay } from "../../replay/replay.js";
import { type ResolvedSettings, resolveSettings, type SettingChoices } from "../../replay/settings.js";
import type { Failure, Fidelity } from "../../replay/simulation.js";
import type { Trace } from "../../trace/trace.js";
import { type Band, type Curves, offsetOf, type RegionLife, type RunData } from "./run-data.js";

/** What the page needs to draw a run. */
export interface RunPicture extends Pick<ResolvedSettings, "settings" | "sources"> {
  events: number;
  start: Int32Array;
  end: Int32Array;
  offset: Float64Array;
  size: Float64Array;
  requested: Float64Array;
  curves: Curves;
  bands: Band[];
  regions: (RegionLife & { offset: number })[] | null;
  height: number;
  /** The top of the highest allocation. A preallocated pool can be far higher. */
  usedHeight: number;
  /** Moments, counted in events that have run: the first at the peak, and each just after a failure. */
  peakAt: number;
  failuresAt: number[];
  /** Where a first look should start. Real runs spend most of their events on setting up. */
  busyFrom: number;
  isSimulated: boolean;
  fidelity: Fidelity | null;
}

/** One run of a trace, which can show any of its moments. */
export class Run {
  readonly data: RunData;
  readonly choices: SettingChoices;
  private readonly trace: Trace;
  private readonly resolved: ResolvedSettings;

  constructor(trace: Trace, choices: SettingChoices, data: RunData) {
    this.trace = trace;
    this.choices = choices;
    this.data = data;
    this.resolved = resolveSettings(trace, choices);
  }

  get isSimulated(): boolean {
    return this.data.regions !== null;
  }

  picture(): RunPicture {
    const { placements, curves, bands, regions, failures, fidelity } = this.data;
    const { length } = placements;
    const offset = new Float64Array(length);
    let usedHeight = 0;
    for (let at = 0; at < length; at++) {
      offset[at] = offsetOf(bands, placements.address[at]);
      if (offset[at] + placements.size[at] > usedHeight) usedHeight = offset[at] + placements.size[at];
    }
    let peakAt = 0;
    for (let at = 0; at < curves.inUse.length; at++) if (curves.inUse[at] > curves.inUse[peakAt]) peakAt = at;
    const rise = Math.min(
      failures[0] ?? Infinity,
      curves.inUse.findIndex((bytes) => bytes >= curves.inUse[peakAt] / 2),
    );
    const quietShare =
      this.trace.events > 1000 && rise < this.trace.events - 50 ? rise / this.trace.events : 0;
    return {
      settings: this.resolved.settings,
      sources: this.resolved.sources,
      events: this.trace.events,
      start: placements.start.subarray(0, length),
      end: placements.end,
      offset,
      size: placements.size,
      requested: placements.requested,
      curves,
      bands,
      regions: regions?.map((region) => ({ ...region, offset: offsetOf(bands, region.address) })) ?? null,
      height: sumOf(bands, (band) => band.size),
      usedHeight,
      peakAt,
      busyFrom: quietShare > 0.7 ? Math.floor(rise - (this.trace.events - rise) / 3) : 0,
      failuresAt: failures.map((event) => event + 1),
      isSimulated: this.isSimulated,
      fidelity,
    };
  }

  /** Replays from the start, as the command line does. */
  replayTo(events: number, onFailure?: (failure: Failure) => void): ReplayResult {
    return replay(this.trace, { ...this.choices, until: events, onFailure });
  }

  /** A replay takes too long for scrubbing, so it is kept for what the placements cannot show. */
  snapshotAt(events: number): Snapshot {
    const { failures } = this.data;
    const hasFailed =
      failures[firstIndexWhere(failures.length, (at) => failures[at] >= events - 1)] === events - 1;
    if (!this.isSimulated || !(hasFailed || this.resolved.settings.timingCounter))
      return this.fromPlacements(events);
    let last: Failure | undefined;
    const result = this.replayTo(events, (failure) => {
      last = failure;
    });
    const snapshot = snapshotOfState(result, hasFailed ? last : undefined);
    const known = new Map(this.liveChunks(events).map((chunk) => [chunk.address, chunk]));
    const chunks = snapshot.chunks?.map((chunk) => ({
      ...((chunk.inUse && known.get(chunk.address)) || chunk),
      startsRegion: chunk.startsRegion,
    }));
    return { ...snapshot, chunks: chunks ?? null, lastAction: events };
  }

  private liveChunks(events: number): ChunkView[] {
    const { placements } = this.data;
    const { address } = placements;
    const live = placements.liveAfter(events).sort((a, b) => address[a] - address[b]);
    return live.map((placement) => placementView(placements, this.trace, placement));
  }

  /** Without stamps, the free chunks are exactly the gaps that live ones leave in the regions. */
  private fromPlacements(events: number): Snapshot {
    const { curves, regions } = this.data;
    const live = this.liveChunks(events);
    const chunks: ChunkView[] = regions ? [] : live;
    let next = 0;
    for (const { address: first, size } of this.regionsAt(events)) {
      let cursor = first;
      const fillTo = (end: number): void => {
        if (end > cursor)
          chunks.push({ ...FREE_CHUNK, address: cursor, size: end - cursor, startsRegion: cursor === first });
      };
      for (; next < live.length && live[next].address < first + size; next++) {
        const chunk = live[next];
        fillTo(chunk.address);
        chunk.startsRegion = chunk.address === first;
        chunks.push(chunk);
        cursor = chunk.address + chunk.size;
      }
      fillTo(first + size);
    }
    const [bytesInUse, poolBytes] = [curves.inUse[events], curves.pool?.[events] ?? null];
    return {
      ...BLANK_SNAPSHOT,
      source: "simulation",
      chunks,
      complete: regions !== null,
      bytesInUse,
      poolBytes,
      lastAction: events,
    };
  }

  private regionsAt(events: number): { address: number; size: number }[] {
    const mapped = (this.data.regions ?? [])
      .filter(({ from, to }) => from < events && events <= to)
      .sort((a, b) => a.address - b.address);
    const regions: RegionLife[] = [];
    for (const region of mapped) {
      const below = regions.at(-1);
      // A region joins only one that was there before it.
      const joins =
        this.resolved.settings.joinRegions &&
        below &&
        below.address + below.size === region.address &&
        below.from <= region.from;
      if (joins) Object.assign(below, { size: below.size + region.size, from: region.from });
      else regions.push({ ...region });
    }
    return regions;
  }
}

const FREE_CHUNK: ChunkView = {
  address: 0,
  size: 0,
  inUse: false,
  startsRegion: false,
  requestedSize: null,
  op: null,
  step: null,
  actionCount: null,
  freedAtCount: null,
};
