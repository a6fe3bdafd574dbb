import { isCount } from "../../base/checks.js";
import { badInput } from "../../base/errors.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Trace } from "../../model/trace.js";
import { History } from "./history.js";
import { frameworkOfPrefix } from "./prefixes.js";
import { detached, type Found, type Phrase, pattern } from "./scanner.js";

// Windows prints a pointer as 16 digits, with no 0x.
const ENTRY_OR_RETURN = pattern`AllocateRaw (\S{1,200}) #(?:[^\S\r\n](0x[0-9a-f]{1,16}|[0-9A-F]{16}|0|\(nil\))(?![\w:.-]))?`;

/** Reads the lines of `TF_CPP_VMODULE=bfc_allocator=3`, or 4, into a trace for each allocator. */
export class VerboseLog {
  /** Whether the log has an allocator's first line, which level 1 already prints. */
  isVerbose = false;
  private readonly histories: [name: string, history: History][] = [];
  private readonly current = new Map<string, History>();
  /** Lines about regions name no allocator, and belong to the one named last. */
  private latest: History | null = null;
  private readonly historyOfReport = new Map<number | null, History>();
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
      [
        pattern`Deallocate region with ptr = (\w{1,18})`,
        ({ parts }) => this.latest?.returnRegion(Number.parseInt(parts[0], 16)),
      ],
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
  noteHeader({ allocator, op, line }: Snapshot): void {
    const history = this.current.get(allocator ?? "");
    if (!history) return;
    history.failedOp = op;
    this.historyOfReport.set(line, history);
  }

  noteReport({ line, limit }: Snapshot): void {
    const history = this.historyOfReport.get(line);
    if (history) history.statedLimit ??= limit ?? undefined;
    this.historyOfReport.delete(line);
  }

  traces(): Trace[] {
    return this.histories.filter(([, { out }]) => out.events > 0).map(([, history]) => history.build());
  }

  private begin(given: string, isFresh: boolean): History {
    if (this.histories.length >= 1000) throw badInput("a log can have 1,000 allocators at most");
    const name = detached(given);
    this.isVerbose = true;
    // A log may hold several runs, and --allocator must be able to tell them apart.
    const run = this.histories.filter(([earlier]) => earlier === name).length + 1;
    this.latest = new History(run > 1 ? `run${run}/${name}` : name, isFresh);
    this.histories.push([name, this.latest]);
    this.current.set(name, this.latest);
    return this.latest;
  }

  private historyOf(name: string): History {
    this.latest = this.current.get(name) ?? this.begin(name, false);
    return this.latest;
  }

  private allocation({ parts: [name, size, pointer], isLast, line, before }: Found): void {
    const history = this.historyOf(name);
    if (history.out.events === 0) history.framework ??= frameworkOfPrefix(before);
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
    if (isCount(end) && isCount(end - address)) this.latest?.addRegion(address, end - address);
  }
}

function checked(value: number, line: number): number {
  if (!isCount(value)) throw badInput(`line ${line}: a size or an address is above 2^53`);
  return value;
}
