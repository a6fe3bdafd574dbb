import { badInput, messageOf, quote } from "../../base/errors.js";
import { SETTING_NAMES, SETTINGS, type SettingName, type Settings } from "../../families/settings.js";
import type { Card } from "../../model/card.js";
import { FRAMEWORKS, type Framework } from "../../model/recorder.js";
import type { SettingKind } from "../../model/setting.js";
import type { Region, TraceFacts } from "../../model/trace.js";
import { countCell, decimalCell, flagCell, normalName, sizeCell } from "./cells.js";
import { isProgramKey, ProgramLines } from "./program-lines.js";

export const FORMAT_VERSION = 1;

type StartFigure = "earlierPeak" | "poolBytes" | "largestFreeChunk";
/** The keys of the figures that a mid-run start may have. */
export const START_KEYS = new Map<string, StartFigure>([
  ["peak_before_start", "earlierPeak"],
  ["pool_at_start", "poolBytes"],
  ["largest_free_at_start", "largestFreeChunk"],
]);

export const CARD_KEYS = new Map<string, keyof Card>([
  ["card_bytes", "deviceBytes"],
  ["card_free_for_pool", "freeForPool"],
  ["card_capability", "capability"],
]);

/** The `key=value` facts at the top of a trace CSV, or on the first line of JSON Lines. */
export class TraceHeader {
  allocator: string | null = null;
  framework: Framework | null = null;
  readonly settings: Partial<Settings> = {};
  readonly assumedSettings: Partial<Settings> = {};
  release: string | undefined;
  readonly card: Card = {};
  readonly programLines = new ProgramLines();
  readonly recordedRegions: Region[] = [];
  readonly notes: string[] = [];
  omitsFailures = false;
  readonly ending: Pick<TraceFacts, "cutShort" | "endsBeforeFailure" | "caughtFailures"> = {};
  hasUnknownKeys = false;
  /** Null unless the trace starts in mid-run. */
  unknownBytesAtStart: number | null = null;
  readonly startFigures: Partial<Record<StartFigure, number>> = {};

  set(rawKey: string, value: string, mayBeRemark = false): void {
    const key = normalName(rawKey);
    const bareKey = key.replace(/^assumed_/, "");
    // The library's spelling of a setting works too: allowGrowth, or allow_growth.
    const name = SETTING_NAMES.find(
      (each) => SETTINGS[each].key === bareKey || each.toLowerCase() === bareKey.replaceAll("_", ""),
    );
    if (name) {
      Object.assign(key === bareKey ? this.settings : this.assumedSettings, {
        [name]: settingCell(SETTINGS[name], key, value),
      });
    } else if (key === "version" && !mayBeRemark) {
      checkVersion(countCell(key, value));
    } else if (key === "allocator") {
      this.allocator = value;
    } else if (key === "region" && !mayBeRemark) {
      this.recordedRegions.push(regionCell(value));
    } else if (key === "omits_failures") {
      this.omitsFailures = flagCell(key, value);
    } else if (key === "cut_short") {
      Object.assign(this.ending, { cutShort: value });
    } else if (key === "caught_failures") {
      Object.assign(this.ending, { caughtFailures: countCell(key, value) });
    } else if (key === "ends_before_failure") {
      Object.assign(this.ending, { endsBeforeFailure: flagCell(key, value) });
    } else if (key === "unknown_bytes_at_start") {
      this.unknownBytesAtStart = sizeCell(value, true);
    } else if (START_KEYS.has(key)) {
      this.startFigures[START_KEYS.get(key) as StartFigure] = sizeCell(value, true);
    } else if (isProgramKey(key) && value.startsWith("[")) {
      this.programLines.add(key, value);
    } else if (CARD_KEYS.has(key)) {
      this.card[CARD_KEYS.get(key) as keyof Card] = sizeCell(value, true);
    } else if (key === "release" && !mayBeRemark) {
      this.release = value;
    } else if (key === "framework" && FRAMEWORKS.includes(value.toLowerCase() as Framework)) {
      this.framework = value.toLowerCase() as Framework;
    } else if (key === "note") {
      this.notes.push(value);
    } else if (!mayBeRemark) {
      this.hasUnknownKeys = true;
      this.notes.push(`The file's setting ${quote(rawKey)} is unknown, and was ignored.`);
    }
  }
}

/** An address and a size. A segment of PyTorch's adds its class, stream and pool, and whether it is expandable. */
function regionCell(text: string): Region {
  const [address, size = "", kind, stream = "0", pool = "0", expandable] = text.split(" ");
  const count = (cell: string): number => countCell("region", cell);
  const use = kind && {
    isSmall: kind === "small",
    isExpandable: expandable === "expandable",
    stream: count(stream),
    pool: count(pool),
  };
  return { address: count(address), size: count(size), ...(use && { use }) };
}

function checkVersion(version: number): void {
  if (version > FORMAT_VERSION) throw badInput(`format version ${version} needs a newer bfc-sim`);
}

function fractionCell(text: string, key: string): number {
  const fraction = decimalCell(text);
  if (!(fraction >= 0 && fraction <= 1)) throw badInput(`${key} ${quote(text)} is not a number from 0 to 1`);
  return fraction;
}

function settingCell(setting: SettingKind, key: string, text: string): Settings[SettingName] | string {
  switch (setting.kind) {
    case "size":
      return sizeCell(text, true);
    case "fraction":
      return fractionCell(text, key);
    case "text":
      try {
        setting.check(text);
      } catch (error) {
        throw badInput(messageOf(error));
      }
      return text;
    case "switch":
      return flagCell(key, text);
    case "choice":
      if (setting.choices.includes(text.toLowerCase())) return text.toLowerCase();
      throw badInput(`${key} ${quote(text)} is neither ${setting.choices.join(" nor ")}`);
  }
}
