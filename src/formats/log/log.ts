import { present } from "../../base/arrays.js";
import { badInput } from "../../base/errors.js";
import { plural } from "../../base/units.js";
import { type Contents, type Format, MaybeOtherFormat, type ReaderOptions } from "../format.js";
import { textPieces } from "../text-stream.js";
import { Failures } from "./failures.js";
import { repaired } from "./line-repair.js";
import { MESSAGES, type Message } from "./messages.js";
import { ReportLines } from "./report-lines.js";
import { type Found, type Phrase, Scanner } from "./scanner.js";
import { Surroundings } from "./surroundings.js";
import { VerboseLog } from "./verbose-log.js";

/** XLA lists this many of a program's largest values. */
const PEAK_BUFFERS = 15;

const NO_ERROR =
  'the text has no out-of-memory report. Look for lines with "CUDA out of memory", "OOM when allocating", "Out of memory while trying to allocate" ' +
  'or "ran out of memory", on standard error or in the notebook server\'s log';

/** The text could be read, and says nothing of memory. */
export class NothingInLog extends MaybeOtherFormat {}

/** Any text: a job's log, a traceback or a notebook. It may hold failures, verbose lines or both. */
export const log: Format = {
  name: "log",
  detect: () => true,
  async read({ head, body }, { onSnapshot }) {
    if (isBinary(head.text)) throw badInput("it is binary data, but neither a MemoryDump nor a profile");
    const reader = new LogReader(onSnapshot);
    const scanner = new Scanner(reader.phrases());
    for await (const piece of repaired(textPieces(body, false))) scanner.add(piece);
    scanner.end();
    return reader.end();
  },
};

/** Hands each phrase of a log to the part that knows it, and puts their findings together. */
export class LogReader {
  private readonly verbose = new VerboseLog();
  private readonly surroundings = new Surroundings();
  private readonly failures: Failures;
  private readonly reports: ReportLines;
  private readonly remarks = new Set<string>();
  private warnings = 0;

  constructor(onSnapshot: ReaderOptions["onSnapshot"]) {
    this.failures = new Failures((snapshot, offset) => {
      this.verbose.noteReport(snapshot);
      onSnapshot?.(this.surroundings.around(snapshot, offset));
    });
    this.reports = new ReportLines({
      onHeader: (header) => this.verbose.noteHeader(header),
      onReport: (snapshot, offset) => this.failures.addReport(snapshot, offset),
      onWarning: (offset) => {
        this.warnings++;
        this.surroundings.noteRefusal({ offset, bytes: 0, isHost: false });
      },
    });
  }

  phrases(): Phrase[] {
    const messages = MESSAGES.map(
      ([text, read]): Phrase => [text, (found) => this.take(read(found.parts, found), found)],
    );
    return [...this.verbose.phrases(), ...this.reports.phrases(), ...messages];
  }

  end(): Contents {
    this.reports.end();
    this.failures.end();
    const contents = {
      traces: this.verbose.traces(),
      snapshots: this.failures.count,
      card: this.surroundings.card(),
    };
    if (contents.traces.length + contents.snapshots > 0) return contents;
    const remarks = present([
      this.warnings > 0 &&
        `No out-of-memory report: only ${plural(this.warnings, "warning")} that the allocator marks as "not a failure". ` +
          "An op was refused optional scratch memory, and went on by a slower method.",
      ...this.surroundings.remarks(),
      ...this.remarks,
    ]);
    if (remarks.length > 0) return { ...contents, remark: remarks.join(" ") };
    throw new NothingInLog(
      this.verbose.isVerbose
        ? "the log has no out-of-memory report and no allocations; record with TF_CPP_VMODULE=bfc_allocator=4"
        : NO_ERROR,
    );
  }

  private take(message: Message | null, found: Found): void {
    if (message === null) return;
    const { failures, surroundings } = this;
    if ("facts" in message && typeof message.device === "number") failures.startRun(found.offset);
    if ("exception" in message) failures.addException(found, message.exception);
    else if ("plan" in message) failures.amend(found, () => message.plan);
    else if ("facts" in message) surroundings.noteDevice(found.offset, message.device, message.facts);
    else if ("rest" in message) surroundings.noteRest(message.rest);
    else if ("refusal" in message) surroundings.noteRefusal({ offset: found.offset, ...message.refusal });
    else if ("remark" in message) this.remarks.add(message.remark);
    else {
      // A traceback may repeat the list, which then starts afresh. One whose start is lost lacks the largest values.
      failures.amend(found, ({ peakBuffers }) => {
        const earlier = message.number === 1 ? [] : peakBuffers;
        return earlier ? { peakBuffers: [...earlier, message.peakBuffer].slice(0, PEAK_BUFFERS) } : {};
      });
    }
  }
}

/** A log may have stray bytes in it, so the mention of an allocator outweighs them. */
function isBinary(start: string): boolean {
  return start.replace(/[^\0\ufffd]+/g, "").length > start.length / 10 && !/allocator/i.test(start);
}
