import { present } from "../../../base/arrays.js";
import { formatBytes, formatLimit, GiB, MiB } from "../../../base/units.js";
import type { KnownCard } from "../../../model/card.js";
import type { Settings } from "../../settings.js";
import { isLimitLessReserve, RESERVE_VARIABLE } from "../settings/reserve.js";
import { JAX_DEFAULT_SHARE } from "../settings/table.js";

/** Lines that run as printed, and what the user should know before pasting them. */
export interface Lines {
  lines: string[];
  cautions: string[];
  notes: string[];
}

export interface LineContext {
  /** Whether the pool grows once the lines have run. */
  allowGrowth: boolean;
  rules: Settings["rules"];
  recorded: { allocator: string | null; release?: string; limit: number | undefined };
  card: KnownCard;
}

export const JAX_FRACTION = "XLA_PYTHON_CLIENT_MEM_FRACTION";
/** The spelling that JAX's docs now give. It raises an error if both are set. */
export const JAX_OTHER_FRACTION = "XLA_CLIENT_MEM_FRACTION";
const UNTESTED = "These lines follow the framework's source, and have not been tried.";

/** Whether it is the pool that a recent JAX makes for XLA_PYTHON_CLIENT_ALLOCATOR=platform. It heeds no other variable. */
export function isPlatformPool(allocator: string | null): boolean {
  return /XLA_backend_\d+_bfc$/.test(allocator ?? "");
}

const RELEASES = {
  classic:
    "This is for the classic rules, which JAX has up to 0.10. For a later one, give a two-ended preset.",
  "two-ended": "This is for the rules of JAX 0.11.",
  "two-ended-swapped": "This is for XLA's rules after JAX 0.11, as far as they are known.",
};

const GPUS = 'tf.config.list_physical_devices("GPU")';

/** Shell lines come first, and then Python. A comment is valid in both. */
export function tensorflowGpuLines(
  settings: Partial<Settings>,
  { allowGrowth, recorded, card }: LineContext,
): Lines {
  const { garbageCollection, fragmentationFraction } = settings;
  const hasSession = fragmentationFraction !== undefined;
  const isOwnLimit = recorded.limit !== undefined && isLimitLessReserve(recorded.limit, card) === true;
  // A session's configuration replaces any limit that the program sets, so it must repeat that limit.
  const limit = settings.limit ?? (hasSession && !isOwnLimit ? recorded.limit : undefined);
  const reserve = isOwnLimit && Math.floor((Number(card.freeForPool) - Number(limit)) / MiB);
  const usesReserve = reserve !== false && reserve > 0 && Number(limit) > Number(recorded.limit);
  const mebibytes = limit === undefined || usesReserve ? null : limit / MiB;
  // A memory_limit silently drops set_memory_growth, so only the variable keeps growth on beside it.
  const keepsGrowth = (mebibytes !== null || hasSession) && allowGrowth;
  const shell = [
    (settings.allowGrowth !== undefined || keepsGrowth) && `export TF_FORCE_GPU_ALLOW_GROWTH=${allowGrowth}`,
    garbageCollection !== undefined && `export TF_ENABLE_GPU_GARBAGE_COLLECTION=${garbageCollection}`,
    usesReserve && `export ${RESERVE_VARIABLE}=${reserve}`,
  ];
  const python = hasSession ? sessionInPython(fragmentationFraction, mebibytes) : limitInPython(mebibytes);
  const cautions = [
    usesReserve && "A memory_limit in the program overrides that, so remove any.",
    (mebibytes !== null || hasSession) &&
      "These replace any memory_limit or set_memory_growth in the program, so remove those.",
  ];
  return { lines: [...present(shell), ...python], cautions: present(cautions), notes: [] };
}

function limitInPython(mebibytes: number | null): string[] {
  if (mebibytes === null) return [];
  return [
    "# In Python, before the first op:",
    "import tensorflow as tf",
    `for gpu in ${GPUS}: tf.config.set_logical_device_configuration(gpu, [tf.config.LogicalDeviceConfiguration(memory_limit=${mebibytes})])`,
  ];
}

/** A session with a configuration of its own takes its limit from that configuration alone. */
function sessionInPython(fraction: number, mebibytes: number | null): string[] {
  const limit = [
    `for gpu in ${GPUS}: config.gpu_options.experimental.virtual_devices.add(memory_limit_mb=[${mebibytes}])`,
  ];
  return [
    "# In Python, before the first op. The session sets the fraction for Keras too:",
    "import tensorflow as tf",
    "config = tf.compat.v1.ConfigProto()",
    `config.gpu_options.experimental.internal_fragmentation_fraction = ${fraction}`,
    ...(mebibytes === null ? [] : limit),
    "session = tf.compat.v1.Session(config=config)",
  ];
}

/** JAX takes its limit as a share of the GPU. There are no lines if no share is enough. */
export function jaxGpuLines(
  settings: Partial<Settings>,
  { card, recorded, rules, allowGrowth: grows }: LineContext,
): Lines {
  const { limit } = settings;
  const isUntested = rules !== "classic" || settings.rules !== undefined;
  // Growth and the flag each give any release the classic rules.
  const needsRelease =
    recorded.release === undefined && settings.rules !== "classic" && !(grows && rules === "classic");
  const notes = present([limit !== undefined && needsRelease && RELEASES[rules], isUntested && UNTESTED]);
  if (rules === "two-ended-swapped" && grows) {
    const need =
      limit !== undefined &&
      `The GPU must have ${formatLimit(limit)} beside what its driver and libraries hold.`;
    return {
      lines: [`unset ${JAX_FRACTION} ${JAX_OTHER_FRACTION} XLA_PYTHON_CLIENT_PREALLOCATE`],
      cautions: present([need]),
      notes,
    };
  }
  const leavesPlatform = isPlatformPool(recorded.allocator);
  const switches = present([
    leavesPlatform && "unset XLA_PYTHON_CLIENT_ALLOCATOR",
    (settings.allowGrowth !== undefined || leavesPlatform) &&
      `export XLA_PYTHON_CLIENT_PREALLOCATE=${!grows}`,
    settings.rules === "classic" &&
      'export XLA_FLAGS="$XLA_FLAGS --xla_gpu_enable_allocator_spatial_partitioning=false"',
  ]);
  if (limit === undefined) return { lines: switches, cautions: [], notes };
  // With no GPU to go by, the line is for a common size that is large enough, and says so.
  const device =
    card.deviceBytes ?? 2 ** Math.max(Math.log2(16 * GiB), Math.ceil(Math.log2(limit / JAX_DEFAULT_SHARE)));
  const share = Math.ceil((10_000 * limit) / device) / 10_000;
  if (share > 1)
    return {
      lines: [],
      cautions: [`JAX cannot have that limit if the GPU has ${formatBytes(device)}.`],
      notes: [],
    };
  const isStated = card.deviceBytes !== undefined && !card.isGuess;
  return {
    lines: [
      ...switches,
      `unset ${JAX_OTHER_FRACTION}`,
      `export ${JAX_FRACTION}=${share}  # ${isStated ? "as" : "if"} the GPU has ${formatBytes(device)}`,
    ],
    cautions: isStated
      ? []
      : [`For a GPU of another size, the share is ${formatLimit(limit)} divided by its memory.`],
    notes,
  };
}
