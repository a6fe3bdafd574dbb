import { roundUp } from "../../allocator/sizes.js";
import { sumOf } from "../../base/arrays.js";
import { isCount } from "../../base/checks.js";
import { BfcError, badInput } from "../../base/errors.js";
import { plural } from "../../base/units.js";
import { isHostAllocator } from "../../families/families.js";
import { TraceBuilder } from "../../model/builder.js";
import { factsOf } from "../../model/card.js";
import { LabelTable } from "../../model/label-table.js";
import type { StartBlock, Trace } from "../../model/trace.js";
import { type Head, MAX_PROTOBUF_BYTES, readWhole } from "../byte-stream.js";
import type { Format } from "../format.js";
import { LiveIds } from "../live-ids.js";
import type { MemoryEvents } from "./memory-events.js";
import * as column from "./memory-events.js";
import { RequestNames } from "./name-requests.js";
import { poolFigures, READINGS_USED } from "./pool-size.js";
import { TensorColumns } from "./tensors.js";
import { withPrograms } from "./with-programs.js";
import { readMemoryEvents } from "./xspace.js";

export class NoMemoryEvents extends BfcError {
  constructor() {
    super(
      "invalid-input",
      "the profile has no memory events; record with host_tracer_level 2 or more on a BFC allocator " +
        "(on a CPU set TF_CPU_ALLOCATOR_USE_BFC=true; on a GPU leave TF_GPU_ALLOCATOR and " +
        "XLA_PYTHON_CLIENT_ALLOCATOR unset)",
    );
  }
}

/** The `*.xplane.pb` file of TensorFlow's and JAX's profiler. */
export const profile: Format = {
  name: "xplane",
  detect: startsWithPlane,
  async read({ body }) {
    const events = readMemoryEvents(await readWhole(body, MAX_PROTOBUF_BYTES));
    if (events.length === 0) throw new NoMemoryEvents();
    const [names, all] = [new RequestNames(events), events.byAllocator()];
    const gpus = all.filter(([first]) => !isHostAllocator(allocatorAt(events, first)));
    return {
      traces: all.map((rows) => {
        const trace = traceOf(events, names, rows);
        return events.compiled.length > 0 && gpus.includes(rows)
          ? withPrograms(trace, events, names, rows, gpus.length === 1)
          : trace;
      }),
    };
  },
};

/** Field 1 holds a message that opens with an id or a name. In a dump, field 1 holds plain text. */
function startsWithPlane({ bytes }: Head): boolean {
  const lengthEnd = bytes.subarray(0, 6).findIndex((byte, at) => at > 0 && byte < 0x80);
  return bytes[0] === 0x0a && bytes[lengthEnd] > 0 && [0x08, 0x12].includes(bytes[lengthEnd + 1]);
}

function allocatorAt(events: MemoryEvents, row: number): string | null {
  return events.labels.text(events.label(row, column.ALLOCATOR)) ?? null;
}

function traceOf(events: MemoryEvents, names: RequestNames, rows: number[]): Trace {
  const { labels } = events;
  const [first] = rows;
  const allocator = allocatorAt(events, first);
  const out = new TraceBuilder(labels);
  // The file lists its steps thread by thread, and a trace numbers them in order of time.
  const steps = new LabelTable();
  const stepsByListed = [0];
  const isGpu = !isHostAllocator(allocator);
  const tensors = new TensorColumns(events, isGpu);
  const live = new LiveIds<number>();
  const blocks: StartBlock[] = [];
  let bytesAtStart = 0;
  let bytesInUse = 0;
  let gaps = 0;

  for (const row of rows) {
    const address = events.get(row, column.ADDRESS);
    const requested = events.get(row, column.REQUESTED);
    const chunkBytes = events.get(row, column.CHUNK_BYTES) || roundUp(requested);
    const bytes = Number.isNaN(requested) ? chunkBytes : requested;
    if (!isCount(address) || !isCount(bytes) || !isCount(chunkBytes)) {
      throw badInput(`memory event ${out.events} of ${allocator} has no valid address or size`);
    }

    const isFree = events.get(row, column.IS_FREE) === 1;
    if (isFree) {
      let slot = live.take(address);
      if (slot === undefined) {
        slot = out.newSlot();
        blocks.push({ slot, bytes, chunkBytes, address });
      }
      out.free(slot);
    } else {
      const listed = events.label(row, column.STEP);
      if (listed !== 0) stepsByListed[listed] ??= steps.internStep(labels.step(listed) as bigint);
      const named = names.requests[row];
      const op = named ? labels.internText(named.op) : events.label(row, column.OP);
      live.set(address, out.allocate(bytes, op, stepsByListed[listed]));
      out.setNumber("address", address);
      out.setNumber("chunkBytes", chunkBytes);
      if (named) {
        out.setLabel("shape", labels.internText(named.lengths));
        out.setLabel("dataType", labels.internText(named.type));
      } else tensors.fill(out, row, bytes);
    }
    out.setNumber("time", events.get(row, column.TIME) - events.get(first, column.TIME));

    // Each event states the bytes in use after it, which checks that none is missing.
    bytesInUse += isFree ? -chunkBytes : chunkBytes;
    const stated = events.get(row, column.BYTES_IN_USE);
    if (!isCount(stated) || stated === bytesInUse) continue;
    if (row === first) bytesAtStart = stated - bytesInUse;
    else gaps++;
    bytesInUse = stated;
  }

  const stat = (target: number): number => events.get(first, target);
  const limit = (stat(column.BYTES_RESERVED) || 0) + stat(column.BYTES_IN_USE) + stat(column.BYTES_AVAILABLE);
  // The first event's peak includes that event, so it tells of an earlier time only if it is higher.
  const earlierPeak = stat(column.PEAK) > stat(column.BYTES_IN_USE) ? stat(column.PEAK) : undefined;
  // An allocator can be empty and yet not fresh; then its peak gives it away.
  const isMidRun = bytesAtStart > 0 || blocks.length > 0 || earlierPeak !== undefined;
  const unknownBytes = Math.max(0, bytesAtStart - sumOf(blocks, (block) => block.chunkBytes));
  const readings = rows.slice(0, READINGS_USED).map((row) => ({
    bytesInUse: events.get(row, column.BYTES_IN_USE),
    fragmentation: events.get(row, column.FRAGMENTATION),
  }));
  const notes =
    gaps > 0 ? [`The profile's own totals jump in ${plural(gaps, "place")}: it has lost events.`] : [];
  const pool = poolFigures(readings, limit);
  const deviceBytes = events.deviceBytes.get(Number(/_(\d{1,4})_bfc$/.exec(allocator ?? "")?.[1]));
  const trace = out.build({
    allocator,
    // A JAX program may feed itself with tf.data, and the reverse is rare.
    framework: events.release
      ? "jax"
      : ((["jax", "tensorflow"] as const).find((name) => events.frameworks.has(name)) ?? null),
    release: events.release,
    card: isGpu ? { ...factsOf({ deviceBytes }), ...(!isMidRun && { poolBytes: pool.poolBytes }) } : {},
    settings: isCount(limit) && limit > 0 ? { limit } : {},
    start: isMidRun ? { blocks, unknownBytes, earlierPeak, ...pool } : null,
    omitsFailures: true,
    notes,
    cautions: notes,
  });
  return { ...trace, labels: { ...trace.labels, step: (index) => steps.step(index) } };
}
