import type { TraceBuilder } from "../model/builder.js";
import type { TraceFacts } from "../model/trace.js";
import type { RandomSource } from "./random-source.js";

/** A size in bytes, a count, one of some words, or a switch. Sizes and counts are at least 1. */
export type Parameter =
  | { kind: "size"; initial: number; about: string }
  | { kind: "count"; initial: number | undefined; about: string; max: number }
  | { kind: "flag"; initial: boolean; about: string }
  | { kind: "choice"; initial: string; about: string; choices: readonly string[] };

export type Parameters = Record<string, Parameter>;
export type ValuesOf<P extends Parameters> = { [Name in keyof P]: P[Name]["initial"] };

export interface Workload<P extends Parameters = Parameters> {
  about: string;
  parameters: P;
  /** The allocator and the settings that the workload is meant to run under. */
  facts?: Partial<TraceFacts>;
  /** Throws if the values contradict each other. */
  check?(values: NoInfer<ValuesOf<P>>): void;
  /** Writes events for ever. It yields every so often, so that they can be used and dropped. */
  generate(out: TraceBuilder, random: RandomSource, values: NoInfer<ValuesOf<P>>): Generator<void>;
}

export function defineWorkload<P extends Parameters>(workload: Workload<P>): Workload<P> {
  return workload;
}

export function size(initial: number, about: string): Parameter & { kind: "size" } {
  return { kind: "size", initial, about };
}

export function count(
  initial: number,
  max: number,
  about: string,
): Parameter & { kind: "count"; initial: number } {
  return { kind: "count", initial, about, max };
}

export function optionalCount(max: number, about: string): Parameter & { kind: "count" } {
  return { kind: "count", initial: undefined, about, max };
}

export function flag(about: string): Parameter & { kind: "flag" } {
  return { kind: "flag", initial: false, about };
}

/** The first choice is the default. */
export function choice<const Choice extends string>(
  choices: readonly Choice[],
  about: string,
): { kind: "choice"; initial: Choice; about: string; choices: readonly Choice[] } {
  return { kind: "choice", initial: choices[0], about, choices };
}
