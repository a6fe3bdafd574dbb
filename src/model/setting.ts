/** The kind of value that a setting takes. The check, the flag and the CSV's reader each follow from it. */
export type SettingKind =
  | { kind: "size" | "fraction" }
  | { kind: "text"; noun: string; example: string; check(text: string): void }
  | { kind: "switch"; helpWhenOff: string }
  | { kind: "choice"; noun: string; choices: readonly string[] };

export type Setting<Value> = SettingKind & {
  /** Its key in a trace file and in a link. With dashes for underscores, it is the flag. */
  key: string;
  initial: Value;
  /** For a control or a column. */
  label?: string;
  help: string;
  /** Whether `sweep` varies it, or only shows it in its rows. */
  inSweep?: "varied" | "shown";
  /** Whether files and sentences leave it out while it has its initial value. */
  isQuiet?: true;
  /** The setting and a value in a few words, such as "growth on". */
  phrase(value: Value): string;
};
