import { badOption, quote } from "./errors.js";

export function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

export function checkCount(name: string, value: number): number {
  if (isCount(value)) return value;
  throw badOption(`${name} must be a whole number from 0 to 2^53 - 1, not ${quote(value)}`);
}

export function checkFraction(name: string, value: number): number {
  if (typeof value === "number" && value >= 0 && value <= 1) return value;
  throw badOption(`${name} must be a number from 0 to 1, not ${quote(value)}`);
}

export function checkChoice<T>(name: string, value: unknown, choices: readonly T[]): T {
  if (choices.includes(value as T)) return value as T;
  throw badOption(`${name} must be one of ${choices.join(", ")}, not ${quote(value)}`);
}

export function checkFlag(name: string, value: boolean): boolean {
  return checkChoice(name, value, [true, false]);
}

export function checkText(name: string, value: string): string {
  if (typeof value === "string") return value;
  throw badOption(`${name} must be text, not ${quote(value)}`);
}

/** A number and its digits are the same seed. */
export function checkSeed(seed: number | string = 1): string {
  return typeof seed === "number" ? String(seed) : checkText("a seed that is no number", seed);
}

export function checkFunction(name: string, value: unknown): void {
  if (value !== undefined && typeof value !== "function") {
    throw badOption(`${name} must be a function, not ${quote(value)}`);
  }
}

/** A misspelt option would otherwise run quietly with the default. */
export function checkKeys(options: object, known: readonly string[]): void {
  if (typeof options !== "object" || options === null) {
    throw badOption(`options must be an object, not ${quote(options)}`);
  }
  for (const key in options) {
    if (!known.includes(key))
      throw badOption(`unknown option ${quote(key)}; the options are ${known.join(", ")}`);
  }
}
