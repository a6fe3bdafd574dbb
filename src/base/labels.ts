/** Chunks and events hold small integers in place of names and 64-bit step ids. This reads them. */
export interface Labels {
  /** An op name, a shape or a data type; undefined where there is none. */
  text(index: number): string | undefined;
  /** A step id as an unsigned 64-bit number; undefined where there is none. A trace numbers its steps in order, from 1. */
  step(index: number): bigint | undefined;
}

/** Step ids come signed from profiles and unsigned from dumps, so either spelling of 64 bits is one. */
export function isStepId(value: unknown): value is number | bigint {
  if (typeof value === "bigint") return value >= -(2n ** 63n) && value < 2n ** 64n;
  return Number.isSafeInteger(value);
}

export function unsignedStep(stepId: number | bigint): bigint {
  return BigInt.asUintN(64, BigInt(stepId));
}

/** An op's name as another run of the job has it too. TensorFlow numbers a traced function by how many ops the process has made, and lines move as code is edited. */
export function steadyName(op: string | undefined): string | null {
  return op?.startsWith("__inference_")
    ? op.replace(/_\d+$/, "")
    : (op?.replace(/(?<=[\w>]):\d{1,9}(?=\/|$)/g, "") ?? null);
}
