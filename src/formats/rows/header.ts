import { DIRECTIONS } from "../../allocator/device.js";
import { badInput, quote } from "../../base/errors.js";
import type { RecordedRegion, Settings } from "../../trace/trace.js";
import { countCell, decimalCell, flagCell, normalName, sizeCell } from "./cells.js";

export const FORMAT_VERSION = 1;

type SettingKeys = {
  [Name in keyof Settings]: [key: string, parse: (text: string, key: string) => Settings[Name]];
};

const size = (text: string): number => sizeCell(text, true);
const flag = (text: string, key: string): boolean => flagCell(key, text);

/** Each setting's key in a file, which is also its flag's name. */
export const SETTING_KEYS: SettingKeys = {
  limit: ["limit", size],
  allowGrowth: ["growth", flag],
  garbageCollection: ["gc", flag],
  fragmentationFraction: ["fragmentation_fraction", fractionCell],
  timingCounter: ["timing_counter", flag],
  deviceCapacity: ["device_capacity", size],
  joinRegions: ["join_regions", flag],
  regions: ["regions", directionCell],
};

/** The `key=value` facts at the top of a trace CSV, or on the first line of JSON Lines. */
export class TraceHeader {
  allocator: string | null = null;
  readonly settings: Partial<Settings> = {};
  readonly assumedSettings: Partial<Settings> = {};
  readonly regions: RecordedRegion[] = [];
  readonly notes: string[] = [];
  omitsFailures = false;
  /** Null unless the trace starts in mid-run. */
  unknownBytesAtStart: number | null = null;

  set(rawKey: string, value: string, mayBeRemark = false): void {
    const key = normalName(rawKey);
    const bareKey = key.replace(/^assumed_/, "");
    // The library's spelling of a setting works too: allowGrowth, or allow_growth.
    const setting = Object.entries(SETTING_KEYS).find(
      ([name, [fileKey]]) => fileKey === bareKey || name.toLowerCase() === bareKey.replaceAll("_", ""),
    );
    if (setting) {
      const [name, [, parse]] = setting;
      Object.assign(key === bareKey ? this.settings : this.assumedSettings, { [name]: parse(value, key) });
    } else if (key === "version" && !mayBeRemark) {
      checkVersion(countCell(key, value));
    } else if (key === "allocator") {
      this.allocator = value;
    } else if (key === "region" && !mayBeRemark) {
      const [address, bytes = ""] = value.split(" ");
      this.regions.push({ address: countCell(key, address), size: countCell(key, bytes) });
    } else if (key === "omits_failures") {
      this.omitsFailures = flagCell(key, value);
    } else if (key === "unknown_bytes_at_start") {
      this.unknownBytesAtStart = size(value);
    } else if (key === "note") {
      this.notes.push(value);
    } else if (!mayBeRemark) {
      this.notes.push(`The file's setting ${quote(rawKey)} is unknown, and was ignored.`);
    }
  }
}

function checkVersion(version: number): void {
  if (version > FORMAT_VERSION) throw badInput(`format version ${version} needs a newer bfc-sim`);
}

function fractionCell(text: string, key: string): number {
  const fraction = decimalCell(text);
  if (!(fraction >= 0 && fraction <= 1)) throw badInput(`${key} ${quote(text)} is not a number from 0 to 1`);
  return fraction;
}

function directionCell(text: string, key: string): Settings["regions"] {
  const direction = DIRECTIONS.find((name) => name === text.toLowerCase());
  if (!direction) throw badInput(`${key} ${quote(text)} is neither up nor down`);
  return direction;
}
