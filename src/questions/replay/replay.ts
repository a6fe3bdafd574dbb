import { checkFlag, checkFunction, checkKeys } from "../../base/checks.js";
import { fragmentationOf } from "../../base/extents.js";
import { resolveSettings, startReplay } from "../../families/families.js";
import { CHOICE_NAMES, type Settings } from "../../families/settings.js";
import type { PoolState } from "../../families/types.js";
import type { SettingChoices, SettingSources } from "../../model/family.js";
import type { Failure, Fidelity, StartKind, StartOptions } from "../../model/replayer.js";
import { checkTrace, type Trace } from "../../model/trace.js";
import { eventsUntil, type Until } from "../holders/demand.js";

/** How to replay. A setting left out comes from the preset, else the trace, else the default. */
export interface ReplayOptions extends SettingChoices, StartOptions {
  /** Stop after this many events, or at the peak of demand. */
  until?: Until;
  /** Stop at the first failed allocation. */
  stopOnOom?: boolean;
  /** Called now and then with the number of events run so far. */
  onProgress?: (events: number) => void;
}

/** What a replay found, as plain data. `encodeDump` takes it too, and dumps the state where it stopped. */
export interface ReplayResult extends PoolState {
  allocator: string;
  events: number;
  /** Requests, whether or not they succeeded. */
  allocations: number;
  failures: number;
  /** The first 100 failures. */
  firstFailures: Failure[];
  peakBytesInUse: number;
  peakPoolBytes: number;
  /** This and the next four describe the pool where the replay stopped. */
  bytesInUse: number;
  poolBytes: number;
  regions: number;
  largestFreeChunk: number;
  /** The share of free memory outside the largest free chunk; null when nothing is free. */
  fragmentation: number | null;
  /** Null when there is nothing to compare: no recorded addresses, a guessed start, or changed settings. */
  fidelity: Fidelity | null;
  /** A trace that starts in mid-run begins from a layout that was inferred from its addresses, or else guessed. */
  start: StartKind;
  /** In mid-run, the first event that no layout explains; null if one explains them all, or none was sought. */
  unexplainedEvent: number | null;
  /** True when the start is guessed, or was inferred for other settings. */
  estimate: boolean;
  settings: Settings;
  settingSources: SettingSources;
}

const OPTION_NAMES = [
  ...CHOICE_NAMES,
  "until",
  "stopOnOom",
  "name",
  "device",
  "observer",
  "onProgress",
  "onFailure",
];
const PROGRESS_INTERVAL = 2 ** 19;

/** Runs a trace through a fresh allocator. A failed allocation is counted, and its free is skipped. */
export function replay(trace: Trace, options: ReplayOptions = {}): ReplayResult {
  checkTrace(trace);
  checkKeys(options, OPTION_NAMES);
  const { until, stopOnOom = false, onProgress } = options;
  checkFunction("onProgress", onProgress);
  checkFunction("onFailure", options.onFailure);
  const end = eventsUntil(trace, until);
  const stop = checkFlag("stopOnOom", stopOnOom) ? "failure" : "never";

  const replayer = startReplay(trace, options);
  while (replayer.events < end && !(stopOnOom && replayer.failureCount > 0)) {
    replayer.run(Math.min(end, replayer.events + PROGRESS_INTERVAL), stop);
    onProgress?.(replayer.events);
  }

  const { pool, bytesInUse, largestFreeChunk, fidelity, start } = replayer;
  const { settings, sources } = resolveSettings(trace, options);
  return replayer.withState({
    allocator: replayer.name,
    events: replayer.events,
    allocations: replayer.allocations,
    failures: replayer.failureCount,
    firstFailures: replayer.failures,
    peakBytesInUse: replayer.peakBytesInUse,
    peakPoolBytes: pool.peakBytes,
    bytesInUse,
    poolBytes: pool.bytes,
    regions: pool.regions.length,
    largestFreeChunk,
    fragmentation:
      pool.bytes > bytesInUse ? fragmentationOf(pool.bytes - bytesInUse, largestFreeChunk) : null,
    fidelity,
    start,
    unexplainedEvent: trace.start?.unexplainedEvent ?? null,
    estimate: start !== "fresh" && fidelity === null,
    settings,
    settingSources: sources,
  });
}
