import { firstIndexWhere } from "../../base/arrays.js";
import { tileRegion } from "../../base/extents.js";
import { tagEnds } from "../../dump/state.js";
import { chosenFamily, resolveSettings, startReplay } from "../../families/families.js";
import type { ChunkView } from "../../model/chunks.js";
import type { ResolvedSettings, SettingChoices } from "../../model/family.js";
import type { Failure } from "../../model/replayer.js";
import { BLANK_SNAPSHOT, liveBytes, type Snapshot } from "../../model/snapshot.js";
import type { Trace } from "../../model/trace.js";
import { type RunHistory, recordedHistory, regionsAt, simulatedHistory } from "./history.js";
import { placementView } from "./placements.js";

/** One run of a trace, simulated or as recorded, which can show any of its moments. */
export class Playback {
  readonly trace: Trace;
  readonly choices: SettingChoices;
  readonly data: RunHistory;
  readonly resolved: ResolvedSettings;

  constructor(trace: Trace, choices: SettingChoices, data: RunHistory) {
    this.trace = trace;
    this.choices = choices;
    this.data = data;
    this.resolved = resolveSettings(trace, choices);
  }

  get family(): Trace["family"] {
    return chosenFamily(this.choices, this.trace.family);
  }

  get isSimulated(): boolean {
    return this.data.regions !== null;
  }

  /** A replay takes too long for scrubbing, so it is kept for what the placements cannot show. */
  snapshotAt(events: number): Snapshot {
    const { failures } = this.data;
    const hasFailed =
      failures[firstIndexWhere(failures.length, (at) => failures[at] >= events - 1)] === events - 1;
    if (!this.isSimulated || !(hasFailed || this.data.delaysMerging)) return this.fromPlacements(events);
    let last: Failure | undefined;
    const onFailure = (failure: Failure): void => {
      last = failure;
    };
    const replayer = startReplay(this.trace, { ...this.choices, onFailure });
    replayer.run(events);
    const snapshot = replayer.snapshot(hasFailed ? last : undefined);
    const known = new Map(this.liveChunks(events).map((chunk) => [chunk.address, chunk]));
    const chunks = snapshot.chunks?.map((chunk) => ({
      ...chunk,
      ...(chunk.inUse && known.get(chunk.address)),
      startsRegion: chunk.startsRegion,
    }));
    const { framework, hasStacks } = this.trace;
    return { ...snapshot, chunks: chunks ?? null, framework, hasStacks, lastAction: events };
  }

  private liveChunks(events: number): ChunkView[] {
    const { placements } = this.data;
    const { address } = placements;
    const live = placements.liveAfter(events).sort((a, b) => address[a] - address[b]);
    return live.map((placement) => {
      const chunk = placementView(placements, this.trace, placement);
      if ((placements.retired.get(placement) ?? events) < events) chunk.isPending = true;
      return chunk;
    });
  }

  private fromPlacements(events: number): Snapshot {
    const { curves, regions, placements, gap } = this.data;
    const live = this.liveChunks(events);
    const tiled = regionsAt(regions ?? [], events).flatMap((region) =>
      Array.from(tileRegion(region, live), ({ address, size, live: chunk }) =>
        Object.assign(chunk ?? { ...FREE_CHUNK, address, size }, region.use, {
          startsRegion: address === region.address,
        }),
      ),
    );
    if (gap) tagEnds(tiled, gap.lowerEnd[events], gap.upperStart[events]);
    return {
      ...BLANK_SNAPSHOT,
      isTwoEnded: gap !== null,
      source: "simulation",
      family: this.family,
      hasStacks: this.trace.hasStacks,
      allocator: this.trace.allocator,
      chunks: this.isSimulated ? tiled : live,
      complete: this.isSimulated,
      bytesInUse: placements.unknownBytes + liveBytes(live),
      poolBytes: curves.pool?.[events] ?? null,
      lastAction: events,
    };
  }
}

/**
 * The run with its own addresses. A replay that matches the recording throughout is the recording,
 * and knows its regions and free chunks too.
 */
export function playAsRecorded(trace: Trace, onEvent: (event: number) => void = () => {}): Playback {
  const data =
    trace.start === null || trace.start.layout || trace.start.isStated
      ? simulatedHistory(trace, {}, onEvent)
      : null;
  return new Playback(trace, {}, data?.fidelity?.firstMismatch === null ? data : recordedHistory(trace));
}

export function playSimulated(
  trace: Trace,
  choices: SettingChoices,
  onEvent: (event: number) => void = () => {},
): Playback {
  return new Playback(trace, choices, simulatedHistory(trace, choices, onEvent));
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
