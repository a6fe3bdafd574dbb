import { MIN_CHUNK_SIZE, roundUp } from "../../allocator/sizes.js";
import type { PoolEnd } from "../../allocator/xla/rules.js";
import { isCount } from "../../base/checks.js";
import { ANY_SIZE, exactly, holds, overlap, type Range } from "../../base/range.js";
import { exactRequest } from "../../dump/state.js";
import type { ChunkView } from "../../model/chunks.js";
import { EMPTY_POOL_BAR } from "../../model/occupancy.js";
import { rangeOf, type Snapshot } from "../../model/snapshot.js";
import { type Draft, STAGE } from "./draft.js";
import { humanSizeRange, roughRequest } from "./human-size.js";
import { agreesIf, OpenDrafts, possibleIf, type Rank, SUITS, type Suitability } from "./open-drafts.js";
import { frameworkOfPrefix } from "./prefixes.js";
import { detached, type Found, type Phrase, pattern } from "./scanner.js";

export const NO_NEXT_CHUNK = "18446744073709551615";

const WARNING = pattern`an out of memory trying to allocate %(?: from the \w{5} end)?(?: with freed_by_count|\. The caller)`;
const HEADER = pattern`Allocator \(([^()\r\n]{0,200})\) ran out of memory trying to allocate (%)(?!(?: from the \w{5} end)?(?: w\s?i\s?t\s?h|\. The caller))(?: \(rounded to #\))?(?: from the (lower|upper) end)?(?:\s{0,40}requested by op(?=([^\r\n]{0,1000})))?`;
const LATE_REQUEST = pattern`Ran out of memory trying to allocate (%)\. See logs`;
const BIN = pattern`Bin \(#\): Total Chunks: #, Chunks in use: #\.(?: % allocated for chunks\. (%) in use in bin\. (%) client-requested)?`;
const CHUNK = pattern`(InUse|Chunk|Free) at (?:0x)?([0-9a-fA-F]{1,16}) (?:next # )?of size #(?: tag (lower|upper|central_gap))?(?: by op\s([^\r\n]{0,1000}?)\s?action_count # step #)?(?: allocation_annotation\s([^\r\n]{1,1000}?)(?=\snext\s))?(?: next #)?(?: freed_at_count #)?`;
const TOTALS = pattern`(?:total_region_allocated_bytes_|Total bytes in pool): # memory_limit_: # available(?: bytes: -?\d{1,20} curr_region_allocation_bytes_: #)?`;
const ROUNDED_TOTALS = pattern`Total size in pool: (%) memory_limit_: (%) available size: (%)`;
const SUMMARY = pattern`total free in pool (%), largest free chunk usable by (lower|upper) end %, unallocated bytes (%), pool size (%), pool limit (%)`;
const BAR = `(?<![*_x])([*_x]{100})(?![*_x])|(${EMPTY_POOL_BAR})`;
/** A statistic is a plain number or, from JAX 0.8.2, a rounded size. Half of a rounded size is neither. */
const FIGURE = pattern` (%|\d{1,20}(?!\d|\.\d|\.$))`;

const AFTER_OP = /If the cause is memory|If this is caused by|Current allocation summary|\\n|"[,}]/;
const NOT_AN_OP = /bfc_allocator|\.cc:\d|[*_x]{20}|Allocator[ (]|Bin \(|RESOURCE_EXHAUSTED|^\W*$/;
const RANK = /\[\d+,\d+\]<std\w+>|\[rank\d+\]|\bpid=\d+/g;
const THREAD = /[IWEF]\d{4} [\d:.]+\s+(\d+) \S+\]\s*$/;
const OWN_PREFIX = /(?:bfc_allocator\.cc:\d+\]|\[warn(?:ing)?\])\s*$/;

const EXECUTABLE = /executable=([^,}]{1,1000})/;
const TAGS = ["lower", "upper", "central_gap"] as const;
const NARROWEST_STATISTIC = 34;

const suitsAny: Suitability = () => SUITS.possible;

export interface ReportListener {
  onHeader(header: Snapshot): void;
  /** A report has ended. `offset` is where it began. */
  onReport(snapshot: Snapshot, offset: number): void;
  /** A line looks like a header, and says that it is not a failure. */
  onWarning(offset: number): void;
}

/** Reads the allocator's own out-of-memory reports, of every version from the phrases of a log. */
export class ReportLines {
  readonly open: OpenDrafts;
  /** A limit waits for the bytes in use below it, which tell whose statistics these are. */
  private limits: Range[] = [];
  private statisticWidth = 0;
  private readonly listener: ReportListener;

  constructor(listener: ReportListener) {
    this.listener = listener;
    this.open = new OpenDrafts(listener.onReport);
  }

  phrases(): Phrase[] {
    const phrases: Phrase[] = [
      [CHUNK, (found) => this.chunk(found)],
      [BIN, (found) => this.bin(found)],
      [pattern`Chunks(?<=#\sChunks) of size # totalling`, (found) => this.sizeCount(found)],
      [pattern`Sum Total of in-use chunks: (%)`, (found) => this.sumOfChunks(found)],
      [HEADER, (found) => this.header(found)],
      [WARNING, ({ offset }) => this.listener.onWarning(offset)],
      [LATE_REQUEST, (found) => this.lateRequest(found)],
      [pattern`BFCAllocator dump for ([^\s"]{1,200})(?=[\s"])`, (found) => this.title(found)],
      [pattern`Bin for (%) was`, (found) => this.requestBin(found)],
      [TOTALS, (found) => this.totals(found)],
      [ROUNDED_TOTALS, (found) => this.roundedTotals(found, found.parts)],
      [SUMMARY, (found) => this.summary(found)],
      [pattern`Next region of size #`, (found) => this.region(found)],
      [pattern`Spatial partitioning summary`, () => this.amendTotals({ isTwoEnded: true })],
      [
        pattern`allocation target % \(growth (en|dis)abled`,
        ({ parts }) => this.amendTotals({ settings: { allowGrowth: parts[0] === "en" } }),
      ],
      [pattern`\bLimit:` + FIGURE, (found) => this.limit(found)],
      [pattern`\bInUse:` + FIGURE, (found) => this.inUse(found)],
      [`MaxInUse:${FIGURE}`, (found) => this.statistic(found, STAGE.peak, "peakBytesInUse")],
      [pattern`NumAllocs: #`, (found) => this.statistic(found, STAGE.numAllocs, "numAllocs")],
      [`MaxAllocSize:${FIGURE}`, (found) => this.statistic(found, STAGE.largest, "largestAllocSize")],
      [BAR, (found) => this.bar(found)],
    ];
    return phrases.map(([text, onFound]) => [
      text,
      (found) => {
        this.noteWriter(found.before);
        onFound(found);
      },
    ]);
  }

  end(): void {
    const { latest } = this.open;
    const limit = this.limits.at(-1);
    if (limit && latest && latest.stage < STAGE.inUse) latest.state("limit", limit);
    this.open.closeAll();
  }

  /** Lines with no prefix, as the statistics are, belong to the writer before them. */
  private noteWriter(before: string): void {
    const writer = before.match(RANK)?.at(-1) ?? THREAD.exec(before)?.[1];
    if (writer !== undefined) this.open.writer = writer;
  }

  /** Gives a phrase to the report that it suits, or to a new one whose start is lost. */
  private claim(found: Found, stage: number, suitability: Suitability, address?: number): Draft {
    const draft = this.open.find(stage, suitability, address) ?? this.open.start(found, null);
    this.open.feed(draft, stage);
    draft.facts.framework ??= frameworkOfPrefix(found.before);
    return draft;
  }

  private header(found: Found): void {
    const [name, size, rounded, end, afterOp] = found.parts;
    const draft = this.open.start(found, detached(name));
    this.open.feed(draft, STAGE.header);
    const { facts } = draft;
    facts.request = isCount(Number(rounded)) ? exactRequest(Number(rounded)) : roughRequest(size);
    facts.requestEnd = (end as PoolEnd | undefined) ?? null;
    facts.isTwoEnded = end === "upper";
    facts.op = opName(afterOp ?? "");
    this.listener.onHeader(facts);
    // Only TensorFlow names the op, and Abseil's prefix is rare in its logs.
    facts.framework =
      frameworkOfPrefix(found.before) ?? (facts.op ? "tensorflow" : THREAD.test(found.before) ? "jax" : null);
  }

  /** Version 0 writes the request after the bar. */
  private lateRequest(found: Found): void {
    const lacksRequest: Suitability = (draft) => possibleIf(draft.facts.request === null);
    this.claim(found, STAGE.lateRequest, lacksRequest).facts.request = roughRequest(found.parts[0]);
  }

  private title(found: Found): void {
    const name = detached(found.parts[0]);
    const suitability: Suitability = (draft) =>
      possibleIf(draft.stage < STAGE.title && draft.facts.allocator === name);
    this.claim(found, STAGE.title, suitability).facts.allocator = name;
  }

  private bin(found: Found): void {
    const [start, chunks, chunksInUse] = found.parts.map(Number);
    const draft = this.claim(found, STAGE.bins, ({ bins }) => {
      const last = bins.at(-1)?.start ?? MIN_CHUNK_SIZE / 2;
      return start > last ? agreesIf(start === 2 * last) : null;
    });
    const [inUse, requested] = found.parts.slice(3).map((size) => (size ? humanSizeRange(size) : null));
    draft.bins.push({ start, chunks, chunksInUse, inUse, requested });
  }

  private requestBin(found: Found): void {
    const rounded = humanSizeRange(found.parts[0]);
    const draft = this.claim(found, STAGE.requestBin, ({ stage, facts: { request } }) =>
      possibleIf(stage !== STAGE.requestBin && overlap(request ?? ANY_SIZE, rounded)),
    );
    draft.binnedRequest = roughRequest(found.parts[0]);
  }

  private chunk(found: Found): void {
    const [state, hex, nextBefore, size, tag, op, action, step, annotation, nextAfter, freedAt] = found.parts;
    const name = op?.trim() || (annotation && (EXECUTABLE.exec(annotation)?.[1] ?? annotation));
    const next = nextBefore ?? nextAfter;
    const chunk: ChunkView = {
      address: Number.parseInt(hex, 16),
      size: Number(size),
      inUse: state !== "Free",
      startsRegion: false,
      requestedSize: null,
      op: name ? detached(name) : null,
      step: step ? BigInt.asUintN(64, BigInt(step)) : null,
      actionCount: action ? Number(action) : null,
      freedAtCount: freedAt && state === "Free" ? Number(freedAt) || null : null,
    };
    if (tag) chunk.tag = TAGS.find((known) => known === tag);
    if (chunk.size === 0 || chunk.size % MIN_CHUNK_SIZE !== 0 || !isCount(chunk.address + chunk.size)) return;
    const draft = this.claim(
      found,
      STAGE.chunks,
      (candidate) => chunkSuitability(candidate, chunk),
      chunk.address,
    );
    draft.addChunk(chunk, next === undefined ? null : next === NO_NEXT_CHUNK);
  }

  private sizeCount(found: Found): void {
    const [count, size] = found.parts.map(Number);
    const suitability: Suitability = ({ sizes, endsRegion }) =>
      size > (sizes.at(-1)?.size ?? 0) ? agreesIf(endsRegion !== false) : null;
    const draft = this.open.find(STAGE.sizes, suitability) ?? this.open.find(STAGE.sizes, suitsAny);
    // These lines add nothing to a report that lists chunks, and must not end its list if they are another's.
    if (draft && draft.chunks.length > 0 && draft.isInterleaved) return;
    this.claim(found, STAGE.sizes, suitability).sizes.push({ size, count });
  }

  private sumOfChunks({ parts }: Found): void {
    const { latest, writer } = this.open;
    if (latest?.stage === STAGE.sizes && latest.writer === writer)
      latest.sumOfChunks ??= humanSizeRange(parts[0]);
  }

  private totals(found: Found): void {
    const [poolBytes, limit, nextRegionSize] = found.parts.map(Number);
    if (!isCount(poolBytes) || !isCount(limit)) return;
    const draft = this.claim(found, STAGE.totals, ({ stage, listedBytes }) =>
      stage < STAGE.totals ? agreesIf(listedBytes === poolBytes) : null,
    );
    Object.assign(draft.facts, { poolBytes, limit });
    draft.nextRegionSize = found.isLast ? null : nextRegionSize || null;
  }

  /** From JAX 0.8.2, the pool, its limit and the room between them are given to a few digits. */
  private roundedTotals(found: Found, sizes: string[]): Draft {
    const [pool, limit, unallocated] = sizes.map(humanSizeRange);
    const draft = this.claim(found, STAGE.totals, ({ stage, listedBytes }) =>
      stage < STAGE.totals ? agreesIf(holds(pool, listedBytes)) : null,
    );
    draft.state("poolBytes", pool);
    draft.state("limit", limit);
    draft.facts.rounded.unallocatedBytes = unallocated;
    return draft;
  }

  /** JAX 0.11 words those totals anew, and adds what is free. */
  private summary(found: Found): void {
    const [free, end, unallocated, pool, limit] = found.parts;
    const { facts } = this.roundedTotals(found, [pool, limit, unallocated]);
    facts.rounded.freeBytes = humanSizeRange(free);
    facts.requestEnd ??= end as PoolEnd;
  }

  private amendTotals(facts: Partial<Snapshot>): void {
    const draft = this.open.find(STAGE.totals, ({ stage }) => possibleIf(stage === STAGE.totals));
    if (draft) Object.assign(draft.facts, facts);
  }

  /** The line has no address, so it counts for a report only if that report's regions are all listed so far. */
  private region({ parts, isLast }: Found): void {
    const draft = this.open.find(STAGE.chunks, ({ regionBytes, listedBytes }) =>
      agreesIf(regionBytes === listedBytes),
    );
    if (draft && !isLast) draft.regionBytes += Number(parts[0]);
  }

  /** A number at the very end of the input may have lost digits. Statistics are aligned, which shows if it has. */
  private figureOf({ parts: [text], isLast, length }: Found): Range | null {
    const isAligned = length === this.statisticWidth && length >= NARROWEST_STATISTIC;
    this.statisticWidth = length;
    if (text.endsWith("B")) return humanSizeRange(text);
    return (!isLast || isAligned) && isCount(Number(text)) ? [Number(text), Number(text)] : null;
  }

  private limit(found: Found): void {
    this.statisticWidth = 0;
    const limit = this.figureOf(found);
    if (!limit) return;
    // Several wait at once only where reports are interleaved. A stray one must not wait for ever.
    if (!this.open.latest?.isInterleaved) this.limits = [];
    if (/Stats:/.test(found.before) || (this.open.latest?.stage ?? STAGE.bar) >= STAGE.chunks)
      this.limits = [...this.limits.slice(-15), limit];
  }

  private inUse(found: Found): void {
    const bytesInUse = this.figureOf(found);
    if (!bytesInUse) return;
    // BFC holds only multiples of 256. Other allocators print the same labels, always under a limit.
    if (roundUp(bytesInUse[0]) > bytesInUse[1] && this.limits.length === 0) return;
    const limit = this.limits.shift();
    const suitability: Suitability = ({ stage, listedInUse, facts }) =>
      stage < STAGE.inUse && bytesInUse[0] <= (rangeOf(facts, "poolBytes") ?? ANY_SIZE)[1]
        ? agreesIf(holds(bytesInUse, listedInUse))
        : null;
    const isStatistic = limit !== undefined || /^\s{1,40}MaxInUse:/.test(found.after());
    if (!isStatistic && !this.open.find(STAGE.inUse, suitability)) return;
    const draft = this.claim(found, STAGE.inUse, suitability);
    draft.state("bytesInUse", bytesInUse);
    if (limit) draft.state("limit", limit);
  }

  private statistic(
    found: Found,
    stage: number,
    name: "peakBytesInUse" | "numAllocs" | "largestAllocSize",
  ): void {
    const draft = this.open.find(stage, (candidate) =>
      possibleIf(candidate.stage >= STAGE.totals && candidate.stage < stage),
    );
    const figure = draft && this.figureOf(found);
    if (!draft || !figure) return;
    this.open.feed(draft, stage);
    if (name === "numAllocs") draft.facts.numAllocs = exactly(figure);
    else draft.state(name, figure);
  }

  /** A rule of 100 stars or underscores is common in logs, so a bar must show where it comes from. */
  private bar(found: Found): void {
    // A verbose log draws a bar after every allocation and free.
    if (/\b[AF]:\s+$/.test(found.before)) return;
    const bar = found.parts[0] ?? found.parts[1];
    const suitability: Suitability = (draft) => possibleIf(draft.stage < STAGE.bar);
    const isMixed = bar === EMPTY_POOL_BAR || (bar.includes("*") && /[_x]/.test(bar));
    const isDue = found.isAdjacent && this.open.find(STAGE.bar, suitability) !== null;
    if (isMixed || isDue || OWN_PREFIX.test(found.before))
      this.claim(found, STAGE.bar, suitability).facts.bar = detached(bar);
  }
}

/** Where line breaks are lost and the op has no name, what follows is the next line. */
function opName(restOfLine: string): string | null {
  const name = restOfLine
    .split(AFTER_OP)[0]
    .replace(RANK, "")
    .replace(/(?<![\s>#:"])[\s>#:"]+$/, "")
    .trim();
  // A word after a space is some other output that landed on the line, unless it is only a number.
  return NOT_AN_OP.test(name.replace(/\P{ASCII}/gu, "a"))
    ? null
    : detached(name.split(/\s(?!\d{1,4}(?:\/|$))/)[0]);
}

/** A chunk belongs where the one before it ends. Failing that, it opens a list, or a region, or follows a cut. */
function chunkSuitability(draft: Draft, { address, inUse }: ChunkView): Rank | null {
  const { nextAddress, chunks, endsRegion } = draft;
  if (chunks.length === 0)
    return draft.stage === STAGE.requestBin && !draft.isSuperseded ? SUITS.opensList : SUITS.possible;
  if (address === nextAddress) return endsRegion ? SUITS.touchesRegion : SUITS.continues;
  // Version 0 lists the free chunks after all the others.
  const startsFreeList = endsRegion === null && !inUse && chunks[chunks.length - 1].inUse;
  if (address < nextAddress && !startsFreeList) return null;
  return draft.isSuperseded ? SUITS.superseded : agreesIf(endsRegion !== false);
}
