import { DIRECTIONS } from "../../../allocator/device.js";
import { MIN_CHUNK_SIZE } from "../../../allocator/sizes.js";
import { RULES, type Rules } from "../../../allocator/xla/rules.js";
import { formatBytes, GiB, MiB } from "../../../base/units.js";
import type { Setting } from "../../../model/setting.js";

/** Everything that decides where a trace's allocations land. */
export interface BfcSettings {
  limit: number;
  allowGrowth: boolean;
  garbageCollection: boolean;
  fragmentationFraction: number;
  timingCounter: boolean;
  /** The most that the device will map at once; null for no bound. */
  deviceCapacity: number | null;
  /** Whether regions that touch are joined. */
  joinRegions: boolean;
  /** Whether later regions lie above or below earlier ones. */
  regions: "up" | "down";
  rules: Rules;
  /** The first size of a swapped pool that grows; null for JAX's share of the limit. */
  initialSize: number | null;
  /** Such a pool grows by multiples of this. */
  grain: number;
}

/** The size by which CUDA usually maps memory, and to which JAX aligns collective buffers. */
export const CUDA_GRAIN = 2 * MiB;
/** JAX's limit is this share of the GPU, unless the user sets another. */
export const JAX_DEFAULT_SHARE = 0.75;

const onOrOff = (name: string) => (isOn: boolean) => `${name} ${isOn ? "on" : "off"}`;

/** Every setting, under its name in the library. The initial values are TensorFlow's on a GPU. */
export const BFC_SETTINGS: { readonly [Name in keyof BfcSettings]: Setting<BfcSettings[Name]> } = {
  limit: {
    key: "limit",
    label: "Limit",
    inSweep: "varied",
    kind: "size",
    initial: 16 * GiB,
    help: "the most bytes in the pool, such as 16GiB",
    phrase: (bytes) => `limit ${formatBytes(bytes)}`,
  },
  allowGrowth: {
    key: "growth",
    label: "Growth",
    inSweep: "varied",
    kind: "switch",
    initial: false,
    help: "start small, and add regions as needed",
    helpWhenOff: "take the whole limit at once",
    phrase: onOrOff("growth"),
  },
  garbageCollection: {
    key: "gc",
    label: "Garbage collection",
    inSweep: "varied",
    kind: "switch",
    initial: true,
    help: "give empty regions back as a last resort",
    helpWhenOff: "keep every region",
    phrase: onOrOff("garbage collection"),
  },
  fragmentationFraction: {
    key: "fragmentation_fraction",
    label: "Fraction",
    inSweep: "varied",
    kind: "fraction",
    initial: 0,
    help: "the share of the limit that one chunk may waste",
    phrase: (fraction) => `fragmentation fraction ${fraction}`,
  },
  timingCounter: {
    key: "timing_counter",
    label: "Timing counter",
    kind: "switch",
    initial: false,
    help: "stamp frees, and delay their merging",
    helpWhenOff: "merge frees at once",
    phrase: onOrOff("timing counter"),
  },
  deviceCapacity: {
    key: "device_capacity",
    kind: "size",
    initial: null,
    help: "the most that the device will give",
    phrase: (bytes) => `device of ${bytes === null ? "any size" : formatBytes(bytes)}`,
  },
  joinRegions: {
    key: "join_regions",
    kind: "switch",
    initial: false,
    help: "join regions that touch",
    helpWhenOff: "keep regions apart",
    phrase: onOrOff("joined regions"),
  },
  regions: {
    key: "regions",
    label: "Regions",
    kind: "choice",
    noun: "direction",
    choices: DIRECTIONS,
    initial: "up",
    help: "where later regions lie",
    phrase: (direction) => `regions going ${direction}`,
  },
  rules: {
    key: "rules",
    label: "Rules",
    inSweep: "shown",
    kind: "choice",
    noun: "name",
    choices: RULES,
    initial: "classic",
    isQuiet: true,
    help: "TensorFlow's rules, those of JAX 0.11, or those of later XLA",
    phrase: (rules) => `${rules} rules`,
  },
  initialSize: {
    key: "initial_size",
    kind: "size",
    initial: null,
    isQuiet: true,
    help: "the first size of a swapped pool that grows (default: 75% of the limit)",
    phrase: (bytes) => `initial size ${bytes === null ? "75% of the limit" : formatBytes(bytes)}`,
  },
  grain: {
    key: "grain",
    kind: "size",
    initial: MIN_CHUNK_SIZE,
    isQuiet: true,
    help: "such a pool grows by multiples of this",
    phrase: (bytes) => `grain ${formatBytes(bytes)}`,
  },
};

export const DEFAULT_SETTINGS = Object.fromEntries(
  Object.entries(BFC_SETTINGS).map(([name, { initial }]) => [name, initial]),
) as unknown as BfcSettings;
