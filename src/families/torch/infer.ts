import { CACHING_ENGINE } from "../../allocator/torch/engine.js";
import {
  roundRequest,
  SMALL_LIMIT,
  SMALL_SEGMENT_SIZE,
  segmentSizeFor,
} from "../../allocator/torch/sizes.js";
import { firstIndexWhere, groupBy, sumOf } from "../../base/arrays.js";
import { endOf } from "../../base/extents.js";
import { formatCount, GiB, roundUpTo } from "../../base/units.js";
import {
  ALLOC,
  EMPTY_CACHE,
  type EventBatch,
  FAILED_ALLOC,
  FREE,
  REGION_ADDED,
  REGION_RETURNED,
} from "../../model/events.js";
import { type StartBlock, type Trace, withCautions } from "../../model/trace.js";
import { CacheReplayer } from "./replayer.js";
import { confOf, resolve, USUAL_LIMIT } from "./settings.js";

const ROOM_SHRANK =
  "The job was refused memory that it had been given before, as when set_per_process_memory_fraction is called in mid-run. No one size of card explains that.";

/**
 * A snapshot leaves out the slack of older blocks, the size of each block that it handed out, and whether the
 * cache was emptied by a call or by a request. A replay fills those in, and shows whether the rules hold.
 */
export function inferTrace(recorded: Trace): Trace {
  if (recorded.unreplayable) return recorded;
  const peak = peakReserved(recorded);
  const batches = Array.from(recorded.batches(), (batch) => batch.slice(0, batch.length));
  const trace: Trace = {
    ...recorded,
    settings: withoutLateCap(recorded.settings, peak),
    // A card is measured at the end, by when another process may have taken more of it.
    assumedSettings: {
      ...recorded.assumedSettings,
      limit: Math.max(
        peak,
        recorded.assumedSettings.limit ?? Math.max(USUAL_LIMIT, roundUpTo(2 * peak, GiB)),
      ),
    },
    start: recorded.start && { ...recorded.start, blocks: withSlack(recorded, recorded.start.blocks) },
    batches: () => batches,
  };
  const replayer = new CacheReplayer(trace, resolve(trace, {}).settings, {}, true);
  const sizes = batches.map(
    ({ chunkBytes, length }) => chunkBytes?.slice() ?? new Float64Array(length).fill(Number.NaN),
  );
  let [event, hasRetried] = [0, false];
  for (const [number, batch] of batches.entries()) {
    for (let index = 0; index < batch.length; index++, event++) {
      const kind = batch.kind[index];
      if (kind !== ALLOC && !(kind === EMPTY_CACHE && batch.optional?.[index])) continue;
      if (replayer.run(kind === ALLOC ? event + 1 : event, "difference"))
        return unreplayable(recorded, replayer);
      if (kind === ALLOC) sizes[number][index] = replayer.extentOf(batch.slot[index])?.size ?? Number.NaN;
      else if (isRetry(replayer, batches.slice(number), index, peak)) hasRetried = true;
      else (batch.optional as Float64Array)[index] = Number.NaN;
    }
  }
  if (replayer.run(Infinity, "difference")) return unreplayable(recorded, replayer);
  batches.forEach((batch, number) => {
    batch.chunkBytes = sizes[number];
  });
  // A card that made the allocator retry is known to give only what it gave.
  const isBounded =
    (hasRetried || trace.firstFailure !== null) && recorded.assumedSettings.limit === undefined;
  const bounded = isBounded
    ? { ...trace, assumedSettings: { ...trace.assumedSettings, limit: peak } }
    : trace;
  const { settings } = resolve(bounded, {});
  const [failure] = replayer.failures;
  const conf = confOf(settings);
  const wanted =
    failure && segmentSizeFor(roundRequest(failure.requestedBytes, conf), conf) + conf.largeSegmentSize;
  const room = Math.min(conf.memoryFraction * settings.limit, settings.deviceCapacity ?? Infinity);
  return failure && failure.poolBytes + wanted <= room
    ? withCautions(
        { ...bounded, unreplayable: ROOM_SHRANK },
        trace.notes.includes(ROOM_SHRANK) ? [] : [ROOM_SHRANK],
      )
    : bounded;
}

/** A cap that the run had passed was set in mid-run, and a replay has one for all of it or none. */
function withoutLateCap(settings: Trace["settings"], peak: number): Trace["settings"] {
  const { memoryFraction = 1, deviceCapacity, limit = Infinity, ...rest } = settings;
  return memoryFraction < 1 && memoryFraction * limit < peak ? { ...rest, limit: peak } : settings;
}

function unreplayable(trace: Trace, { events }: CacheReplayer): Trace {
  const why =
    `A replay under PyTorch's rules departs from the recording at event ${formatCount(events - 1)}. ` +
    "Events may be missing, the settings may have changed in mid-run, a private pool may have been released, or it is another device's allocator or a later release's.";
  return withCautions({ ...trace, unreplayable: why }, trace.notes.includes(why) ? [] : [why]);
}

function peakReserved(trace: Trace): number {
  let reserved = sumOf(trace.recordedRegions, ({ size }) => size);
  let peak = reserved;
  for (const { kind, chunkBytes, length } of trace.batches()) {
    for (let index = 0; chunkBytes && index < length; index++) {
      if (kind[index] === REGION_RETURNED) reserved -= chunkBytes[index] || 0;
      if (kind[index] !== REGION_ADDED) continue;
      reserved += chunkBytes[index] || 0;
      peak = Math.max(peak, reserved);
    }
  }
  return peak;
}

/** Memory went back for the next request only if the cache could not serve it, and the card was never seen to hold that much more. */
function isRetry(
  replayer: CacheReplayer,
  batches: readonly EventBatch[],
  after: number,
  peak: number,
): boolean {
  for (const [number, batch] of batches.entries()) {
    for (let index = number === 0 ? after + 1 : 0; index < batch.length; index++) {
      const [kind, bytes] = [batch.kind[index], batch.bytes[index]];
      if (kind === REGION_ADDED) continue;
      if (kind !== ALLOC && kind !== FAILED_ALLOC) return false;
      if (replayer.canServe(bytes, batch.stream?.[index] || 0, batch.pool?.[index] || 0)) return false;
      const { conf } = replayer[CACHING_ENGINE].options;
      // The last page of an expandable segment may reach past what was asked for.
      const wanted =
        segmentSizeFor(roundRequest(bytes, conf), conf) + (conf.isExpandable ? conf.largeSegmentSize : 0);
      return kind === FAILED_ALLOC || conf.collectAbove > 0 || replayer.pool.bytes + wanted > peak;
    }
  }
  return false;
}

/**
 * The size of an older block that the trace frees is not recorded. No large block is 1 MiB or less, so if its
 * segment ends, or another block starts, that soon after its request, it reaches that far.
 */
function withSlack(trace: Trace, blocks: readonly StartBlock[]): StartBlock[] {
  const conf = confOf(resolve(trace, {}).settings);
  const regions = trace.recordedRegions.toSorted((a, b) => a.address - b.address);
  const open = blocks.map((block) => {
    const [address, rounded] = [Number(block.address), roundRequest(block.bytes, conf)];
    const region = regions[firstIndexWhere(regions.length, (at) => regions[at].address > address) - 1];
    const isUnsplit = rounded >= conf.maxSplitSize;
    const reach =
      rounded <= SMALL_LIMIT || conf.isExpandable
        ? 0
        : isUnsplit
          ? conf.maxWaste + SMALL_SEGMENT_SIZE
          : SMALL_LIMIT;
    const end = address + rounded;
    const rest = region ? endOf(region) - end : Infinity;
    return { block, rounded, end, reach, slack: rest >= 0 && rest <= reach ? rest : Infinity, isLive: true };
  });
  const bySlot = new Map(open.map((each) => [each.block.slot, each]));
  const byEnd = groupBy(
    open.filter(({ reach }) => reach > 0),
    ({ end }) => Math.floor(end / SMALL_LIMIT),
  );
  const noteStart = (address: number): void => {
    for (const near of [0, 1])
      for (const each of byEnd.get(Math.floor(address / SMALL_LIMIT) - near) ?? [])
        if (each.isLive && address >= each.end && address - each.end <= SMALL_LIMIT)
          each.slack = Math.min(each.slack, address - each.end);
  };
  for (const { address } of blocks) noteStart(Number(address));
  for (const { kind, slot, address, length } of trace.batches()) {
    for (let index = 0; index < length && bySlot.size > 0; index++) {
      if (kind[index] === ALLOC && address && byEnd.size > 0) noteStart(address[index]);
      const freed = kind[index] === FREE && bySlot.get(slot[index]);
      if (freed && bySlot.delete(slot[index])) freed.isLive = false;
    }
  }
  return open.map(({ block, rounded, slack, isLive }) =>
    isLive ? block : { ...block, chunkBytes: rounded + (slack < Infinity ? slack : 0) },
  );
}
