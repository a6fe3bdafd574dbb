import type { Snapshot } from "../dump/snapshot.js";
import type { Trace } from "../trace/trace.js";
import type { Head, Input } from "./byte-stream.js";

/** What a file holds: histories, states, or both. */
export interface Contents {
  traces: Trace[];
  /** How many states went to `onSnapshot`. */
  snapshots?: number;
  /** Why a sound file holds neither. */
  remark?: string;
}

export interface ReaderOptions {
  /** Keep the file's own names for its allocations. They cost far more memory than the events do. */
  keepIds?: boolean;
  /** Receives each dump or report as it is read, so that a long log is never held whole. */
  onSnapshot?: (snapshot: Snapshot) => void;
}

export interface Format {
  name: string;
  detect(head: Head): boolean;
  read(input: Input, options: ReaderOptions): Promise<Contents>;
}
