import { type Command, InvalidArgumentError, Option } from "commander";
import { DIRECTIONS } from "../allocator/device.js";
import { FRAMEWORK_NAMES } from "../analysis/advice.js";
import { messageOf } from "../base/errors.js";
import { parseSize } from "../base/units.js";
import { PRESET_NAMES, type Preset, type SettingChoices } from "../replay/settings.js";
import type { Settings } from "../trace/trace.js";

export function sizeFlag(text: string): number {
  try {
    return parseSize(text);
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`);
  }
}

export function countFlag(text: string): number {
  const count = /^\d+(\.\d+(?=e))?(e\+?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
  if (Number.isSafeInteger(count)) return count;
  throw new InvalidArgumentError("Give a whole number, such as 5000 or 1e6.");
}

export function fractionFlag(text: string): number {
  const fraction = text.trim() === "" ? Number.NaN : Number(text);
  if (fraction >= 0 && fraction <= 1) return fraction;
  throw new InvalidArgumentError("Give a number from 0 to 1, such as 0.01.");
}

/** Catches `--dump --json`, which would write a file of that name. */
export function pathFlag(text: string): string {
  if (text !== "" && !/^--?[a-z]/i.test(text)) return text;
  throw new InvalidArgumentError("Give a file name.");
}

export function frameworkOption(): Option {
  return new Option("--framework <name>", "whose settings to advise").choices(Object.keys(FRAMEWORK_NAMES));
}

export interface SettingFlags {
  limit?: number;
  growth?: boolean;
  gc?: boolean;
  fragmentationFraction?: number;
  timingCounter?: boolean;
  deviceCapacity?: number;
  joinRegions?: boolean;
  regions?: Settings["regions"];
  preset?: Preset;
}

function settingOptions(): Option[] {
  return [
    new Option("--limit <size>", "the most bytes in the pool, such as 16GiB").argParser(sizeFlag),
    new Option("--growth", "start small, and add regions as needed"),
    new Option("--no-growth", "take the whole limit at once"),
    new Option("--gc", "give empty regions back as a last resort"),
    new Option("--no-gc", "keep every region"),
    new Option("--fragmentation-fraction <f>", "the share of the limit that one chunk may waste").argParser(
      fractionFlag,
    ),
    new Option("--timing-counter", "stamp frees, and delay their merging"),
    new Option("--no-timing-counter", "merge frees at once"),
    new Option("--device-capacity <size>", "the most that the device will give").argParser(sizeFlag),
    new Option("--join-regions", "join regions that touch"),
    new Option("--no-join-regions", "keep regions apart"),
    new Option("--regions <direction>", "where later regions lie").choices(DIRECTIONS),
    new Option("--preset <name>", "a framework's settings").choices(PRESET_NAMES),
  ];
}

/** Adds the allocator's settings, less those that the command varies for itself. */
export function addSettingFlags(command: Command, except: (keyof SettingFlags)[] = []): Command {
  for (const option of settingOptions()) {
    if (except.includes(option.attributeName() as keyof SettingFlags)) continue;
    command.addOption(
      option.helpGroup("Settings (from a flag, else the preset, else the file, else tf-gpu at 16GiB):"),
    );
  }
  return command;
}

export function settingChoices(flags: SettingFlags): SettingChoices {
  const { limit, fragmentationFraction, timingCounter, deviceCapacity, joinRegions, regions, preset } = flags;
  return {
    limit,
    allowGrowth: flags.growth,
    garbageCollection: flags.gc,
    fragmentationFraction,
    timingCounter,
    deviceCapacity,
    joinRegions,
    regions,
    preset,
  };
}

export function withExamples(command: Command, ...examples: string[]): Command {
  const title = examples.length === 1 ? "Example" : "Examples";
  return command.addHelpText(
    "after",
    `\n${title}:\n${examples.map((line) => `  bfc-sim ${line}`).join("\n")}`,
  );
}
