/** Memory that keeps piling up as the work repeats. */
export interface Leak {
  /** Null where the requests have no names. */
  op: string | null;
  /** The user's own line, and the type and shape of one that was kept. */
  source: string | null;
  shapes: string[];
  /** What had piled up when the trace ended. */
  chunks: number;
  bytes: number;
  /** How often the pile was added to, and of late by how much on average. */
  rounds: number;
  bytesPerRound: number;
}
