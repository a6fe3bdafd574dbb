import { parseConf } from "../../allocator/torch/conf.js";
import { segmentSizeFor } from "../../allocator/torch/sizes.js";
import { present, sumOf } from "../../base/arrays.js";
import { isCount } from "../../base/checks.js";
import { formatBytes } from "../../base/units.js";
import { type Trace, withCautions } from "../../model/trace.js";
import type { FirstFailure } from "./device-trace.js";
import type { Dict } from "./pickle.js";
import { listIn } from "./segments.js";

/** What `record` could not get from this release of PyTorch. */
const LACKS = new Map<unknown, string>([
  ["observer", "This PyTorch has no hook for failures, so a snapshot was written only at the end."],
  ["card", "The GPU's size could not be read, so the recording lacks it."],
  ["fraction", "This PyTorch does not tell its memory fraction, so the recording lacks any cap."],
]);

/** A trace, with what its failure and `record`'s own entry in the snapshot say of the GPU. */
export function withCard(
  given: Trace,
  failure: FirstFailure | null,
  recorded: unknown,
  device: number,
): Trace {
  const { release, cards, lacks } = Object(recorded) as Dict;
  const { total, capacity: atEnd, fraction } = Object(Object(cards)[device]) as Dict;
  const reserved = failure
    ? Math.max(0, sumOf(given.recordedRegions, ({ size }) => size) + failure.gained)
    : 0;
  // What the allocator could have had: what it held, and what the driver had free.
  const capacity = failure ? reserved + failure.deviceFree : isCount(atEnd) ? atEnd : undefined;
  const trace = withCautions(
    {
      ...given,
      release: typeof release === "string" ? /^\d{1,3}\.\d{1,3}\.\d{1,3}/.exec(release)?.[0] : undefined,
      card: isCount(total) ? { deviceBytes: total, freeForPool: capacity } : {},
    },
    present(listIn(lacks).map((id) => LACKS.get(id))),
  );
  if (capacity === undefined) return trace;
  if (isCount(total) && typeof fraction === "number" && fraction >= 0 && fraction < 1)
    return {
      ...trace,
      settings: {
        ...trace.settings,
        limit: total,
        memoryFraction: Number(fraction.toPrecision(9)),
        deviceCapacity: capacity,
      },
    };
  if (!failure) return { ...trace, assumedSettings: { limit: capacity } };
  const conf = parseConf(trace.settings.allocConf ?? "");
  const wanted = segmentSizeFor(failure.bytes, conf) + (conf.isExpandable ? conf.largeSegmentSize : 0);
  if (failure.deviceFree < wanted || conf.memoryFraction < 1)
    return { ...trace, settings: { ...trace.settings, limit: capacity } };
  return withCautions(trace, [
    `The driver had ${formatBytes(failure.deviceFree)} free at the failure, so something else refused the request, such as the cap of set_per_process_memory_fraction. The most that was reserved stands for that bound.`,
  ]);
}
