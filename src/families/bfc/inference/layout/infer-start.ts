import { MIN_CHUNK_SIZE } from "../../../../allocator/sizes.js";
import { present } from "../../../../base/arrays.js";
import { endOf } from "../../../../base/extents.js";
import type { MidRunStart, Trace } from "../../../../model/trace.js";
import { namesIn, pickSettings, type Settings } from "../../../settings.js";
import { resolve } from "../../settings/resolve.js";
import { mayHaveEnds } from "../two-ended-candidates.js";
import { type Footprint, footprintOf } from "./footprint.js";
import { inferTwoEnded } from "./infer-two-ended.js";
import type { Layout } from "./layout.js";
import { HINT_ERROR, solve } from "./solve.js";
import type { Hypothesis, Repair } from "./spans.js";

const SPARSEST = 2;

/** The trace, with a first layout that explains its addresses, or with the first event that none explains. */
export function inferStart(given: Trace): Trace {
  const { layout: _, unexplainedEvent: __, ...start } = given.start as MidRunStart;
  const trace = { ...given, start };
  const { settings } = resolve(trace, {});
  const footprint = settings.timingCounter ? null : footprintOf(trace);
  if (!footprint || footprint.boundaries.length === 0) return trace;

  const poolBytes =
    start.poolBytes ?? (trace.settings.allowGrowth === false ? (trace.settings.limit ?? 0) : 0);
  const classic =
    (trace.settings.rules ?? "classic") === "classic"
      ? solve(trace, footprint, hypothesesFor(trace), poolBytes)
      : 0;
  // The classic rules can explain a short trace of any pool, given enough regions.
  const isPlain =
    typeof classic !== "number" && !classic.hasEdges && !classic.layout.growth.some(({ added }) => added);
  const twoEnded = !isPlain && mayHaveEnds(trace) ? inferTwoEnded(trace, footprint) : 0;
  if (typeof twoEnded !== "number") return twoEnded;
  if (typeof classic !== "number") return withClassicLayout(trace, footprint, classic.layout);
  // The pool's size is itself worked out, and may be wrong.
  if (start.poolBytes !== undefined)
    return inferStart({ ...trace, start: { ...start, poolBytes: undefined, largestFreeChunk: undefined } });
  return { ...trace, start: { ...start, unexplainedEvent: Math.max(classic, twoEnded) } };
}

/** Also assumes the settings that the layout shows, where the file states none. */
function withClassicLayout(trace: Trace, footprint: Footprint, layout: Layout): Trace {
  const start = trace.start as MidRunStart;
  const { settings } = resolve(trace, {});
  const { boundaries } = footprint;
  const limit = trace.settings.limit ?? Infinity;
  // One region fills from its start, so what is in use there never lies very far apart.
  const reach = start.poolBytes ?? SPARSEST * Math.max(layout.peakPoolBytes, start.earlierPeak ?? limit);
  const isScattered =
    boundaries[boundaries.length - 1].address - boundaries[0].address > Math.min(limit, reach);
  const grows = layout.growth.some(({ added }) => added);
  const shown: Partial<Settings> = {
    allowGrowth: isScattered || grows || Number(start.poolBytes) * HINT_ERROR < limit || undefined,
    joinRegions: layout.growth.some(({ added }) => added?.joins) || undefined,
    garbageCollection: layout.growth.some(({ returned }) => returned.length > 0) || undefined,
  };
  const open = pickSettings(
    shown,
    namesIn(shown).filter((name) => trace.settings[name] === undefined),
  );
  const preallocated =
    grows || (open.allowGrowth ?? settings.allowGrowth)
      ? undefined
      : {
          fragmentationFraction: settings.fragmentationFraction,
          leastLimit: leastLimitOf(layout, footprint),
        };
  return {
    ...trace,
    start: { ...start, layout: { ...layout, preallocated } },
    assumedSettings: { ...trace.assumedSettings, ...open },
  };
}

function leastLimitOf({ regions, unknown, peakPoolBytes }: Layout, { older }: Footprint): number {
  const top = regions[regions.length - 1];
  const tail = endOf(top) - Math.max(top.address, ...present([older.at(-1), unknown.at(-1)]).map(endOf));
  return peakPoolBytes - tail + MIN_CHUNK_SIZE;
}

/** The simplest first, less those that the file rules out. */
function hypothesesFor({ settings }: Trace): Hypothesis[] {
  const repairs = new Set<Repair>();
  const [mayCollect, mayJoin] = [settings.garbageCollection !== false, settings.joinRegions !== false];
  return present([
    { grows: false, joins: false, collects: false, repairs },
    { grows: true, joins: false, collects: false, repairs },
    mayCollect && { grows: true, joins: false, collects: true, repairs },
    mayJoin && { grows: true, joins: true, collects: false, repairs },
    mayJoin && mayCollect && { grows: true, joins: true, collects: true, repairs },
  ]);
}
