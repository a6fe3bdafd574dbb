import { requestsFor } from "../../allocator/torch/sizes.js";
import { minus, plus, type Range } from "../../base/range.js";
import type { CacheClues, Clues } from "../../model/clues.js";
import { isUsersFile, opName, sourceOf } from "../../model/origin.js";
import type { ExceptionFacts } from "./message-details.js";
import { detached, type Found } from "./scanner.js";

// PyTorch's message is one long line, which terminals and loggers break anywhere. So it is read without its white space.
const BREAK = String.raw`(?:[\s│]|\\n){0,200}`;
const SPACE = /[\s│*`]+|\\{1,8}[nrt]/g;
const SIZE = String.raw`\d{1,20}(?:\.\d{1,2})?(?:bytes|[KMG]iB)`;
const RECORDER = { family: "torch", framework: "pytorch" } as const;
const FRAME = /File \\?"([^"\r\n]{1,500}?)\\?", line (\d{1,9}), in (\S{1,100})/g;
const PROCESS = new RegExp(`(?:Process(\\d{1,12})|thisprocess)has(${SIZE})`, "g");
/** Where the driver does not know a process's memory, it says 2^64 bytes. */
const NOT_KNOWN = 2 ** 60;

const anyBreaks = (words: string): string => [...words.replaceAll(" ", "")].join(BREAK);

export const CACHE_ERROR = anyBreaks("Tried to allocate");
export const ASYNC_ERROR = anyBreaks("would exceed allowed memory");

/** The sizes that print as this text. PyTorch rounds to two decimals. */
function sizeRange(text: string): Range {
  const unit = text.endsWith("bytes") ? 1 : 1024 ** ("KMG".indexOf(text.at(-3) ?? "") + 1);
  const [value, error] = [Number.parseFloat(text), unit === 1 ? 0 : text.includes(".") ? 0.005 : 0.5];
  return [Math.max(0, Math.ceil((value - error) * unit)), Math.floor((value + error) * unit)];
}

/** The rest of a message, less white space and whatever a logger put before each of its lines. */
function restOf(found: Found): string {
  const [start] = found.earlier().match(/[^\r\n]{0,300}$/) ?? [""];
  const prefix = start.slice(0, Math.max(0, start.search(/[\w.]{0,40}Error:|(?:CUDA|HIP) out of/)));
  const shapeOf = (text: string): string => text.replace(/\d/g, "0");
  const [first, ...later] = found.after().split(/[\r\n]/);
  const bare = later.map((line) =>
    shapeOf(line.slice(0, prefix.length)) === shapeOf(prefix) ? line.slice(prefix.length) : line,
  );
  return [first, ...bare]
    .join("")
    .replace(SPACE, "")
    .split(/Triedtoallocate|Seedocumentation|Traceback/)[0];
}

/** The first size that one of some wordings gives, where `%` stands for it. */
function sizeIn(text: string, ...wordings: string[]): Range | undefined {
  const found = wordings.map((words) => new RegExp(words.replace("%", `(${SIZE})`)).exec(text)?.[1]);
  const size = found.find(Boolean);
  return size === undefined ? undefined : sizeRange(size);
}

/** The last line of the user's own in the traceback that leads to the message. */
function opBefore(found: Found): string | null {
  const traceback =
    found
      .earlier()
      .split(/Traceback|Tried to allocate/)
      .at(-1) ?? "";
  const own = [...traceback.matchAll(FRAME)].findLast(([, file]) => isUsersFile(file));
  return own ? detached(opName(own[3].replaceAll("/", " "), sourceOf(own[1], Number(own[2])))) : null;
}

/** The caching allocator's error, in any release's wording. Null if the words are not PyTorch's for a CUDA or HIP device. */
export function cacheError(found: Found): ExceptionFacts | null {
  const [before, text] = [found.earlier().slice(-400).replace(SPACE, ""), restOf(found)];
  const kind = /(CUDA|HIP|[A-Z]PU)outofmemory\.?$/.exec(before)?.[1];
  const total = sizeIn(text, "capaci?tyof%", ";%totalcapacity");
  const segment = text.startsWith("morethan1EB") ? ([2 ** 60, 2 ** 60] as const) : sizeIn(text, "^%");
  if (!segment || (kind ? kind.endsWith("PU") : !total)) return null;
  const allocated = sizeIn(text, "%isallocatedbyPyTorch", ";%alreadyallocated");
  const reservedInAll = sizeIn(text, ";%reservedintotal");
  const idle = sizeIn(text, "%isreservedbyPyTorch", ";%cached");
  // Whatever the message says, these are the free bytes of private pools.
  const privateIdle = sizeIn(text, "with%allocatedinprivatepools") ?? [0, 0];
  const [, variable, setting] =
    /(PYTORCH_(?:CUDA_|HIP_)?ALLOC_CONF)?=?(expandable_segments|max_split_size_mb)/.exec(text) ?? [];
  const cache: CacheClues = {
    segment,
    total,
    free: sizeIn(text, "ofwhich%isfree", ";%free"),
    cap: sizeIn(text, "%allowed"),
    idle: idle ? plus(idle, privateIdle) : reservedInAll && allocated && minus(reservedInAll, allocated),
    privateIdle,
    processes: Array.from(text.matchAll(PROCESS), ([, id, size]) => ({
      id: id === undefined ? null : Number(id),
      bytes: sizeRange(size),
    })).filter(({ bytes }) => bytes[0] < NOT_KNOWN),
    release: /cached\)/.test(text) ? "oldest" : text.includes("totalcapacity;") ? "old" : "recent",
    variable: detached(variable ?? (kind === "HIP" ? "PYTORCH_HIP_ALLOC_CONF" : "PYTORCH_CUDA_ALLOC_CONF")),
    advised: setting && detached(setting),
  };
  const device = /^[^G]{0,20}(?:GiB)?[.(]GPU(\d{1,4})[;h]/.exec(text)?.[1];
  return {
    ...RECORDER,
    allocator: device === undefined ? null : `cuda:${device}`,
    request: requestsFor(segment),
    op: opBefore(found),
    rounded: {
      limit: total,
      bytesInUse: allocated && minus(allocated, privateIdle),
      poolBytes: reservedInAll ?? (allocated && idle && plus(allocated, idle)),
    },
    clues: { cache },
  };
}

/** The error of the backend cudaMallocAsync. */
export function asyncError(found: Found): ExceptionFacts {
  const text = restOf(found);
  const [total, free] = [sizeIn(text, "Devicelimit:%"), sizeIn(text, "toCUDA\\):%")];
  const clues: Clues = { otherAllocator: "cuda-async", deviceBytes: total?.[1], freeAtFailure: free?.[0] };
  return {
    ...RECORDER,
    request: sizeIn(text, "Requested:%"),
    op: opBefore(found),
    rounded: { limit: total, bytesInUse: sizeIn(text, "Currentlyallocated:%") },
    clues,
  };
}

/** The driver's own error, for memory that PyTorch's allocator does not manage. */
export function driverError(found: Found): ExceptionFacts {
  return { ...RECORDER, op: opBefore(found), clues: { isCardFull: true } };
}
