import type { SettingName, Settings } from "../families/settings.js";
import type { ModeName, Preset, WayName } from "../families/types.js";
import type { KnownCard } from "./card.js";
import type { Cause } from "./cause.js";
import { FRAMEWORK_NAMES, FRAMEWORKS, type Framework, type Recorder } from "./recorder.js";
import type { Prober, Replayer, StartOptions } from "./replayer.js";
import type { Snapshot } from "./snapshot.js";
import type { Trace, TraceFacts } from "./trace.js";

/** Where a setting came from. A `flag` is an option to the library. `assumed` is a guess about a recording. */
export type SettingSource = "flag" | "preset" | "file" | "assumed" | "default";
export type SettingSources = Record<SettingName, SettingSource>;

/** Settings to use in place of a trace's own. One given by name wins over the preset. */
export interface SettingChoices extends Partial<Settings> {
  preset?: Preset;
  framework?: Framework;
}

export interface ResolvedSettings {
  settings: Settings;
  sources: SettingSources;
  /** The same, less any guess that holds only at the recorded limit. Searches vary these. */
  searched: Settings;
  /** Whether the choices contradict the recording. Filling in what it leaves open does not. */
  isWhatIf: boolean;
  /** Why the user could not really run with these choices, if that is so. */
  unsettable?: string | null;
}

/** How to get some settings: lines to paste for each framework, empty where the user's target cannot. */
export interface Recipe extends Record<Framework, string[]> {
  /** What to know before pasting them, or why there are none. */
  notes: string[];
  /** Those of the notes that ask the user to do something. */
  cautions: string[];
}

/** A way to run that a user can choose, such as with growth. Its limit must hold for each of its modes. */
export interface Way {
  name: WayName;
  title: string;
  changes: Partial<Settings>;
  /** The forms that it may take on a real device, which no setting decides. */
  modes: { name: ModeName; title: string; changes: Partial<Settings> }[];
  /** `asked` for by a flag or a preset; the `only` one that suits the target; `open` to choice; or `closed` to it. */
  standing: "asked" | "only" | "open" | "closed";
  /** For a way that is known to lose to another: how far above its last failure a search looks for more, as a factor. */
  reach?: number;
  /** A limit in words, such as "125 MiB preallocated". */
  phrase(limit: string): string;
  note: { text: string; isCaution: boolean } | null;
}

/** What the page's what-if shows, given the user's changes so far. */
export interface WhatIfForm {
  /** What is in force, once whatever cannot go with the changes has given way. */
  settings: Settings;
  controls: SettingName[];
  /** All the user's changes, once one more control has been used. What gave way is not among them, so it comes back. */
  changed(more: Partial<Settings>): Partial<Settings>;
  /** What a search for the limit holds fixed. */
  searchChoices: SettingChoices;
}

/** What a family's users call the parts of its memory. */
export type Terms = Record<"inUse" | "pool" | "chunk" | "region", string>;

/** One kind of allocator. Shared code asks it, and knows none of its rules. */
export interface Family {
  /** What a request is rounded up to. */
  grain: number;
  terms: Terms;
  /** Whether it files its free chunks in the bins that a `MemoryDump` lists. */
  hasBins: boolean;
  /** Whether a pool at one moment tells what would become of any request, under any limit. */
  canSuppose: boolean;
  targetOf(recorder: Recorder): { isHost: boolean; usualLimit: number };
  resolve(trace: TraceFacts, choices: SettingChoices): ResolvedSettings;
  /** A mix that was put together for the user, in which whatever clashes has given way. */
  reconcile(settings: Settings): Settings;
  /** Whether two mixes give one run. */
  isSameRun(a: Settings, b: Settings): boolean;
  /** The settings that matter to a run, in a line. */
  describe(settings: Partial<Settings>, sources: SettingSources | null): string;
  /** Whether the limit stands for the card's memory, and not for a setting. */
  isLimitTheCard(settings: Settings): boolean;
  whatIf(settings: Settings, changes: Partial<Settings>): WhatIfForm;
  /** A recording, with the settings and the first state that its addresses show. */
  infer(trace: Trace): Trace;
  /** With `mayFollow`, on the recording's own regions if it can. */
  start(trace: Trace, settings: Settings, options?: StartOptions, mayFollow?: boolean): Replayer;
  prober(trace: Trace, settings: Settings): Prober;
  ways(trace: Trace, choices: SettingChoices): Way[];
  /** The forms that some settings may take on a real device. An answer must hold for all. */
  variants(settings: Settings): Settings[];
  /** The most convenient changes that `work`, and need no more memory. */
  remedies(
    settings: Settings,
    work: (changes: Partial<Settings>) => boolean,
  ): { changes: Partial<Settings>; summary: string }[];
  /** The card that a limit must stay within; empty for host memory. */
  cardOf(trace: TraceFacts, choices: SettingChoices): KnownCard;
  recipe(trace: TraceFacts, choices: SettingChoices, changes: Partial<Settings>): Recipe;
  /** Where other settings were simulated, it leaves out the tips that only guess at them. */
  explain(snapshot: Snapshot, choices: SettingChoices, isSimulated: boolean): Cause;
}

/** Each framework's lines, under a comment that names it. */
export function blocksOf(recipe: Recipe): string[][] {
  return FRAMEWORKS.filter((name) => recipe[name].length > 0).map((name) => [
    `# ${FRAMEWORK_NAMES[name]}`,
    ...recipe[name],
  ]);
}

export function hasLines(recipe: Recipe): boolean {
  return blocksOf(recipe).length > 0;
}
