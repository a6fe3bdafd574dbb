import { entriesOf, parseConf } from "../../allocator/torch/conf.js";
import { groupBy, sumOf } from "../../base/arrays.js";
import { BfcError, badInput } from "../../base/errors.js";
import { GiB, MiB } from "../../base/units.js";
import type { ChunkView } from "../../model/chunks.js";
import { fromChunks, type Snapshot } from "../../model/snapshot.js";
import { type Trace, withCautions } from "../../model/trace.js";
import { readWhole } from "../byte-stream.js";
import type { Format } from "../format.js";
import { withCard } from "./card.js";
import { DeviceTrace } from "./device-trace.js";
import { type Dict, readPickle } from "./pickle.js";
import { listIn, type Names, Numbering, type Segment, segmentOf } from "./segments.js";
import { Stacks } from "./stacks.js";

const MAX_SNAPSHOT_BYTES = 2 * GiB;
const MAX_DEVICES = 1024;
const RECORDER = { family: "torch", framework: "pytorch", hasStacks: true } as const;

/** The pickle of `torch.cuda.memory._dump_snapshot`: each GPU's last pool and, if they were recorded, its events. */
export const torchSnapshot: Format = {
  name: "pickle",
  detect: ({ bytes }) => bytes[0] === 0x80 && bytes[1] >= 2 && bytes[1] <= 5,
  async read({ body }, { onSnapshot }) {
    const names: Names = { stacks: new Stacks(), streams: new Numbering(), pools: new Numbering() };
    const { top, histories } = readEvents(await readWhole(body, MAX_SNAPSHOT_BYTES), names);
    // The oldest releases wrote the segments alone.
    const whole = Array.isArray(top) ? { segments: top } : (Object(top) as Dict);
    if (!Array.isArray(whole.segments))
      throw badInput("the pickle is no snapshot of PyTorch's memory: it has no segments");
    const segments = groupBy(
      whole.segments.map((item) => segmentOf(item, names)),
      ({ device }) => device,
    );
    const { allocConf, fault } = settingsIn(whole, [...segments.values()].flat());
    const traces = new Map(
      listIn(whole.device_traces).flatMap((list, device): [number, Trace][] => {
        const history = histories.get(list as unknown[]);
        if (!history?.requests) return [];
        const trace = history.build(segments.get(device) ?? [], {
          ...RECORDER,
          allocator: `cuda:${device}`,
          settings: { allocConf },
        });
        return [
          [
            device,
            fault
              ? withCautions({ ...trace, unreplayable: fault }, [fault])
              : withCard(trace, history.firstFailure, whole.bfc_sim, device),
          ],
        ];
      }),
    );
    for (const [device, own] of [...segments].sort(([a], [b]) => a - b))
      onSnapshot?.({
        ...poolOf(own),
        allocator: `cuda:${device}`,
        settings: { allocConf },
        followsTrace: traces.has(device),
      });
    const remark =
      traces.size + segments.size === 0
        ? "The snapshot is empty: the job had not used a GPU yet."
        : undefined;
    return { traces: [...traces.values()], snapshots: segments.size, remark };
  },
};

/** Each event goes to its device's trace as it is appended, so that none is kept as an object. */
function readEvents(
  bytes: Uint8Array,
  names: Names,
): { top: unknown; histories: Map<unknown[], DeviceTrace> } {
  const histories = new Map<unknown[], DeviceTrace>();
  const top = readPickle(bytes, (list, item) => {
    if (typeof (item as Dict | null)?.action !== "string") return false;
    let history = histories.get(list);
    if (!history) {
      if (histories.size >= MAX_DEVICES)
        throw new BfcError("limit-exceeded", "a snapshot can have 1,024 traces at most");
      history = new DeviceTrace(names);
      histories.set(list, history);
    }
    history.add(item as Dict);
    return true;
  });
  return { top, histories };
}

/** The string is only the last that was given, and older files have none, so the values that are stated beside it win. */
function settingsIn(
  { allocator_settings: stated }: Dict,
  segments: readonly Segment[],
): { allocConf: string; fault?: string } {
  const {
    PYTORCH_CUDA_ALLOC_CONF: text,
    max_split_size: split,
    expandable_segments: expands,
  } = Object(stated) as Dict;
  try {
    const entries = new Map(entriesOf(typeof text === "string" ? text : ""));
    if (typeof split === "number" && split > 0 && split < 2 ** 53)
      entries.set("max_split_size_mb", String(Math.round(split / MiB)));
    // Where a platform has no expandable segments, PyTorch warns and goes on without.
    const isExpandable =
      segments.length > 0 ? segments.some(({ use }) => use.isExpandable) : expands === true;
    if (isExpandable) entries.set("expandable_segments", "True");
    else entries.delete("expandable_segments");
    const allocConf = Array.from(entries, (entry) => entry.join(":")).join();
    parseConf(allocConf);
    return { allocConf };
  } catch (error) {
    if (!(error instanceof BfcError)) throw error;
    return { allocConf: "", fault: `Its settings are not understood: ${error.message}.` };
  }
}

function poolOf(segments: readonly Segment[]): Snapshot {
  const chunks = segments
    .toSorted((a, b) => a.address - b.address)
    .flatMap(({ blocks, use }) =>
      blocks.map(
        ({ address, size, requested, state, op }, at): ChunkView => ({
          address,
          size,
          inUse: state !== "free",
          startsRegion: at === 0,
          requestedSize: state === "free" ? null : requested,
          op: op || null,
          step: null,
          actionCount: null,
          freedAtCount: null,
          ...use,
          ...(state === "pending" && { isPending: true }),
        }),
      ),
    );
  const pool = { ...fromChunks(chunks), ...RECORDER, source: "dump", lastAction: 0 } as const;
  const [poolBytes, bytesInUse] = [
    sumOf(segments, ({ size }) => size),
    sumOf(segments, ({ allocated }) => allocated),
  ];
  // Where the blocks do not fill their segments, the segments' own totals are all that can be trusted.
  return pool.poolBytes === poolBytes ? pool : { ...pool, complete: false, bar: null, poolBytes, bytesInUse };
}
