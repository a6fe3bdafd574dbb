/** Why a request failed, if it did and the figures tell. */
export type Verdict = "fits" | "exhaustion" | "growth-refused" | "fragmentation" | "unknown";

/** A cause that lies behind the verdict, and that the user should hear first. A leak takes a trace to show. */
export interface Lead {
  id:
    | "not-bfc"
    | "impossible-request"
    | "card-full"
    | "other-process"
    | "card-too-small"
    | "held-back"
    | "cap"
    | "program-too-large"
    | "piling-up"
    | "whole-array"
    | "leak";
  text: string;
}

/** Something to try. A front end may lay a tip out by its id, and never reads its text. */
export interface Tip {
  id: string;
  text: string;
  /** Whether it names a setting, and whether that has not been seen to work in the real framework. */
  isSetting: boolean;
  isUntested: boolean;
}

/** What a family makes of a snapshot. */
export interface Cause {
  verdict: Verdict;
  headline: string;
  /** The explanation starts with their texts. */
  leads: Lead[];
  explanation: string;
  /** For exhaustion, the bytes that were missing, where that is known exactly. */
  shortBy: number | null;
  /** For exhaustion, whether the request would have been within the limit without padding. */
  paddingMadeTheDifference: boolean | null;
  /** Best first. */
  tips: Tip[];
}

export const WHERE_LEAKS_ARE =
  "Look for tensors that are kept from step to step, such as losses or outputs appended to a list, and for models built in a loop.";
export const UNTESTED_TIPS =
  "The settings named here follow their program's source, and have not been tried.";

export const HEADLINES: Record<Verdict, string> = {
  fits: "The request fits",
  exhaustion: "Exhaustion: not enough was free",
  "growth-refused": "Growth refused: the device had no more to give",
  fragmentation: "Fragmentation: enough memory was free, but not in one piece",
  unknown: "Out of memory",
};
