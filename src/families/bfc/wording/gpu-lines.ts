import { present } from "../../../base/arrays.js";
import { formatBytes, formatLimit, GiB, MiB } from "../../../base/units.js";
import type { Settings } from "../../settings.js";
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
  /** The memory of the GPU, if anything shows it. */
  deviceBytes: number | null;
}

export const UNTESTED_ON_GPU = "These lines follow the framework's source, and have not been run on a GPU.";

const RELEASES = {
  classic:
    "This is for the classic rules, which JAX has up to 0.10. For a later one, give a two-ended preset.",
  "two-ended": "This is for the rules of JAX 0.11.",
  "two-ended-swapped": "This is for XLA's rules after JAX 0.11, as far as they are known.",
};

const GPUS = 'tf.config.list_physical_devices("GPU")';

/** Shell lines come first, and then Python. A comment is valid in both. */
export function tensorflowGpuLines(settings: Partial<Settings>, { allowGrowth }: LineContext): Lines {
  const { limit, garbageCollection, fragmentationFraction } = settings;
  const mebibytes = limit === undefined ? null : Math.ceil(limit / MiB);
  // A memory_limit silently drops set_memory_growth, so only the variable keeps growth on beside it.
  const keepsGrowth = mebibytes !== null && allowGrowth;
  const shell = [
    (settings.allowGrowth !== undefined || keepsGrowth) && `export TF_FORCE_GPU_ALLOW_GROWTH=${allowGrowth}`,
    garbageCollection !== undefined && `export TF_ENABLE_GPU_GARBAGE_COLLECTION=${garbageCollection}`,
  ];
  const python =
    fragmentationFraction === undefined
      ? limitInPython(mebibytes)
      : sessionInPython(fragmentationFraction, mebibytes);
  const cautions = [
    mebibytes !== null && "Remove any call to set_memory_growth: a memory_limit overrides it without a word.",
    fragmentationFraction !== undefined &&
      "The fragmentation fraction is only for tf.compat.v1.Session. TensorFlow 2 and Keras have no public way to set it.",
  ];
  return { lines: [...present(shell), ...python], cautions: present(cautions), notes: [UNTESTED_ON_GPU] };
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
    `memory_limit=${mebibytes}`,
    `for gpu in ${GPUS}: config.gpu_options.experimental.virtual_devices.add(memory_limit_mb=[memory_limit])`,
  ];
  return [
    "# In Python, for tf.compat.v1.Session only, before the first op:",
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
  { deviceBytes, rules, allowGrowth: grows }: LineContext,
): Lines {
  const { limit, allowGrowth } = settings;
  const release = RELEASES[rules];
  if (rules === "two-ended-swapped" && grows) {
    const need =
      limit === undefined
        ? []
        : [`The GPU must have ${formatLimit(limit)} beside what its driver and libraries hold.`];
    return {
      lines: ["unset XLA_PYTHON_CLIENT_MEM_FRACTION XLA_PYTHON_CLIENT_PREALLOCATE"],
      cautions: need,
      notes: [release, UNTESTED_ON_GPU],
    };
  }
  const growth = present([
    allowGrowth !== undefined && `export XLA_PYTHON_CLIENT_PREALLOCATE=${!allowGrowth}`,
    settings.rules === "classic" &&
      'export XLA_FLAGS="$XLA_FLAGS --xla_gpu_enable_allocator_spatial_partitioning=false"',
  ]);
  if (limit === undefined) return { lines: growth, cautions: [], notes: [UNTESTED_ON_GPU] };

  // With no GPU to go by, the line is for a common size that is large enough, and says so.
  const device =
    deviceBytes ?? 2 ** Math.max(Math.log2(16 * GiB), Math.ceil(Math.log2(limit / JAX_DEFAULT_SHARE)));
  const share = Math.ceil((10_000 * limit) / device) / 10_000;
  if (share > 1)
    return {
      lines: [],
      cautions: [`JAX cannot have that limit if the GPU has ${formatBytes(device)}.`],
      notes: [],
    };
  return {
    lines: [
      ...growth,
      `export XLA_PYTHON_CLIENT_MEM_FRACTION=${share}  # if the GPU has ${formatBytes(device)}`,
    ],
    cautions: [
      `For a GPU of another size, the share is ${formatLimit(limit)} divided by its memory. JAX raises an error if the variable's other spelling, without PYTHON_, is set too.`,
    ],
    notes: [
      "JAX's compiler also reads the limit, so a lower one can change the program and what it needs.",
      // The flag gives any release the classic rules.
      ...(grows || settings.rules === "classic" ? [] : [release]),
      UNTESTED_ON_GPU,
    ],
  };
}
