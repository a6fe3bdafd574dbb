import type { Trace } from "../trace/trace.js";
import type { Head, Input } from "./byte-stream.js";

/** What a file holds. */
export interface Contents {
  traces: Trace[];
}

export interface ReaderOptions {
  /** Keep the file's own names for its allocations. They cost far more memory than the events do. */
  keepIds?: boolean;
}

export interface Format {
  name: string;
  detect(head: Head): boolean;
  read(input: Input, options: ReaderOptions): Promise<Contents>;
}
