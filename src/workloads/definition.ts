import type { Settings } from "../families/settings.js";
import type { TraceBuilder } from "../model/builder.js";
import type { RandomSource } from "./random-source.js";

/** A size in bytes, a count, or one of some words. Sizes and counts are at least 1. */
export type Parameter =
  | { kind: "size"; initial: number; about: string }
  | { kind: "count"; initial: number; about: string; max: number }
  | { kind: "choice"; initial: string; about: string; choices: readonly string[] };

export type Parameters = Record<string, Parameter>;
export type ValuesOf<P extends Parameters> = { [Name in keyof P]: P[Name]["initial"] };

export interface Workload<P extends Parameters = Parameters> {
  about: string;
  parameters: P;
  /** Settings that the workload is meant to run under. */
  settings?: Partial<Settings>;
  /** Throws if the values contradict each other. */
  check?(values: NoInfer<ValuesOf<P>>): void;
  /** Writes events for ever. It yields every so often, so that they can be used and dropped. */
  generate(out: TraceBuilder, random: RandomSource, values: NoInfer<ValuesOf<P>>): Generator<void>;
}

export function defineWorkload<P extends Parameters>(workload: Workload<P>): Workload {
  return workload as Workload;
}

export function size(initial: number, about: string): Parameter & { kind: "size" } {
  return { kind: "size", initial, about };
}

export function count(initial: number, max: number, about: string): Parameter & { kind: "count" } {
  return { kind: "count", initial, about, max };
}

/** The first choice is the default. */
export function choice(choices: readonly string[], about: string): Parameter & { kind: "choice" } {
  return { kind: "choice", initial: choices[0], about, choices };
}
