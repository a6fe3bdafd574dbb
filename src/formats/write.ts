import { sumOf } from "../base/arrays.js";
import { resolveSettings, underChoices } from "../families/families.js";
import { pickSettings, SETTING_NAMES } from "../families/settings.js";
import { REGION_ADDED, REGION_RETURNED } from "../model/events.js";
import type { SettingChoices } from "../model/family.js";
import type { Trace } from "../model/trace.js";
import { writeChromeTrace } from "./writers/chrome-trace.js";
import { writeJsonLines, writeTraceCsv } from "./writers/event-table.js";
import { writeLifetimes } from "./writers/lifetimes.js";

const PIECE_LENGTH = 65_536;

type Writer = (trace: Trace, choices: SettingChoices) => Iterable<string>;

const WRITERS = {
  csv: (trace, choices) => writeTraceCsv(withChoices(trace, choices)),
  jsonl: (trace, choices) => writeJsonLines(withChoices(trace, choices)),
  lifetimes: writeLifetimes,
  chrome: writeChromeTrace,
} satisfies Record<string, Writer>;

export type TraceOutput = keyof typeof WRITERS;
export const TRACE_OUTPUTS = Object.keys(WRITERS) as TraceOutput[];

/** A trace as text, in pieces, so that it need never be held whole. */
export function* writeTrace(
  trace: Trace,
  format: TraceOutput,
  choices: SettingChoices = {},
): Generator<string> {
  let piece = "";
  for (const text of WRITERS[format](trace, choices)) {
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
