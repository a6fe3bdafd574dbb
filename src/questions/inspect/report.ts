import { sumOf } from "../../base/arrays.js";
import { fragmentationOf } from "../../base/extents.js";
import { exactly, type Range } from "../../base/range.js";
import { chosenFamily, familyOf } from "../../families/families.js";
import type { Cause } from "../../model/cause.js";
import { type BinTotals, type ChunkView, largestFreeChunk } from "../../model/chunks.js";
import type { OtherAllocator, PeakBuffer } from "../../model/clues.js";
import type { SettingChoices } from "../../model/family.js";
import type { Framework } from "../../model/recorder.js";
import { type Problem, rangeOf, type Snapshot, type Total } from "../../model/snapshot.js";
import type { Tensor } from "../../model/tensor.js";
import { type Holder, holdersOf } from "../holders/tally.js";
import type { LeakFinding } from "../leaks/leaks.js";
import { LEAK_TIP } from "../leaks/wording.js";
import { cheapestWindow, pinnedRegions, type Stretch } from "./blockers.js";
import type { ChunkRow } from "./chunk-list.js";
import type { Remedies } from "./remedies.js";

const HOLDERS_KEPT = 10;

/** Where a snapshot stands in the files. Its number counts from 1 across them, and `input` counts them from 0. */
export interface Place {
  number: number;
  input: number;
  line: number | null;
}

/** The lists that a user may ask for. */
export interface Lists {
  bins?: BinTotals[];
  chunks?: ChunkRow[];
  sizeHistory?: Snapshot["history"];
}

/** All that can be said of a snapshot, as plain data. A figure that its source does not give is null. A simulation's has no place. */
export interface Report extends Cause, Partial<Place>, Lists {
  source: Snapshot["source"];
  /** How many retries met the same pool with the same request. */
  repeats: number;
  /** With a trace: the events that had run by then, or null if the moment is not in it. */
  traceEvent?: number | null;
  /** With a trace, for its first failure: the settings that get past it. */
  remedies?: Remedies;
  notes: string[];
  allocator: string | null;
  family: Snapshot["family"];
  framework: Framework | "onnxruntime" | null;
  /** The allocator that failed, if it is not BFC. */
  otherAllocator: OtherAllocator | null;
  /** Rounded up. Null where only `requestedBytesRange` is known. */
  requestedBytes: number | null;
  requestedBytesRange: Range | null;
  op: string | null;
  /** The tensor that an exception names. */
  tensor: Tensor | null;
  /** What XLA had planned for the program that failed, and its largest values. */
  programBytesRange: Range | null;
  peakBuffers: PeakBuffer[];
  limit: number | null;
  bytesInUse: number | null;
  poolBytes: number | null;
  /** Bounds on those three, where a log rounds them. Null where they are exact or unknown. */
  limitRange: Range | null;
  bytesInUseRange: Range | null;
  poolBytesRange: Range | null;
  peakBytesInUse: number | null;
  paddingBytes: number | null;
  complete: boolean;
  /** These four need a complete list of chunks. */
  freeBytes: number | null;
  largestFreeChunk: number | null;
  fragmentation: number | null;
  regions: number | null;
  inUseChunksListed: number | null;
  freeChunksListed: number | null;
  bar: string | null;
  /** For fragmentation: the cheapest place to clear for the request, and the regions that little keeps alive. */
  window: Stretch | null;
  pinnedRegions: Stretch[];
  holders: Holder[];
  problems: readonly Problem[];
}

/** What the run's trace adds to the tips. */
export interface Known {
  leak?: LeakFinding;
  remedies?: Remedies | null;
}

export function reportOf(
  snapshot: Snapshot,
  choices: SettingChoices = {},
  { leak, remedies }: Known = {},
): Report {
  const { allocator, framework, request, op, limit, bytesInUse, poolBytes, padding, complete, clues } =
    snapshot;
  const isSimulated = Boolean(remedies && (remedies.atSameLimit.length > 0 || remedies.mustGo));
  const cause = familyOf(snapshot).explain(
    snapshot,
    chosenFamily(choices, snapshot.family) === snapshot.family ? choices : {},
    isSimulated,
  );
  const whole = complete ? snapshot.chunks : null;
  const listed = (counts: (chunk: ChunkView) => boolean): number | null =>
    snapshot.chunks && sumOf(snapshot.chunks, (chunk) => Number(counts(chunk)));
  const freeBytes = whole && (poolBytes ?? 0) - (bytesInUse ?? 0);
  const largest = largestFreeChunk(whole ?? []);
  const isFragmented = whole !== null && request !== null && cause.verdict === "fragmentation";
  const roundedOnly = (total: Total): Range | null =>
    snapshot[total] === null ? rangeOf(snapshot, total) : null;
  return {
    allocator,
    ...cause,
    tips: [
      ...(remedies?.inCode ?? []).map(({ id, text }) => ({ id, text, isSetting: false, isUntested: false })),
      ...cause.tips.filter(({ id }) => id !== "shrink-program" || !remedies?.inCode.length),
    ],
    // A leak is the cause of whatever failure follows it, and no tip about settings holds.
    ...(leak?.leaks.length && {
      leads: [{ id: "leak", text: leak.leakCheck.text }, ...cause.leads],
      tips: [LEAK_TIP],
    }),
    source: snapshot.source,
    repeats: 0,
    notes: [],
    family: snapshot.family,
    framework: clues.runtime === "onnxruntime" ? clues.runtime : framework,
    otherAllocator: clues.otherAllocator ?? null,
    tensor: clues.tensor ?? null,
    programBytesRange: clues.programBytes ?? null,
    peakBuffers: clues.peakBuffers ?? [],
    requestedBytes: exactly(request),
    requestedBytesRange: exactly(request) === null ? request : null,
    op,
    limit,
    bytesInUse,
    poolBytes,
    limitRange: roundedOnly("limit"),
    bytesInUseRange: roundedOnly("bytesInUse"),
    poolBytesRange: roundedOnly("poolBytes"),
    peakBytesInUse: snapshot.peakBytesInUse,
    paddingBytes: exactly(padding),
    complete,
    freeBytes,
    largestFreeChunk: whole && largest,
    fragmentation: freeBytes ? fragmentationOf(freeBytes, largest) : null,
    regions: whole && listed((chunk) => chunk.startsRegion),
    inUseChunksListed: listed((chunk) => chunk.inUse),
    freeChunksListed: listed((chunk) => !chunk.inUse),
    bar: snapshot.bar,
    window: isFragmented && largest < request[1] ? cheapestWindow(whole, request[1]) : null,
    pinnedRegions: isFragmented ? pinnedRegions(whole) : [],
    holders: holdersOf(snapshot).slice(0, HOLDERS_KEPT),
    problems: snapshot.problems,
  };
}

/** A log reports only failures. A dump is also written for a request that succeeds when it is tried again. */
export function isFailure({ source, verdict }: Report): boolean {
  return verdict !== "fits" && (source === "log" || verdict !== "unknown");
}

/** Whether it states enough for one figure to contradict another. */
export function canBeChecked({ source, bytesInUse, bytesInUseRange }: Report): boolean {
  return source === "dump" || bytesInUse !== null || bytesInUseRange !== null;
}
