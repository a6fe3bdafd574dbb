import { MIN_CHUNK_SIZE, roundDown, roundUp } from "../../../allocator/sizes.js";
import { smallestSplitSize, wasteCapOf } from "../../../allocator/split-rule.js";
import type { Extent } from "../../../base/extents.js";
import { ALLOC } from "../../../model/events.js";
import type { Trace } from "../../../model/trace.js";
import type { Settings } from "../../settings.js";
import { firstSizes, underRules } from "../settings/reconcile.js";
import { releaseHas } from "../settings/releases.js";
import { CUDA_GRAIN } from "../settings/table.js";
import { isHostTarget } from "../settings/targets.js";
import { type Termed, withTerms } from "./infer-terms.js";

/** Settings that a recording may have had, and the trace with what they imply. */
export interface Candidate extends Termed {
  settings: Settings;
}

/** Whether JAX 0.11 or later may have made a recording. */
export function mayHaveEnds(trace: Trace): boolean {
  const { settings, allocator } = trace;
  if (settings.rules !== undefined) return settings.rules !== "classic";
  return (
    releaseHas(trace, "ends") !== false &&
    !isHostTarget(allocator) &&
    !settings.timingCounter &&
    !settings.garbageCollection
  );
}

/** The ways to run a pool with two ends that the file does not rule out, likeliest first. */
export function twoEndedSettings(trace: Trace, base: Settings): Settings[] {
  const ways = [
    { rules: "two-ended", allowGrowth: false },
    { rules: "two-ended-swapped", allowGrowth: true, grain: trace.settings.grain ?? CUDA_GRAIN },
    { rules: "two-ended-swapped", allowGrowth: true, grain: trace.settings.grain ?? MIN_CHUNK_SIZE },
    { rules: "two-ended-swapped", allowGrowth: false },
  ] as const;
  const { rules, allowGrowth, initialSize } = trace.settings;
  return ways
    .filter(
      (way) => way.rules === (rules ?? way.rules) && way.allowGrowth === (allowGrowth ?? way.allowGrowth),
    )
    .map((way) => underRules({ ...base, initialSize: initialSize ?? null, ...way }));
}

/** No request need land at the start of such a pool, so its place is worked out from the outermost chunks. */
export function twoEndedCandidates(trace: Trace, base: Settings): Candidate[] {
  const { lowest, tops, splitFloor } = outlineOf(trace, wasteCapOf(base.fragmentationFraction, base.limit));
  const candidates = twoEndedSettings(trace, base).flatMap((settings) => {
    const size = settings.allowGrowth ? firstSizes(settings).initialSize : roundDown(settings.limit);
    const placed = [lowest, ...tops.map((top) => top - size)].map((address) => ({ address, size }));
    // A profile does not state the initial size, which need not be JAX's usual share of the limit that it states.
    const mayDiffer =
      settings.allowGrowth && settings.initialSize === null && trace.settings.limit !== undefined;
    const sized = (mayDiffer ? tops : []).flatMap((top) =>
      [lowest, splitFloor].map((address) => ({ address, size: top - address })),
    );
    const regions = [
      ...new Map(
        [...placed, ...sized].map((region) => [`${region.address} ${region.size}`, region]),
      ).values(),
    ].filter(({ address }) => address >= 0 && address <= lowest);
    const firsts = trace.recordedRegions.length > 0 ? trace.recordedRegions.slice(0, 1) : regions;
    const isPossible = ({ size: bytes }: Extent): boolean =>
      bytes > 0 && bytes <= settings.limit && bytes % firstSizes(settings).grain === 0;
    return firsts.filter(isPossible).map((region) => {
      const own = mayDiffer && region.size !== size ? { ...settings, initialSize: region.size } : settings;
      const recordedRegions = trace.recordedRegions.length > 0 ? trace.recordedRegions : [region];
      return { settings: own, ...withTerms({ ...trace, recordedRegions }, own) };
    });
  });
  // A fixed pool is likelier than one that may grow and starts at an unusual size.
  const isUnusual = ({ settings }: Candidate): number => Number(settings.initialSize !== null);
  return candidates.sort((a, b) => isUnusual(a) - isUnusual(b));
}

/** The lowest address; how far below it the pool must reach if its gap was always split; and where the pool may first have ended. */
function outlineOf(trace: Trace, wasteCap: number): { lowest: number; splitFloor: number; tops: number[] } {
  let [lowest, splitFloor, highest, firstTop] = [Infinity, Infinity, 0, 0];
  let leap = { by: 0, to: 0 };
  for (const batch of trace.batches()) {
    for (let index = 0; index < batch.length; index++) {
      const address = batch.number("address", index);
      if (address === null || batch.kind[index] !== ALLOC) continue;
      const rounded = roundUp(batch.bytes[index]);
      const top = address + (batch.number("chunkBytes", index) ?? rounded);
      if (address < lowest)
        splitFloor = Math.min(splitFloor, address + rounded - smallestSplitSize(rounded, wasteCap));
      lowest = Math.min(lowest, address);
      firstTop ||= top;
      // Where the first requests are at the lower end, the first at the upper one leaps over the gap.
      if (highest > 0 && address - highest > leap.by) leap = { by: address - highest, to: top };
      highest = Math.max(highest, top);
    }
  }
  return { lowest, splitFloor, tops: [...new Set([firstTop, leap.to, highest])].filter(Boolean) };
}
