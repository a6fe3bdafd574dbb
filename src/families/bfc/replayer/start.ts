import { badOption } from "../../../base/errors.js";
import type { SettingChoices } from "../../../model/family.js";
import type { Trace } from "../../../model/trace.js";
import type { Settings } from "../../settings.js";
import { RecordedDevice } from "./recorded-device.js";
import { Simulation, type SimulationOptions } from "./simulation.js";

const DEVICE_SETTINGS = ["deviceCapacity", "joinRegions", "regions", "grain"] as const;

export function startSimulation(
  trace: Trace,
  settings: Settings,
  options: SimulationOptions & SettingChoices = {},
  mayFollow = false,
): Simulation {
  const clash = DEVICE_SETTINGS.find((name) => options.device && options[name] !== undefined);
  if (clash) throw badOption(`${clash} cannot be given with a device of your own`);
  const follows = mayFollow && knowsStart(trace, settings) && !options.device;
  // A file may say where its regions lay, and leave the addresses inside them to the replay.
  if (follows && !trace.hasAddresses && trace.recordedRegions.length > 0)
    return new Simulation(trace, settings, {
      ...options,
      device: new RecordedDevice(settings, trace, () => "unknown"),
    });
  return new Simulation(trace, settings, { ...options, followsRecording: follows && trace.hasAddresses });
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
