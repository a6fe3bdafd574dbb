import { sumOf } from "../../base/arrays.js";
import type { Source, SourceFile } from "../../formats/page-source.js";

export type PageSource = Source<Blob | string>;
type PageFile = SourceFile<Blob | string>;

export const NO_INPUTS: PageSource = { name: "", files: [] };
const SAMPLE_BYTES = 2 ** 16;

const inputOf = ({ folder, name }: PageFile): string => folder ?? name;

/** A workload, each file or paste, and each folder, in the order in which they were given. */
export function inputsOf({ name, files, workload }: PageSource): string[] {
  return [...new Set([...(workload ? [name] : []), ...files.map(inputOf)])];
}

/** Each new input gets a name of its own, as reruns write files of one name. */
export function withFiles(source: PageSource, files: readonly PageFile[]): PageSource {
  const taken = new Set(inputsOf(source));
  const names = new Map<string | PageFile, string>();
  const renamed = files.map((file) => {
    const [key, wanted] = [file.folder ?? file, inputOf(file)];
    let name = names.get(key) ?? wanted;
    for (let count = 2; !names.has(key) && taken.has(name); count++) name = `${wanted} (${count})`;
    taken.add(name);
    names.set(key, name);
    return { ...file, name: name + file.name.slice(wanted.length), folder: file.folder && name };
  });
  return { ...source, files: [...source.files, ...renamed] };
}

export function withoutInput(source: PageSource, input: string): PageSource {
  const files = source.files.filter((file) => inputOf(file) !== input);
  return { ...source, files, workload: input === source.name ? undefined : source.workload };
}

/**
 * The same for the same contents, whatever the files' names. After a dash comes their order, as links count items
 * by it. It reads only the two ends of each. What the page was written with counts only once it has been removed.
 */
export async function fingerprintOf(source: PageSource, embedded: PageSource): Promise<string> {
  const removed = inputsOf(embedded).filter((input) => !inputsOf(source).includes(input));
  const added = source.files.filter(({ isAdded }) => isAdded).map(({ bytes }) => bytes);
  const mixed = (hash: number, value: number): number => Math.imul(hash ^ value, 0x01000193) >>> 0;
  const hashes: number[] = [];
  for (const file of [...added, ...removed].map((content) => new Blob([content]))) {
    const ends = new Blob([file.slice(0, SAMPLE_BYTES), file.slice(-SAMPLE_BYTES)]);
    hashes.push(new Uint8Array(await ends.arrayBuffer()).reduce(mixed, file.size));
  }
  const parts = [sumOf(hashes, Number), ...(hashes.length > 1 ? [hashes.reduce(mixed, 0)] : [])];
  return parts.map((part) => part.toString(36)).join("-");
}

export const contentsIn = (fingerprint: string): string => fingerprint.split("-")[0];
