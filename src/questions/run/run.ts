import { groupBy, present } from "../../base/arrays.js";
import { badOption, located, quote } from "../../base/errors.js";
import { plural } from "../../base/units.js";
import { underChoices } from "../../families/families.js";
import type { SettingChoices } from "../../model/family.js";
import { rangeOf, type Snapshot } from "../../model/snapshot.js";
import { noEvents, type Trace, withCautions } from "../../model/trace.js";
import { isFailure, type Place, reportOf } from "../inspect/report.js";
import { caughtAmong, isOwnCaught, withCaught, withOwnCaught } from "./caught.js";
import { choicesIn, type Evidence, type Given, type OnNote, supposing } from "./evidence.js";
import { MomentFinder } from "./moment-finder.js";
import { OF_ANOTHER_RUN, ofOtherRuns } from "./other-runs.js";
import { dumpCompleter, type Pairing, pairSnapshot, withCard, withFailures } from "./pairing.js";
import { hasDied, mainTrace } from "./trace-summary.js";

/** A dump or a report, in its place in the run. */
export interface Moment extends Pairing {
  places: Place[];
  /** The snapshot with the user's figures in place of its own. */
  supposed: Snapshot;
  /** The files that tell of it, and what the user says of it. */
  inputs: ReadonlySet<number>;
  given: Given;
  /** Whether it is of another run than all the traces. */
  isApart: boolean;
}

/** What the user says of one dump or report, by its number. It reaches that one's trace too. */
export interface Figures extends Pick<Given, "request" | "limit"> {
  number: number;
}

/** One allocator's history, with the failed requests of its logs put back. */
export interface RunTrace {
  input: number;
  file: string;
  trace: Trace;
  /** The moments at which it failed. */
  failures: Moment[];
  /** The settings that the user has chosen for it. */
  choices: SettingChoices;
}

/** The files of a run, put together. Every command starts from this. */
export interface Run {
  moments: Moment[];
  traces: RunTrace[];
}

const DUMP_WITHOUT_REQUEST =
  "A dump is written when a request fails, so this run may have died. Give its log, or the request that failed.";

export function runOf(evidence: Evidence, figures?: Figures): Run {
  const finders = evidence.traces.map(({ input, trace }) => ({ input, finder: new MomentFinder(trace) }));
  const kept = evidence.sightings.flatMap((each) => (each.snapshot ? each : []));
  const completed = dumpCompleter(kept.map(({ snapshot }) => snapshot));
  const sighted = kept.map((each) => {
    const own = finders.filter(({ input }) => evidence.mayTell(each.places[0].input, input));
    const snapshot = completed(each.snapshot);
    return {
      ...each,
      snapshot,
      pairing: pairSnapshot(
        snapshot,
        own.map(({ finder }) => finder),
      ),
    };
  });
  const others = new Map<Trace, Set<(typeof sighted)[number]>>();
  for (const [input, own] of groupBy(evidence.traces, ({ input }) => input)) {
    const apart = ofOtherRuns(
      sighted,
      own.map(({ trace }) => trace),
      input,
    );
    for (const { trace } of own) others.set(trace, apart);
  }
  const moments = sighted.map((each): Moment => {
    const [{ snapshot, places, inputs }, { number, ...typed }] = [each, figures ?? { number: 0 }];
    const given = { ...evidence.givenOf(places[0].input), ...(number === places[0].number && typed) };
    const isMisplaced = each.pairing.trace !== null && others.get(each.pairing.trace)?.has(each);
    const found = isMisplaced ? { snapshot, trace: null, event: null } : each.pairing;
    const card = found.trace?.card ?? evidence.cardOf(places[0].input, isMisplaced);
    const pairing = { ...found, snapshot: withCard(found.snapshot, card) };
    // Beside its trace, a limit asks for a simulation, and the report stays what happened.
    const limit = pairing.trace && rangeOf(pairing.snapshot, "limit") ? undefined : given.limit;
    const isApart = others.size > 0 && [...others.values()].every((apart) => apart.has(each));
    return {
      ...pairing,
      places,
      inputs,
      given,
      isApart,
      supposed: supposing(pairing.snapshot, { ...given, limit }),
    };
  });
  const failed = moments.filter((each) => isFailure(reportOf(each.supposed)));
  const isPlaced = failed.some(({ trace }) => trace) || evidence.traces.some(({ trace }) => hasDied(trace));
  const traces = evidence.traces.map(({ input, trace }): RunTrace => {
    const own = failed.filter((each) => each.trace === trace);
    const otherPlaces = new Set(Array.from(others.get(trace) ?? [], ({ places }) => places));
    const ofThisRun = failed.filter(({ places }) => !otherPlaces.has(places));
    const isTyped = moments.some((each) => each.trace === trace && each.places[0].number === figures?.number);
    const choices = choicesIn({
      ...evidence.givenOf(input),
      ...(isTyped && figures?.limit && { limit: figures.limit }),
    });
    const recorded = withOwnCaught(trace);
    const caught = recorded.caughtFailures ? [] : caughtAmong(trace, own);
    const failures = own.filter((each) => !caught.includes(each) && !isOwnCaught(recorded, each));
    // A failure of an allocator that has no trace ended the run all the same.
    const told = isPlaced
      ? failures
      : ofThisRun.filter(({ places, snapshot }) =>
          snapshot.family === trace.family
            ? evidence.mayTell(places[0].input, input)
            : places[0].input === input,
        );
    // Dumps count only where no log tells of the same run.
    const logged = told.filter(({ snapshot }) => snapshot.source === "log");
    const attempts = (logged.length > 0 ? logged : told).flatMap((each) =>
      each.places.map(() => ({
        ...each,
        snapshot: supposing(each.snapshot, { request: each.given.request }),
      })),
    );
    const caughtInLog = caught.filter(({ snapshot }) => snapshot.source === "log");
    const sizes = (caughtInLog.length > 0 ? caughtInLog : caught).map(
      ({ snapshot }) => snapshot.request?.[1] ?? 0,
    );
    const whole = withFailures(withCaught(recorded, sizes), attempts);
    const hasDump = moments.some((each) => each.trace === trace && each.supposed.request === null);
    const doubts = hasDied(whole)
      ? []
      : present([
          whole.omitsFailures && hasDump && DUMP_WITHOUT_REQUEST,
          ofThisRun.length < failed.length && OF_ANOTHER_RUN,
        ]);
    const chosen = underChoices(withCautions(whole, doubts), choices);
    // Under another allocator, the run's own failures are only requests.
    return {
      input,
      file: evidence.files[input],
      trace: chosen,
      choices,
      failures: chosen.family === trace.family ? failures : [],
    };
  });
  return { moments, traces };
}

/** For work that needs events. */
export function tracesIn(evidence: Evidence): RunTrace[] {
  const { files, allocators, given, snapshotCount, remarks } = evidence;
  if (evidence.traces.length > 0) return runOf(evidence).traces;
  const error =
    allocators.length > 0
      ? badOption(`no allocator is named ${quote(given.allocator)}; it has ${allocators.join(", ")}`)
      : noEvents(snapshotCount, remarks.join(" "));
  throw located(error, files.join(", "));
}

/** The trace that the user most likely means, and its peers. */
export function chooseTrace(
  all: readonly RunTrace[],
  onNote: OnNote = () => {},
): RunTrace & { peers: RunTrace[] } {
  const trace = mainTrace(all.map((each) => each.trace));
  const chosen = all.find((each) => each.trace === trace) as RunTrace;
  const names = all.map((each) => each.trace.allocator ?? each.file);
  if (new Set(names).size > 1)
    onNote(`Using ${trace.allocator ?? chosen.file}, of ${names.join(", ")}. --allocator picks another.`);
  else if (all.length > 1)
    onNote(`Using ${chosen.file}, of ${plural(all.length, "trace")} of one allocator.`);
  return { ...chosen, peers: peersOf(chosen, all) };
}

/** The other GPUs of a file. One setting reaches them all, so it must suit them all. */
export function peersOf(own: RunTrace, all: readonly RunTrace[]): RunTrace[] {
  // The runs of one log are named run2/ and so on, and are not peers.
  const isGpu = ({ trace }: RunTrace): boolean =>
    /^(?!run\d)(?:[^/]*\/)?(?:GPU_\d+_bfc|cuda:\d+)$/.test(trace.allocator ?? "");
  return isGpu(own) ? all.filter((other) => other !== own && other.input === own.input && isGpu(other)) : [];
}
