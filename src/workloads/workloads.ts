import { checkChoice, checkCount, checkFlag, checkKeys, checkSeed, isCount } from "../base/checks.js";
import { badOption, quote } from "../base/errors.js";
import { formatCount } from "../base/units.js";
import { TraceBuilder } from "../model/builder.js";
import type { EventBatch } from "../model/events.js";
import { LabelTable } from "../model/label-table.js";
import { withOrigins } from "../model/origin.js";
import { NO_FACTS, type Trace, withCautions } from "../model/trace.js";
import type { Parameter, Workload } from "./definition.js";
import { leak, streams } from "./leak-and-streams.js";
import { llm } from "./models/llm.js";
import { cnn, mlp, transformer } from "./models/networks.js";
import { serving } from "./models/serving.js";
import { fragmenter, queue, random, stack } from "./patterns.js";
import { RandomSource } from "./random-source.js";
import { training } from "./training.js";

const DEFINITIONS = {
  random,
  stack,
  queue,
  fragmenter,
  training,
  mlp,
  cnn,
  transformer,
  llm,
  serving,
  leak,
  streams,
};
export const WORKLOADS = DEFINITIONS as Readonly<Record<string, Workload>>;

export const DEFAULT_EVENTS = 100_000;
const MAX_SIZE = 2 ** 46;
const TOO_SHORT =
  "This stops before the second step is over. Only then has the optimizer's state been held beside a whole pass, so longer training needs more.";

type Definitions = typeof DEFINITIONS;
type Value = Parameter["initial"];
type ValueByKind = { size: number; count: number; choice: string; flag: boolean };
type OptionsFor<P> = { [Name in keyof P]?: P[Name] extends Parameter ? ValueByKind[P[Name]["kind"]] : never };
type OwnOptions<Name> = Name extends keyof Definitions ? OptionsFor<Definitions[Name]["parameters"]> : never;

/** A seed, a length, and any of the workload's own options. If its name is not known, those of any workload. */
export type WorkloadOptions<Name extends string = string> = {
  /** Default: 1. A number and its digits are the same seed. */
  seed?: number | string;
  /** Default: 100,000, or as many as the workload's `steps` take. */
  events?: number;
} & OwnOptions<Name extends keyof Definitions ? Name : keyof Definitions>;

/** A synthetic trace. Its events are made as they are replayed, and are the same every time. */
export function workload<Name extends string>(name: Name, options?: WorkloadOptions<NoInfer<Name>>): Trace;
export function workload(name: string, options: WorkloadOptions & Record<string, Value> = {}): Trace {
  const definition = WORKLOADS[checkChoice("the workload", name, Object.keys(WORKLOADS))];
  checkKeys(options, ["seed", "events", ...Object.keys(definition.parameters)]);
  const values = Object.fromEntries(
    Object.entries(definition.parameters).map(([option, parameter]) => [
      option,
      checkedValue(option, parameter, options[option] ?? parameter.initial),
    ]),
  );
  definition.check?.(values);
  const seed = checkSeed(options.seed);
  const countsSteps = "steps" in values && (options.steps !== undefined || options.events === undefined);
  const after = "steps" in values ? eventsAfter(definition, values, seed) : null;
  const events =
    after && countsSteps
      ? Math.min(after(Number(values.steps)), checkCount("events", options.events ?? Number.MAX_SAFE_INTEGER))
      : checkCount("events", options.events ?? DEFAULT_EVENTS);
  const labels = new LabelTable();

  function* batches(): Generator<EventBatch> {
    const out = new TraceBuilder(labels);
    const generator = definition.generate(out, new RandomSource(seed), values);
    for (let left = events; left > 0; ) {
      while (!out.hasFullBatch) generator.next();
      for (const batch of out.takeFullBatches()) {
        batch.length = Math.min(batch.length, left);
        left -= batch.length;
        yield batch;
      }
    }
  }
  const trace = {
    ...NO_FACTS,
    ...definition.facts,
    events,
    hasAddresses: false,
    firstFailure: null,
    labels: withOrigins(labels),
    batches,
  };
  return withCautions(trace, after && events < after(2) ? [TOO_SHORT] : []);
}

/** A workload that has `steps` yields once a step, and every step after the first has as many events. */
function eventsAfter(
  definition: Workload,
  values: Record<string, Value>,
  seed: string,
): (steps: number) => number {
  const out = new TraceBuilder();
  const generator = definition.generate(out, new RandomSource(seed), values);
  generator.next();
  const first = out.events;
  generator.next();
  return (steps) => first + (steps - 1) * (out.events - first);
}

function checkedValue(option: string, parameter: Parameter, value: Value): Value {
  if (value === undefined) return value;
  if (parameter.kind === "flag") return checkFlag(option, value as boolean);
  if (parameter.kind === "choice") return checkChoice(option, value, parameter.choices);
  const max = parameter.kind === "count" ? parameter.max : MAX_SIZE;
  if (isCount(value) && value >= 1 && value <= max) return value;
  throw badOption(`${option} must be a whole number from 1 to ${formatCount(max)}, not ${quote(value)}`);
}
