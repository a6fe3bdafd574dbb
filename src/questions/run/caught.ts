import { largestOf } from "../../base/arrays.js";
import { formatBytes, plural } from "../../base/units.js";
import { startReplay } from "../../families/families.js";
import { ALLOC, type EventBatch, FAILED_ALLOC } from "../../model/events.js";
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

export function withCaught(trace: Trace, requests: readonly number[]): Trace {
  if (requests.length === 0) return trace;
  const largest = formatBytes(largestOf(requests, (bytes) => bytes));
  const text = `The job caught ${plural(requests.length, "failure")}, for ${requests.length > 1 ? "up to " : ""}${largest}, and went on. The figures leave out what it did not get.`;
  return withCautions({ ...trace, caughtFailures: requests.length }, [text]);
}

/**
 * For a recording that holds its own failures, each of which was raised. All but the last were caught, and
 * so was that one if the job worked on. They stay among the events, as requests that it did without.
 */
export function withOwnCaught(trace: Trace): Trace {
  if (trace.firstFailure === null || trace.hasFinished === undefined) return trace;
  const batches = Array.from(trace.batches(), (batch) => batch.slice(0, batch.length));
  const failed: { batch: EventBatch; index: number; event: number }[] = [];
  let event = 0;
  for (const batch of batches) {
    for (let index = 0; index < batch.length; index++, event++)
      if (batch.kind[index] === FAILED_ALLOC) failed.push({ batch, index, event });
  }
  const last = failed[failed.length - 1].event;
  const replayer = startReplay(trace, {});
  replayer.run(last);
  const hasWorkedOn = workBetween(trace, last, trace.events) > replayer.bytesInUse;
  const caught = hasWorkedOn ? failed : failed.slice(0, -1);
  for (const batch of new Set(caught.map((each) => each.batch)))
    batch.optional = batch.optional?.slice() ?? new Float64Array(batch.length).fill(Number.NaN);
  for (const { batch, index } of caught) (batch.optional as Float64Array)[index] = 1;
  return withCaught(
    { ...trace, firstFailure: hasWorkedOn ? null : last, batches: () => batches },
    caught.map(({ batch, index }) => batch.bytes[index]),
  );
}

/** Whether a log's failure is one of those that `withOwnCaught` has set aside. */
export function isOwnCaught({ caughtFailures, firstFailure }: Trace, { event }: Pairing): boolean {
  return Boolean(caughtFailures) && event !== null && event !== firstFailure;
}
