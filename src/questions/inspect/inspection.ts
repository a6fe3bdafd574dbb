import type { PassedOver } from "../../base/passed-over.js";
import { binTotals } from "../../dump/state.js";
import { familyOf } from "../../families/families.js";
import { firstEvents } from "../../model/edit.js";
import type { Problem, Snapshot } from "../../model/snapshot.js";
import { playAsRecorded, playSimulated } from "../replay/playback.js";
import { type ChunkFilter, type ChunkOrder, listChunks } from "./chunk-list.js";
import type { Diagnosis, TraceReport } from "./diagnosis.js";
import type { Lists, Place, Report } from "./report.js";

/** The lists to add to each snapshot. A dump has its bins unasked. */
export interface Listing extends ChunkFilter {
  order?: ChunkOrder;
  bins?: boolean;
  sizeHistory?: boolean;
}

/** A diagnosis as plain data: the value of `inspect --json`. A figure that the files cannot give is null. */
export interface Inspection {
  reports: (Report & Place)[];
  traces: TraceReport[];
  main: Diagnosis["main"];
  problems: Problem[];
  /** The files that could not be used, while the rest were. */
  passedOver: PassedOver[];
  /** Why sound files hold nothing, or what else they show. */
  remark?: string;
}

/** With each report once, however often it was retried. */
export function foldedInspection({
  reports,
  traces,
  main,
  evidence: { passedOver, remarks },
}: Diagnosis): Inspection {
  return {
    reports: reports.map(({ report, places }) => ({ ...report, ...places[0] })),
    traces: traces.map(({ report }) => report),
    main,
    problems: reports.flatMap(({ report }) => report.problems),
    passedOver,
    ...(remarks.length > 0 && { remark: [...new Set(remarks)].join(" ") }),
  };
}

/**
 * For `JSON.stringify`: in the order of the files, with a retry listed as often as it occurred. A log may
 * hold 100,000 reports, so each is put together only as it is written.
 */
export function inspectionOf(diagnosis: Diagnosis, listing: Listing): object {
  const reports = diagnosis.reports
    .flatMap((each) => each.places.map((place) => ({ ...each, place })))
    .sort((a, b) => a.place.number - b.place.number)
    .map(({ report, place, snapshot }) => ({
      toJSON: () => ({ ...report, ...place, ...listsOf(snapshot, listing) }),
    }));
  const asksForLists = Boolean(listing.order || listing.bins || listing.sizeHistory);
  const traces = diagnosis.traces.map(({ report }, index) => ({
    ...report,
    ...listsOf(asksForLists ? listedOfTrace(diagnosis, index) : null, listing),
  }));
  return { ...foldedInspection(diagnosis), reports, traces };
}

function listsOf(snapshot: Snapshot | null, { order, bins, sizeHistory, ...filter }: Listing): Lists {
  if (!snapshot) return {};
  const { chunks, complete, source } = snapshot;
  return {
    bins:
      (bins || (source === "dump" && familyOf(snapshot).hasBins)) && complete && chunks
        ? binTotals(chunks)
        : undefined,
    chunks: order && listChunks(snapshot, order, filter),
    sizeHistory: sizeHistory ? snapshot.history : undefined,
  };
}

/**
 * With no dump and no report, lists are of the main trace's pool at its peak of demand. It has the
 * trace's own addresses, unless the settings were changed.
 */
export function listedOfTrace({ reports, traces, main }: Diagnosis, index: number): Snapshot | null {
  if (reports.length > 0 || main === null || !("trace" in main) || main.trace !== index) return null;
  const [{ trace, choices }, { peakDemandEvent, isAsRecorded }] = [traces[index], traces[index].report];
  const untilPeak = firstEvents(trace, peakDemandEvent);
  const run =
    isAsRecorded && trace.hasAddresses ? playAsRecorded(untilPeak) : playSimulated(untilPeak, choices);
  return run.snapshotAt(peakDemandEvent);
}
