const MiB = 2 ** 20;

/** The settings that some lines to paste would give, read as the frameworks read them. */
export function settingsOfLines(lines, before) {
  const text = lines.join("\n");
  const found = (pattern) => pattern.exec(text)?.slice(1) ?? [];
  const settings = { ...before };
  const [mebibytes] = found(/(?:memory_limit|memory_limit_mb|MEM_LIMIT_IN_MB)=\[?([\d.]+)/);
  if (mebibytes) settings.limit = mebibytes * MiB;
  // A memory_limit drops set_memory_growth, so only the variable can keep growth on.
  if (text.includes("memory_limit")) settings.allowGrowth = false;
  const [share, gpu, unit] = found(/XLA_PYTHON_CLIENT_MEM_FRACTION=([\d.]+) .* has ([\d.]+) (\w*B)/);
  if (share)
    settings.limit = Math.trunc(share * gpu * 1024 ** ["B", "KiB", "MiB", "GiB", "TiB"].indexOf(unit));
  for (const [name, pattern, read] of [
    ["limit", /TF_MKL_ALLOC_MAX_BYTES=(\d+)/, Number],
    ["allowGrowth", /TF_FORCE_GPU_ALLOW_GROWTH=(\w+)/, (value) => value === "true"],
    ["allowGrowth", /XLA_PYTHON_CLIENT_PREALLOCATE=(\w+)/, (value) => value === "false"],
    ["garbageCollection", /TF_ENABLE_GPU_GARBAGE_COLLECTION=(\w+)/, (value) => value === "true"],
    ["fragmentationFraction", /internal_fragmentation_fraction = ([\d.e-]+)/, Number],
  ]) {
    const [value] = found(pattern);
    if (value !== undefined) settings[name] = read(value);
  }
  return settings;
}

/** What each preset's target does when nothing is set. */
export const UNTOUCHED = {
  tf: { allowGrowth: false, garbageCollection: true, fragmentationFraction: 0 },
  cpu: { allowGrowth: true, garbageCollection: false, fragmentationFraction: 0 },
  jax: { allowGrowth: false, garbageCollection: false, fragmentationFraction: 0 },
};
