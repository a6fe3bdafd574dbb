import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";

/** The signals that end a process, and that people and schedulers send on purpose. */
export const SIGNALS = [
  "SIGHUP",
  "SIGINT",
  "SIGQUIT",
  "SIGTERM",
  "SIGUSR1",
  "SIGUSR2",
  "SIGALRM",
  "SIGXCPU",
] as const;
export type Signal = (typeof SIGNALS)[number];

const NAMES = SIGNALS.map((signal) => signal.slice("SIG".length)).join(" ");
const SCRIPT = `
for name in ${NAMES}; do trap "echo SIG$name; heard=1" "$name"; done
trap '' PIPE XFSZ TTOU
echo ready
while heard=; read -r _ || [ "$heard" ]; do :; done
trap '' ${NAMES}
exec <&3 >&2 2>/dev/null
tee -a "$LOG" || cat || cat >/dev/null`;

/**
 * A shell that waits beside the job, for two things that Node cannot do. It hears the signals that are sent
 * to the job as well as to this process. And once this process lets go or dies, it relays the job's standard
 * error, for as long as anything still writes to it.
 */
export class Companion {
  private readonly shell: ChildProcess;

  private constructor(shell: ChildProcess) {
    this.shell = shell;
  }

  /** It has the job's words for arguments, so that `pkill -f` finds both or neither. */
  static async start(
    command: string[],
    pipe: number,
    logPath: string,
    onSignal: (signal: Signal) => void,
  ): Promise<Companion> {
    const shell = spawn("/bin/sh", ["-c", SCRIPT, "sh", ...command], {
      env: { PATH: process.env.PATH, LOG: logPath },
      stdio: ["pipe", "pipe", "inherit", pipe],
    });
    const lines = createInterface(shell.stdout as Readable);
    await Promise.all([once(shell, "spawn"), once(lines, "line")]);
    lines.on("line", onSignal);
    return new Companion(shell);
  }

  release(): void {
    this.shell.stdin?.destroy();
    this.shell.stdout?.destroy();
    this.shell.unref();
  }
}
