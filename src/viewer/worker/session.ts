import { encodeDump, encodeMessage } from "../../dump/codec.js";
import { dumpOfSnapshot } from "../../dump/dump-snapshot.js";
import type { Source } from "../../formats/page-source.js";
import { withPeers } from "../../library/fit.js";
import { upToLastFailure } from "../../model/edit.js";
import type { SettingChoices } from "../../model/family.js";
import { programOfBuffer } from "../../model/program.js";
import { BLANK_SNAPSHOT, type Snapshot } from "../../model/snapshot.js";
import type { Trace } from "../../model/trace.js";
import { type BatchOptions, predictBatch } from "../../questions/batch/batch.js";
import type { BatchPrediction } from "../../questions/batch/prediction.js";
import { compareTraces, type TraceDifference } from "../../questions/diff/traces.js";
import { type FitAdvice, sizeTraces } from "../../questions/fit/advice.js";
import type { Fit } from "../../questions/fit/fit.js";
import { searchLimits } from "../../questions/fit/search/search.js";
import { insideOf } from "../../questions/holders/inside.js";
import { peakDemand } from "../../questions/holders/peak.js";
import type { Holder } from "../../questions/holders/tally.js";
import { type Diagnosis, diagnose } from "../../questions/inspect/diagnosis.js";
import { foldedInspection, type Inspection } from "../../questions/inspect/inspection.js";
import { type Outcome, tryTrace } from "../../questions/inspect/outcome.js";
import { type Report, reportOf } from "../../questions/inspect/report.js";
import { outcomeOf } from "../../questions/inspect/wording/outcome.js";
import { placementView } from "../../questions/replay/placements.js";
import { type Playback, playAsRecorded, playSimulated } from "../../questions/replay/playback.js";
import { replay } from "../../questions/replay/replay.js";
import type { Evidence, Given } from "../../questions/run/evidence.js";
import { peersOf } from "../../questions/run/run.js";
import { type Step, Story } from "../../teach/narrate.js";
import { type Colouring, type ColourMode, colouringOf, type Scheme, schemeOf } from "./colouring.js";
import { type MomentView, momentView, type ShownChunk, shownChunk } from "./moment-view.js";
import { readSource } from "./read-source.js";
import { pictureOfRun, type RunPicture } from "./run-picture.js";

const SEARCH_BUDGET = 60_000_000;
const PROGRESS_EVENTS = 2 ** 17;

export type RunName = "original" | "whatIf";
export type Addresses = "recorded" | "simulated";
export type OnPhase = (label: string, share: number | null) => void;

/** Everything that the page asks of the worker. Each public method is one message, and decides nothing. */
export class Session {
  private readonly onPhase: OnPhase;
  private evidence!: Evidence;
  private examined!: Diagnosis;
  private trace!: Trace;
  private readonly runs = {} as Record<RunName, Playback>;
  /** Runs of one trace share these, so that a colour means the same in both. */
  private schemes: Partial<Record<ColourMode, Scheme>> = {};
  /** The moment on show, so that its chunks can be described. */
  private shown: Snapshot | null = null;

  constructor(onPhase: OnPhase) {
    this.onPhase = onPhase;
  }

  /** The first picture does not wait for remedies or a long search for leaks, which `diagnosis` adds. */
  async open(source: Source<Blob | string>): Promise<Inspection & { files: string[] }> {
    this.evidence = await readSource(source, (share) => this.onPhase("Reading", share));
    this.examined = diagnose(this.evidence, { isQuick: true });
    return { ...foldedInspection(this.examined), files: this.evidence.files };
  }

  diagnosis(): Inspection {
    return foldedInspection(diagnose(this.evidence));
  }

  /** Returns whether the trace has addresses of its own. */
  chooseTrace(index: number): boolean {
    this.trace = this.examined.traces[index].trace;
    this.schemes = {};
    return this.trace.hasAddresses;
  }

  run(name: RunName, choices: SettingChoices, addresses: Addresses): RunPicture {
    const { trace } = this;
    const onEvent = (events: number): void => {
      if (events % PROGRESS_EVENTS === 0) this.onPhase("Replaying", events / trace.events);
    };
    this.runs[name] =
      addresses === "recorded" ? playAsRecorded(trace, onEvent) : playSimulated(trace, choices, onEvent);
    return pictureOfRun(this.runs[name]);
  }

  outcome(choices: SettingChoices): Outcome {
    const trial = tryTrace(this.trace, choices);
    return outcomeOf(trial, trial.snapshot && reportOf(trial.snapshot, choices), this.trace, choices);
  }

  colours(name: RunName, mode: ColourMode, search: string): Colouring {
    this.schemes[mode] ??= schemeOf(this.runs.original.data.placements, this.trace.labels, mode);
    return colouringOf(this.runs[name].data.placements, this.trace.labels, this.schemes[mode], search);
  }

  limits(index: number, choices: SettingChoices): Promise<Fit & FitAdvice> {
    let replays = 0;
    const onProbe = (): void => this.onPhase(`Searching: replay ${++replays}`, null);
    const { traces } = this.examined;
    return sizeTraces(
      withPeers({ ...traces[index], file: "The trace" }, peersOf(traces[index], traces)),
      choices,
      {
        budget: SEARCH_BUDGET,
        runSearches: (trace, searches) => searches.map((search) => searchLimits(trace, search, onProbe)),
      },
    );
  }

  compare(earlier: number, later: number): TraceDifference {
    return compareTraces(this.examined.traces[earlier].trace, this.examined.traces[later].trace);
  }

  batch(runs: { index: number; batch: number }[], options: BatchOptions): BatchPrediction {
    this.onPhase("Predicting", null);
    const { traces, choices } = this.examined;
    return predictBatch(
      runs.map(({ index, batch }) => ({ batch, trace: traces[index].trace })),
      { ...choices, ...options },
    );
  }

  moment(name: RunName, events: number, isPeakOfDemand: boolean): MomentView {
    const run = this.runs[name];
    this.shown = run.snapshotAt(events);
    const report = this.shown.request && reportOf(this.shown, run.choices);
    return momentView(
      this.shown,
      report,
      isPeakOfDemand ? peakDemand(upToLastFailure(this.trace)).holders : null,
    );
  }

  /** One dump or report, under the figures that the user has typed. */
  report(index: number, typed: Given | null): MomentView & { report: Report } {
    const { reports } = typed
      ? diagnose(this.evidence, { given: { ...this.evidence.given, ...typed }, isQuick: true })
      : this.examined;
    const { report, snapshot } = reports[index];
    this.shown = snapshot ?? BLANK_SNAPSHOT;
    return { ...momentView(this.shown, report), report };
  }

  chunk(index: number): ShownChunk | null {
    const chunk = this.shown?.chunks?.[index];
    return this.shown && chunk ? shownChunk(chunk, this.shown) : null;
  }

  allocation(name: RunName, placement: number): ShownChunk {
    const { data, family } = this.runs[name];
    return shownChunk(placementView(data.placements, this.trace, placement), { ...this.trace, family });
  }

  /** What an allocation holds, if it is a program's temporary buffer. */
  inside(name: RunName, placement: number): Pick<Holder, "op" | "inside"> | null {
    const { op, requested } = this.runs[name].data.placements;
    const path = this.trace.labels.origin(op[placement])?.path ?? null;
    const program = programOfBuffer(this.trace.programs, path, [requested[placement], requested[placement]]);
    return program?.values.length ? { op: path, inside: insideOf(program) } : null;
  }

  dumpOfRun(name: RunName, events: number): Uint8Array {
    return encodeDump(replay(this.trace, { ...this.runs[name].choices, until: events }));
  }

  dumpOfReport(index: number): Uint8Array {
    return encodeMessage(
      dumpOfSnapshot(this.evidence.sightings[index].snapshot ?? BLANK_SNAPSHOT, true),
      "binary",
    );
  }

  explain(name: RunName, event: number): Step {
    return new Story(this.trace, this.runs[name].choices).tell(event);
  }
}
