import { FIRST_REGION_SIZE } from "../../allocator/growth.js";
import { roundUp } from "../../allocator/sizes.js";
import { isCount } from "../../base/checks.js";
import { badInput } from "../../base/errors.js";
import { formatBytes, plural } from "../../base/units.js";
import { DEFAULT_SETTINGS, isHostAllocator, PRESETS } from "../../replay/settings.js";
import { TraceBuilder } from "../../trace/builder.js";
import type { RecordedRegion, Settings, StartBlock, Trace } from "../../trace/trace.js";
import { LiveIds } from "../live-ids.js";
import { pairByReuse } from "./pair-frees.js";
import { detached, type Found, type Phrase, pattern } from "./scanner.js";

// Windows prints a pointer as 16 digits, with no 0x.
const ENTRY_OR_RETURN = pattern`AllocateRaw (\S{1,200}) #(?:[^\S\r\n](0x[0-9a-f]{1,16}|[0-9A-F]{16}|0|\(nil\))(?![\w:.-]))?`;

/** The history of one allocator, as its lines arrive. */
class History {
  readonly out = new TraceBuilder();
  readonly regions: RecordedRegion[] = [];
  readonly settings: Partial<Settings> = {};
  /** Calls to allocate that have not returned, and how many lines came from other threads meanwhile. */
  openCalls = 0;
  overlaps = 0;
  optionalRequests = 0;
  nextFailureIsOptional = false;
  failedOp: string | null = null;
  firstRequest = 0;
  poolBytes = 0;
  /** The pool when a region was cut short, which is then the limit. */
  cappedPool = 0;
  private readonly name: string;
  private readonly isFresh: boolean;
  private readonly slotByAddress = new LiveIds<number>();
  private readonly slotsBySize = new Map<number, number[]>();
  private readonly older: StartBlock[] = [];
  private guesses = 0;

  constructor(name: string, isFresh: boolean) {
    this.name = name;
    this.isFresh = isFresh;
  }

  allocate(bytes: number, address: number, freesHaveAddresses: boolean): void {
    const slot = this.out.allocate(bytes);
    this.out.setNumber("address", address);
    // The line that reveals level 4 follows the first allocation.
    if (freesHaveAddresses || this.out.events === 1) this.slotByAddress.set(address, slot);
    if (!freesHaveAddresses && !this.slotsBySize.get(bytes)?.push(slot)) this.slotsBySize.set(bytes, [slot]);
  }

  fail(bytes: number): void {
    if (this.nextFailureIsOptional) this.optionalRequests++;
    else this.out.failedRequest(bytes, this.out.labels.internText(this.failedOp ?? ""));
    this.nextFailureIsOptional = false;
    this.failedOp = null;
  }

  /** Without an address, it takes the newest block of that size, for now. */
  free(bytes: number, address: number | null): void {
    const candidates = this.slotsBySize.get(bytes) ?? [];
    if (address === null && candidates.length > 1) this.guesses++;
    let slot = address === null ? candidates.pop() : this.slotByAddress.take(address);
    if (slot === undefined) {
      slot = this.out.newSlot();
      this.older.push({ slot, bytes, chunkBytes: roundUp(bytes), address });
    }
    this.out.free(slot);
  }

  holds(bytes: number): boolean {
    return Boolean(this.slotsBySize.get(bytes)?.length);
  }

  build(statedLimit: number | undefined): Trace {
    const { settings, regions, overlaps, guesses, optionalRequests } = this;
    const isFresh = this.isFresh && this.older.length === 0;
    if (isFresh && regions.length > 0) {
      const first = regions[0].size;
      settings.allowGrowth =
        isPowerOfTwo(first) && first <= Math.max(FIRST_REGION_SIZE, 2 * this.firstRequest);
    }
    const usual = isHostAllocator(this.name) ? PRESETS["tf-cpu"].limit : DEFAULT_SETTINGS.limit;
    const limit =
      settings.allowGrowth === false ? regions[0].size : this.cappedPool || Math.max(usual, this.poolBytes);
    const notes = [
      guesses > 0 &&
        `A level 3 log gives no address for a free, so ${plural(guesses, "free")} had to be paired by guess. ` +
          "Requested bytes are exact, but addresses and fragmentation are not; level 4 has the addresses.",
      overlaps > 0 &&
        `Threads overlapped in ${plural(overlaps, "place")}, so some lines may be out of order.`,
      statedLimit === undefined &&
        `The log does not state the limit, so ${formatBytes(limit)} is assumed; --limit sets it.`,
      optionalRequests > 0 &&
        `Left out: ${plural(optionalRequests, "failed request")} marked "not a failure".`,
    ];
    const trace = this.out.build({
      allocator: this.name,
      settings: statedLimit === undefined ? settings : { ...settings, limit: statedLimit },
      assumedSettings: statedLimit === undefined ? { limit } : {},
      start: isFresh ? null : { blocks: this.older, unknownBytes: 0 },
      regions: isFresh ? regions : [],
      notes: notes.filter((note) => note !== false),
    });
    if (guesses > 0) pairByReuse(trace);
    return trace;
  }
}

/** Reads the lines of `TF_CPP_VMODULE=bfc_allocator=3`, or 4, into a trace for each allocator. */
export class VerboseLog {
  /** Whether the log has an allocator's first line, which level 1 already prints. */
  isVerbose = false;
  private readonly histories: [name: string, history: History][] = [];
  private readonly current = new Map<string, History>();
  /** Lines about regions name no allocator, and belong to the one named last. */
  private latest: History | null = null;
  private isLevel4 = false;
  private addressDigits = 0;

  phrases(): Phrase[] {
    return [
      [ENTRY_OR_RETURN, (found) => this.allocation(found)],
      [pattern`DeallocateRaw (\S{1,200}) #`, (found) => this.level3Free(found)],
      [
        pattern`\[mem-debug\] (De)?[aA]llocateRaw,([^,\s]{1,200}),#,(\w{1,18}),`,
        (found) => this.level4Line(found),
      ],
      [pattern`Creating new BFCAllocator named: (\S{1,200})`, ({ parts }) => this.begin(parts[0], true)],
      [
        pattern`Extending allocation by % bytes for (\S{1,200})\.(?!\S)`,
        ({ parts }) => this.historyOf(parts[0]),
      ],
      [pattern`Allocated memory at (\w{1,18}) to (\w{1,18})`, (found) => this.region(found)],
      [pattern`Deallocate region with ptr = (\w{1,18})`, (found) => this.collection(found)],
      [
        pattern`Extending region \w{1,18} of`,
        () => Object.assign(this.latest?.settings ?? {}, { joinRegions: true }),
      ],
      [
        pattern`indicates that this is not a failure`,
        () => Object.assign(this.latest ?? {}, { nextFailureIsOptional: true }),
      ],
    ];
  }

  /** A report's header comes just before the line on which its request returns nothing. */
  noteFailedOp(allocator: string, op: string | null): void {
    Object.assign(this.current.get(allocator) ?? {}, { failedOp: op });
  }

  traces(limits: ReadonlyMap<string | null, number>): Trace[] {
    return this.histories
      .filter(([, { out }]) => out.events > 0)
      .map(([name, history]) => history.build(limits.get(name)));
  }

  private begin(given: string, isFresh: boolean): History {
    if (this.histories.length >= 1000) throw badInput("a log can have 1,000 allocators at most");
    const name = detached(given);
    this.isVerbose = true;
    this.latest = new History(name, isFresh);
    this.histories.push([name, this.latest]);
    this.current.set(name, this.latest);
    return this.latest;
  }

  private historyOf(name: string): History {
    this.latest = this.current.get(name) ?? this.begin(name, false);
    return this.latest;
  }

  private allocation({ parts: [name, size, pointer], isLast, line }: Found): void {
    const history = this.historyOf(name);
    const bytes = checked(Number(size), line);
    if (pointer === undefined) {
      history.firstRequest ||= bytes;
      if (history.openCalls++ > 0) history.overlaps++;
      return;
    }
    history.openCalls = Math.max(0, history.openCalls - 1);
    // The input may end in the middle of this address.
    if (bytes === 0 || (isLast && pointer.length < this.addressDigits)) return;
    const address = checked(Number.parseInt(pointer, 16) || 0, line);
    if (address === 0) {
      history.fail(bytes);
    } else {
      this.addressDigits = pointer.length;
      history.allocate(bytes, address, this.isLevel4);
    }
  }

  private level3Free({ parts: [name, size], isLast, line }: Found): void {
    const history = this.historyOf(name);
    const bytes = checked(Number(size), line);
    if (history.openCalls > 0) history.overlaps++;
    if (!this.isLevel4 && bytes > 0 && (!isLast || history.holds(bytes))) history.free(bytes, null);
  }

  private level4Line({ parts: [isFree, name, size, pointer], line }: Found): void {
    const address = checked(Number.parseInt(pointer, 16) || 0, line);
    // If this is the first sign of level 4, the level 3 line above it has already been taken.
    if (this.isLevel4 && isFree && address > 0)
      this.historyOf(name).free(checked(Number(size), line), address);
    this.isLevel4 = true;
  }

  private region({ parts }: Found): void {
    const [address, end] = parts.map((pointer) => Number.parseInt(pointer, 16));
    const history = this.latest;
    if (!history || !isCount(end) || !isCount(end - address)) return;
    history.regions.push({ address, size: end - address });
    history.poolBytes += end - address;
    if (!isPowerOfTwo(end - address)) history.cappedPool = Math.max(history.cappedPool, history.poolBytes);
  }

  private collection({ parts }: Found): void {
    const history = this.latest;
    if (!history) return;
    history.settings.garbageCollection = true;
    history.poolBytes -=
      history.regions.findLast(({ address }) => address === Number.parseInt(parts[0], 16))?.size ?? 0;
  }
}

function checked(value: number, line: number): number {
  if (!isCount(value)) throw badInput(`line ${line}: a size or an address is above 2^53`);
  return value;
}

function isPowerOfTwo(size: number): boolean {
  return size > 0 && 2 ** Math.round(Math.log2(size)) === size;
}
