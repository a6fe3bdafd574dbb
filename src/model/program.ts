/** The half of a training step that a value belongs to. What is recomputed counts as backward. */
export type Pass = "forward" | "backward";

/** Values of one op and line that are live in a program's temporary buffer, at that program's own peak. */
export interface Value {
  /** The compiler's name for the op; null if it has none. */
  op: string | null;
  /** The same as a path of plain scopes, under its pass. */
  scope: string | null;
  pass: Pass | null;
  source: string | null;
  /** The type and shape of the largest. */
  shape: string;
  count: number;
  bytes: number;
}

/** A compiled program that ran. It asks for its outputs and for one buffer of temporaries, which its values share. */
export interface Program {
  name: string;
  /** What it takes and makes. An output that reuses a donated input counts in the first three. */
  argumentBytes: number;
  outputBytes: number;
  donatedBytes: number;
  temporaryBytes: number;
  /** The arguments that an output could reuse if they were donated, largest first. */
  donatable: { argument: string; bytes: number }[];
  /** Whether the compiler has already traded time for memory, to stay within the limit. */
  isRematerialized: boolean;
  /** Largest first. It is decoded when it is first read. */
  readonly values: readonly Value[];
}

export interface Request {
  op: string;
  bytes: number;
  /** Its type and shape; empty for a buffer of many values. */
  shape?: string;
}

/** A run of a program that stopped once `after` events had run, as one of its requests failed. */
export interface DeadRun {
  after: number;
  /** For each program that it may have been, the request that failed and those that were to follow. */
  remainders: Request[][];
  /** Whether it is sure to have died, and on this allocator. Otherwise it takes a log to show that. */
  isOwn: boolean;
}

const TEMPORARIES = "temporaries";

export function temporariesOf(program: string): string {
  return `${program}/${TEMPORARIES}`;
}

/** The program whose temporary buffer a request is. Programs for other shapes share its name, and not its size. */
export function programOfBuffer(
  programs: readonly Program[],
  path: string | null,
  [least, most]: readonly [number, number],
): Program | undefined {
  if (!path?.endsWith(TEMPORARIES)) return undefined;
  return programs.find(
    ({ name, temporaryBytes }) =>
      temporaryBytes >= least && temporaryBytes <= most && temporariesOf(name) === path,
  );
}

/** A program less its values, which are not decoded for this. */
export function figuresOf(program: Program): Omit<Program, "values"> {
  const { name, argumentBytes, outputBytes, donatedBytes, temporaryBytes, donatable, isRematerialized } =
    program;
  return { name, argumentBytes, outputBytes, donatedBytes, temporaryBytes, donatable, isRematerialized };
}
