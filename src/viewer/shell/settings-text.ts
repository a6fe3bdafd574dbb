import { SETTING_NAMES, SETTINGS, type Settings } from "../../families/settings.js";
import { TraceHeader } from "../../formats/rows/header.js";

/** Settings in a link, under the keys that the trace CSV gives them: `limit:16384,growth:true`. */
export function settingsText(settings: Partial<Settings>): string {
  return SETTING_NAMES.flatMap((name) =>
    settings[name] == null ? [] : `${SETTINGS[name].key}:${encodeURIComponent(settings[name])}`,
  ).join(",");
}

/** Null if the text is damaged. */
export function settingsOfText(text: string): Partial<Settings> | null {
  const header = new TraceHeader();
  try {
    for (const [key, value = ""] of text.split(",").map((pair) => pair.split(":")))
      header.set(key, decodeURIComponent(value));
    return header.settings;
  } catch {
    return null;
  }
}
