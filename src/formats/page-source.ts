import { BfcError } from "../base/errors.js";
import type { SettingChoices } from "../model/family.js";
import type { Trace } from "../model/trace.js";

/** Something for the page to open. The command line embeds these as JSON, with each file in base64. */
export interface Source<Bytes = string> {
  name: string;
  /** Several are taken as one run: a profile, and the log of its failures. */
  files: SourceFile<Bytes>[];
  workload?: Record<string, number | string | boolean | undefined>;
  /** What the user gave beside the files. */
  given?: SettingChoices & { request?: number; allocator?: string };
}

export interface SourceFile<Bytes = string> {
  name: string;
  bytes: Bytes;
  format?: string;
  /** The name of the dropped folder that it lies in, with which its own name then starts. */
  folder?: string;
  /** Whether it was added on the page, so that `given` is not about it. Such files come last. */
  isAdded?: boolean;
  /** Whether the bytes are the output of `packContents`, gzipped, and not the file's own. */
  isPacked?: boolean;
}

export interface Embedded {
  source: Source | null;
  examples: (Source & { title: string; about: string })[];
}

export const EMBEDDED_ID = "embedded";
const MAX_PAGE_EVENTS = 20_000_000;

export function checkPageLength(trace: Trace): Trace {
  if (trace.events <= MAX_PAGE_EVENTS) return trace;
  throw new BfcError(
    "limit-exceeded",
    "the page can show 20 million events at most; bfc-sim convert --until N keeps the first N",
  );
}
