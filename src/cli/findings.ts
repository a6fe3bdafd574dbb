import type { MomentFinder } from "../analysis/moment.js";
import type { Remedies } from "../analysis/remedies.js";
import { type Report, reportOf, signatureOf } from "../analysis/report.js";
import { remediesForReport } from "../analysis/restore-failures.js";
import type { Snapshot } from "../dump/snapshot.js";

/** Only so many are printed in full, and only their chunks are kept. */
export const FINDINGS_SHOWN = 8;

const SIMULATED_SETTINGS = /ALLOW_GROWTH|PREALLOCATE|GARBAGE_COLLECTION|fragmentation_fraction/;

/** A report, and the retries that repeat it. */
export interface Finding {
  report: Report;
  snapshot: Snapshot | null;
  /** The report's place among all in the file, from 1. */
  number: number;
  repeats: number;
  /** With a trace: the events that had run by then, or null if the moment is not in it. */
  traceEvent?: number | null;
  /** With a trace, for the first failure: the settings that get past it. */
  remedies?: Remedies | null;
}

/** Explains snapshots as a file yields them, and keeps little of each, so that a log may be any size. */
export class Findings {
  readonly distinct: Finding[] = [];
  /** Every report in order, with the finding that it has or repeats. */
  readonly all: { finding: Finding; line: number | null }[] = [];
  private readonly bySignature = new Map<string, Finding>();
  private readonly advised = new Set<MomentFinder>();
  private readonly keepsAll: boolean;

  constructor(keepsAll: boolean) {
    this.keepsAll = keepsAll;
  }

  add(given: Snapshot, number: number, finder?: MomentFinder): void {
    const signature = signatureOf(given);
    let finding = this.bySignature.get(signature);
    if (finding) {
      finding.repeats++;
    } else {
      const traceEvent = finder?.find(given);
      const snapshot = finder && traceEvent != null ? finder.withNames(given, traceEvent) : given;
      const isKept = this.keepsAll || this.distinct.length < FINDINGS_SHOWN;
      finding = {
        report: reportOf(snapshot),
        snapshot: isKept ? snapshot : null,
        number,
        repeats: 0,
        traceEvent,
      };
      const isFailure = !["fits", "unknown"].includes(finding.report.verdict);
      if (finder && traceEvent != null && isFailure && !this.advised.has(finder)) {
        finding.remedies = remediesForReport(finder.trace, given, traceEvent);
        this.advised.add(finder);
        // What the simulation has tried needs no guess.
        if (finding.remedies)
          finding.report.advice = finding.report.advice.filter((tip) => !SIMULATED_SETTINGS.test(tip));
      }
      this.distinct.push(finding);
      this.bySignature.set(signature, finding);
    }
    this.all.push({ finding, line: given.line });
  }
}
