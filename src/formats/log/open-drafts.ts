import { compareRanks } from "../../base/arrays.js";
import type { Snapshot } from "../../model/snapshot.js";
import { Draft, STAGE } from "./draft.js";
import type { Found } from "./scanner.js";

const MAX_OPEN = 32;
/** After so many phrases for others, a report was probably cut off. After a hundred times more, it was. */
const IDLE_PHRASES = 200;

/** How well a phrase's content suits a report, from worst to best. */
export const SUITS = {
  /** It could be this report's, but a later one has taken that report's place. */
  superseded: 0,
  /** Nothing rules it out. */
  possible: 1,
  /** Its figures agree with the report's, or it could open the report's next region. */
  agrees: 2,
  /** Its address follows the report's last chunk, which ended a region. */
  touchesRegion: 3,
  /** The report is due to begin its list of chunks. */
  opensList: 4,
  /** Its address follows the report's last chunk, within a region. */
  continues: 5,
} as const;

export type Rank = (typeof SUITS)[keyof typeof SUITS];

/** Null rules the report out. */
export type Suitability = (draft: Draft) => Rank | null;

export function possibleIf(condition: boolean): Rank | null {
  return condition ? SUITS.possible : null;
}

export function agreesIf(condition: boolean): Rank {
  return condition ? SUITS.agrees : SUITS.possible;
}

/** Several GPUs can fail at once, and mix their lines. This gives each phrase to the report that it suits best. */
export class OpenDrafts {
  /** The report that got the latest phrase. */
  latest: Draft | null = null;
  /** The process or thread that wrote the latest prefix. */
  writer = "";
  private readonly drafts: Draft[] = [];
  private readonly onFinished: (snapshot: Snapshot, offset: number) => void;
  private phrases = 0;

  constructor(onFinished: OpenDrafts["onFinished"]) {
    this.onFinished = onFinished;
  }

  start({ line, offset }: Found, allocator: string | null): Draft {
    for (const draft of this.drafts) {
      if (draft.writer === this.writer && draft.facts.allocator === allocator) draft.isSuperseded = true;
    }
    this.closeWhile(
      (draft) =>
        draft.stage >= STAGE.bar ||
        this.drafts.length >= MAX_OPEN ||
        this.phrases - draft.lastFed > 100 * IDLE_PHRASES,
    );
    const draft = new Draft(line, offset, this.writer);
    draft.facts.allocator = allocator;
    draft.lastFed = this.phrases;
    this.drafts.push(draft);
    return draft;
  }

  /** The report that a phrase of this stage continues. `address` is a chunk's. */
  find(stage: number, suitability: Suitability, address?: number): Draft | null {
    let best: { draft: Draft; rank: Rank } | null = null;
    for (const draft of this.drafts) {
      const rank = draft.writer === this.writer && draft.stage <= stage ? suitability(draft) : null;
      if (rank === null) continue;
      const lead =
        best === null
          ? 1
          : rank - best.rank ||
            compareRanks(this.tieBreaks(draft, address), this.tieBreaks(best.draft, address));
      if (lead > 0) best = { draft, rank };
    }
    return best?.draft ?? null;
  }

  /** Among reports that suit equally: one that is still being written, then the nearest in memory, then the furthest along. */
  private tieBreaks(draft: Draft, address: number | undefined): number[] {
    const waited = this.phrases - draft.lastFed;
    const isStale = draft.isSuperseded || waited > IDLE_PHRASES;
    const distance = Math.abs(Number(address) - draft.nextAddress);
    // Writers that take turns leave the longest wait to the next in turn. Of abandoned reports, the latest is likeliest.
    return [
      Number(!isStale),
      Number.isNaN(distance) ? -Infinity : -distance,
      draft.stage,
      isStale ? -waited : waited,
    ];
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
      for (const snapshot of draft.isReport ? draft.finish() : []) this.onFinished(snapshot, draft.offset);
    }
  }
}
