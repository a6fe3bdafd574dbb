import { plural } from "../../base/units.js";
import type { SourceFile } from "../../formats/page-source.js";
import { entriesOf, filesUnder } from "./folder-entries.js";
import { addInputs } from "./opening.js";

const MAX_FILES = 10_000;

export function openFiles(files: Iterable<File>): void {
  const all = Array.from(files, (file) => ({ name: file.name, bytes: file }));
  if (all.length > 0) addInputs(() => all);
}

/** A drop may hold folders. */
export async function openDrop({ items, files }: DataTransfer): Promise<void> {
  const loose = [...files];
  const entries = await entriesOf(items);
  if (entries.every((entry) => "file" in entry)) return openFiles(loose);
  const all: SourceFile<Blob>[] = [];
  for (const entry of entries) {
    for await (const [name, bytes] of filesUnder(entry, "")) {
      if (all.push({ name, bytes, folder: "file" in entry ? undefined : entry.name }) > MAX_FILES)
        throw new Error(`The page takes ${plural(MAX_FILES, "file")} at most.`);
    }
  }
  if (all.length === 0) throw new Error("The folder has no files.");
  addInputs(() => all);
}

export function openText(text: string): void {
  if (text.trim() === "") return;
  addInputs((earlier) => {
    const numbers = earlier.map((name) => Number(/^Paste (\d{1,9})$/.exec(name)?.[1] ?? 0));
    return [{ name: `Paste ${Math.max(0, ...numbers) + 1}`, bytes: new Blob([text]) }];
  });
}
