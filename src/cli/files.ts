import {
  accessSync,
  constants,
  createReadStream,
  createWriteStream,
  fstatSync,
  lstatSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { chmod, rename, rm } from "node:fs/promises";
import { constants as system } from "node:os";
import { basename, dirname, join, resolve, sep } from "node:path";
import { pipeline } from "node:stream/promises";
import { getSystemErrorMap } from "node:util";
import { createGzip } from "node:zlib";
import { badInput, badOption, located } from "../base/errors.js";
import type { Bytes } from "../formats/byte-stream.js";
import type { Folder } from "../formats/folder.js";
import { withProgress } from "./progress.js";
import { asLines } from "./terminal.js";

export const STANDARD_STREAM = "-";
/** What the package's own files are relative to. */
export const PACKAGE = import.meta.resolve("bfc-sim/package.json");

const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const LARGE_FILE = 2 ** 21;

/** Every file that this run has read or written, so that none is written over. */
const usedFiles: Stats[] = [];

export function nameOf(path: string): string {
  return path === STANDARD_STREAM ? "standard input" : path;
}

export function checkOneStandardInput(paths: readonly string[]): void {
  if (paths.filter((path) => path === STANDARD_STREAM).length > 1)
    throw badOption("standard input can be read only once");
}

export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    throw fileError(error, path);
  }
}

export type OnPiece = (piece: Uint8Array) => void;

/** Streams a file to a reader. Whatever goes wrong is reported under the file's name. */
export async function readFrom<T>(
  path: string,
  read: (bytes: Bytes) => Promise<T>,
  onPiece?: OnPiece,
): Promise<T> {
  let stream: NodeJS.ReadStream | ReturnType<typeof createReadStream> | undefined;
  try {
    const stats = path === STANDARD_STREAM ? fstatSync(0) : statSync(path);
    usedFiles.push(stats);
    const source =
      path === STANDARD_STREAM ? process.stdin : createReadStream(path, { highWaterMark: 2 ** 20 });
    stream = source;
    return await withProgress("Reading", (progress) => {
      async function* counted(): AsyncGenerator<Uint8Array> {
        let done = 0;
        for await (const piece of source) {
          onPiece?.(piece);
          yield piece;
          done += piece.length;
          progress(done, stats.size);
        }
        // Dumps and profiles are decoded only once they are whole.
        if (done > LARGE_FILE) progress(done, done, true);
      }
      return read(counted());
    });
  } catch (error) {
    throw fileError(error, nameOf(path));
  } finally {
    stream?.destroy();
  }
}

export function folderAt(directory: string): Folder {
  return {
    name: directory,
    paths: pathsUnder(directory, ""),
    read: (path, reader) => readFrom(join(directory, path), reader),
  };
}

/** A folder inside that cannot be listed is taken for a file, which then cannot be read. */
function pathsUnder(top: string, inside: string): string[] {
  try {
    return readdirSync(join(top, inside), { withFileTypes: true }).flatMap((entry) => {
      const path = inside + entry.name;
      const target = entry.isSymbolicLink() ? statSync(join(top, path), { throwIfNoEntry: false }) : entry;
      if (target?.isDirectory()) return leadsBack(top, path) ? [] : pathsUnder(top, `${path}/`);
      // To read a named pipe is to wait for ever.
      return target === undefined || target.isFile() ? path : [];
    });
  } catch (error) {
    if (inside === "") throw fileError(error, top);
    return [inside];
  }
}

/** Whether a link leads to a folder that it lies in. */
function leadsBack(top: string, path: string): boolean {
  return `${realpathSync(dirname(join(top, path)))}${sep}`.startsWith(
    `${realpathSync(join(top, path))}${sep}`,
  );
}

/** A misspelt name is refused, where a damaged file among several is passed over. */
export function checkReadable(path: string): void {
  try {
    if (path !== STANDARD_STREAM) accessSync(path, constants.R_OK);
  } catch (error) {
    throw fileError(error, path);
  }
}

/** Refuses outputs that clash with each other or with an input, before any work is done for them. */
export function checkOutputs(...paths: (string | undefined)[]): void {
  const seen = new Set<string>();
  for (const path of paths.filter((given) => given !== undefined)) {
    const target = path === STANDARD_STREAM ? undefined : statOf(path);
    // Links give one file many names, and so does a redirection.
    const file = path === STANDARD_STREAM ? fstatSync(1) : target;
    const identity = file?.isFile()
      ? `${file.dev} ${file.ino}`
      : path === STANDARD_STREAM
        ? path
        : destinationOf(path);
    if (seen.has(identity))
      throw badOption(`two outputs cannot both go to ${path === STANDARD_STREAM ? "standard output" : path}`);
    seen.add(identity);
    if (!target?.isFile()) continue;
    if (usedFiles.some(({ dev, ino }) => dev === target.dev && ino === target.ino))
      throw badOption(`${path}: this is an input, and will not be written over`);
    if (!isWritable(path, target))
      throw badOption(`${path}: the file is read-only, and will not be written over`);
  }
}

/** Where a path leads once every link is followed, even if nothing is there yet. */
function destinationOf(path: string): string {
  try {
    if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink())
      return destinationOf(resolve(realpathSync(dirname(path)), readlinkSync(path)));
    return join(realpathSync(dirname(path)), basename(path));
  } catch {
    return resolve(path);
  }
}

/** A file is replaced by renaming, which its own permissions would not stop. The mode counts even for root. */
function isWritable(path: string, { mode }: Stats): boolean {
  try {
    accessSync(path, constants.W_OK);
    return (mode & 0o222) !== 0;
  } catch {
    return false;
  }
}

/** Writes a file whole or not at all, gzipped if its name ends in `.gz`. */
export async function writeTo(path: string, content: Uint8Array | Iterable<string>): Promise<void> {
  checkOutputs(path);
  const pieces = content instanceof Uint8Array ? [content] : started(content);
  if (path === STANDARD_STREAM)
    return pipeline(process.stdout.isTTY ? forTerminal(pieces) : pieces, process.stdout, { end: false });
  const write = (to: string, flags: string): Promise<void> =>
    path.endsWith(".gz")
      ? pipeline(pieces, createGzip(), createWriteStream(to, { flags }))
      : pipeline(pieces, createWriteStream(to, { flags }));
  try {
    const existing = statOf(path);
    // A device or a named pipe must be written to, not replaced.
    if (existing && !existing.isFile()) return await write(path, "w");
    await viaDraft(destinationOf(path), existing?.mode, (draft) => write(draft, "r+"));
  } catch (error) {
    throw fileError(error, path);
  }
}

/** A writer may go over a whole trace before its first piece. A signal would have to wait for that, once there is a draft to remove. */
function started(pieces: Iterable<string>): Iterable<string> {
  const rest = pieces[Symbol.iterator]();
  const first = rest.next();
  return (function* () {
    for (let piece = first; !piece.done; piece = rest.next()) yield piece.value;
  })();
}

function* forTerminal(pieces: Iterable<string | Uint8Array>): Generator<string> {
  for (const piece of pieces)
    yield asLines(typeof piece === "string" ? piece : new TextDecoder().decode(piece));
}

async function viaDraft(
  target: string,
  mode: number | undefined,
  write: (draft: string) => Promise<void>,
): Promise<void> {
  const draft = `${target}.${process.pid}.partial`;
  const onSignal = (signal: NodeJS.Signals): void => {
    rmSync(draft, { force: true });
    process.exit(128 + system.signals[signal]);
  };
  for (const signal of ENDING_SIGNALS) process.once(signal, onSignal);
  try {
    // The stream then only opens it, and so cannot make it again after a signal has removed it.
    writeFileSync(draft, "", { mode });
    await write(draft);
    // The umask has narrowed the mode of the file that this one replaces.
    if (mode !== undefined) await chmod(draft, mode);
    await rename(draft, target);
  } finally {
    for (const signal of ENDING_SIGNALS) process.off(signal, onSignal);
    await rm(draft, { force: true });
  }
}

export function fileError(error: unknown, name: string): unknown {
  const reason = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1];
  return located(reason ? badInput(reason) : error, name);
}
