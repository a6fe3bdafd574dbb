import { groupBy, present, sumOf } from "../../base/arrays.js";
import { formatBytes, formatCount, formatPercent, KiB, plural } from "../../base/units.js";
import { type Tip, WHERE_LEAKS_ARE } from "../../model/cause.js";
import { firstEvents, upToLastFailure } from "../../model/edit.js";
import type { Trace } from "../../model/trace.js";
import { MIN_ROUNDS, type Pile, pileAmong } from "./pile.js";
import { withoutNumbers } from "./steps.js";
import { swellAmong } from "./swell.js";
import { Work } from "./work.js";

/** Memory that keeps piling up as the work repeats. */
export interface Leak {
  /** Null where the requests have no names. A `*` stands for a number that changes, as in `dense_*`. */
  op: string | null;
  /** The user's own line, and the type and shape of the last that was kept. */
  source: string | null;
  shapes: string[];
  /** What had piled up when the trace ended. */
  chunks: number;
  bytes: number;
  /** How often the pile was added to, and by how much on average. */
  rounds: number;
  bytesPerRound: number;
}

/** Whether a trace leaks. It is "unknown" where the work does not repeat often enough to tell. */
export interface LeakCheck {
  state: "leaks" | "none" | "unknown";
  text: string;
  /** Whether something piled up that may be a leak, which puts any limit in doubt. */
  hasSuspect: boolean;
}

export interface LeakFinding {
  /** Largest first. */
  leaks: Leak[];
  leakCheck: LeakCheck;
}

export const LEAK_HEADLINE = "A leak: memory keeps piling up";
export const LEAK_TIP: Tip = {
  id: "find-leak",
  text: `${WHERE_LEAKS_ARE} A buffer or a cache that is still filling looks the same; if it has a bound, the limit must hold it when full.`,
  isSetting: false,
  isUntested: false,
};

const ENOUGH_STEPS = 10;
/** The search keeps some 80 bytes for each allocation. */
const MAX_EVENTS = 20_000_000;
/** A pile matters if it holds this share of the memory already, or would match all the rest within so many rounds. */
const [SHARE_THAT_MATTERS, ROUNDS_THAT_MATTER] = [0.05, 100_000];

export function findLeaks(whole: Trace): LeakFinding {
  // The search goes by the names of TensorFlow's ops, and would take a stack's repeats for steps.
  if (whole.hasStacks)
    return {
      leaks: [],
      leakCheck: { state: "unknown", text: "A snapshot is not searched for leaks.", hasSuspect: false },
    };
  const work = new Work(firstEvents(upToLastFailure(whole), MAX_EVENTS));
  const piles = withCompanions(findPiles(work));
  const inUse = bytesAtEnd(work, piles);
  const all = piles
    .map((pile) => ({ pile, leak: leakOf(work, pile) }))
    .sort((a, b) => b.leak.bytes - a.leak.bytes);
  const matters = ({ bytes, bytesPerRound }: Leak): boolean =>
    bytes >= SHARE_THAT_MATTERS * inUse ||
    (bytesPerRound > KiB && bytesPerRound * ROUNDS_THAT_MATTER >= inUse);
  const certain = all.filter(({ pile }) => pile.doubt === null).map(({ leak }) => leak);
  const leaks = certain.filter(matters);
  const steps = work.countSteps();
  const found = (state: LeakCheck["state"], text: string, hasSuspect = false): LeakFinding => ({
    leaks,
    leakCheck: { state, text, hasSuspect },
  });

  if (leaks.length > 0) {
    const others = leaks.slice(1);
    const more = `${plural(others.length, "other op")} ${others.length === 1 ? "keeps" : "keep"} ${formatBytes(sumOf(others, ({ bytes }) => bytes))} in the same way.`;
    return found(
      "leaks",
      present([
        `${pileText(leaks[0], steps, inUse)}.`,
        others.length > 0 && more,
        "No limit is enough.",
      ]).join(" "),
    );
  }
  const doubtful = all.find(
    ({ pile, leak }) => pile.doubt !== null && leak.bytes >= SHARE_THAT_MATTERS * inUse,
  );
  if (doubtful?.pile.doubt === "work ended") {
    const { leak } = doubtful;
    return found(
      "unknown",
      `${nameOf(leak)} kept ${formatBytes(leak.bytesPerRound)} more each time, ${formatCount(leak.rounds)} times, until the work that fed it ended. That is a leak, unless the job means to keep them.`,
      true,
    );
  }
  if (doubtful?.pile.doubt === "slowing") {
    const { leak } = doubtful;
    const kept = `${plural(leak.chunks, "chunk")} of ${formatBytes(leak.bytes)} in all`;
    return found(
      "unknown",
      `${nameOf(leak)} has kept ${kept}, and has added to them less often of late, as a cache does. That is a leak only if it has no bound.`,
      true,
    );
  }
  // The count is rough, and too high where a step runs the model twice.
  if (doubtful || steps < ENOUGH_STEPS) {
    const why =
      doubtful && (doubtful.leak.op !== null || !work.hasNames)
        ? ` ${nameOf(doubtful.leak)} was piling up at the end, as weights and one step's activations also do.`
        : "";
    const lack =
      steps < ENOUGH_STEPS
        ? "Too few steps were found to tell whether the trace leaks; record ten or more."
        : "The trace does not show whether it leaks, and a longer one may.";
    return found("unknown", lack + why, why !== "" && steps >= ENOUGH_STEPS);
  }
  const span = whole.events > MAX_EVENTS ? ` in the first ${plural(MAX_EVENTS, "event")}` : "";
  return found(
    "none",
    certain.length > 0
      ? `No leak that matters${span}: ${pileText(certain[0], steps, inUse)}.`
      : `No leak${span}: nothing keeps piling up as the work repeats.`,
  );
}

/** First by op, or by size where there is none. Of the rest, by a looser kind: models made in a loop number their names. */
function findPiles(work: Work): Pile[] {
  const { first, last } = work;
  const made = Array.from({ length: last + 1 - first }, (_, offset) => first + offset);
  const pilesAmong = (kinds: Iterable<number[]>): Pile[] =>
    present(
      Array.from(
        kinds,
        (kind) => kind.length >= MIN_ROUNDS && (pileAmong(work, kind) ?? swellAmong(work, kind)),
      ),
    );
  const kinds = [...groupBy(made, (at) => work.opOf(at) ?? work.bytes[at]).values()];
  const families = groupBy(kinds, ([at]) => kindOfOp(work.opOf(at)));
  return [...families].flatMap(([name, family]) => {
    const strict = pilesAmong(family);
    if (family.length === 1 || (name !== null && strict.length > 0)) return strict;
    const [loose] = pilesAmong([family.flat().sort((a, b) => a - b)]);
    // Sizes that vary come up again now and then, and each such size would pass for a small leak of its own.
    const addsMuch = loose?.members.length > 1.5 * sumOf(strict, ({ members }) => members.length);
    // The layers of one model are numbered too, but they do not come in bursts.
    const isPlausible = name === null || loose?.members.length >= 2 * loose?.rounds;
    if (!addsMuch || (loose.doubt !== null && strict.length > 0)) return strict;
    return [isPlausible ? loose : { ...loose, doubt: "layers" }];
  });
}

/** Where one pile shows that the work repeats, so does every other that grows in step with it. Layers that are in step with none are no pile. */
function withCompanions(piles: Pile[]): Pile[] {
  const certain = piles.filter(({ doubt }) => doubt === null);
  const spanOf = ({ members }: Pile): number => members[members.length - 1] - members[0];
  const isInStep = (pile: Pile): boolean =>
    certain.some(
      (other) =>
        Math.abs(other.rounds - pile.rounds) <= 1 &&
        Math.abs(spanOf(other) - spanOf(pile)) <= (1.5 * spanOf(other)) / (other.rounds - 1),
    );
  return piles
    .map((pile) =>
      (pile.doubt === "few steps" || pile.doubt === "layers") && isInStep(pile)
        ? { ...pile, doubt: null }
        : pile,
    )
    .filter(({ doubt }) => doubt !== "layers");
}

function kindOfOp(op: string | null): string | null {
  return op && withoutNumbers(op);
}

function leakOf(work: Work, { members, rounds, bytesPerRound }: Pile): Leak {
  const { labels } = work.trace;
  const name = work.opOf(members[0]);
  const commonest = [...groupBy(members, (at) => work.origins[at]).values()].reduce((a, b) =>
    b.length > a.length ? b : a,
  );
  const last = commonest[commonest.length - 1];
  const { path: op = null, source = null } = labels.origin(work.origins[last]) ?? {};
  const [type = "", shape] = [work.all.dataType, work.all.shape].map((column) => labels.text(column[last]));
  const bytes = sumOf(members, (at) => work.bytes[at]);
  const isOneOp = members.every((at) => work.opOf(at) === name);
  return {
    op: isOneOp ? op : kindOfOp(op),
    source: isOneOp ? source : null,
    shapes: shape ? [type + shape] : [],
    chunks: members.length,
    bytes,
    rounds,
    bytesPerRound: Math.round(bytesPerRound ?? bytes / rounds),
  };
}

/** What is in use at the last allocation, with any pile that the program's end had freed by then. */
function bytesAtEnd(work: Work, piles: Pile[]): number {
  const { all, last } = work;
  const live = new Set([...all.liveAfter(all.start[last] + 1), ...piles.flatMap(({ members }) => members)]);
  return all.unknownBytes + sumOf(live, (at) => work.bytes[at]);
}

function nameOf({ op, source, shapes }: Leak): string {
  if (op === null) return "A request with no name";
  return source === null ? `\`${op}\`` : `\`${op}\` (${[...shapes, source].join(", from ")})`;
}

function pileText(leak: Leak, steps: number, inUse: number): string {
  const { chunks, bytes, rounds, bytesPerRound } = leak;
  const when =
    Math.abs(rounds - steps) <= 1 + steps / 5
      ? "each step"
      : `each time, ${formatCount(rounds)} times so far`;
  const share = bytes < inUse / 10 ? formatPercent(bytes, inUse) : `${Math.round((100 * bytes) / inUse)}%`;
  return `${nameOf(leak)} keeps ${formatBytes(bytesPerRound)} more ${when}: ${plural(chunks, "chunk")}, ${share} of what is in use`;
}
