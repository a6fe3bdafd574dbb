import { execFileSync } from "node:child_process";
import { appendFileSync, closeSync, constants, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";

/** Passes a job's standard error on, and keeps a copy. No failure of either reaches the job. */
export class ErrorCopy {
  /** The end of the pipe that the job writes to, and a second end to read from, for whoever takes over. */
  readonly writingEnd: number;
  readonly spareEnd: number;
  /** Whether anything may still write. */
  isOpen = true;
  private readonly source: Socket;
  private readonly log: number;

  constructor(pipe: string, logPath: string, onCut: (error: unknown) => void) {
    // Node's own pipes are sockets, which a job cannot open as /dev/stderr.
    execFileSync("mkfifo", [pipe], { stdio: "pipe" });
    const readingEnd = openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK);
    this.writingEnd = openSync(pipe, "w");
    this.spareEnd = openSync(pipe, "r");
    rmSync(pipe);

    this.log = openSync(logPath, "a");
    this.source = new Socket({ fd: readingEnd, writable: false });
    const keep = (piece: Buffer): void => {
      try {
        appendFileSync(this.log, piece);
      } catch (error) {
        this.source.off("data", keep);
        onCut(error);
      }
    };
    this.source.on("data", keep).on("end", () => {
      this.isOpen = false;
    });
    this.source.pipe(process.stderr, { end: false });
    // A reader such as `head` may leave early, and the job and its log must go on.
    process.stderr.removeAllListeners("error").on("error", () => this.source.unpipe(process.stderr).resume());
  }

  /** Once the job and the companion have their ends, these copies would only keep the pipe open. */
  dropEnds(): void {
    closeSync(this.writingEnd);
    closeSync(this.spareEnd);
  }

  /** Stops waiting for a slow reader, so that all that the job wrote reaches the log. */
  hurry(): void {
    this.source.unpipe(process.stderr);
    this.source.on("data", (piece) => process.stderr.write(piece)).resume();
  }

  close(): void {
    this.source.destroy();
    closeSync(this.log);
  }
}
