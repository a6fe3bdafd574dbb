import { sumOf } from "../../base/arrays.js";
import { type Extent, endOf } from "../../base/extents.js";
import { resolveSettings, startReplay } from "../../families/families.js";
import { type ChunkView, splitIntoRegions } from "../../model/chunks.js";
import { EMPTY_CACHE } from "../../model/events.js";
import type { SettingChoices } from "../../model/family.js";
import type { Replayer, StartOptions } from "../../model/replayer.js";
import type { Trace } from "../../model/trace.js";
import { framesNaming } from "../snapshot/stacks.js";
import { movesOf } from "./moves.js";
import { Pair, type Plain, pickled } from "./pickler.js";

/** Memory that the driver gave at one time. */
interface Grant extends Extent {
  isExpandable?: boolean;
  stream?: number;
}

/** A replay as `torch.cuda.memory._dump_snapshot` would have written it: its events, and the pool at their end. */
export function writeSnapshot(trace: Trace, choices: SettingChoices): Uint8Array {
  const {
    limit,
    deviceCapacity,
    joinRegions = false,
    allocConf = "",
    memoryFraction = 1,
  } = resolveSettings(trace, choices).settings;
  const capacity = Math.min(limit, deviceCapacity ?? limit);
  let grants: Grant[] = [];
  const exchanges: [action: string, grant: Grant][] = [];
  const observer: StartOptions["observer"] = {
    onRegionAdded(address: number, size: number, isJoined: boolean, list?: { stream: number }) {
      const grant = { address, size, isExpandable: isJoined || joinRegions, stream: list?.stream };
      grants.push(grant);
      exchanges.push([grant.isExpandable ? "segment_map" : "segment_alloc", grant]);
    },
    onRegionReturned(address, size) {
      const grant = grants.findLast((each) => each.address <= address && address < endOf(each));
      exchanges.push([grant?.isExpandable ? "segment_unmap" : "segment_free", { ...grant, address, size }]);
    },
  };
  const replayer = startReplay(trace, { ...choices, observer });
  grants = regionsOf(replayer).map((chunks) => ({
    isExpandable: joinRegions,
    ...chunks[0],
    size: sizeOf(chunks),
  }));
  exchanges.length = 0;

  const stacks = new Map<string, Plain>();
  const framesOf = (op?: string | null): Plain => {
    if (!stacks.has(op ?? "")) stacks.set(op ?? "", Object.freeze(framesNaming(op ?? "")));
    return stacks.get(op ?? "") as Plain;
  };

  function* events(): Generator<Plain> {
    for (const move of movesOf(trace, replayer)) {
      const time_us = Math.round(move.time / 1000);
      if (exchanges.length > 0 && move.kind !== "older") {
        const isCall = replayer.batch.kind[replayer.index] === EMPTY_CACHE;
        const frames = framesOf(isCall ? "empty_cache" : null);
        for (const [action, { address: addr, size, stream = 0 }] of exchanges.splice(0))
          yield { action, addr, size, stream, time_us, frames };
      }
      if (move.kind === "older" || move.kind === "done") continue;
      const { bytes: size, stream, pool, op } = move.kind === "failure" ? move.request : move.held;
      const entry = {
        size,
        stream,
        time_us,
        frames: framesOf(op),
        ...(pool > 0 && { pool_id: new Pair(0, pool) }),
      };
      if (move.kind === "failure") {
        yield { action: "oom", device_free: Math.max(0, capacity - replayer.pool.bytes), ...entry };
        continue;
      }
      const { address: addr, isRetired } = move.held;
      if (!isRetired) yield { action: move.kind === "alloc" ? "alloc" : "free_requested", addr, ...entry };
      if (move.kind === "free") yield { action: "free_completed", addr, ...entry };
    }
  }

  function* segments(): Generator<Plain> {
    for (const chunks of regionsOf(replayer)) {
      const { address, stream = 0, pool = 0, isSmall, isExpandable = joinRegions } = chunks[0];
      const active = chunks.filter(({ inUse }) => inUse);
      yield {
        device: 0,
        address,
        total_size: sizeOf(chunks),
        allocated_size: sizeOf(active.filter(({ isPending }) => !isPending)),
        active_size: sizeOf(active),
        requested_size: sumOf(active, ({ requestedSize }) => requestedSize ?? 0),
        stream,
        segment_type: isSmall ? "small" : "large",
        segment_pool_id: new Pair(0, pool),
        is_expandable: isExpandable,
        frames: [],
        blocks: chunks.map(({ address, size, requestedSize, inUse, isPending, op }) => ({
          address,
          size,
          requested_size: (inUse && requestedSize) || 0,
          state: isPending ? "active_pending_free" : inUse ? "active_allocated" : "inactive",
          frames: framesOf(inUse ? op : null),
        })),
      };
    }
  }

  return pickled({
    device_traces: [events()],
    segments: segments(),
    allocator_settings: { PYTORCH_CUDA_ALLOC_CONF: allocConf },
    external_annotations: [],
    // PyTorch's own entries have no place for a cap, so it goes where `record` puts it.
    ...(memoryFraction < 1 && { bfc_sim: { cards: [{ total: limit, capacity, fraction: memoryFraction }] } }),
  });
}

function regionsOf(replayer: Replayer): ChunkView[][] {
  return splitIntoRegions(replayer.snapshot().chunks ?? []);
}

function sizeOf(chunks: readonly Extent[]): number {
  return sumOf(chunks, ({ size }) => size);
}
