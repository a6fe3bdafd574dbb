import { signal } from "@preact/signals";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/errors.js";
import type { Reply } from "../worker/main.js";
import SessionWorker from "../worker/main.js?worker&inline";
import type { Session } from "../worker/session.js";

export const progress = signal<{ label: string; share: number | null } | null>(null);
export const problem = signal<string | null>(null);

const IDLE_MS = 250;

/** One worker, holding one opened source. */
export class Client {
  private readonly worker = new SessionWorker();
  private readonly waiting = new Map<number, { resolve(result: never): void; reject(error: Error): void }>();
  private nextId = 0;
  private isClosed = false;
  private onClosed = (): void => {};
  /** A call that is under way when the worker is closed never ends. */
  readonly closed = new Promise<void>((resolve) => (this.onClosed = resolve));

  constructor() {
    this.worker.onmessage = ({ data }: MessageEvent<Reply>) => {
      progress.value = "progress" in data ? data.progress : null;
      if ("progress" in data) return;
      if ("error" in data) this.waiting.get(data.id)?.reject(new Error(data.error));
      else this.waiting.get(data.id)?.resolve(data.result as never);
      this.waiting.delete(data.id);
    };
  }

  call<Method extends keyof Session>(
    method: Method,
    ...args: Parameters<Session[Method]>
  ): Promise<Awaited<ReturnType<Session[Method]>>> {
    return new Promise((resolve, reject) => {
      this.waiting.set(this.nextId, { resolve, reject });
      this.worker.postMessage({ id: this.nextId++, method, args });
    });
  }

  /** Resolves once nothing has been asked for a moment. A worker that has been closed never gets there. */
  async whenIdle(): Promise<void> {
    for (let seen = -1; seen !== this.nextId || this.waiting.size > 0; ) {
      seen = this.nextId;
      await new Promise((resolve) => this.isClosed || setTimeout(resolve, IDLE_MS));
    }
  }

  close(): void {
    this.isClosed = true;
    this.worker.terminate();
    this.onClosed();
    if (this.waiting.size > 0) progress.value = null;
  }
}

export function showProblem(error: unknown): void {
  problem.value = messageOf(error);
}

/**
 * The latest answer to a question that changes with `inputs`. While one is being worked out only the
 * newest question waits, so that a fast scrub builds no backlog. Null inputs ask nothing.
 */
export function useAnswer<T>(ask: () => Promise<T> | null, inputs: unknown[]): T | null {
  const [answer, setAnswer] = useState<T | null>(null);
  const turn = useRef<{ isBusy: boolean; next: typeof ask | null }>({ isBusy: false, next: null }).current;
  useEffect(() => {
    turn.next = ask;
    const drain = async (): Promise<void> => {
      turn.isBusy = true;
      for (let question = turn.next; question; question = turn.next) {
        turn.next = null;
        setAnswer((await question()?.catch(showProblem)) ?? null);
      }
      turn.isBusy = false;
    };
    if (!turn.isBusy) void drain();
  }, inputs);
  return answer;
}
