import { encodeDump, encodeMessage } from "../../dump/codec.js";
import { dumpOfSnapshot } from "../../dump/dump-snapshot.js";
import { withChanges } from "../../families/families.js";
import type { Settings } from "../../families/settings.js";
import type { Source } from "../../formats/page-source.js";
import { withPeers } from "../../library/fit.js";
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
import type { Holder } from "../../questions/holders/tally.js";
import { type Diagnosis, diagnose, mainOf, refusalOf } from "../../questions/inspect/diagnosis.js";
import { foldedInspection, type Inspection } from "../../questions/inspect/inspection.js";
import type { Outcome } from "../../questions/inspect/outcome.js";
import { outcomeAmong } from "../../questions/inspect/outcome-among.js";
import { reportOf } from "../../questions/inspect/report.js";
import { placementView } from "../../questions/replay/placements.js";
import { type Playback, playAsRecorded, playSimulated } from "../../questions/replay/playback.js";
import { replay } from "../../questions/replay/replay.js";
import type { Evidence } from "../../questions/run/evidence.js";
import { type Figures, peersOf, type RunTrace } from "../../questions/run/run.js";
import { type Step, Story } from "../../teach/narrate.js";
import { type Colouring, type ColourMode, colouringOf, type Scheme, schemeOf } from "./colouring.js";
import { type MomentView, momentView, type ShownChunk, shownChunk } from "./moment-view.js";
import { readSource } from "./read-source.js";
import { pictureOfRun, type RunPicture } from "./run-picture.js";

const PROGRESS_EVENTS = 2 ** 17;

export type RunName = "original" | "whatIf";
export type Addresses = "recorded" | "simulated";
export type OnPhase = (label: string, share: number | null) => void;

/** A diagnosis, under the figures that the user has typed for one dump or report. */
export interface Examination extends Inspection {
  figures: Figures | null;
  /** Why some of them were not used. */
  refusal: string | null;
}

export interface Opening extends Examination {
  files: string[];
  /** What to look at first among the files that have just been added. */
  newest: Inspection["main"];
}

/** What comes of one run, and what else to know about its settings. */
export interface RunOutcome extends Pick<Outcome, "state" | "headline" | "explanation"> {
  cautions: string[];
}

/** Everything that the page asks of the worker. Each public method is one message, and decides nothing. */
export class Session {
  private readonly onPhase: OnPhase;
  private evidence!: Evidence;
  private examined!: Diagnosis;
  private typed: Pick<Examination, "figures" | "refusal"> = { figures: null, refusal: null };
  private usedFigures: Figures | undefined;
  private chosen!: RunTrace;
  private readonly runs = {} as Record<RunName, Playback>;
  /** Runs of one trace share these, so that a colour means the same in both. */
  private schemes: Partial<Record<ColourMode, Scheme>> = {};
  /** The moment on show, so that its chunks can be described. */
  private shown: Snapshot | null = null;

  constructor(onPhase: OnPhase) {
    this.onPhase = onPhase;
  }

  /** The first picture does not wait for remedies or a long search for leaks, which `diagnosis` adds. */
  async open(source: Source<Blob | string>, newFiles = 0): Promise<Opening> {
    const { evidence, firstNew } = await readSource(
      source,
      (share) => this.onPhase("Reading", share),
      newFiles,
    );
    this.evidence = evidence;
    this.examined = diagnose(evidence, { isQuick: true });
    return { ...this.examine(null), files: evidence.files, newest: mainOf(this.examined, firstNew) };
  }

  examine(figures: Figures | null): Examination {
    if (JSON.stringify(figures) !== JSON.stringify(this.typed.figures)) {
      const refusal = figures && refusalOf(this.examined, figures);
      this.typed = { figures, refusal };
      const { limit, ...others } = figures ?? { number: 0 };
      this.usedFigures = refusal ? others : (figures ?? undefined);
      this.examined = diagnose(this.evidence, { figures: this.usedFigures, isQuick: true });
    }
    return { ...foldedInspection(this.examined), ...this.typed };
  }

  diagnosis(): Examination {
    return { ...foldedInspection(diagnose(this.evidence, { figures: this.usedFigures })), ...this.typed };
  }

  /** Returns whether the trace has addresses of its own. */
  chooseTrace(index: number): boolean {
    this.chosen = this.examined.traces[index];
    this.schemes = {};
    return this.trace.hasAddresses;
  }

  private get trace(): Trace {
    return this.chosen.trace;
  }

  run(name: RunName, changes: Partial<Settings>, addresses: Addresses): RunPicture {
    const { trace, choices } = this.chosen;
    const onEvent = (events: number): void => {
      if (events % PROGRESS_EVENTS === 0) this.onPhase("Replaying", events / trace.events);
    };
    this.runs[name] =
      addresses === "recorded"
        ? playAsRecorded(trace, onEvent)
        : playSimulated(trace, withChanges(trace, choices, changes), onEvent);
    return pictureOfRun(this.runs[name]);
  }

  outcome(name: RunName): RunOutcome {
    const peers = peersOf(this.chosen, this.examined.traces).map(({ trace }) => trace);
    return outcomeAmong(this.trace, peers, this.runs[name].choices);
  }

  colours(name: RunName, mode: ColourMode, search: string): Colouring {
    this.schemes[mode] ??= schemeOf(this.runs.original.data.placements, this.trace.labels, mode);
    return colouringOf(this.runs[name].data.placements, this.trace.labels, this.schemes[mode], search);
  }

  limits(index: number, searched: SettingChoices): Promise<Fit & FitAdvice> {
    let replays = 0;
    const onProbe = (): void => this.onPhase(`Searching: replay ${++replays}`, null);
    const { traces } = this.examined;
    return sizeTraces(
      withPeers({ ...traces[index], file: "The trace" }, peersOf(traces[index], traces)),
      { ...traces[index].choices, ...searched },
      {
        runSearches: (trace, searches) => searches.map((search) => searchLimits(trace, search, onProbe)),
      },
    );
  }

  compare(earlier: number, later: number): TraceDifference {
    return compareTraces(this.examined.traces[earlier].trace, this.examined.traces[later].trace);
  }

  batch(runs: { index: number; batch: number }[], options: BatchOptions): BatchPrediction {
    this.onPhase("Predicting", null);
    const { traces } = this.examined;
    return predictBatch(
      runs.map(({ index, batch }) => ({ batch, trace: traces[index].trace })),
      { ...traces[runs[0].index].choices, ...options },
    );
  }

  moment(name: RunName, events: number): MomentView {
    const run = this.runs[name];
    this.shown = run.snapshotAt(events);
    return momentView(this.shown, this.shown.request && reportOf(this.shown, run.choices));
  }

  report(index: number): MomentView {
    const { report, snapshot } = this.examined.reports[index];
    this.shown = snapshot ?? BLANK_SNAPSHOT;
    return momentView(this.shown, report);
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
