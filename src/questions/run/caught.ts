import { largestOf } from "../../base/arrays.js";
import { formatBytes, plural } from "../../base/units.js";
import { ALLOC } from "../../model/events.js";
import { type Trace, withCautions } from "../../model/trace.js";
import type { Pairing } from "./pairing.js";

/** A job that fails more often than this does not merely probe. */
const MOST_CAUGHT = 100;

/**
 * The failures that a job caught and went on from, as when it probes for a batch size. They are no part of its need.
 * A job that ends well may still have given up, so it must have done some work afterwards.
 */
export function caughtAmong<Failure extends Pairing>(trace: Trace, failures: readonly Failure[]): Failure[] {
  const last = largestOf(failures, ({ event }) => event ?? Infinity);
  const mayBeCaught = trace.hasFinished || trace.framework === "jax";
  if (!mayBeCaught || failures.length === 0 || failures.length > MOST_CAUGHT || trace.firstFailure !== null)
    return [];
  const workedUntil = (end: number): Failure[] =>
    failures.filter(
      ({ event, snapshot }) => event !== null && workBetween(trace, event, end) > (snapshot.bytesInUse ?? 0),
    );
  if (trace.hasFinished && workedUntil(trace.events).length === failures.length) return [...failures];
  // JAX raises at each failure, where TensorFlow's ops may fail side by side.
  return trace.framework === "jax" ? workedUntil(Math.min(last, trace.events)) : [];
}

/** The bytes that were asked for after a failure. The step that failed runs on for a while, and does not count. */
function workBetween(trace: Trace, from: number, to: number): number {
  let [event, failedStep, work] = [0, 0, 0];
  for (const { kind, bytes, step, length } of trace.batches()) {
    for (let index = 0; index < length && event < to; index++, event++) {
      if (kind[index] !== ALLOC) continue;
      const hasStep = Boolean(trace.labels.step(step[index]));
      if (event < from && hasStep) failedStep = step[index];
      else if (event >= from && !(hasStep && step[index] === failedStep)) work += bytes[index];
    }
  }
  return work;
}

export function withCaught(trace: Trace, caught: readonly Pairing[]): Trace {
  if (caught.length === 0) return trace;
  const largest = formatBytes(largestOf(caught, ({ snapshot }) => snapshot.request?.[1] ?? 0));
  const text = `The job caught ${plural(caught.length, "failure")}, for ${caught.length > 1 ? "up to " : ""}${largest}, and went on. The figures are for what it did instead.`;
  return withCautions({ ...trace, caughtFailures: caught.length }, [text]);
}
