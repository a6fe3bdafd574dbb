import { BfcError } from "../base/errors.js";
import type { PassedOver } from "../base/passed-over.js";
import type { CardReadings } from "../model/card.js";
import type { Snapshot } from "../model/snapshot.js";
import type { Trace } from "../model/trace.js";
import type { Head, Input } from "./byte-stream.js";

/** What a file holds: histories, states, or both. */
export interface Contents {
  traces: Trace[];
  /** How many states went to `onSnapshot`. */
  snapshots?: number;
  /** What it states of the GPU, for the traces and snapshots of its run. */
  card?: CardReadings;
  /** Why a sound file holds neither. */
  remark?: string;
  /** For a folder: each choice that was made for the user, and the files that were not read. */
  choices?: string[];
  passedOver?: PassedOver[];
}

export interface ReaderOptions {
  /** Keep the file's own names for its allocations. They cost far more memory than the events do. */
  keepIds?: boolean;
  /** Receives each dump or report as it is read, so that a long log is never held whole. A folder names the file. */
  onSnapshot?: (snapshot: Snapshot, part?: string) => void;
}

export interface Format {
  name: string;
  detect(head: Head): boolean;
  read(input: Input, options: ReaderOptions): Promise<Contents>;
}

/** A refusal that may come of taking a file for the wrong format. */
export class MaybeOtherFormat extends BfcError {
  constructor(message: string) {
    super("invalid-input", message);
  }
}
