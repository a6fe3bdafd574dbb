import { roundUp } from "../../allocator/sizes.js";
import { present } from "../../base/arrays.js";
import { BfcError } from "../../base/errors.js";
import { MiB } from "../../base/units.js";
import { completed, hasSameRequest, isSameAllocator, mayBeSameOp } from "../../families/same-failure.js";
import type { Clues } from "../../model/clues.js";
import { BLANK_SNAPSHOT, type Snapshot } from "../../model/snapshot.js";
import type { ExceptionFacts } from "./message-details.js";
import type { Found } from "./scanner.js";

const MAX_FAILURES = 100_000;
/** So many reports wait for their exceptions, and so many different exceptions for their reports. */
const REPORTS_WAITING = 16;
const EXCEPTIONS_WAITING = 64;

interface Failure {
  snapshot: Snapshot;
  /** Where it first stands in the log. */
  offset: number;
}

interface Raised extends Failure {
  /** Whether it has completed a report, and so is not a failure of its own. */
  isUsed: boolean;
}

/** Makes one failure of the allocator's report and the exceptions that tell of it, however often they are repeated. */
export class Failures {
  count = 0;
  private readonly reports: Failure[] = [];
  private readonly exceptions: Raised[] = [];
  private latest: Raised | null = null;
  /** Where the latest runs begin. A log may hold several, and their failures are never one. */
  private runStarts: number[] = [];
  private readonly onFailure: (snapshot: Snapshot, offset: number) => void;

  constructor(onFailure: Failures["onFailure"]) {
    this.onFailure = onFailure;
  }

  startRun(offset: number): void {
    this.runStarts = [...this.runStarts.slice(-EXCEPTIONS_WAITING), offset];
  }

  addReport(snapshot: Snapshot, offset: number): void {
    this.reports.push({ snapshot, offset });
    if (this.reports.length <= REPORTS_WAITING) return;
    this.completeReports(1);
    this.emit(this.reports.splice(0, 1));
  }

  addException({ line, offset }: Found, facts: ExceptionFacts): void {
    const { request = null, clues = {} } = facts;
    const snapshot: Snapshot = {
      ...BLANK_SNAPSHOT,
      ...facts,
      // Only BFC's exceptions give a request that it has yet to round.
      request:
        request && !clues.otherAllocator && !clues.cache
          ? [roundUp(request[0]), roundUp(request[1])]
          : request,
      clues,
      line,
      hasFailed: true,
    };
    this.latest =
      this.exceptions.findLast(
        (earlier) => isRepeat(earlier.snapshot, snapshot) && this.isOneRun(earlier.offset, offset),
      ) ?? null;
    if (this.latest) {
      this.latest.snapshot = completed(this.latest.snapshot, snapshot);
      return;
    }
    this.latest = { snapshot, offset, isUsed: false };
    if (this.exceptions.push(this.latest) <= EXCEPTIONS_WAITING) return;
    this.completeReports(this.reports.length);
    this.emit(this.exceptions.splice(0, 1).filter(({ isUsed }) => !isUsed));
  }

  /** Adds to XLA's latest exception. A paste may start after the exception's own line. */
  amend(found: Found, more: (clues: Clues) => Clues): void {
    if (!this.latest) this.addException(found, { clues: { isFromXla: true } });
    const latest = this.latest as Raised;
    latest.snapshot = {
      ...latest.snapshot,
      clues: { ...latest.snapshot.clues, ...more(latest.snapshot.clues) },
    };
  }

  end(): void {
    const { reports, exceptions } = this;
    this.completeReports(reports.length);
    // An exception with no figure adds nothing to one that has them, as when two root errors are listed.
    const unused = exceptions.filter(({ isUsed }) => !isUsed);
    const isBare = ({ snapshot }: Failure): boolean =>
      snapshot.request === null && Object.keys(snapshot.clues).length === 0;
    const told = [...reports, ...unused.filter((raised) => !isBare(raised))];
    const own = unused.filter(
      (raised) => !isBare(raised) || !told.some(({ snapshot }) => mayBeSameOp(snapshot, raised.snapshot)),
    );
    this.emit([...reports, ...own].sort((a, b) => a.offset - b.offset));
  }

  /** Equal requests pair first. What is left pairs by its place, if one of the two lacks its request. */
  private completeReports(count: number): void {
    const { reports, exceptions } = this;
    if (reports.length === 0) return;
    const agree = (report: Failure, raised: Raised, test: typeof mayBeOne): boolean =>
      test(report.snapshot, raised.snapshot) && this.isOneRun(report.offset, raised.offset);
    const pair = (report: Failure, raised: Raised): void => {
      report.snapshot = completed(report.snapshot, raised.snapshot);
      raised.isUsed = true;
    };
    for (const report of reports.slice(0, count)) {
      for (const raised of exceptions) if (agree(report, raised, hasSameRequest)) pair(report, raised);
    }
    for (const raised of exceptions) {
      if (raised.isUsed || reports.some((report) => agree(report, raised, hasSameRequest))) continue;
      const before = reports.findLast(({ offset }) => offset < raised.offset);
      const report = present([before, reports.find(({ offset }) => offset > raised.offset)]).find((near) =>
        agree(near, raised, mayBeOne),
      );
      if (report && reports.indexOf(report) < count) pair(report, raised);
    }
  }

  private isOneRun(one: number, other: number): boolean {
    return this.runStarts.every((start) => start < one === start < other);
  }

  private emit(failures: Failure[]): void {
    for (const { snapshot, offset } of failures) {
      if (++this.count > MAX_FAILURES)
        throw new BfcError("limit-exceeded", "a log can have 100,000 reports at most");
      this.onFailure(snapshot, offset);
    }
  }
}

function mayBeOne(report: Snapshot, raised: Snapshot): boolean {
  const isSized = ({ request, clues }: Snapshot): boolean => request !== null || clues.tensor !== undefined;
  return (
    isSameAllocator(report, raised) && !(isSized(report) && isSized(raised)) && mayBeSameOp(report, raised)
  );
}

function isRepeat(earlier: Snapshot, later: Snapshot): boolean {
  if (earlier.family !== later.family) return false;
  // An error that has the pool's figures is of one moment, and a job may fail at many with one size.
  if (earlier.rounded.bytesInUse && later.rounded.bytesInUse)
    return (
      hasSameRequest(earlier, later) && JSON.stringify(earlier.rounded) === JSON.stringify(later.rounded)
    );
  // On a card that is full outside the pool, even the least request of a new pool is refused.
  if (earlier.clues.isCardFull || later.clues.isCardFull)
    return [earlier, later].every(({ request, clues }) => clues.isCardFull || Number(request?.[1]) < MiB);
  const [one, other] = [earlier.clues.tensor, later.clues.tensor];
  if (one && other) {
    const isSameShape = one.elements === other.elements && one.shape.join() === other.shape.join();
    return (
      isSameShape &&
      (one.dtype ?? other.dtype) === (other.dtype ?? one.dtype) &&
      isSameAllocator(earlier, later)
    );
  }
  if (earlier.request || later.request) return hasSameRequest(earlier, later);
  return (
    one === other && Boolean(earlier.clues.copy) === Boolean(later.clues.copy) && mayBeSameOp(earlier, later)
  );
}
