import { DIRECTIONS } from "../../allocator/device.js";
import { present } from "../../base/arrays.js";
import { MiB, roundUpTo } from "../../base/units.js";
import { upToLastFailure } from "../../model/edit.js";
import type { Family, SettingChoices, Way } from "../../model/family.js";
import type { Trace } from "../../model/trace.js";
import { phraseOf, type Settings } from "../settings.js";
import type { WayName } from "../types.js";
import { CacheReplayer } from "./replayer.js";
import { confOf, hasSameConf, resolve, withEntries } from "./settings.js";

/** The values of max_split_size_mb that are tried, roundest first. */
const SPLIT_SIZES = [128, 64, 256, 32, 512, 1024];
const PAGE = 2 * MiB;
/** The sizes are only ranked, so their needs are found to about this share. */
const PRECISION = 1 / 200;
/** With max_split_size_mb, nearly every size of card up to three times the need runs differently. */
const LOSERS_REACH = 1.1;

// The two cures get in each other's way, so each replaces the other.
const expanding = ({ allocConf }: Settings): string =>
  withEntries(allocConf, { max_split_size_mb: null, expandable_segments: "True" });
const splittingUpTo = ({ allocConf }: Settings, mebibytes: number): string =>
  withEntries(allocConf, { expandable_segments: null, max_split_size_mb: mebibytes });

/** A real driver's addresses go both ways, and break ties between equal blocks. */
export function bothDirections(settings: Settings): Settings[] {
  return confOf(settings).isExpandable ? [settings] : DIRECTIONS.map((regions) => ({ ...settings, regions }));
}

export function waysToRun(trace: Trace, choices: SettingChoices): Way[] {
  const { settings, sources } = resolve(trace, choices);
  const isAsked = sources.allocConf === "flag";
  const wayOf = (name: Exclude<WayName, "preallocated">, allocConf: string): Way => {
    const isOwn = name === "asItRan" && !isAsked && trace.hasAddresses;
    const title = isOwn ? "As it ran" : allocConf || "The defaults";
    const other = settings.regions === "up" ? "down" : "up";
    const directed = (regions: Settings["regions"]): Omit<Way["modes"][number], "name"> => ({
      title: confOf({ allocConf }).isExpandable ? title : `${title}, addresses ${regions}`,
      changes: { allocConf, regions },
    });
    return {
      name,
      title,
      changes: { allocConf },
      modes: [
        { name, ...directed(settings.regions) },
        { name: `${name}OtherDirection`, ...directed(other) },
      ],
      standing: name === "asItRan" && isAsked ? "asked" : "open",
      phrase: (limit) => `${limit} ${isOwn ? "as it ran" : `with ${phraseOf("allocConf", { allocConf })}`}`,
      note: null,
    };
  };
  const isNew = (allocConf: string): boolean => !hasSameConf({ ...settings, allocConf }, settings);
  const { allocConf: split, isBeaten } = bestSplit(trace, settings);
  return present([
    wayOf("asItRan", settings.allocConf ?? ""),
    isNew(expanding(settings)) && wayOf("expandable", expanding(settings)),
    isNew(split) && { ...wayOf("maxSplit", split), reach: isBeaten ? LOSERS_REACH : undefined },
  ]);
}

/** `isBeaten` if expandable segments need less. */
interface Split {
  allocConf: string;
  isBeaten: boolean;
}

const BEST_SPLITS = new WeakMap<object, Map<string, Split>>();

/** The max_split_size_mb that needs least, by a rough search. The one that wins is then searched exactly. */
function bestSplit(whole: Trace, settings: Settings): Split {
  const known = BEST_SPLITS.get(whole.batches) ?? new Map<string, Split>();
  BEST_SPLITS.set(whole.batches, known);
  const key = `${settings.allocConf} ${settings.memoryFraction}`;
  const trace = upToLastFailure(whole);
  const runAt = (allocConf: string, limit: number, regions = settings.regions): CacheReplayer => {
    const replayer = new CacheReplayer(trace, {
      ...settings,
      allocConf,
      limit,
      regions,
      deviceCapacity: null,
    });
    if (replayer.failureCount === 0) replayer.run(Infinity, "failure");
    return replayer;
  };
  const rank = (): Split => {
    const roomy = runAt(splittingUpTo(settings, SPLIT_SIZES[0]), 2 ** 48);
    let [best, need] = [
      splittingUpTo(settings, SPLIT_SIZES[0]),
      Math.ceil(roomy.pool.peakBytes / confOf(settings).memoryFraction) + 64 * PAGE,
    ];
    const step = roundUpTo(PRECISION * roomy.peakBytesInUse + 1, PAGE);
    for (const allocConf of SPLIT_SIZES.map((size) => splittingUpTo(settings, size))) {
      const fits = (limit: number): boolean =>
        DIRECTIONS.every((regions) => runAt(allocConf, limit, regions).failureCount === 0);
      if (!Number.isFinite(need) || !fits(need - step)) continue;
      let [low, high] = [Math.round(roomy.peakBytesInUse * 0.9), need - step];
      while (high - low > step) {
        const middle = Math.round((low + high) / 2);
        if (fits(middle)) high = middle;
        else low = middle;
      }
      [best, need] = [allocConf, high];
    }
    return {
      allocConf: best,
      isBeaten: Number.isFinite(need) && runAt(expanding(settings), need - 2 * step).failureCount === 0,
    };
  };
  if (!known.has(key)) known.set(key, rank());
  return known.get(key) as Split;
}

/** No cap, expandable segments, the first size that works, and the defaults. */
export const remedies: Family["remedies"] = (settings, work) => {
  const firstThatWorks = (candidates: string[]): string | undefined =>
    candidates.find((allocConf) => !hasSameConf({ ...settings, allocConf }, settings) && work({ allocConf }));
  const plain = withEntries(settings.allocConf, {
    expandable_segments: null,
    max_split_size_mb: null,
    roundup_power2_divisions: null,
  });
  const uncapped = {
    allocConf: withEntries(settings.allocConf, { per_process_memory_fraction: null }),
    memoryFraction: 1,
  };
  const lifted = confOf(settings).memoryFraction < 1 &&
    work(uncapped) && { changes: uncapped, summary: "no memory fraction" };
  const others = present(
    [[expanding(settings)], SPLIT_SIZES.map((size) => splittingUpTo(settings, size)), [plain]].map(
      firstThatWorks,
    ),
  ).map((allocConf) => ({ changes: { allocConf }, summary: phraseOf("allocConf", { allocConf }) }));
  return present([lifted, ...others]);
};
