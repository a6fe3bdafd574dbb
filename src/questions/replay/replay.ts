import type { Device } from "../../allocator/device.js";
import { type AllocatorState, ENGINE } from "../../allocator/engine.js";
import type { AllocatorObserver } from "../../allocator/observer.js";
import { fragmentationOf } from "../../allocator/sizes.js";
import { viewOf } from "../../allocator/view.js";
import { checkFlag, checkFunction, checkKeys } from "../../base/checks.js";
import { badOption } from "../../base/errors.js";
import {
  type Failure,
  type Fidelity,
  Simulation,
  type SimulationOptions,
} from "../../families/bfc/replayer/simulation.js";
import {
  CHOICE_NAMES,
  resolveSettings,
  type SettingChoices,
  type SettingSource,
} from "../../families/bfc/settings/resolve.js";
import type { Settings } from "../../families/bfc/settings/table.js";
import type { StartKind } from "../../model/layout.js";
import { checkTrace, type Trace } from "../../model/trace.js";
import { eventsUntil, type Until } from "../holders/demand.js";

/** How to replay. A setting left out comes from the preset, else the trace, else the default. */
export interface ReplayOptions extends SettingChoices {
  /** Stop after this many events, or at the peak of demand. */
  until?: Until;
  /** Stop at the first failed allocation. */
  stopOnOom?: boolean;
  /** The allocator's name in a dump. Default: the trace's. */
  name?: string;
  /** A device of your own, in place of `deviceCapacity`, `joinRegions` and `regions`. */
  device?: Device;
  observer?: AllocatorObserver | null;
  /** Called at each failed request, while `state` still shows that moment. */
  onFailure?: (failure: Failure, state: AllocatorState) => void;
  /** Called now and then with the number of events run so far. */
  onProgress?: (events: number) => void;
}

/** What a replay found, as plain data. `encodeDump` takes it too, and dumps the state where it stopped. */
export interface ReplayResult extends AllocatorState {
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
  settingSources: Record<keyof Settings, SettingSource>;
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
const DEVICE_SETTINGS = ["deviceCapacity", "joinRegions", "regions", "grain"] as const;
const PROGRESS_INTERVAL = 2 ** 19;

/** A simulation on the recording's own regions if the choices leave its settings alone, else on virtual ones. */
export function startSimulation(
  trace: Trace,
  options: ReplayOptions,
  onStart?: SimulationOptions["onStart"],
): Simulation {
  const { settings, isWhatIf } = resolveSettings(trace, options);
  const followsRecording = trace.hasAddresses && knowsStart(trace, settings) && !isWhatIf && !options.device;
  const { device, name, observer, onFailure } = options;
  return new Simulation(trace, settings, { device, followsRecording, name, observer, onFailure, onStart });
}

/** Settings that a file leaves open may be filled in with ones that its inferred layout contradicts. */
function knowsStart(
  { start, assumedSettings }: Trace,
  { limit, allowGrowth, garbageCollection }: Settings,
): boolean {
  if (!start?.layout) return start === null;
  const { peakPoolBytes, growth } = start.layout;
  const needsGrowth = assumedSettings.allowGrowth === true && growth.some(({ added }) => added);
  const needsCollection = growth.some(({ returned }) => returned.length > 0);
  return peakPoolBytes <= limit && (allowGrowth || !needsGrowth) && (garbageCollection || !needsCollection);
}

/** Runs a trace through a fresh allocator. A failed allocation is counted, and its free is skipped. */
export function replay(trace: Trace, options: ReplayOptions = {}): ReplayResult {
  checkTrace(trace);
  checkKeys(options, OPTION_NAMES);
  const { until, stopOnOom = false, onProgress } = options;
  checkFunction("onProgress", onProgress);
  checkFunction("onFailure", options.onFailure);
  const clash = DEVICE_SETTINGS.find((name) => options.device && options[name] !== undefined);
  if (clash) throw badOption(`${clash} cannot be given with a device of your own`);
  const end = eventsUntil(trace, until);
  const stop = checkFlag("stopOnOom", stopOnOom) ? "failure" : "never";

  const simulation = startSimulation(trace, options);
  while (simulation.events < end && !(stopOnOom && simulation.failureCount > 0)) {
    simulation.run(Math.min(end, simulation.events + PROGRESS_INTERVAL), stop);
    onProgress?.(simulation.events);
  }

  const allocator = viewOf(simulation);
  const { pool, bytesInUse } = allocator;
  const { settings, sources } = resolveSettings(trace, options);
  const largestFreeChunk = pool.bins.largestSize();
  const result: ReplayResult = {
    [ENGINE]: simulation[ENGINE],
    allocator: allocator.options.name,
    events: simulation.events,
    allocations: simulation.allocations,
    failures: simulation.failureCount,
    firstFailures: simulation.failures,
    peakBytesInUse: simulation.peakBytesInUse,
    peakPoolBytes: pool.peakBytes,
    bytesInUse,
    poolBytes: pool.bytes,
    regions: pool.regions.length,
    largestFreeChunk,
    fragmentation:
      pool.bytes > bytesInUse ? fragmentationOf(pool.bytes - bytesInUse, largestFreeChunk) : null,
    fidelity: simulation.recordedDevice ? simulation.fidelity : null,
    start: simulation.start,
    unexplainedEvent: trace.start?.unexplainedEvent ?? null,
    estimate: simulation.start !== "fresh" && simulation.recordedDevice === null,
    settings,
    settingSources: sources,
  };
  // Hidden, so that results print and compare as plain data.
  return Object.defineProperty(result, ENGINE, { enumerable: false });
}
