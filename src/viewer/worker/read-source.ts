import { groupBy } from "../../base/arrays.js";
import { located } from "../../base/errors.js";
import { type Folder, isRecordingFolder, readFolder } from "../../formats/folder.js";
import { unpackContents } from "../../formats/packed-contents.js";
import { checkPageLength, type Source, type SourceFile } from "../../formats/page-source.js";
import { readContents } from "../../formats/read.js";
import { gather, type NamedInput, named } from "../../library/input.js";
import { inMemory } from "../../model/edit.js";
import type { Evidence } from "../../questions/run/evidence.js";
import { workload } from "../../workloads/workloads.js";

/** Also gives the first of the inputs that come from the last `newFiles` files, which must bring something readable. */
export async function readSource(
  source: Source<Blob | string>,
  onProgress: (share: number) => void,
  newFiles = 0,
): Promise<{ evidence: Evidence; firstNew: number }> {
  const choices: string[] = [];
  const inputOf = (name: string, read: NamedInput["read"]): NamedInput => ({
    name,
    read: async (options) => {
      const contents = await read(options);
      choices.push(...(contents.choices ?? []));
      const remark = contents.remark && (inputs.length > 1 ? `${name}: ` : "") + contents.remark;
      return { ...contents, remark, traces: contents.traces.map(checkPageLength) };
    },
  });
  const readFile = <T>(
    { name, bytes }: SourceFile<Blob | string>,
    read: (blob: Blob) => Promise<T>,
  ): Promise<T> =>
    read(typeof bytes === "string" ? blobOf(bytes) : bytes).catch((error) =>
      Promise.reject(located(error, name)),
    );
  const fileInput = (file: SourceFile<Blob | string>): NamedInput =>
    inputOf(file.name, (options) =>
      readFile(file, (blob) =>
        file.isPacked
          ? unpackContents(blob, options)
          : readContents(piecesOf(blob, onProgress), { ...options, format: file.format }),
      ),
    );

  const groupInputs = (files: SourceFile<Blob | string>[]): NamedInput[] => {
    const name = files[0].folder;
    if (name === undefined) return files.map(fileInput);
    const paths = files.map((file) => file.name.slice(`${name}/`.length));
    if (!isRecordingFolder(paths))
      return files.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true })).map(fileInput);
    const folder: Folder = {
      name,
      paths,
      read: (path, reader) =>
        readFile(files[paths.indexOf(path)], (blob) => reader(piecesOf(blob, onProgress))),
    };
    return [inputOf(name, (options) => readFolder(folder, options))];
  };
  const made = source.workload
    ? [named(inMemory(checkPageLength(workload(source.name, source.workload))), source.name)]
    : [];
  const inputsOf = (files: SourceFile<Blob | string>[]): NamedInput[] => [
    ...made,
    ...[...groupBy(files, (file) => file.folder ?? file).values()].flatMap(groupInputs),
  ];
  const inputs = inputsOf(source.files);
  const firstNew = newFiles > 0 ? inputsOf(source.files.slice(0, -newFiles)).length : 0;
  const givenFiles = inputsOf(source.files.filter(({ isAdded }) => !isAdded)).length;
  const evidence = await gather(inputs, source.given ?? {}, { firstNew, givenFiles });
  evidence.remarks.push(...choices);
  return { evidence, firstNew };
}

async function* piecesOf(blob: Blob, onProgress: (share: number) => void): AsyncGenerator<Uint8Array> {
  let done = 0;
  for await (const piece of blob.stream()) {
    yield piece;
    done += piece.length;
    onProgress(done / blob.size);
  }
}

function blobOf(base64: string): Blob {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Blob([bytes]);
}
