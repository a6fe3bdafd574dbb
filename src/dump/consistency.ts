import { BIN_COUNT, binOf, fragmentationOf, MIN_CHUNK_SIZE } from "../allocator/sizes.js";
import { sumOf } from "../base/arrays.js";
import { formatAddress, formatCount } from "../base/units.js";
import type { MemChunk, MemoryDump } from "../gen/tensorflow/bfc_memory_map_pb.js";
import { binTotals, largestFreeChunk, type SizedChunk } from "./chunk-views.js";
import type { Problem } from "./snapshot.js";

interface Evidence {
  dump: MemoryDump;
  /** The chunks' sizes as numbers, in the dump's order. */
  sized: SizedChunk[];
  /** The size of the one free chunk that newer XLA keeps out of its bins, if the bin table lacks one. */
  unbinnedSize: number | null;
}

/** Each rule yields a sentence for each place where it is broken. */
type Rule = (evidence: Evidence) => Iterable<string>;

const METRIC_TOLERANCE = 1e-4;

const at = (chunk: MemChunk): string => `the chunk at ${formatAddress(Number(chunk.address))}`;

function eachChunk(fault: (chunk: MemChunk, evidence: Evidence) => string | false): Rule {
  return function* (evidence) {
    for (const chunk of evidence.dump.chunk) {
      const text = fault(chunk, evidence);
      if (text) yield `${at(chunk)} ${text}`;
    }
  };
}

const RULES = {
  *"chunk-order"({ dump: { chunk: chunks } }) {
    for (let index = 1; index < chunks.length; index++) {
      if (chunks[index].address < chunks[index - 1].address)
        yield `${at(chunks[index])} follows a higher one`;
    }
  },
  *overlap({ dump }) {
    let end = 0n;
    for (const chunk of dump.chunk.toSorted((a, b) => (a.address < b.address ? -1 : 1))) {
      if (chunk.address < end) yield `${at(chunk)} starts inside another`;
      if (chunk.address + chunk.size > end) end = chunk.address + chunk.size;
    }
  },
  "chunk-size": eachChunk(
    ({ size }) =>
      (size <= 0n || Number(size) % MIN_CHUNK_SIZE !== 0) &&
      `has size ${size}, not a positive multiple of 256`,
  ),
  "requested-size": eachChunk(
    ({ inUse, size, requestedSize }) =>
      inUse &&
      (requestedSize < 0n || requestedSize > size) &&
      `holds ${size} bytes for a request of ${requestedSize}`,
  ),
  "wrong-bin": eachChunk(({ inUse, size, bin }, { unbinnedSize }) => {
    const expected = inUse ? -1 : binOf(Number(size));
    const isUnbinned = bin === -1 && Number(size) === unbinnedSize;
    return bin !== expected && !isUnbinned && `is marked bin ${bin}, and should be ${expected}`;
  }),
  "stamp-in-use": eachChunk(
    ({ inUse, freedAtCount }) => inUse && freedAtCount > 0n && "is in use, yet has a freed-at count",
  ),
  *"action-count"({ dump }) {
    const counts = BigUint64Array.from(dump.chunk, (chunk) => (chunk.inUse ? chunk.actionCount : 0n)).sort();
    for (let index = 1; index < counts.length; index++) {
      if (counts[index] > 0n && counts[index] === counts[index - 1])
        yield `two live chunks claim action ${counts[index]}`;
    }
  },
  *"bin-list"({ dump }) {
    if (!hasEveryBin(dump))
      yield `bin_summary has ${dump.binSummary.length} entries, not bins 0 to 20 in order`;
  },
  *"bin-totals"({ dump, sized, unbinnedSize }) {
    if (unbinnedSize !== null) return;
    for (const { bin } of binShortfalls(dump, sized))
      yield `the totals of bin ${bin} are not those of its chunks`;
  },
  *"missing-stats"({ dump }) {
    if (!dump.stats) yield "the dump has no statistics";
  },
  *"bytes-in-use"({ dump: { stats }, sized }) {
    const sum = sumOf(sized, ({ inUse, size }) => (inUse ? size : 0));
    if (stats && Number(stats.bytesInUse) !== sum) {
      yield `bytes_in_use is ${stats.bytesInUse}, and the live chunks add up to ${sum}`;
    }
  },
  *peak({ dump: { stats } }) {
    if (stats && stats.peakBytesInUse < stats.bytesInUse) yield "peak_bytes_in_use is below bytes_in_use";
    if (stats && stats.peakBytesInUse < stats.largestAllocSize)
      yield "peak_bytes_in_use is below largest_alloc_size";
  },
  *"negative-count"({ dump: { stats } }) {
    if (stats && (stats.numAllocs < 0n || stats.largestAllocSize < 0n)) yield "a statistic is negative";
  },
  *"fragmentation-metric"({ dump: { stats }, sized, unbinnedSize }) {
    if (!stats) return;
    const free = sumOf(sized, ({ inUse, size }) => (inUse ? 0 : size));
    const expected = fragmentationOf(free, largestFreeChunk(sized));
    const withoutUnbinned = largestFreeChunk(sized.filter(({ size }) => size !== unbinnedSize));
    const stated = stats.fragmentationMetric;
    const agrees = (metric: number): boolean =>
      free === 0 ? !stated : Math.abs(metric - stated) <= METRIC_TOLERANCE;
    if (!agrees(expected) && !agrees(fragmentationOf(free, withoutUnbinned))) {
      yield `fragmentation_metric is ${stated.toFixed(4)}, and the chunks give ${expected.toFixed(4)}`;
    }
  },
  *history({ dump: { snapShot } }) {
    for (const [index, { actionCount, size }] of snapShot.entries()) {
      if (index > 0 && actionCount <= snapShot[index - 1].actionCount)
        yield `action ${actionCount} is out of order`;
      if (size < 0n) yield `the size after action ${actionCount} is negative`;
    }
  },
} satisfies Record<string, Rule>;

export type RuleName = keyof typeof RULES | "truncated";

/** Each rule that a dump breaks, with the first place where it does. */
export function dumpProblems(dump: MemoryDump): Problem[] {
  const sized = dump.chunk.map(({ size, inUse }) => ({ size: Number(size), inUse }));
  const evidence = { dump, sized, unbinnedSize: unbinnedSizeOf(dump, sized) };
  return Object.entries(RULES).flatMap(([rule, check]) => {
    const [first, ...others] = check(evidence);
    const more = others.length > 0 ? ` (and ${formatCount(others.length)} more)` : "";
    return first === undefined ? [] : [{ rule, message: first + more }];
  });
}

function hasEveryBin({ binSummary }: MemoryDump): boolean {
  return binSummary.length === BIN_COUNT && binSummary.every(({ bin }, index) => bin === index);
}

/** The bins whose stated totals differ from their chunks', and by how much they fall short. */
function binShortfalls(dump: MemoryDump, sized: SizedChunk[]): ReturnType<typeof binTotals> {
  if (!hasEveryBin(dump)) return [];
  return binTotals(sized)
    .map(({ bin, chunks, chunksInUse, bytes, bytesInUse }) => ({
      bin,
      chunks: chunks - Number(dump.binSummary[bin].totalChunksInBin),
      chunksInUse: chunksInUse - Number(dump.binSummary[bin].totalChunksInUse),
      bytes: bytes - Number(dump.binSummary[bin].totalBytesInBin),
      bytesInUse: bytesInUse - Number(dump.binSummary[bin].totalBytesInUse),
    }))
    .filter((gap) => gap.chunks || gap.chunksInUse || gap.bytes || gap.bytesInUse);
}

function unbinnedSizeOf(dump: MemoryDump, sized: SizedChunk[]): number | null {
  const [gap, ...others] = binShortfalls(dump, sized);
  if (!gap || others.length > 0 || gap.chunks !== 1 || gap.chunksInUse || gap.bytesInUse) return null;
  const isAFreeChunk =
    binOf(gap.bytes) === gap.bin && sized.some(({ inUse, size }) => !inUse && size === gap.bytes);
  return isAFreeChunk ? gap.bytes : null;
}
