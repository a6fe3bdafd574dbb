import { narrowed, overlap } from "../base/range.js";
import { exactRequest } from "../dump/state.js";
import { mayShareFramework } from "../model/recorder.js";
import type { Snapshot } from "../model/snapshot.js";
import { ELEMENT_WIDTHS } from "../model/tensor.js";
import { isHostAllocator } from "./families.js";

// An allocator's report and the exception that follows it tell of one failure.

export function isSameAllocator(a: Snapshot, b: Snapshot): boolean {
  if (a.family !== b.family) return false;
  const [one, other] = [a, b].map(
    ({ allocator, clues }) =>
      clues.device ?? (allocator === null ? undefined : isHostAllocator(allocator) ? "host" : "gpu"),
  );
  // Pinned memory serves ops on a GPU too, so equal names settle it.
  if (a.allocator !== null && b.allocator !== null) return a.allocator === b.allocator;
  return (
    one === undefined ||
    other === undefined ||
    one === other ||
    ([one, other].includes("gpu") && ![one, other].includes("host"))
  );
}

/** A shape with no type has the request's size if some type would give it that. */
export function hasSameRequest(report: Snapshot, raised: Snapshot): boolean {
  const { request } = report;
  const [{ tensor }, known] = [raised.clues, report.clues.tensor];
  if (request === null || (tensor && known && `${tensor.shape}` !== `${known.shape}`)) return false;
  const sizes = raised.request
    ? [raised.request]
    : tensor
      ? ELEMENT_WIDTHS.map((width) => exactRequest(width * tensor.elements))
      : [];
  return sizes.some((size) => overlap(request, size)) && isSameAllocator(report, raised);
}

/** One may name a node, and the other its type or the whole function that it is in. */
export function mayBeSameOp(a: Snapshot, b: Snapshot): boolean {
  const [one, other] = [a, b].map(({ op }) => (op?.startsWith("_") ? "" : (op ?? "").toLowerCase()));
  return one.includes(other) || other.includes(one);
}

/** The first, with what only the second tells. */
export function completed(first: Snapshot, second: Snapshot): Snapshot {
  return {
    ...first,
    // cuda_malloc_async prints a limit of 0 where it has none.
    ...(second.clues.otherAllocator && first.limit === 0 && { limit: null, problems: [] }),
    request: first.request ? narrowed(first.request, second.request) : second.request,
    allocator: first.allocator ?? second.allocator,
    framework: first.framework ?? second.framework,
    op: first.op ?? second.op,
    rounded: { ...second.rounded, ...first.rounded },
    clues: { ...second.clues, ...first.clues, ...(second.clues.copy === "array" && { copy: "array" }) },
  };
}

/** Whether an exception, which has no figures of the pool, may be the one that followed a report in another file. */
export function isRaisedBy(report: Snapshot, raised: Snapshot): boolean {
  const showsPool = ({ bytesInUse, rounded, bar, chunks }: Snapshot): boolean =>
    (bytesInUse ?? rounded.bytesInUse ?? bar ?? chunks) !== null;
  return (
    report.source === "log" &&
    raised.source === "log" &&
    showsPool(report) &&
    !showsPool(raised) &&
    mayShareFramework(report, raised) &&
    hasSameRequest(report, raised) &&
    mayBeSameOp(report, raised)
  );
}
