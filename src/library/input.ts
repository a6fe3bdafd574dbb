import { checkCount } from "../base/checks.js";
import { badInput, badOption, located, quote } from "../base/errors.js";
import { plural } from "../base/units.js";
import type { ByteSource } from "../formats/byte-stream.js";
import type { Contents, ReaderOptions } from "../formats/format.js";
import { readContents, tracesOf } from "../formats/read.js";
import type { Snapshot } from "../model/snapshot.js";
import type { Trace } from "../model/trace.js";
import { mainTrace } from "../questions/run/trace-summary.js";

/** A file's bytes, its text, or a stream of its bytes; or a trace. Text is the content, and never a path. */
export type Input =
  Uint8Array | ArrayBuffer | string | AsyncIterable<Uint8Array> | ReadableStream<Uint8Array> | Trace;

/** An input with a name for messages. The command makes these of its paths. */
export class NamedInput {
  readonly name: string;
  readonly read: (options: ReaderOptions) => Promise<Contents>;

  constructor(name: string, read: NamedInput["read"]) {
    this.name = name;
    this.read = read;
  }
}

export function named(input: Input, name: string, format?: string): NamedInput {
  return new NamedInput(name, async (options) => {
    if (typeof (input as Trace)?.batches === "function") return { traces: [input as Trace] };
    try {
      return await readContents(input as ByteSource, { ...options, format });
    } catch (error) {
      throw located(error, name);
    }
  });
}

/** What an input holds, with one of its snapshots. */
export class Opened {
  readonly name: string;
  /** Each choice that was made for the user. */
  readonly notes: string[] = [];
  contents: Contents = { traces: [] };
  private readonly report: number | undefined;
  private count = 0;
  private kept: Snapshot | null = null;

  private constructor(name: string, report: number | undefined) {
    this.name = name;
    this.report = report === undefined ? report : checkCount("a report's number", report);
  }

  static async from({ name, read }: NamedInput, report?: number, keepIds = false): Promise<Opened> {
    const opened = new Opened(name, report);
    const onSnapshot = (snapshot: Snapshot): void => {
      if (++opened.count === (report ?? 1)) opened.kept = snapshot;
    };
    opened.contents = await read({ keepIds, onSnapshot });
    return opened;
  }

  get hasSnapshots(): boolean {
    return this.count > 0;
  }

  /** Works on the snapshot that was asked for, or else the first. */
  withSnapshot<T>(work: (snapshot: Snapshot) => T): T {
    const { name, count, report, kept } = this;
    if (count === 0) throw badInput(`${name}: it holds no dump and no out-of-memory report`);
    if (!kept) throw badOption(`${name}: there is no report ${report}; it has ${plural(count, "report")}`);
    if (report === undefined && count > 1)
      this.notes.push(`Using the first of the ${count} reports in ${name}.`);
    try {
      return work(kept);
    } catch (error) {
      throw located(error, name);
    }
  }

  /** That allocator's trace, or else all. */
  traces(allocator?: string): Trace[] {
    return allocator === undefined ? tracesOf(this.contents, this.name) : [this.trace(allocator)];
  }

  trace(allocator?: string): Trace {
    return chooseTrace(tracesOf(this.contents, this.name), this.name, allocator, (note) =>
      this.notes.push(note),
    );
  }
}

/** The trace of one allocator, or the likeliest. A trace with no name takes the one that is asked for. */
export function chooseTrace(
  traces: Trace[],
  name: string,
  allocator: string | undefined,
  onNote: (note: string) => void,
): Trace {
  const names = traces.map((trace) => trace.allocator).join(", ");
  if (allocator === undefined) {
    const trace = mainTrace(traces);
    if (traces.length > 1) onNote(`Using ${trace.allocator}, of ${names}. --allocator picks another.`);
    return trace;
  }
  const trace = traces.find((candidate) => (candidate.allocator ?? allocator) === allocator);
  if (!trace) throw badOption(`${name}: no allocator is named ${quote(allocator)}; it has ${names}`);
  return { ...trace, allocator };
}
