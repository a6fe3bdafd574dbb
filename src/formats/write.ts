import { sumOf } from "../base/arrays.js";
import { BfcError } from "../base/errors.js";
import { plural } from "../base/units.js";
import { chosenFamily, resolveSettings, startReplay, underChoices } from "../families/families.js";
import { namesIn, pickSettings, SETTING_NAMES } from "../families/settings.js";
import { REGION_ADDED, REGION_RETURNED } from "../model/events.js";
import type { SettingChoices } from "../model/family.js";
import type { Trace } from "../model/trace.js";
import { writeChromeTrace } from "./writers/chrome-trace.js";
import { writeCurves } from "./writers/curves.js";
import { writeJsonLines, writeTraceCsv } from "./writers/event-table.js";
import { writeLifetimes } from "./writers/lifetimes.js";
import { writeProfile } from "./writers/profile.js";
import { writeSnapshot } from "./writers/snapshot.js";

const PIECE_LENGTH = 65_536;

type Writer = (trace: Trace, choices: SettingChoices) => Iterable<string>;

const TEXT_WRITERS = {
  csv: (trace, choices) => writeTraceCsv(withChoices(trace, choices)),
  jsonl: (trace, choices) => writeJsonLines(withChoices(trace, choices)),
  lifetimes: writeLifetimes,
  chrome: writeChromeTrace,
  curves: writeCurves,
} satisfies Record<string, Writer>;
/** The frameworks' own formats, each with the family that it is for. */
const RECORDINGS = {
  xplane: { write: writeProfile, family: "bfc" },
  pickle: { write: writeSnapshot, family: "torch" },
} as const;
/** They are made in memory, and at this length they near the 2 GiB that their readers take. */
const MAX_RECORDING_EVENTS = 10_000_000;

export type TraceOutput = keyof typeof TEXT_WRITERS | keyof typeof RECORDINGS;
export const TRACE_OUTPUTS = Object.keys({ ...TEXT_WRITERS, ...RECORDINGS }) as TraceOutput[];

/** A trace's file. What it will not hold is said in a note. */
export function traceFile(
  trace: Trace,
  format: TraceOutput,
  given: SettingChoices,
  onNote: (note: string) => void,
): Uint8Array | Iterable<string> {
  if (format === "lifetimes")
    onNote(
      "Lifetimes keep only sizes and order: no names, addresses, settings, alignments, ends or failed requests.",
    );
  if (format !== "xplane" && format !== "pickle") return writeTrace(trace, format, given);
  if (trace.events > MAX_RECORDING_EVENTS)
    throw new BfcError(
      "limit-exceeded",
      "a profile or a snapshot can be written with 10 million events at most",
    );
  const { write, family } = RECORDINGS[format];
  const choices: SettingChoices =
    format === "pickle" && namesNoAllocator(trace, given) ? { ...given, preset: "torch" } : given;
  if (chosenFamily(choices, trace.family) !== family)
    onNote(
      `The addresses are not those of this format's allocator, so the file is for viewing, and will not replay. The preset ${family === "torch" ? "torch" : "tf-gpu"} gives one that does.`,
    );
  const replayer = startReplay(trace, choices);
  replayer.run();
  if (replayer.fidelity?.firstMismatch)
    onNote("The addresses are those of a replay, and differ from the recorded ones.");
  if (replayer.failureCount > 0)
    onNote(
      `${plural(replayer.failureCount, "request")} failed under these settings. ${format === "xplane" ? "A profile leaves those out" : "The snapshot has those as failures"}.`,
    );
  return write(trace, choices);
}

/** As with a workload, or a list of sizes, which may as well be one framework's as another's. */
function namesNoAllocator(trace: Trace, choices: SettingChoices): boolean {
  const named = namesIn({ ...trace.settings, ...choices }).filter(
    (name) => name !== "limit" && name !== "regions",
  );
  return !(trace.hasAddresses || trace.framework || choices.preset || choices.framework || named.length > 0);
}

/** A trace as text, in pieces, so that it need never be held whole. */
export function* writeTrace(
  trace: Trace,
  format: keyof typeof TEXT_WRITERS,
  choices: SettingChoices = {},
): Generator<string> {
  let piece = "";
  for (const text of TEXT_WRITERS[format](trace, choices)) {
    piece += text;
    if (piece.length < PIECE_LENGTH) continue;
    yield piece;
    piece = "";
  }
  yield piece;
}

/** Chosen settings go into the file, so that it replays the same way with no flags. */
export function withChoices(given: Trace, choices: SettingChoices): Trace {
  const trace = underChoices(given, choices);
  const { settings, sources, isWhatIf } = resolveSettings(trace, choices);
  const chosen = SETTING_NAMES.filter((name) => sources[name] === "flag" || sources[name] === "preset");
  const changed = {
    ...trace,
    framework: choices.framework ?? trace.framework,
    settings: { ...trace.settings, ...pickSettings(settings, chosen) },
  };
  return (isWhatIf || trace !== given) && given.hasAddresses ? withoutPlacement(changed) : changed;
}

/** Recorded addresses say nothing of a run under other settings. */
function withoutPlacement(trace: Trace): Trace {
  const batches = Array.from(trace.batches(), (batch) =>
    Object.assign(batch.without(REGION_ADDED, REGION_RETURNED), { address: null, chunkBytes: null }),
  );
  const start = trace.start && { ...trace.start, isStated: undefined };
  return {
    ...trace,
    start,
    events: sumOf(batches, ({ length }) => length),
    recordedRegions: [],
    hasAddresses: false,
    batches: () => batches,
  };
}
