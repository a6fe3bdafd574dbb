import { SETTING_KEYS, TraceHeader } from "../../formats/rows/header.js";
import type { Settings } from "../../trace/trace.js";

/** Settings in a link, under the keys that the trace CSV gives them: `limit:16384,growth:true`. */
export function settingsText(settings: Partial<Settings>): string {
  return Object.entries(SETTING_KEYS)
    .flatMap(([name, [key]]) =>
      settings[name as keyof Settings] == null ? [] : `${key}:${settings[name as keyof Settings]}`,
    )
    .join(",");
}

/** Null if the text is damaged. */
export function settingsOfText(text: string): Partial<Settings> | null {
  const header = new TraceHeader();
  try {
    for (const [key, value = ""] of text.split(",").map((pair) => pair.split(":"))) header.set(key, value);
    return header.settings;
  } catch {
    return null;
  }
}
