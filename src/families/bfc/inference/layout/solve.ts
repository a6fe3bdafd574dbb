import { roundDown, roundUp } from "../../../../allocator/sizes.js";
import { wasteCapOf } from "../../../../allocator/split-rule.js";
import { firstIndexWhere, present, sumOf } from "../../../../base/arrays.js";
import type { MidRunStart, Trace } from "../../../../model/trace.js";
import { resolve } from "../../settings/resolve.js";
import { layoutOf } from "./assemble.js";
import type { Footprint } from "./footprint.js";
import type { Layout } from "./layout.js";
import { LayoutSearch, type Solution } from "./search.js";
import { AT_START, type Hypothesis, spanIndexAt } from "./spans.js";

/** What the profile's fragmentation gives of the pool is trusted to within this factor. */
export const HINT_ERROR = 1.01;
/** So many of the highest spans are tried as the home of the pool's largest free chunk. */
const HOMES_TRIED = 3;

/** A layout that the addresses allow, and whether it needs any edge between regions that touch. */
export interface Solved {
  layout: Layout;
  hypothesis: Hypothesis;
  hasEdges: boolean;
}

/** The layout, or else the first event that none was found to explain. `poolBytes` is the size to fill the pool up to. */
export function solve(
  trace: Trace,
  footprint: Footprint,
  hypotheses: Hypothesis[],
  poolBytes: number,
): Solved | number {
  const start = trace.start as MidRunStart;
  if (footprint.older.some((block, at, all) => block.address + block.size > all[at + 1]?.address)) return 0;
  const { settings } = resolve(trace, {});
  const unknownBytes = roundUp(start.unknownBytes);
  const limit = trace.settings.limit ?? Infinity;
  const search = new LayoutSearch({
    ...footprint,
    trace,
    wasteCap: wasteCapOf(settings.fragmentationFraction, settings.limit),
    room: limit - unknownBytes,
    roomAtStart: Math.min(limit, (start.poolBytes ?? Infinity) * HINT_ERROR) - unknownBytes,
  });
  const least = search.run(hypotheses);
  if (!least) return search.unexplainedEvent;
  const solution = withRestOfPool(
    search,
    withLeastGrowth(search, least),
    Math.min(poolBytes, limit) - unknownBytes,
    start.largestFreeChunk,
  );
  const hasEdges = solution.spans.some(({ end }, at, spans) => end === spans[at + 1]?.base);
  return { layout: layoutOf(solution, unknownBytes), hypothesis: solution.hypothesis, hasEdges };
}

/** A walk lets the pool grow wherever it may have. This takes as many of the first steps as it can to be there from the start. */
function withLeastGrowth(search: LayoutSearch, least: Solution): Solution {
  const added = present(least.walk.growth.map((step) => step.added));
  let best = least;
  firstIndexWhere(added.length, (last) => {
    const spans = structuredClone(least.spans);
    for (const { address, size } of added.slice(0, last + 1))
      spans[spanIndexAt(spans, address)].tops.set(AT_START, address + size);
    const result = search.settle(least.hypothesis, spans);
    if ("walk" in result) best = result;
    return !("walk" in result);
  });
  return best;
}

/** The least layout leaves out the free memory that no request needed. Where its size is known, this puts it back. */
function withRestOfPool(
  search: LayoutSearch,
  least: Solution,
  room: number,
  largestFreeChunk = Infinity,
): Solution {
  const { hypothesis, spans, walk } = least;
  const spare = roundDown(room - sumOf(spans, ({ bottom, tops }) => Number(tops.get(AT_START)) - bottom));
  const homes = walk.tails
    .map((tail, index) => ({ tail, index }))
    .filter(
      ({ index }) => spans[index].mayGoUp && Number(spans[index].tops.get(AT_START)) > spans[index].bottom,
    )
    .reverse()
    .sort((a, b) => (hypothesis.gap ? 0 : b.tail - a.tail));
  for (const { tail, index } of spare > 0 && spare < Infinity ? homes.slice(0, HOMES_TRIED) : []) {
    const stretched = structuredClone(spans);
    const { tops } = stretched[index];
    const top = Number(tops.get(AT_START)) + Math.min(spare, roundDown(largestFreeChunk * HINT_ERROR - tail));
    if (top <= Number(tops.get(AT_START)) || top > (spans[index + 1]?.bottom ?? Infinity)) continue;
    tops.set(AT_START, top);
    const result = search.settle(hypothesis, stretched);
    if ("walk" in result) return result;
  }
  return least;
}
