import { MIN_CHUNK_SIZE } from "../../../allocator/sizes.js";
import type { PoolEnd } from "../../../allocator/xla/rules.js";
import { present, sumOf } from "../../../base/arrays.js";
import { exactly, formatRange, middleOf, minus, overlap, type Range } from "../../../base/range.js";
import { formatBytes, formatCount, formatPercent, formatShortOf, plural } from "../../../base/units.js";
import { isShared } from "../../../model/card.js";
import { type Cause, HEADLINES, type Verdict } from "../../../model/cause.js";
import { type ChunkView, largestFreeChunk } from "../../../model/chunks.js";
import { BAR_WIDTH, EMPTY_POOL_BAR } from "../../../model/occupancy.js";
import { rangeOf, type Snapshot } from "../../../model/snapshot.js";
import { isGarbage, isOnHost, type LeadId } from "../verdict/leads.js";
import {
  freeInPool,
  isBareState,
  isBeyondCard,
  isKeptFromGrowing,
  type Judgement,
  mayGrow,
  onlyEndThatFits,
  roomOf,
  shortfallOf,
  wouldHaveGrown,
} from "../verdict/verdict.js";
import { LEAD_WORDING } from "./leads.js";

type Sentence = string | false | null | undefined;

export function inWords(
  snapshot: Snapshot,
  { isPaddingACure, ...judgement }: Judgement,
): Omit<Cause, "tips"> {
  const { verdict } = judgement;
  const leads = judgement.leads.map((id) => ({ id, text: LEAD_WORDING[id].text(snapshot) }));
  const sentences = [
    ...leads.map(({ text }) => text),
    ...requestText(snapshot),
    ...(isGarbage(snapshot) ? [] : FIGURES[verdict](snapshot)),
    isPaddingACure &&
      `Live chunks held ${formatRange(snapshot.padding as Range)} of padding, without which it would have fitted.`,
    snapshot.clues.refusal === "earlier" &&
      verdict !== "growth-refused" &&
      isShared(snapshot.clues) === null &&
      "The device had refused to let the pool grow earlier, so something else may hold part of it.",
  ];
  const headline = headlineOf(snapshot, verdict, judgement.leads[0]);
  return { ...judgement, headline, leads, explanation: present(sentences).join(" ") };
}

function headlineOf(snapshot: Snapshot, verdict: Verdict, lead: LeadId | undefined): string {
  if (isBareState(snapshot)) return "No verdict: a dump does not record the request that failed";
  if (wouldHaveGrown(snapshot, verdict))
    return "Growth refused, if anything: under that limit the pool could have grown";
  const end = verdict === "fits" && onlyEndThatFits(snapshot);
  if (end) return `The request fits only at the ${end} end of the pool`;
  if (verdict === "fragmentation" && isKeptFromGrowing(snapshot))
    return "Fragmentation: the limit had room, but this end of the pool cannot grow";
  if (verdict === "fragmentation" && ![null, snapshot.requestEnd].includes(onlyEndThatFits(snapshot)))
    return "Fragmentation: enough memory was free, but at the other end of the pool";
  if (verdict !== "unknown" && lead !== "impossible-request" && lead !== "card-full")
    return HEADLINES[verdict];
  if (lead) return `Out of memory${LEAD_WORDING[lead].headline}`;
  return `Out of memory${snapshot.request ? `: a request for ${formatRange(snapshot.request)} failed` : ""}`;
}

function requestText({
  request,
  op,
  clues: { tensor, copy, device, constantBytes, input, isWorkspace, temporaryBytes, programBytes },
}: Snapshot): Sentence[] {
  const by = op === null ? "" : `, by ${op}`;
  const shape =
    tensor && `a ${tensor.dtype ? `${tensor.dtype} ` : ""}tensor of shape [${tensor.shape.join(",")}]`;
  const guess =
    tensor &&
    `${shape}${by}: ${plural(tensor.elements, "element")}${tensor.dtype ? "" : `, which is ${formatBytes(4 * tensor.elements)} if they are float32`}`;
  return [
    copy === "input"
      ? `${device === "host" ? "A result was being copied to the host" : "An input was being copied to the device"}, and got no memory.`
      : copy && !tensor && "The message is an out-of-memory error: the target of a copy got no memory.",
    constantBytes !== undefined && `The constant has ${formatBytes(constantBytes)}.`,
    isWorkspace && "The pool had no room for a convolution's workspace.",
    input &&
      !request &&
      `The layer's input was ${formatBytes(input.bytes)}, a ${input.dtype} tensor of shape [${input.shape.join(",")}]. If the layer keeps that shape, the output of ${op ?? "the op"} is as large.`,
    request
      ? `The request was for ${formatRange(request)}${shape ? `, ${shape}` : ""}${by}.`
      : guess && `The request was for ${guess}.`,
    request &&
      temporaryBytes &&
      overlap(request, temporaryBytes) &&
      "That is the program's whole block of temporaries, and not one tensor.",
    programBytes && `The program needs ${formatRange(programBytes)} in all, besides any other live arrays.`,
  ];
}

const FIGURES: Record<Verdict, (snapshot: Snapshot) => Sentence[]> = {
  fits: (snapshot) => [
    `The largest free chunk, of ${formatBytes(largestFreeChunk(snapshot.chunks ?? []))}, can serve it.`,
    onlyEndThatFits(snapshot) &&
      "A request for the other end may not take that chunk, and finds none that is large enough.",
  ],
  exhaustion(snapshot) {
    const [limit, inUse, short] = [
      rangeOf(snapshot, "limit"),
      rangeOf(snapshot, "bytesInUse"),
      shortfallOf(snapshot),
    ];
    return [
      limit &&
        (snapshot.request?.[0] ?? 0) > limit[1] &&
        `That alone is more than the limit of ${formatRange(limit)}.`,
      inUse &&
        short &&
        `With ${formatRange(inUse)} in use, the limit${limit && exactly(limit) === null ? ` of ${formatRange(limit)}` : ""} left ${formatRange(roomOf(snapshot).spare)}, so it fell short by ${formatRange(short)}.`,
      inUse &&
        !short &&
        isBeyondCard(snapshot) &&
        `With ${formatRange(inUse)} in use, that is more than the ${formatBytes(snapshot.clues.freeForPool ?? 0)} that the card had for the pool.`,
      !limit &&
        !snapshot.clues.otherAllocator &&
        "It cannot fit however the pool is laid out, so this is not fragmentation.",
    ];
  },
  "growth-refused"(snapshot) {
    const [pool, { unallocated }] = [rangeOf(snapshot, "poolBytes"), roomOf(snapshot)];
    const allowed =
      pool && unallocated[1] < Infinity
        ? `The pool held ${formatRange(pool)} and its limit allowed ${formatRange(unallocated)} more, so the`
        : "Its limit allowed that, so the";
    if (snapshot.isLimitSupposed && snapshot.limit !== null)
      return [
        `The limit of ${formatBytes(snapshot.limit)} leaves room for a new region, so only a refusal by the device could make it fail.`,
      ];
    const source = isOnHost(snapshot)
      ? "the machine for more of its RAM, not of the GPU's memory"
      : "the device for a new region";
    const why =
      isShared(snapshot.clues) === false
        ? "The card has no more."
        : pool
          ? "Something else held that memory."
          : "It has less than that, or the memory was taken already.";
    return [`${allowed} allocator asked ${source}, and was refused. ${why}`];
  },
  fragmentation: fragmentationText,
  unknown: whatIsKnown,
};

function fragmentationText(snapshot: Snapshot): Sentence[] {
  const { complete, chunks, requestEnd } = snapshot;
  const [least, most] = snapshot.request as Range;
  const { unallocated } = roomOf(snapshot);
  const free = freeInPool(snapshot);
  const had = `The pool had ${formatRange(free)} free`;
  const holes = complete && chunks ? chunks.filter(({ inUse: isLive, size }) => !isLive && size >= most) : [];
  if (holes.length > 0)
    return [
      `${had}, with a chunk of ${formatBytes(largestFreeChunk(holes))}.`,
      whyPassedOver(holes, requestEnd),
    ];
  const growth = !mayGrow(snapshot)
    ? "The pool grows only for its upper end, and this request was for the lower."
    : unallocated[0] >= MIN_CHUNK_SIZE && `The limit left room for only ${formatRange(unallocated)} more.`;
  if (free[1] < least) {
    return [
      `${had}, and the limit left room for ${formatRange(unallocated)} more.`,
      mayGrow(snapshot) ? "Together that is enough, but a request needs one piece." : growth,
    ];
  }
  return [
    `${had}, but ${complete && chunks ? `its largest free chunk was ${formatShortOf(largestFreeChunk(chunks), least)}` : "no free chunk that it could take was that large"}.`,
    growth,
  ];
}

/** Why a request took none of the free chunks that were large enough for it. */
function whyPassedOver(holes: ChunkView[], end: PoolEnd | null): string {
  const own = holes.filter(({ tag }) => tag === undefined || tag === end || tag === "central_gap");
  if (own.length === 0)
    return `That chunk belongs to the other end of the pool. A request for the ${end} end takes only that end's holes, or the gap between the ends.`;
  if (own.every(({ freedAtCount }) => freedAtCount))
    return "That chunk was freed too lately for this request, as another stream might still read it.";
  return "The request could not take it: too little of it lay at the alignment that the request needed, or within the reach of its end of the pool.";
}

/** Slow to make, so it is made once, and not at start-up. */
let alternatives: Intl.ListFormat | undefined;

function whatIsKnown(snapshot: Snapshot): Sentence[] {
  const { request, chunks, complete, bar, source, clues, rounded } = snapshot;
  const [limit, inUse, pool] = (["limit", "bytesInUse", "poolBytes"] as const).map((total) =>
    rangeOf(snapshot, total),
  );
  if (clues.runtime === "onnxruntime" && rounded.unallocatedBytes) {
    return [
      `The arena's own limit stopped it, not the device: that limit left only ${formatRange(rounded.unallocatedBytes)} for new regions. Holes in the regions are not counted, so it may be exhaustion or fragmentation.`,
    ];
  }
  const known = [
    complete &&
      chunks &&
      pool &&
      inUse &&
      `The pool had ${formatRange(minus(pool, inUse))} free, and its largest free chunk was ${formatBytes(largestFreeChunk(chunks))}.`,
    limit &&
      inUse &&
      `${formatRange(inUse).replace("about", "About")} was in use, ${formatPercent(middleOf(inUse), middleOf(limit))} of the limit.`,
    bar !== null && barText(bar),
    chunks && `Only ${formatCount(chunks.length)} of the pool's chunks are listed.`,
  ];
  const share =
    limit &&
    !inUse &&
    (request
      ? `That is ${formatPercent(middleOf(request), middleOf(limit))} of the limit of ${formatRange(limit)}.`
      : `The limit was ${formatRange(limit)}.`);
  const missing = present([
    !request && (clues.tensor ? "the size of an element" : "the request"),
    !limit && "the limit",
    !inUse && "the bytes in use",
    !pool && "the size of the pool",
  ]);
  alternatives ??= new Intl.ListFormat("en-GB", { type: "disjunction" });
  const list = alternatives.format(missing);
  const lack =
    missing.length === 0
      ? "The figures are too rough to tell one cause from another."
      : `The ${source === "log" ? "text" : "dump"} does not give ${list}.`;
  return [share, present(known)[0], !clues.otherAllocator && !clues.isCardFull && lack];
}

/** A cell is `_` only if all of it is free, and a free chunk can reach into the cell at each end of a run. */
function barText(bar: string): string {
  if (bar === EMPTY_POOL_BAR)
    return "The pool was empty: the request was above the limit, or the device gave nothing.";
  const runs = bar.match(/_+/g)?.map((run) => run.length) ?? [];
  const free = sumOf(runs, (run) => run);
  if (free === BAR_WIDTH)
    return "The log's bar of 100 marks, which draws the pool, shows that nothing was in use, so no region of the pool was as large as the request.";
  if (free === 0)
    return "The log's bar of 100 marks, which draws the pool, shows something live in every hundredth of it, so no free chunk reached 2% of it.";
  const hole = Math.max(...runs) + 2;
  return `The log draws the pool as a bar of 100 marks. It shows that at least ${free}% of the pool was free${hole < BAR_WIDTH ? `, and that no free chunk reached ${hole}% of it` : ""}.`;
}
