import { type BinTotals, binTotals } from "../../model/chunks.js";
import { firstEvents } from "../../model/edit.js";
import type { Snapshot } from "../../model/snapshot.js";
import { runAsRecorded, runSimulated } from "../replay/playback.js";
import type { Occurrence } from "../run/evidence.js";
import { type ChunkFilter, type ChunkOrder, type ChunkRow, listChunks } from "./chunk-list.js";
import type { Diagnosis, Examination, Finding, TraceFinding } from "./diagnosis.js";

/** The lists to add to each snapshot. A dump has its bins unasked. */
export interface Listing extends ChunkFilter {
  order?: ChunkOrder;
  bins?: boolean;
  sizeHistory?: boolean;
}

interface Lists {
  bins?: BinTotals[];
  chunks?: ChunkRow[];
  sizeHistory?: Snapshot["history"];
}

/** In place of a file's name, which a program's input lacks: its position among the inputs, from 0. */
interface FromInput {
  input: number;
}

/** The answer for one dump or out-of-memory report. */
export interface InspectedReport extends Omit<Finding, "file" | "repeats">, FromInput, Lists {}

/** The answer for one trace. */
export interface InspectedTrace extends Omit<TraceFinding, "file">, FromInput, Lists {}

/** All that can be said of a run's files. A figure that they cannot give is null. */
export interface Inspection extends Omit<Diagnosis, "reports" | "traces"> {
  /** In the order of the files, with a retry listed as often as it occurred. */
  reports: InspectedReport[];
  traces: InspectedTrace[];
}

/** An inspection for `JSON.stringify`. A log may hold 100,000 reports, so each is put together only as it is written. */
export function inspectionOf(
  examination: Examination,
  listing: Listing,
): Omit<Inspection, "reports"> & { reports: { toJSON(): InspectedReport }[] } {
  const { diagnosis, snapshots, files } = examination;
  const reports = unfolded(diagnosis).map(({ index, occurrence: { file, ...place } }) => ({
    toJSON: () => {
      const { repeats, file: first, ...report } = diagnosis.reports[index];
      return { ...report, ...place, input: files.indexOf(file), ...listsOf(snapshots[index], listing) };
    },
  }));
  const asksForLists = Boolean(listing.order || listing.bins || listing.sizeHistory);
  const traces = diagnosis.traces.map(({ file, ...trace }, index) => ({
    input: files.indexOf(file),
    ...trace,
    ...listsOf(asksForLists ? listedOfTrace(examination, index) : null, listing),
  }));
  return { ...diagnosis, reports, traces };
}

function listsOf(snapshot: Snapshot | null, { order, bins, sizeHistory, ...filter }: Listing): Lists {
  if (!snapshot) return {};
  const { chunks, complete, source } = snapshot;
  return {
    bins: (bins || source === "dump") && complete && chunks ? binTotals(chunks) : undefined,
    chunks: order && listChunks(snapshot, order, filter),
    sizeHistory: sizeHistory ? snapshot.history : undefined,
  };
}

/** Every report in the order of the files, with a retry listed as often as it occurred. `index` is its finding's. */
function unfolded({ reports }: Diagnosis): { index: number; occurrence: Occurrence }[] {
  return reports
    .flatMap(({ number, file, line, repeats }, index) =>
      [{ number, file, line }, ...repeats].map((occurrence) => ({ index, occurrence })),
    )
    .sort((a, b) => a.occurrence.number - b.occurrence.number);
}

/**
 * With no dump and no report, lists are of the main trace's pool at its peak of demand. It has the
 * trace's own addresses, unless the settings were changed.
 */
export function listedOfTrace({ diagnosis, traces, choices }: Examination, index: number): Snapshot | null {
  const { reports, main } = diagnosis;
  if (reports.length > 0 || main === null || !("trace" in main) || main.trace !== index) return null;
  const [{ trace }, { peakDemandEvent, isAsRecorded }] = [traces[index], diagnosis.traces[index]];
  const untilPeak = firstEvents(trace, peakDemandEvent);
  const run =
    isAsRecorded && trace.hasAddresses ? runAsRecorded(untilPeak) : runSimulated(untilPeak, choices);
  return run.snapshotAt(peakDemandEvent);
}
