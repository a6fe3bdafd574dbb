export const FRAMEWORK_NAMES = { tensorflow: "TensorFlow", jax: "JAX", pytorch: "PyTorch" };
export type Framework = keyof typeof FRAMEWORK_NAMES;
export const FRAMEWORKS = Object.keys(FRAMEWORK_NAMES) as Framework[];

/** What a trace or a snapshot shows of who wrote it. */
export interface Recorder {
  /** The name of its family of allocators, which survives a worker as an object would not. */
  readonly family: "bfc" | "torch";
  /** The allocator's name, if the file gives one. A machine's name and a slash may lead it. */
  readonly allocator: string | null;
  readonly framework: Framework | null;
  /** Whether its ops are named by Python stacks. */
  readonly hasStacks?: boolean;
}

/** Whether two files may be of one framework. One that shows none may be of any. */
export function mayShareFramework(a: Pick<Recorder, "framework">, b: Pick<Recorder, "framework">): boolean {
  return a.framework === null || b.framework === null || a.framework === b.framework;
}
