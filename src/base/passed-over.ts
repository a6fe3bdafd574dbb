import { groupBy } from "./arrays.js";
import { BfcError } from "./errors.js";
import { formatCount } from "./units.js";

/** One of a run's files that was not read, while the rest were. */
export interface PassedOver {
  file: string;
  reason: string;
}

const FILES_NAMED = 20;

/** Reads one file of several. If the fault is in the file, it joins the list, and the result is null. */
export async function passingOver<T>(
  file: string,
  list: PassedOver[],
  read: () => Promise<T>,
  onError?: (error: BfcError) => void,
): Promise<T | null> {
  try {
    return await read();
  } catch (error) {
    if (!(error instanceof BfcError) || error.code === "invalid-option") throw error;
    onError?.(error);
    // A message's first sentence has the cause, after the file's name.
    list.push({ file, reason: (error.message.split(`${file}: `).at(-1) ?? "").split(". ")[0] });
    return null;
  }
}

export function passedOverTexts(list: readonly PassedOver[] = []): string[] {
  return Array.from(
    groupBy(list, ({ reason }) => reason),
    ([reason, files]) => {
      const names = files.slice(0, FILES_NAMED).map(({ file }) => file);
      const rest = files.length > FILES_NAMED ? ` and ${formatCount(files.length - FILES_NAMED)} more` : "";
      return `Passed over ${names.join(", ")}${rest}: ${reason}.`;
    },
  );
}
