import { present } from "../../base/arrays.js";
import { exactly, formatRange, middleOf, minus, type Range } from "../../base/range.js";
import { formatBytes, formatPercent, formatShortOf } from "../../base/units.js";
import { type Cause, HEADLINES } from "../../model/cause.js";
import { largestFreeChunk } from "../../model/chunks.js";
import type { CacheClues } from "../../model/clues.js";
import { rangeOf, type Snapshot } from "../../model/snapshot.js";
import { tip, tipsFor } from "./tips.js";
import {
  type Figures,
  figuresOf,
  heldByOthers,
  type Judgement,
  judge,
  type LeadId,
  ownProcess,
} from "./verdict.js";

type Processes = CacheClues["processes"];

const BLANK = {
  verdict: "unknown",
  leads: [],
  shortBy: null,
  paddingMadeTheDifference: null,
} satisfies Partial<Cause>;
/** No card has this much, so a request for it is a mistake whatever the card. */
const BEYOND_ANY_CARD = 2 ** 40;

const size = (range: Range): string => formatBytes(middleOf(range));

const LEADS: Record<LeadId, { headline: string; text(figures: Figures, processes: Processes): string }> = {
  "impossible-request": {
    headline: "the request is larger than the GPU",
    text: ({ total }) => `One request was larger than all the ${size(total)} that there is.`,
  },
  cap: {
    headline: "the memory fraction refused it",
    text: ({ cap, total, free }) =>
      `The memory fraction let PyTorch reserve only ${size(cap as Range)} of ${size(total)}. The GPU had ${size(free)} free, which was enough.`,
  },
  "other-process": {
    headline: "another process holds the GPU",
    text(figures, processes) {
      const own = ownProcess(figures, processes);
      const [largest] = processes.filter((each) => each !== own).sort((a, b) => b.bytes[0] - a.bytes[0]);
      return present([
        largest && largest.bytes[0] > heldByOthers(figures, processes) / 2
          ? `Process ${largest.id} held ${size(largest.bytes)} of the GPU's ${size(figures.total)}.`
          : `${size(figures.elsewhere)} of the GPU's ${size(figures.total)} was held outside this allocator, more than a CUDA context takes. Other processes probably had it.`,
        own?.id != null && `Process ${own.id} is probably the job itself.`,
      ]).join(" ");
    },
  },
  "held-back": {
    headline: "the job holds memory outside PyTorch",
    text: ({ elsewhere }) =>
      `${size(elsewhere)} was held outside PyTorch's allocator, mostly by the job's own process. That is more than a CUDA context takes.`,
  },
  "card-full": {
    headline: "the GPU is full",
    text: ({ idle, total }) =>
      `With this request, the GPU is full. Idle memory was ${formatPercent(middleOf(idle), middleOf(total))} of it, so no setting can win more than ${size(idle)}.`,
  },
};

export function explain(snapshot: Snapshot, _: unknown, isSimulated: boolean): Cause {
  if (!snapshot.hasFailed) return atOneMoment(snapshot);
  const figures = figuresOf(snapshot);
  if (!figures) return withoutFigures(snapshot);
  const { processes = [], advised } = snapshot.clues.cache ?? {};
  const judgement = judge(figures, processes);
  const { verdict, oddity } = judgement;
  const leads = judgement.leads.map((id) => ({ id, text: LEADS[id].text(figures, processes) }));
  const isAdviceIdle = verdict === "exhaustion" || verdict === "growth-refused";
  return {
    ...BLANK,
    verdict,
    headline: headlineOf(judgement),
    leads,
    explanation: present([
      leads[0]?.text,
      requestText(snapshot),
      leads[0]?.id !== "impossible-request" && figuresText(judgement, figures, snapshot),
      advised && isAdviceIdle && `The message's own advice, ${advised}, cannot help.`,
    ]).join(" "),
    shortBy: verdict === "exhaustion" && !oddity ? exactly(shortfallOf(figures)) : null,
    tips: tipsFor(judgement, snapshot, isSimulated),
  };
}

function headlineOf({ verdict, leads: [lead], oddity }: Judgement): string {
  if (oddity === "room-to-spare") return "Growth refused: the driver said no, with room to spare";
  if (oddity === "private-pools") return "Fragmentation: the idle memory is in private pools";
  if (lead === "card-full" || (lead && verdict === "unknown"))
    return `Out of memory: ${LEADS[lead].headline}`;
  return lead ? `${HEADLINES[verdict].split(":")[0]}: ${LEADS[lead].headline}` : HEADLINES[verdict];
}

const shortfallOf = ({ request, spare }: Figures): Range => minus(request, spare);

/** A message gives the segment that was asked of the driver, which is much larger than a small request. */
function requestText({ request, op, allocator, clues }: Snapshot): string | null {
  if (!request) return null;
  const place = clues.cache && allocator ? ` on GPU ${allocator.split(":").at(-1)}` : "";
  const amount =
    request[0] >= 2 ** 60
      ? "more than an exabyte"
      : request[1] > 2 * request[0]
        ? `up to ${formatBytes(request[1])}`
        : exactly(request) === null && clues.cache
          ? `about ${size(clues.cache.segment)}`
          : formatRange(request);
  return `The request was for ${amount}${place}${op === null ? "" : `, by ${op}`}.`;
}

function figuresText(
  { verdict, oddity }: Judgement,
  figures: Figures,
  { complete, chunks }: Snapshot,
): string {
  const { inUse, idle, reserved, total, room } = figures;
  const state = `PyTorch had ${size(inUse)} in use and ${size(idle)} idle, and could reserve ${size(room)} more`;
  if (oddity === "spilled")
    return `PyTorch had reserved ${size(reserved)}, more than the GPU's ${size(total)}. So it had spilled into the machine's RAM, or the GPU shares that, and the real limit is not known.`;
  if (oddity === "room-to-spare")
    return `The driver refused it, though it reported ${size(figures.free)} free. That is not fragmentation in PyTorch's cache.`;
  if (oddity === "within-a-page")
    return `${state}. That is enough, but not for whole pages, which expandable segments take.`;
  if (oddity === "private-pools")
    return `${state}. ${size(figures.privateIdle)} of the idle memory lay in private pools, such as those of CUDA graphs, which serve nothing else.`;
  if (verdict === "unknown")
    return `${state}. The message is too rough to tell whether that was enough in all.`;
  if (verdict !== "fragmentation")
    return `${state}, so it fell short by ${formatRange(shortfallOf(figures))}.`;
  const largest = complete ? largestFreeChunk(chunks ?? []) : null;
  const block =
    largest === null
      ? ""
      : largest < figures.request[0]
        ? `, and its largest block was ${formatShortOf(largest, figures.request[0])}`
        : `. A block of ${formatBytes(largest)} was free, but was kept for another stream or pool, or by max_split_size_mb for larger requests`;
  return `${state}. The idle memory lay in segments that were partly in use${block}.`;
}

function atOneMoment({ bytesInUse, poolBytes, chunks, followsTrace }: Snapshot): Cause {
  const [inUse, reserved] = [bytesInUse ?? 0, poolBytes ?? 0];
  return {
    ...BLANK,
    headline: `PyTorch's pool at one moment: ${formatBytes(inUse)} in use`,
    explanation: present([
      `${formatBytes(reserved - inUse)} of the ${formatBytes(reserved)} that was reserved was idle, and its largest free block was ${formatBytes(largestFreeChunk(chunks ?? []))}.`,
      !followsTrace && "The snapshot has no trace. For one, run the job under bfc-sim record.",
    ]).join(" "),
    tips: [],
  };
}

/** Another backend's error, the driver's, or a message that stops short. */
function withoutFigures(snapshot: Snapshot): Cause {
  const { request, clues, op } = snapshot;
  const [inUse, total] = [rangeOf(snapshot, "bytesInUse"), rangeOf(snapshot, "limit")];
  const told = (
    id: Cause["leads"][number]["id"],
    headline: string,
    text: string,
    ...tips: Cause["tips"]
  ): Cause => ({
    ...BLANK,
    headline,
    leads: [{ id, text }],
    explanation: present([text, requestText(snapshot) ?? (op && `It came at ${op}.`)]).join(" "),
    tips,
  });
  if (clues.otherAllocator) {
    const state =
      inUse && total && clues.freeAtFailure !== undefined
        ? ` ${size(inUse)} of the GPU's ${size(total)} was in use, and the driver had ${formatBytes(clues.freeAtFailure)} free.`
        : "";
    const isFull = (clues.freeAtFailure ?? Infinity) < (request?.[0] ?? 0);
    return told(
      "not-bfc",
      isFull ? "Out of memory: the GPU is full" : HEADLINES.unknown,
      `The backend is cudaMallocAsync, so the caching allocator's settings do not apply.${state}`,
      tip("hold-less"),
    );
  }
  if (clues.isCardFull)
    return told(
      "card-full",
      "Out of memory, outside PyTorch's allocator",
      "The driver had no memory for something of its own, such as the CUDA context, a kernel or pinned memory. The error gives no figures.",
      tip("other-process"),
      tip("hold-less"),
    );
  if (request && request[0] > (total?.[1] ?? BEYOND_ANY_CARD))
    return {
      ...told(
        "impossible-request",
        "Exhaustion: the request is larger than the GPU",
        "No such GPU has that much.",
        tip("check-shape"),
      ),
      verdict: "exhaustion",
    };
  return {
    ...BLANK,
    headline: HEADLINES.unknown,
    explanation: present([
      requestText(snapshot),
      "The message stops before all its figures, so it does not tell why. Give the rest if there is more; PyTorch 2.3 cuts it short itself.",
    ]).join(" "),
    tips: [tip("hold-less"), tip("record")],
  };
}
