import { badOption, quote } from "../../base/errors.js";
import { MiB } from "../../base/units.js";

/** What PYTORCH_CUDA_ALLOC_CONF sets. Sizes are in bytes. */
export interface Conf {
  /** A block of this size or more is oversize: it is never split, and serves only requests as large. */
  maxSplitSize: number;
  /** What an oversize block may waste. */
  maxWaste: number;
  /** For each doubling of size from 1 MiB, into how many steps it is rounded; null for the usual rounding. */
  divisions: number[] | null;
  /** The share of the cap above which old segments are returned; 0 for never. */
  collectAbove: number;
  isExpandable: boolean;
  memoryFraction: number;
  /** The size of a segment for requests of 1 to 10 MiB, and of a large page. */
  largeSegmentSize: number;
}

export const DIVISION_ENTRIES = 16;
export const USUAL_LARGE_SEGMENT = 20 * MiB;
/** These concern pinned memory, locks and graphs, and move no block. */
const OTHER_KEYS =
  /^(?:pinned_\w{1,60}|release_lock_on_\w{1,10}malloc|graph_capture_record_stream_reuse|throw_on_cudamalloc_oom)$/;
const ENTRY = /^(\w{1,80}):(\[[\d:,>]{1,400}\]|[\w.+-]{1,40})(?:,|$)/;

/** The keys and values of a string in PyTorch's syntax, in order. Spaces are ignored. */
export function entriesOf(text: string): [key: string, value: string][] {
  const entries: [string, string][] = [];
  for (let rest = text.replace(/\s/g, ""); rest !== ""; ) {
    const [whole, key, value] = ENTRY.exec(rest) ?? [];
    if (!whole)
      throw badOption(`the allocator's settings are written key:value,key:value, not ${quote(text)}`);
    entries.push([key, value]);
    rest = rest.slice(whole.length);
  }
  return entries;
}

/** Refuses what PyTorch refuses. */
export function parseConf(text: string): Conf {
  const values = new Map(entriesOf(text));
  const take = <T>(
    key: string,
    otherwise: T,
    expected: string,
    read: (value: string) => T | undefined,
  ): T => {
    const value = values.get(key);
    values.delete(key);
    const parsed = value === undefined ? otherwise : read(value);
    if (parsed === undefined) throw badOption(`${key} must be ${expected}, not ${quote(value)}`);
    return parsed;
  };
  const size = (key: string, otherwise: number, least: number): number =>
    take(key, otherwise, `a whole number from ${least}`, (value) =>
      /^\d+$/.test(value) && Number(value) >= least ? Number(value) * MiB : undefined,
    );
  const share = (key: string, otherwise: number, isValid: (value: number) => boolean): number =>
    take(key, otherwise, "a number between 0 and 1", (value) =>
      isValid(Number(value)) ? Number(value) : undefined,
    );
  const largeSegmentSize = size("large_segment_size_mb", USUAL_LARGE_SEGMENT, 11);
  const conf: Conf = {
    maxSplitSize: size("max_split_size_mb", Infinity, largeSegmentSize / MiB),
    maxWaste: size("max_non_split_rounding_mb", largeSegmentSize, largeSegmentSize / MiB),
    divisions: take(
      "roundup_power2_divisions",
      null,
      "a power of two, or a table such as [256:1,>:4]",
      divisionsOf,
    ),
    collectAbove: share("garbage_collection_threshold", 0, (value) => value > 0 && value < 1),
    isExpandable: take("expandable_segments", false, "True or False", (value) =>
      /^(?:True|False)$/.test(value) ? value === "True" : undefined,
    ),
    memoryFraction: share("per_process_memory_fraction", 1, (value) => value >= 0 && value <= 1),
    largeSegmentSize,
  };
  take(
    "backend",
    true,
    "native, since cudaMallocAsync is another allocator",
    (value) => value === "native" || undefined,
  );
  const unknown = [...values.keys()].find((key) => !OTHER_KEYS.test(key));
  if (unknown) throw badOption(`PyTorch's allocator has no setting ${quote(unknown)}`);
  return conf;
}

const isPowerOfTwo = (value: number): boolean => value >= 1 && Number.isInteger(Math.log2(value));

function divisionsOf(text: string): number[] | undefined {
  const table = new Array<number>(DIVISION_ENTRIES).fill(0);
  if (!text.startsWith("[")) return isPowerOfTwo(Number(text)) ? table.fill(Number(text)) : undefined;
  let last: number | null = null;
  for (const pair of text.slice(1, -1).split(",")) {
    const [key, count] = pair.split(":");
    if (count !== "0" && !isPowerOfTwo(Number(count))) return undefined;
    if (key === ">") {
      table.fill(Number(count), (last ?? 0) + 1);
      continue;
    }
    if (!isPowerOfTwo(Number(key))) return undefined;
    const entry = Math.min(Math.log2(Number(key)), DIVISION_ENTRIES - 1);
    // The first key stands for all smaller sizes too.
    table.fill(Number(count), last === null ? 0 : entry, entry + 1);
    last = entry;
  }
  return table;
}
