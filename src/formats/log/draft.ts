import { doubledToHold, FIRST_REGION_SIZE, firstRegionSize } from "../../allocator/growth.js";
import { BIN_COUNT, binStart, roundDown, roundUp } from "../../allocator/sizes.js";
import { sumOf } from "../../base/arrays.js";
import { ANY_SIZE, exactly, holds, narrowed, plus, type Range } from "../../base/range.js";
import { markRegions } from "../../dump/dump-snapshot.js";
import type { ChunkView } from "../../model/chunks.js";
import { BLANK_SNAPSHOT, rangeOf, type SizeCount, type Snapshot, type Total } from "../../model/snapshot.js";
import { logProblems } from "./log-problems.js";

/** The parts of a report, in the order in which they are written. */
export const STAGE = {
  none: 0,
  header: 1,
  title: 2,
  bins: 3,
  requestBin: 4,
  chunks: 5,
  sizes: 6,
  totals: 7,
  inUse: 8,
  peak: 9,
  numAllocs: 10,
  largest: 11,
  bar: 12,
  lateRequest: 13,
} as const;

export interface BinLine {
  start: number;
  chunks: number;
  chunksInUse: number;
  inUse: Range | null;
  requested: Range | null;
}

/** An out-of-memory report that is still being read. */
export class Draft {
  readonly facts: { -readonly [Name in keyof Snapshot]: Snapshot[Name] };
  /** Where it starts in the log, in characters. */
  readonly offset: number;
  /** The process or thread that writes it, where the log's prefixes tell. */
  readonly writer: string;
  stage: number = STAGE.none;
  /** How many phrases the log had yielded when this report last got one. */
  lastFed = 0;
  /** Whether a later report of the same allocator has begun, so that this one was probably cut off. */
  isSuperseded = false;
  /** Whether its lines were mixed with another's. Bin lines have no address, so they may then be swapped. */
  isInterleaved = false;
  readonly bins: BinLine[] = [];
  readonly chunks: ChunkView[] = [];
  readonly sizes: SizeCount[] = [];
  listedBytes = 0;
  listedInUse = 0;
  /** The sum of the region lines, which stay exact where the totals are rounded. */
  regionBytes = 0;
  /** Whether the latest chunk says that it ends its region. Null in dialects that never say. */
  endsRegion: boolean | null = null;
  nextRegionSize: number | null = null;
  /** The request and the bytes in use, to a few digits. They stand in where a paste lacks the header or the statistics. */
  binnedRequest: Range | null = null;
  sumOfChunks: Range | null = null;

  constructor(line: number, offset: number, writer: string) {
    this.facts = { ...BLANK_SNAPSHOT, line, hasFailed: true, rounded: {} };
    this.offset = offset;
    this.writer = writer;
  }

  /** Where the latest chunk ends; NaN before the first. */
  get nextAddress(): number {
    const last = this.chunks.at(-1);
    return last ? last.address + last.size : Number.NaN;
  }

  addChunk(chunk: ChunkView, endsRegion: boolean | null): void {
    chunk.startsRegion = this.endsRegion === true;
    this.chunks.push(chunk);
    this.endsRegion = endsRegion;
    this.listedBytes += chunk.size;
    this.facts.isTwoEnded ||= (chunk.tag ?? "lower") !== "lower";
    if (chunk.inUse) this.listedInUse += chunk.size;
  }

  /** Notes a total, which the log may have rounded. */
  state(total: Total, range: Range): void {
    this.facts[total] ??= exactly(range);
    if (this.facts[total] === null) this.facts.rounded[total] ??= range;
  }

  /** Stray phrases, such as a lone statistic, are not a report. */
  get isReport(): boolean {
    const { request, bar } = this.facts;
    return (
      request !== null ||
      bar !== null ||
      (rangeOf(this.facts, "limit") ?? rangeOf(this.facts, "peakBytesInUse")) !== null ||
      this.chunks.length + this.sizes.length + this.bins.length > 0
    );
  }

  /** One snapshot, or two where a cut has joined the head of one report to the tail of another. */
  finish(): Snapshot[] {
    // Among mixed lines, these may be another report's.
    if (!this.isInterleaved) {
      this.facts.request ??= this.binnedRequest;
      if (this.sumOfChunks && rangeOf(this.facts, "bytesInUse") === null)
        this.facts.rounded.bytesInUse = this.sumOfChunks;
    }
    const whole = this.snapshot();
    // Mixed lines may have gone to the wrong report, which is no fault of the log's.
    if (!this.contradictsItsTotals())
      return [{ ...whole, problems: this.isInterleaved ? [] : logProblems(this.facts, this) }];
    const { line, allocator, framework, request, requestEnd, op, chunks, lastAction, hasFailed } = whole;
    const head = { line, allocator, framework, request, requestEnd, op, chunks, lastAction, hasFailed };
    return [
      { ...BLANK_SNAPSHOT, ...head },
      { ...whole, allocator: null, request: null, op: null, chunks: null, lastAction: null, padding: null },
    ];
  }

  private contradictsItsTotals(): boolean {
    const bytesInUse = rangeOf(this.facts, "bytesInUse");
    if (
      bytesInUse === null ||
      this.isInterleaved ||
      this.isComplete() ||
      this.listedBytes === this.facts.poolBytes
    )
      return false;
    const inBins = (end: 0 | 1): number => sumOf(this.bins, (bin) => bin.inUse?.[end] ?? Number.NaN);
    const binsFallShort = this.hasOwnBins() && inBins(1) > 0 && inBins(1) < bytesInUse[0];
    return inBins(0) > bytesInUse[1] || binsFallShort;
  }

  private snapshot(): Snapshot {
    const chunks = this.chunks.sort((a, b) => a.address - b.address);
    markRegions(chunks);
    const complete = this.isComplete();
    const { facts } = this;
    const totals = this.totals(complete);
    const lastAction = chunks.reduce((last, chunk) => Math.max(last, chunk.actionCount ?? 0), 0);
    return {
      ...facts,
      chunks: chunks.length > 0 || complete ? chunks : null,
      complete,
      ...totals,
      inUseBySize: this.sizes,
      ...(!complete && this.statedBins()),
      padding: this.padding(totals.bytesInUse),
      settings: { allowGrowth: facts.settings.allowGrowth ?? this.allowsGrowth(totals.limit) ?? undefined },
      lastAction: lastAction || null,
    };
  }

  /** Old versions count only free chunks in their bins, and those say nothing of what is in use. */
  private statedBins(): Pick<Snapshot, "statedBins"> {
    if (!this.hasOwnBins() || this.bins.every((bin) => bin.chunksInUse === 0)) return {};
    return {
      statedBins: this.bins.map(({ chunks, chunksInUse, inUse }, bin) => {
        const bytesInUse = inUse?.[0] ?? 0;
        return { bin, start: binStart(bin), chunks, chunksInUse, bytes: bytesInUse, bytesInUse };
      }),
    };
  }

  /** The totals that are stated exactly, or that the exact lines of a report with rounded totals prove. */
  private totals(complete: boolean): Pick<Snapshot, "limit" | "bytesInUse" | "poolBytes" | "rounded"> {
    const { facts, sizes, bins, regionBytes } = this;
    const { rounded } = facts;
    const counted = sumOf(sizes, ({ size, count }) => size * count);
    const countsAll =
      this.hasOwnBins() && sumOf(sizes, ({ count }) => count) === sumOf(bins, (bin) => bin.chunksInUse);
    const bytesInUse = complete
      ? this.listedInUse
      : (facts.bytesInUse ?? (countsAll && holds(rounded.bytesInUse, counted) ? counted : null));
    const hasOnlyRegion = facts.settings.allowGrowth === false && holds(rounded.poolBytes, regionBytes);
    const poolBytes = complete ? this.listedBytes : (facts.poolBytes ?? (hasOnlyRegion ? regionBytes : null));
    const limit =
      rounded.limit && poolBytes !== null
        ? narrowed(rounded.limit, plus([poolBytes, poolBytes], rounded.unallocatedBytes ?? ANY_SIZE))
        : rounded.limit;
    return {
      limit: facts.limit ?? exactly(limit),
      bytesInUse,
      poolBytes,
      rounded: limit ? { ...rounded, limit } : rounded,
    };
  }

  /** True only if the report's own totals prove that no chunk line is lost. */
  private isComplete(): boolean {
    const { chunks, bins, listedBytes, listedInUse } = this;
    const { poolBytes, bytesInUse, limit } = this.facts;
    const overlaps = chunks.some(
      (chunk, at) => at > 0 && chunk.address < chunks[at - 1].address + chunks[at - 1].size,
    );
    if (overlaps || (bytesInUse ?? listedInUse) !== listedInUse) return false;
    if (poolBytes !== null) return poolBytes === listedBytes;
    if (this.facts.rounded.poolBytes) return this.fillsItsRegions();
    if (bytesInUse === null) return false;
    // Old versions do not state the pool. It is whole if it fills the limit, or has every free chunk of the bins.
    if (limit !== null && listedBytes >= roundDown(limit)) return listedBytes <= roundUp(limit);
    const listedFree = sumOf(chunks, (chunk) => Number(!chunk.inUse));
    return this.hasOwnBins() && sumOf(bins, (bin) => bin.chunks - bin.chunksInUse) === listedFree;
  }

  /** Rounding could hide the loss of a small region with all its lines, so the bins must count the same chunks. */
  private fillsItsRegions(): boolean {
    const { chunks, bins, listedBytes, facts } = this;
    const binned = sumOf(chunks, (chunk) => Number(chunk.tag !== "central_gap"));
    const isCounted = this.hasOwnBins()
      ? sumOf(bins, (bin) => bin.chunks) === binned
      : facts.rounded.unallocatedBytes?.[1] === 0 && facts.settings.allowGrowth === false;
    return (
      isCounted &&
      listedBytes === this.regionBytes &&
      holds(facts.rounded.poolBytes, listedBytes) &&
      holds(rangeOf(facts, "bytesInUse") ?? ANY_SIZE, this.listedInUse)
    );
  }

  private hasOwnBins(): boolean {
    return this.bins.length === BIN_COUNT && !this.isInterleaved;
  }

  private padding(bytesInUse: number | null): Range | null {
    // The oldest versions count only free chunks in their bin lines.
    const countsLiveChunks = this.bins.some((bin) => bin.chunksInUse > 0);
    if (bytesInUse === null || !this.hasOwnBins() || !countsLiveChunks) return null;
    const less = (end: 0 | 1): number =>
      bytesInUse - sumOf(this.bins, (bin) => bin.requested?.[end] ?? Number.NaN);
    return less(0) >= 0 ? [Math.max(0, less(1)), less(0)] : null;
  }

  /** The size of the next region starts at the limit without growth, at a power of two with it, and only doubles. */
  private allowsGrowth(limit: number | null): boolean | null {
    if (this.nextRegionSize === null || limit === null || limit <= FIRST_REGION_SIZE) return null;
    const { nextRegionSize } = this;
    const isDoubled = (first: number): boolean => doubledToHold(first, nextRegionSize) === nextRegionSize;
    // Old versions start at 1 MiB, half of today's first region.
    const suitsGrowth = isDoubled(FIRST_REGION_SIZE / 2);
    if (suitsGrowth !== isDoubled(firstRegionSize(limit, false))) return suitsGrowth;
    const regions = sumOf(this.chunks, (chunk) => Number(chunk.startsRegion));
    if (this.nextRegionSize < limit || (regions > 1 && this.listedBytes === this.facts.poolBytes))
      return true;
    return regions === 1 && this.listedBytes === roundDown(limit) ? false : null;
  }
}
