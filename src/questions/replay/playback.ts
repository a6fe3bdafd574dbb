import { tileRegion } from "../../allocator/layout.js";
import { tagAt } from "../../allocator/xla/ends.js";
import { firstIndexWhere } from "../../base/arrays.js";
import type { Failure } from "../../families/bfc/replayer/simulation.js";
import {
  type ResolvedSettings,
  resolveSettings,
  type SettingChoices,
} from "../../families/bfc/settings/resolve.js";
import type { ChunkView } from "../../model/chunks.js";
import { BLANK_SNAPSHOT, liveBytes, type Snapshot, snapshotOfState } from "../../model/snapshot.js";
import type { Trace } from "../../model/trace.js";
import { placementView } from "../run/moment-finder.js";
import { type RunData, recordedRun, simulatedRun } from "./history.js";
import { type ReplayResult, replay } from "./replay.js";

/** One run of a trace, simulated or as recorded, which can show any of its moments. */
export class Run {
  readonly trace: Trace;
  readonly choices: SettingChoices;
  readonly data: RunData;
  readonly resolved: ResolvedSettings;

  constructor(trace: Trace, choices: SettingChoices, data: RunData) {
    this.trace = trace;
    this.choices = choices;
    this.data = data;
    this.resolved = resolveSettings(trace, choices);
  }

  get isSimulated(): boolean {
    return this.data.regions !== null;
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
      ...(chunk.tag && { tag: chunk.tag }),
    }));
    return { ...snapshot, chunks: chunks ?? null, framework: this.trace.framework, lastAction: events };
  }

  private liveChunks(events: number): ChunkView[] {
    const { placements } = this.data;
    const { address } = placements;
    const live = placements.liveAfter(events).sort((a, b) => address[a] - address[b]);
    return live.map((placement) => placementView(placements, this.trace, placement));
  }

  private fromPlacements(events: number): Snapshot {
    const { curves, layouts, placements, gap } = this.data;
    const live = this.liveChunks(events);
    const { regions = [] } =
      layouts[firstIndexWhere(layouts.length, (at) => layouts[at].events > events) - 1] ?? {};
    const tiled = regions.flatMap((region) =>
      Array.from(tileRegion(region, live), ({ address, size, live: chunk }) =>
        Object.assign(chunk ?? { ...FREE_CHUNK, address, size }, {
          startsRegion: address === region.address,
        }),
      ),
    );
    if (gap) {
      const ends = { base: 0, lowerEnd: gap.lowerEnd[events], upperStart: gap.upperStart[events] };
      for (const chunk of tiled) chunk.tag = tagAt(ends, chunk.address);
    }
    return {
      ...BLANK_SNAPSHOT,
      isTwoEnded: gap !== null,
      source: "simulation",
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
export function runAsRecorded(trace: Trace, onEvent: (event: number) => void = () => {}): Run {
  const data = trace.start === null || trace.start.layout ? simulatedRun(trace, {}, onEvent) : null;
  return new Run(trace, {}, data?.fidelity?.firstMismatch === null ? data : recordedRun(trace));
}

export function runSimulated(
  trace: Trace,
  choices: SettingChoices,
  onEvent: (event: number) => void = () => {},
): Run {
  return new Run(trace, choices, simulatedRun(trace, choices, onEvent));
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
