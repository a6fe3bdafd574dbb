import { BfcError } from "../../base/errors.js";
import type { Snapshot } from "../../dump/snapshot.js";
import { Draft, STAGE } from "./draft.js";

const MAX_OPEN = 32;
const MAX_REPORTS = 1_000_000;
/** After so many phrases for others, a report was probably cut off. After a hundred times more, it was. */
const IDLE_PHRASES = 200;

/** How well a phrase's content suits a report: higher is better, and null rules the report out. */
export type Suitability = (draft: Draft) => number | null;

/** Several GPUs can fail at once, and mix their lines. This gives each phrase to the report that it suits best. */
export class OpenReports {
  count = 0;
  /** The report that got the latest phrase. */
  latest: Draft | null = null;
  /** The process or thread that wrote the latest prefix. */
  writer = "";
  private readonly drafts: Draft[] = [];
  private readonly onSnapshot: (snapshot: Snapshot) => void;
  private phrases = 0;

  constructor(onSnapshot: (snapshot: Snapshot) => void) {
    this.onSnapshot = onSnapshot;
  }

  start(line: number, allocator: string | null): Draft {
    for (const draft of this.drafts) {
      if (draft.writer === this.writer && draft.facts.allocator === allocator) draft.isSuperseded = true;
    }
    this.closeWhile(
      (draft) =>
        draft.stage >= STAGE.bar ||
        this.drafts.length >= MAX_OPEN ||
        this.phrases - draft.lastFed > 100 * IDLE_PHRASES,
    );
    const draft = new Draft(line, this.writer);
    draft.facts.allocator = allocator;
    draft.lastFed = this.phrases;
    this.drafts.push(draft);
    return draft;
  }

  /** The report that a phrase of this stage continues. Content decides, then progress, then who has waited longest. */
  find(stage: number, suitability: Suitability): Draft | null {
    let best: Draft | null = null;
    let bestScore = -Infinity;
    for (const draft of this.drafts) {
      const suits = draft.writer === this.writer && draft.stage <= stage ? suitability(draft) : null;
      if (suits === null) continue;
      const waited = this.phrases - draft.lastFed;
      const isStale = draft.isSuperseded || waited > IDLE_PHRASES;
      const score = suits * 1000 + (isStale ? 0 : 100) + draft.stage + (isStale ? 1 : -1) / (2 + waited);
      if (score > bestScore) [best, bestScore] = [draft, score];
    }
    return best;
  }

  feed(draft: Draft, stage: number): void {
    if (this.latest && this.latest !== draft && draft.stage !== STAGE.none) {
      draft.isInterleaved = this.latest.isInterleaved = true;
    }
    draft.stage = stage;
    draft.lastFed = ++this.phrases;
    draft.isSuperseded = false;
    this.latest = draft;
  }

  closeAll(): void {
    this.closeWhile(() => true);
  }

  /** Reports leave in the order in which they began. */
  private closeWhile(isDone: (oldest: Draft) => boolean): void {
    while (this.drafts.length > 0 && isDone(this.drafts[0])) {
      const [draft] = this.drafts.splice(0, 1);
      for (const snapshot of draft.isReport ? draft.finish() : []) {
        if (++this.count > MAX_REPORTS)
          throw new BfcError("limit-exceeded", "a log can have a million reports at most");
        this.onSnapshot(snapshot);
      }
    }
  }
}
