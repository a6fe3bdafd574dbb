import { fragmentationOf } from "../../base/extents.js";
import { WireWriter } from "../../dump/wire-writer.js";
import { resolveSettings, startReplay } from "../../families/families.js";
import type { SettingChoices } from "../../model/family.js";
import type { Trace } from "../../model/trace.js";
import { dataTypeCode } from "../profile/data-types.js";
import * as field from "../profile/fields.js";
import { movesOf } from "./moves.js";

const EVENT_NAMES = { alloc: "MemoryAllocation", free: "MemoryDeallocation" };
/** A profile names no framework, and shows it by the kinds of event that it lists. */
const SIGNS = { tensorflow: "ExecutorState::Process", jax: "PjitFunction", pytorch: null };
/** More than a field's tag and length take, and more than an event does. */
const [HEAD_BYTES, EVENT_BYTES] = [32, 512];

/** A replay as the profiler would have recorded it: one host thread, with a memory event for each move. */
export function writeProfile(trace: Trace, choices: SettingChoices): Uint8Array {
  const replayer = startReplay(trace, choices);
  const { limit } = resolveSettings(trace, choices).settings;
  const plane = new Plane();
  const framework = choices.framework ?? trace.framework;
  const sign = framework && SIGNS[framework];
  if (sign) plane.list(sign);
  // A block that waits for another stream counts until its free, as the events must add up.
  let [inUse, peak] = [replayer.bytesInUse, replayer.peakBytesInUse];
  for (const move of movesOf(trace, replayer)) {
    if (move.kind !== "alloc" && move.kind !== "free") continue;
    const { address, size, bytes, op, step, shape, dtype } = move.held;
    inUse += move.kind === "alloc" ? size : -size;
    peak = Math.max(peak, inUse);
    const free = replayer.pool.bytes - inUse;
    plane.begin(EVENT_NAMES[move.kind], move.time);
    plane.text("allocator_name", replayer.name);
    plane.count("bytes_reserved", 0);
    plane.count("bytes_allocated", inUse);
    plane.count("bytes_available", Math.max(0, limit - inUse));
    plane.share(
      "fragmentation",
      free > 0 ? Math.max(0, fragmentationOf(free, replayer.largestFreeChunk)) : 0,
    );
    plane.count("peak_bytes_in_use", peak);
    plane.count("requested_bytes", bytes);
    plane.count("allocation_bytes", size);
    plane.count("addr", address);
    plane.text("tf_op", op ?? "(null)");
    if (step !== undefined) plane.count("id", step);
    plane.count("data_type", dataTypeCode(dtype));
    if (shape) plane.text("shape", shape);
    plane.end();
  }
  return plane.space();
}

/** The host's plane of an XSpace, with one line. Each text is stored once, and referred to. */
class Plane {
  private readonly line = new WireWriter(HEAD_BYTES);
  private readonly event = new WireWriter(EVENT_BYTES);
  private readonly stat = new WireWriter(HEAD_BYTES);
  private readonly double = new DataView(new ArrayBuffer(8));
  private readonly eventIds = new Map<string, number>();
  private readonly statIds = new Map<string, number>();
  private lastPs = 0;

  list(name: string): number {
    return idIn(this.eventIds, name);
  }

  /** XProf sorts by time, so no two events may have the same. */
  begin(name: string, nanoseconds: number): void {
    const next = this.lastPs + Math.max(1, Math.ceil(this.lastPs * Number.EPSILON));
    this.lastPs = Math.max(next, Math.round(nanoseconds * 1000));
    this.event.length = 0;
    this.event.field(field.ID, this.list(name));
    this.event.field(field.EVENT_OFFSET_PS, this.lastPs);
  }

  count(name: string, value: number | bigint): void {
    this.withStat(name, (stat) => stat.stated(field.STAT_INT64, value));
  }

  text(name: string, value: string): void {
    this.withStat(name, (stat) => stat.stated(field.STAT_REFERENCE, idIn(this.statIds, value)));
  }

  share(name: string, value: number): void {
    this.double.setFloat64(0, value, true);
    this.withStat(name, (stat) => stat.raw([field.STAT_DOUBLE, ...new Uint8Array(this.double.buffer)]));
  }

  end(): void {
    nest(this.line, field.LINE_EVENT, this.event);
  }

  space(): Uint8Array {
    nest(this.line, field.LINE_NAME, "bfc-sim");
    const [plane, space] = [new WireWriter(0), new WireWriter(0)];
    nest(plane, field.PLANE_NAME, "/host:CPU");
    addNames(plane, field.PLANE_EVENT_METADATA, this.eventIds);
    addNames(plane, field.PLANE_STAT_METADATA, this.statIds);
    nest(plane, field.PLANE_LINE, this.line);
    nest(space, field.SPACE_PLANE, plane);
    return space.bytes.subarray(0, space.length);
  }

  private withStat(name: string, writeValue: (stat: WireWriter) => void): void {
    const { stat } = this;
    stat.length = 0;
    stat.field(field.ID, idIn(this.statIds, name));
    writeValue(stat);
    this.event.delimited(field.EVENT_STAT, stat.bytes, stat.length);
  }
}

function idIn(ids: Map<string, number>, name: string): number {
  return ids.get(name) ?? ids.set(name, ids.size + 1).size;
}

function addNames(plane: WireWriter, tag: number, ids: Map<string, number>): void {
  for (const [name, id] of ids) {
    const [entry, metadata] = [new WireWriter(HEAD_BYTES), new WireWriter(HEAD_BYTES)];
    for (const message of [entry, metadata]) message.field(field.ID, id);
    nest(metadata, field.METADATA_NAME, name);
    nest(entry, field.MAP_VALUE, metadata);
    nest(plane, tag, entry);
  }
}

function nest(outer: WireWriter, tag: number, inner: WireWriter | string): void {
  const bytes = typeof inner === "string" ? new TextEncoder().encode(inner) : inner.bytes;
  const { length } = typeof inner === "string" ? bytes : inner;
  outer.reserve(length + HEAD_BYTES);
  outer.delimited(tag, bytes, length);
}
