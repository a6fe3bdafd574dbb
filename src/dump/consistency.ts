import { BIN_COUNT, binOf, MIN_CHUNK_SIZE } from "../allocator/sizes.js";
import { sumOf } from "../base/arrays.js";
import { fragmentationOf } from "../base/extents.js";
import { formatAddress, formatCount } from "../base/units.js";
import { type BinTotals, type ChunkView, largestFreeChunk, type SizedChunk } from "../model/chunks.js";
import type { Problem } from "../model/snapshot.js";
import { binTotals } from "./state.js";
import type { StatedDump } from "./stated-dump.js";

type Frame = StatedDump["frame"];

interface Evidence {
  dump: Frame;
  /** In the dump's order, and the bin that each is marked with. */
  sized: ChunkView[];
  bins: number[];
  shortfalls: BinTotals[];
  /** The size of the one free chunk that newer XLA keeps out of its bins, if the bin table lacks one. */
  unbinnedSize: number | null;
}

/** Each rule yields a sentence for each place where it is broken. */
type Rule = (evidence: Evidence) => Iterable<string>;

const METRIC_TOLERANCE = 1e-4;

const at = (chunk: ChunkView): string => `the chunk at ${formatAddress(chunk.address)}`;

function eachChunk(fault: (chunk: ChunkView, index: number, evidence: Evidence) => string | false): Rule {
  return function* (evidence) {
    const { sized } = evidence;
    for (let index = 0; index < sized.length; index++) {
      const text = fault(sized[index], index, evidence);
      if (text) yield `${at(sized[index])} ${text}`;
    }
  };
}

const RULES = {
  "chunk-order": eachChunk(
    ({ address }, index, { sized }) =>
      index > 0 && address < sized[index - 1].address && "follows a higher one",
  ),
  *overlap({ sized }) {
    let end = 0;
    for (const chunk of sized.toSorted((a, b) => a.address - b.address)) {
      if (chunk.address < end) yield `${at(chunk)} starts inside another`;
      end = Math.max(end, chunk.address + chunk.size);
    }
  },
  "chunk-size": eachChunk(
    ({ size }) =>
      (size <= 0 || size % MIN_CHUNK_SIZE !== 0) && `has size ${size}, not a positive multiple of 256`,
  ),
  "requested-size": eachChunk(({ inUse, size, requestedSize }) => {
    const requested = requestedSize ?? 0;
    return (
      inUse && (requested < 0 || requested > size) && `holds ${size} bytes for a request of ${requested}`
    );
  }),
  "wrong-bin": eachChunk(({ inUse, size }, index, { bins, unbinnedSize }) => {
    const expected = inUse ? -1 : binOf(size);
    const isUnbinned = bins[index] === -1 && size === unbinnedSize;
    return (
      bins[index] !== expected && !isUnbinned && `is marked bin ${bins[index]}, and should be ${expected}`
    );
  }),
  "stamp-in-use": eachChunk(
    ({ inUse, freedAtCount }) => inUse && freedAtCount !== null && "is in use, yet has a freed-at count",
  ),
  *"action-count"({ sized }) {
    const counts = new Float64Array(
      sized.map(({ inUse, actionCount }) => (inUse ? (actionCount ?? 0) : 0)),
    ).sort();
    for (let index = 1; index < counts.length; index++) {
      if (counts[index] > 0 && counts[index] === counts[index - 1])
        yield `two live chunks claim action ${counts[index]}`;
    }
  },
  *"bin-list"({ dump }) {
    if (!hasEveryBin(dump))
      yield `bin_summary has ${dump.binSummary.length} entries, not bins 0 to 20 in order`;
  },
  *"bin-totals"({ shortfalls, unbinnedSize }) {
    if (unbinnedSize !== null) return;
    for (const { bin } of shortfalls) yield `the totals of bin ${bin} are not those of its chunks`;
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
    const withoutUnbinned = largestFreeChunk(
      sized.filter(({ inUse, size }) => !inUse && size !== unbinnedSize),
    );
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
export function dumpProblems({ frame: dump, chunks: sized, bins }: StatedDump): Problem[] {
  const shortfalls = binShortfalls(dump, sized);
  const evidence = { dump, sized, bins, shortfalls, unbinnedSize: unbinnedSizeOf(shortfalls, sized) };
  return Object.entries(RULES).flatMap(([rule, check]) => {
    let [first, count]: [string | undefined, number] = [undefined, 0];
    for (const text of check(evidence)) [first, count] = [first ?? text, count + 1];
    const more = count > 1 ? ` (and ${formatCount(count - 1)} more)` : "";
    return first === undefined ? [] : [{ rule, message: first + more }];
  });
}

function hasEveryBin({ binSummary }: Frame): boolean {
  return binSummary.length === BIN_COUNT && binSummary.every(({ bin }, index) => bin === index);
}

/** The bins whose stated totals differ from their chunks', and by how much they fall short. */
function binShortfalls(dump: Frame, sized: SizedChunk[]): BinTotals[] {
  if (!hasEveryBin(dump)) return [];
  return binTotals(sized)
    .map(({ bin, start, chunks, chunksInUse, bytes, bytesInUse }) => ({
      bin,
      start,
      chunks: chunks - Number(dump.binSummary[bin].totalChunksInBin),
      chunksInUse: chunksInUse - Number(dump.binSummary[bin].totalChunksInUse),
      bytes: bytes - Number(dump.binSummary[bin].totalBytesInBin),
      bytesInUse: bytesInUse - Number(dump.binSummary[bin].totalBytesInUse),
    }))
    .filter((gap) => gap.chunks || gap.chunksInUse || gap.bytes || gap.bytesInUse);
}

function unbinnedSizeOf([gap, ...others]: BinTotals[], sized: SizedChunk[]): number | null {
  if (!gap || others.length > 0 || gap.chunks !== 1 || gap.chunksInUse || gap.bytesInUse) return null;
  const isAFreeChunk =
    binOf(gap.bytes) === gap.bin && sized.some(({ inUse, size }) => !inUse && size === gap.bytes);
  return isAFreeChunk ? gap.bytes : null;
}
