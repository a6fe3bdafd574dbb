import { VirtualDevice } from "../../../allocator/device.js";
import type { AllocatorOptions } from "../../../allocator/options.js";
import { MIN_CHUNK_SIZE } from "../../../allocator/sizes.js";
import type { AlignedEngine } from "../../../allocator/xla/aligned-engine.js";
import { createEngine } from "../../../allocator/xla/two-ended-engine.js";
import type { Labels } from "../../../base/labels.js";
import type { Settings } from "../../settings.js";
import { firstSizes, growsAtOneEnd, underRules } from "../settings/reconcile.js";

/** A device of made-up addresses, as the settings describe it. */
export function deviceFor(settings: Settings, base?: number, gap?: number): VirtualDevice {
  const { deviceCapacity, joinRegions, regions } = underRules(settings);
  const { grain } = firstSizes(settings);
  return new VirtualDevice({
    base,
    gap,
    grain,
    capacity: deviceCapacity ?? Infinity,
    coalesce: joinRegions,
    direction: regions,
  });
}

export function engineFor(
  settings: Settings,
  labels: Labels,
  more: Pick<AllocatorOptions, "name" | "device" | "observer">,
): AlignedEngine {
  const { deviceCapacity, joinRegions, regions, grain, ...options } = underRules(settings);
  const device = more.device ?? deviceFor(settings);
  if (growsAtOneEnd(settings)) {
    // Under a limit too small for any chunk there is nothing to grow.
    options.initialSize =
      firstSizes({ ...settings, grain: device.grain ?? MIN_CHUNK_SIZE }).initialSize || null;
    options.allowGrowth = options.initialSize !== null;
  }
  return createEngine({ ...options, ...more, device }, labels);
}
