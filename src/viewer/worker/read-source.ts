import { groupBy } from "../../base/arrays.js";
import { located } from "../../base/errors.js";
import { openInput } from "../../formats/byte-stream.js";
import { type Folder, isRecordingFolder, readFolder } from "../../formats/folder.js";
import { log } from "../../formats/log/log.js";
import { unpackContents } from "../../formats/packed-contents.js";
import { checkPageLength, type Source, type SourceFile } from "../../formats/page-source.js";
import { formatOf, readContents } from "../../formats/read.js";
import { gather, type NamedInput, named } from "../../library/input.js";
import { inMemory } from "../../model/edit.js";
import type { Evidence } from "../../questions/run/evidence.js";
import { workload } from "../../workloads/workloads.js";

export async function readSource(
  source: Source<Blob | string>,
  onProgress: (share: number) => void,
): Promise<Evidence> {
  const allFiles = await withPastedLogsJoined(source.files);
  const choices: string[] = [];
  const inputOf = (name: string, read: NamedInput["read"]): NamedInput => ({
    name,
    read: async (options) => {
      const contents = await read(options);
      choices.push(...(contents.choices ?? []));
      return { ...contents, traces: contents.traces.map(checkPageLength) };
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

  const inputs = [...groupBy(allFiles, (file) => file.folder)].flatMap(([name, files]) => {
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
    return inputOf(name, (options) => readFolder(folder, options));
  });
  if (source.workload) {
    const trace = inMemory(checkPageLength(workload(source.name, source.workload)));
    inputs.push(named(trace, source.name));
  }
  const evidence = await gather(inputs, source.given ?? {});
  evidence.remarks.push(...choices);
  return evidence;
}

/** An error and its report are often pasted apart, and are one log. A pasted trace or dump is a file of its own. */
async function withPastedLogsJoined(
  files: SourceFile<Blob | string>[],
): Promise<SourceFile<Blob | string>[]> {
  const logs: typeof files = [];
  for (const file of files.filter(({ isPasted }) => isPasted)) {
    const { head } = await openInput((file.bytes as Blob).stream());
    if (formatOf(head) === log) logs.push(file);
  }
  if (logs.length < 2) return files;
  const whole = { ...logs[0], bytes: new Blob(logs.flatMap(({ bytes }) => [bytes, "\n"])) };
  return [...files.filter((file) => !logs.includes(file)), whole];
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
