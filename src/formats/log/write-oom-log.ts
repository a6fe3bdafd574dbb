import type { AllocatorState } from "../../allocator/engine.js";
import { roundUp } from "../../allocator/sizes.js";
import { viewOf } from "../../allocator/view.js";
import { endFor } from "../../allocator/xla/rules.js";
import { checkCount, checkFlag, checkKeys } from "../../base/checks.js";
import type { DumpOptions } from "../../dump/message.js";
import { chunkViews } from "../../dump/state.js";
import { occupancyBar } from "../../model/occupancy.js";
import { humanSize } from "./human-size.js";
import { type Entry, entry, poolEntries, prefixed } from "./pool-entries.js";
import { formatTwoEndedLog } from "./write-two-ended-log.js";

/** The request that a report is about. */
export interface OomLogOptions extends DumpOptions {
  opName?: string | null;
  /** In a pool with two ends: whether it was for a collective buffer. */
  collective?: boolean;
}

const ADVICE =
  "\nIf the cause is memory fragmentation maybe the environment variable " +
  "'TF_GPU_ALLOCATOR=cuda_malloc_async' will improve the situation. " +
  "\nCurrent allocation summary follows.\nCurrent allocation summary follows.";
const STATISTIC_WIDTH = 38;

/** The report that TensorFlow, or JAX for a pool with two ends, would log if a request for `bytes` failed in this state. */
export function formatOomLog(state: AllocatorState, bytes: number, options: OomLogOptions = {}): string {
  checkKeys(options, ["opName", "debugFields", "collective"]);
  const { opName, debugFields = true, collective = false } = options;
  const { name, rules } = viewOf(state).options;
  const rounded = roundUp(checkCount("bytes", bytes));
  checkFlag("debugFields", debugFields);
  if (rules !== "classic")
    return formatTwoEndedLog(state, bytes, {
      opName,
      debugFields,
      end: endFor(rules, checkFlag("collective", collective)),
    });
  const chunks = chunkViews(state);
  const request = `${humanSize(bytes)} (rounded to ${rounded})requested by op ${opName ? opName + ADVICE : ""}`;
  return [
    entry(501, `Allocator (${name}) ran out of memory trying to allocate ${request}`, "W"),
    entry(1058, `BFCAllocator dump for ${name}`),
    ...poolEntries(state, chunks, rounded, debugFields),
    ...totalLines(state),
    entry(512, occupancyBar(chunks), "W"),
  ]
    .map(prefixed("external/local_xla"))
    .join("");
}

function* totalLines(state: AllocatorState): Generator<Entry> {
  const allocator = viewOf(state);
  const { limit } = allocator.options;
  const stats = allocator.stats();
  yield entry(
    1128,
    `Total bytes in pool: ${stats.poolBytes} memory_limit_: ${limit} available bytes: ${limit - stats.poolBytes} ` +
      `curr_region_allocation_bytes_: ${BigInt(allocator.growth.nextRegionSize)}`,
  );
  const statistics = Object.entries({
    Limit: limit,
    InUse: stats.bytesInUse,
    MaxInUse: stats.peakBytesInUse,
    NumAllocs: stats.numAllocs,
    MaxAllocSize: stats.largestAllocSize,
    Reserved: 0,
    PeakReserved: 0,
    LargestFreeBlock: 0,
  }).map(([label, value]) => `${label}:${String(value).padStart(STATISTIC_WIDTH - label.length - 1)}\n`);
  yield entry(1133, `Stats: \n${statistics.join("")}`);
}
