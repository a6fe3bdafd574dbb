import { type Command, InvalidArgumentError, Option } from "commander";
import { badOption, messageOf } from "../base/errors.js";
import { parseSize } from "../base/units.js";
import { PRESET_NAMES } from "../families/families.js";
import { CHOICE_NAMES, SETTING_NAMES, SETTINGS, type SettingName } from "../families/settings.js";
import type { SettingChoices } from "../model/family.js";
import { FRAMEWORKS } from "../model/recorder.js";
import type { Until } from "../questions/holders/demand.js";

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

export function untilFlag(text: string): Until {
  if (text.toLowerCase() === "peak") return "peak";
  try {
    return countFlag(text);
  } catch {
    throw new InvalidArgumentError("Give a whole number, such as 5000 or 1e6, or peak.");
  }
}

export function fractionFlag(text: string): number {
  const fraction = text.trim() === "" ? Number.NaN : Number(text);
  if (fraction >= 0 && fraction <= 1) return fraction;
  throw new InvalidArgumentError("Give a number from 0 to 1, such as 0.01.");
}

/** A seed is any text, so a list of them would pass for one. */
export function seedFlag(text: string, earlier?: string): string {
  if (!/,|\d(?:\.\.|:)\d/.test(text) && (earlier ?? text) === text) return text;
  throw new InvalidArgumentError("Give one seed. For several, run the command once for each.");
}

/** Catches `--dump --json`, which would write a file of that name. */
export function pathFlag(text: string): string {
  if (text !== "" && !/^--?[a-z]/i.test(text)) return text;
  throw new InvalidArgumentError("Give a file name.");
}

/** Commander's values for the settings' flags. `settingChoices` reads them. */
export type SettingFlags = Pick<SettingChoices, "preset" | "framework">;

export function optionsOf(name: SettingName): Option[] {
  const setting = SETTINGS[name];
  const flag = setting.key.replaceAll("_", "-");
  switch (setting.kind) {
    case "size":
      return [new Option(`--${flag} <size>`, setting.help).argParser(sizeFlag)];
    case "fraction":
      return [new Option(`--${flag} <f>`, setting.help).argParser(fractionFlag)];
    case "text":
      return [new Option(`--${flag} <${setting.noun}>`, setting.help)];
    case "switch":
      return [new Option(`--${flag}`, setting.help), new Option(`--no-${flag}`, setting.helpWhenOff)];
    case "choice":
      return [new Option(`--${flag} <${setting.noun}>`, setting.help).choices(setting.choices)];
  }
}

/** Adds the allocator's settings, less those that the command varies for itself. */
export function addSettingFlags(command: Command, except: readonly SettingName[] = []): Command {
  const options = [
    ...SETTING_NAMES.filter((name) => !except.includes(name)).flatMap(optionsOf),
    new Option("--preset <name>", "what you run, and its settings").choices(PRESET_NAMES),
    new Option("--framework <name>", "what you run, where the file does not show").choices(FRAMEWORKS),
  ];
  const group = "Settings (from a flag, else the preset, else the file, else tf-gpu at 16GiB):";
  for (const option of options) command.addOption(option.helpGroup(group));
  return command;
}

/** The choices that were given, under their names in the library. */
export function settingChoices(flags: SettingFlags): SettingChoices {
  const values = new Map(Object.entries(flags));
  const attributeOf = (name: string): string =>
    name in SETTINGS ? optionsOf(name as SettingName)[0].attributeName() : name;
  return Object.fromEntries(
    CHOICE_NAMES.map((name) => [name, values.get(attributeOf(name))]).filter(
      ([, value]) => value !== undefined,
    ),
  );
}

/** Refuses the first of these flags that the user gave, since it would have no effect. */
export function refuseFlags(command: Command, isUnused: (option: Option) => boolean, why: string): void {
  const isGiven = (option: Option): boolean =>
    command.getOptionValueSource(option.attributeName()) === "cli" &&
    option.negate === (command.getOptionValue(option.attributeName()) === false);
  const unused = command.options.find((option) => isGiven(option) && isUnused(option));
  if (unused) throw badOption(`${unused.long} ${why}`);
}

/** Tells the options that `addSettingFlags` and its like put under a heading of `--help`. */
export function isInGroup(option: Option, heading: string): boolean {
  return option.helpGroupHeading?.startsWith(heading) ?? false;
}

export function withExamples(command: Command, ...examples: string[]): Command {
  const title = examples.length === 1 ? "Example" : "Examples";
  return command.addHelpText(
    "after",
    `\n${title}:\n${examples.map((line) => `  bfc-sim ${line}`).join("\n")}`,
  );
}
