import { MIN_CHUNK_SIZE } from "../../../../allocator/sizes.js";
import { alignedDown, alignedUp } from "../../../../allocator/xla/alignment.js";
import { present, sumOf } from "../../../../base/arrays.js";
import { type Extent, endOf, joinExtents } from "../../../../base/extents.js";
import type { MidRunStart, Trace } from "../../../../model/trace.js";
import { goesWithoutSaying, pickSettings, type Settings } from "../../../settings.js";
import { Simulation } from "../../replayer/simulation.js";
import { resolve } from "../../settings/resolve.js";
import { CUDA_GRAIN } from "../../settings/table.js";
import { withTerms } from "../infer-terms.js";
import { twoEndedSettings } from "../two-ended-candidates.js";
import { type Footprint, footprintOf } from "./footprint.js";
import type { Layout } from "./layout.js";
import { HINT_ERROR, solve } from "./solve.js";
import type { Repair } from "./spans.js";

/** A swapped pool is the mirror image of the other, about an address above any real one. */
const MIRROR = 2 ** 52;
/** So many of the widest untouched stretches are tried as the one that parts the two ends. */
const PARTINGS_TRIED = 3;

/** Turns real addresses into ones at which ordinary buffers fill the pool upward, and back. */
type Flip = <Block extends Extent>(block: Block) => Block;

/**
 * A mid-run trace with a layout of a pool with two ends, or else the first event that none explains.
 * The ordinary end is solved as a classic pool is. The collective end is taken to be just what it touches.
 */
export function inferTwoEnded(trace: Trace, footprint: Footprint): Trace | number {
  const { poolBytes } = trace.start as MidRunStart;
  const { settings: base } = resolve(trace, {});
  // A swapped pool has the whole GPU for its limit, and so starts below it.
  const isBelowLimit = Number(poolBytes) * HINT_ERROR < base.limit;
  const ways = twoEndedSettings(trace, base).filter(({ allowGrowth }) => allowGrowth || !isBelowLimit);
  let unexplained = 0;
  for (const partings of [0, PARTINGS_TRIED]) {
    for (const settings of ways.filter(({ rules }, at) => ways[at - 1]?.rules !== rules)) {
      const flip: Flip = (block) =>
        settings.rules === "two-ended" ? block : { ...block, address: MIRROR - block.address - block.size };
      const touched = touchedBy(footprint)
        .map(flip)
        .sort((a, b) => a.address - b.address);
      for (const count of partings === 0 ? [touched.length] : widestGaps(touched, partings)) {
        for (const layout of layoutsOf(
          trace,
          flip,
          touched[count]?.address ?? Infinity,
          touched.slice(count).map(flip),
          settings,
        )) {
          const found = typeof layout === "number" ? layout : verified(trace, layout, settings);
          if (typeof found !== "number") return found;
          unexplained = Math.max(unexplained, found);
        }
      }
    }
  }
  return unexplained;
}

function touchedBy({ boundaries }: Footprint): Extent[] {
  return joinExtents(
    boundaries
      .map(({ address, chunkReach }) => ({ address, size: chunkReach - address }))
      .filter(({ size }) => size > 0),
  );
}

function widestGaps(touched: readonly Extent[], count: number): number[] {
  const width = (at: number): number => touched[at].address - endOf(touched[at - 1]);
  return [...touched.keys()]
    .slice(1)
    .sort((a, b) => width(b) - width(a))
    .slice(0, count);
}

/** The layouts to try where all from `parting` on is collective. They differ in where the gap lies. */
function* layoutsOf(
  trace: Trace,
  flip: Flip,
  parting: number,
  collective: Extent[],
  settings: Settings,
): Generator<Layout | number> {
  const ordinary = ordinaryPart(trace, flip, parting);
  const footprint = footprintOf(ordinary) as Footprint;
  const far = withAlignedEnds(collective)
    .map(flip)
    .sort((a, b) => a.address - b.address);
  const older = (trace.start?.blocks ?? []).map(({ address, chunkBytes }) =>
    flip({ address: Number(address), size: chunkBytes }),
  );
  const farLive = older.reduce(
    (least, { address }) => (address >= parting ? Math.min(least, address) : least),
    far.length > 0 ? endOf(far[0]) : Infinity,
  );
  const wholePool = trace.start?.poolBytes ?? (settings.allowGrowth ? 0 : (trace.settings.limit ?? 0));

  for (const gap of ["touched", "beyond"] as const) {
    const hypothesis = { grows: false, joins: false, collects: false, gap, repairs: new Set<Repair>() };
    const solved = solve(
      ordinary,
      footprint,
      [hypothesis],
      gap === "touched" && far.length === 0 ? wholePool : 0,
    );
    if (typeof solved === "number") {
      yield solved;
      continue;
    }
    const { regions, unknown, growth } = solved.layout;
    const top = regions[regions.length - 1];
    const nearLive = [...footprint.older, ...unknown].reduce(
      (most, block) => Math.max(most, endOf(block)),
      top.address,
    );
    const stretch = (from: number, to: number): Extent => ({ address: from, size: to - from });
    const [next = stretch(endOf(top) + MIN_CHUNK_SIZE, endOf(top) + MIN_CHUNK_SIZE)] = far;
    if (next.address < endOf(top)) continue;
    const apart = [...regions, ...far];
    const ways: [regions: Extent[], gap: Extent][] =
      gap === "beyond"
        ? [[apart, stretch(next.address, Math.min(farLive, endOf(next)))]]
        : present([
            far.length > 0 && [
              [...regions.slice(0, -1), stretch(top.address, endOf(next)), ...far.slice(1)],
              stretch(nearLive, farLive),
            ],
            [apart, stretch(nearLive, endOf(top))],
          ]);
    for (const [all, between] of ways) {
      const real = (extents: readonly Extent[]): Extent[] =>
        extents.map(flip).sort((a, b) => a.address - b.address);
      yield {
        regions: real(all),
        unknown: real(unknown),
        growth,
        peakPoolBytes: sumOf(all, ({ size }) => size),
        gap: flip(between),
      };
    }
  }
}

/** Collective buffers start at aligned addresses, so what lies between one's end and the next such address is free. */
function withAlignedEnds(extents: readonly Extent[]): Extent[] {
  let alignment = CUDA_GRAIN;
  while (extents.some(({ address }) => alignedDown(address, alignment) !== address)) alignment /= 2;
  const sorted = extents.toSorted((a, b) => a.address - b.address);
  return joinExtents(
    sorted.map(({ address, size }) => ({ address, size: alignedUp(address + size, alignment) - address })),
  );
}

/** The trace at flipped addresses, in which the requests beyond the parting ask for nothing. */
function ordinaryPart(trace: Trace, flip: Flip, parting: number): Trace {
  const start = trace.start as MidRunStart;
  const flipped = (address: number | null | undefined, size: number | undefined): number =>
    flip({ address: Number(address), size: Number(size) }).address;
  const batches = Array.from(trace.batches(), (whole) => {
    const batch = whole.slice(0, whole.length);
    const address = batch.address?.map((each, at) => flipped(each, batch.chunkBytes?.[at])) ?? null;
    const bytes = batch.bytes.map((each, at) =>
      Number(address?.[at]) >= parting || batch.collective?.[at] ? 0 : each,
    );
    return Object.assign(batch, { address, bytes });
  });
  const blocks = start.blocks
    .map((block) => ({ ...block, address: flipped(block.address, block.chunkBytes) }))
    .filter(({ address }) => address < parting);
  return { ...trace, recordedRegions: [], start: { ...start, blocks }, batches: () => batches };
}

/** Runs the real engine from the layout, and returns the first event at which it strays, if any. */
function verified(recorded: Trace, layout: Layout, settings: Settings): Trace | number {
  if (layout.peakPoolBytes > (recorded.settings.limit ?? Infinity)) return 0;
  const { trace } = withTerms(
    { ...recorded, start: { ...(recorded.start as MidRunStart), layout } },
    settings,
  );
  const simulation = new Simulation(trace, settings, { followsRecording: true });
  if (simulation.run(Infinity, "difference")) return simulation.events - 1;
  const shown = pickSettings(
    settings,
    (["rules", "allowGrowth", "garbageCollection", "grain"] as const).filter(
      (name) => trace.settings[name] === undefined && !goesWithoutSaying(name, settings[name]),
    ),
  );
  return { ...trace, assumedSettings: { ...trace.assumedSettings, ...shown } };
}
