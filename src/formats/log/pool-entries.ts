import { type Chunk, NONE } from "../../allocator/chunks.js";
import type { AllocatorState } from "../../allocator/engine.js";
import { binOf, binStart } from "../../allocator/sizes.js";
import { viewOf } from "../../allocator/view.js";
import { UNKNOWN_OP } from "../../dump/message.js";
import { binTotals, chunkView, statedBin } from "../../dump/state.js";
import { type ChunkView, countBySize } from "../../model/chunks.js";
import { humanSize } from "./human-size.js";
import { NO_NEXT_CHUNK } from "./report-lines.js";

/** One call of the logger, with the line of bfc_allocator.cc that makes it. */
export interface Entry {
  sourceLine: number;
  text: string;
  level: string;
}

export function entry(sourceLine: number, text: string, level = "I"): Entry {
  return { sourceLine, text, level };
}

/** The time is fixed, so that the same failure always gives the same text. */
export function prefixed(root: string): (entry: Entry) => string {
  return ({ sourceLine, text, level }) =>
    `1970-01-01 00:00:00.000000: ${level} ${root}/xla/tsl/framework/bfc_allocator.cc:${sourceLine}] ${text}\n`;
}

/** The middle of a report, which every version has: its bins, its chunks, and their count by size. */
export function* poolEntries(
  state: AllocatorState,
  chunks: ChunkView[],
  rounded: number,
  debugFields: boolean,
): Generator<Entry> {
  yield* binLines(chunks);
  yield* requestBinLines(state, rounded, debugFields);
  yield* chunkLines(state, debugFields);
  yield entry(1119, "     Summary of in-use Chunks by size: ");
  for (const { size, count } of countBySize(chunks)) {
    yield entry(1122, `${count} Chunks of size ${size} totalling ${humanSize(size * count)}`);
  }
  yield entry(1126, `Sum Total of in-use chunks: ${humanSize(viewOf(state).bytesInUse)}`);
}

function binLines(chunks: ChunkView[]): Entry[] {
  const bins = binTotals(chunks);
  const requested = bins.map(() => 0);
  for (const { inUse, size, requestedSize } of chunks)
    if (inUse) requested[binOf(size)] += requestedSize ?? 0;
  return bins.map(({ bin, chunks: count, chunksInUse, bytes, bytesInUse }) =>
    entry(
      1065,
      `Bin (${binStart(bin)}): \tTotal Chunks: ${count}, Chunks in use: ${chunksInUse}. ` +
        `${humanSize(bytes)} allocated for chunks. ${humanSize(bytesInUse)} in use in bin. ` +
        `${humanSize(requested[bin])} client-requested in use in bin.`,
    ),
  );
}

/** The free chunks of the request's bin, each with its neighbours. */
function* requestBinLines(state: AllocatorState, rounded: number, debugFields: boolean): Generator<Entry> {
  const {
    pool: { chunks, bins },
    ends,
  } = viewOf(state);
  const describe = (chunk: Chunk, neighbours = ""): string => {
    const view = chunkView(state, chunk);
    const { size, requestedSize, inUse, op, step, actionCount } = view;
    return (
      `  Size: ${humanSize(size)} | Requested Size: ${humanSize(requestedSize ?? 0)} | ` +
      `in_use: ${Number(inUse)} | bin_num: ${statedBin(view)}${neighbours}` +
      (debugFields && !ends
        ? `, for: ${op ?? UNKNOWN_OP}, stepid: ${step ?? 0}, last_action: ${actionCount}`
        : "")
    );
  };
  const neighbour = (side: string, chunk: Chunk): string =>
    chunk === NONE ? "" : `, ${side}: ${describe(chunk)}`;

  const bin = binOf(rounded);
  yield entry(1081, `Bin for ${humanSize(rounded)} was ${humanSize(binStart(bin))}, Chunk State: `);
  const holes: Chunk[] = [];
  for (
    let chunk = bins.bestFit(binStart(bin));
    chunk !== NONE && binOf(chunks.size(chunk)) === bin;
    chunk = bins.after(chunk)
  ) {
    if (ends?.tagOf(chunks.address(chunk)) !== "central_gap") holes.push(chunk);
  }
  // Among holes of one size, XLA lists the lower end's first, from the lowest address.
  const placeOf = (chunk: Chunk): number =>
    ends?.tagOf(chunks.address(chunk)) === "lower" ? chunks.address(chunk) : Number.MAX_SAFE_INTEGER;
  for (const chunk of holes.sort((a, b) => chunks.size(a) - chunks.size(b) || placeOf(a) - placeOf(b))) {
    yield entry(
      1087,
      describe(chunk, neighbour("prev", chunks.previous(chunk)) + neighbour("next", chunks.next(chunk))),
    );
  }
}

function* chunkLines(state: AllocatorState, debugFields: boolean): Generator<Entry> {
  const { pool } = viewOf(state);
  for (const region of pool.regions) {
    yield entry(1094, `Next region of size ${region.size}`);
    for (const chunk of pool.chunksOf(region)) {
      const { address, size, inUse, op, step, actionCount, freedAtCount, tag } = chunkView(state, chunk);
      const next = pool.chunks.next(chunk);
      yield entry(
        1114,
        `${inUse ? "InUse" : "Free "} at ${address.toString(16)} of size ${size}` +
          (tag ? ` tag ${tag}${debugFields && inUse && op ? annotationOf(op) : ""}` : "") +
          (debugFields && !tag ? ` by op ${op ?? ""} action_count ${actionCount} step ${step ?? 0}` : "") +
          ` next ${next === NONE ? NO_NEXT_CHUNK : next}` +
          (freedAtCount === null ? "" : ` freed_at_count ${freedAtCount}`),
      );
    }
  }
}

/** JAX names the program that was running. An op that is already in that form is kept as it is. */
function annotationOf(op: string): string {
  return ` allocation_annotation ${op.includes("{") ? op : `xla.execute{executable=${op}}`}`;
}
