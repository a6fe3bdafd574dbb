import { isCount } from "../../base/checks.js";
import { badInput } from "../../base/errors.js";
import type { Framework } from "../../model/recorder.js";
import { type Activity, type ActivityKind, activityNamed, programName } from "./activities.js";
import * as field from "./fields.js";
import { Compiled } from "./hlo/compiled.js";
import * as column from "./memory-events.js";
import { MemoryEvents } from "./memory-events.js";
import { type Span, WireMessages } from "./wire-messages.js";

const STAT_COLUMNS = new Map([
  ["allocator_name", column.ALLOCATOR],
  ["tf_op", column.OP],
  ["shape", column.SHAPE],
  ["region_type", column.ROLE],
  ["id", column.STEP],
  ["data_type", column.DATA_TYPE],
  ["addr", column.ADDRESS],
  ["requested_bytes", column.REQUESTED],
  ["allocation_bytes", column.CHUNK_BYTES],
  ["bytes_allocated", column.BYTES_IN_USE],
  ["bytes_available", column.BYTES_AVAILABLE],
  ["bytes_reserved", column.BYTES_RESERVED],
  ["peak_bytes_in_use", column.PEAK],
  ["fragmentation", column.FRAGMENTATION],
]);

/** A free states these too, but only its allocation's are used. */
const ALLOCATION_COLUMNS = [column.OP, column.SHAPE, column.ROLE, column.STEP, column.DATA_TYPE];

/** Events that only one framework records. */
const FRAMEWORK_EVENTS: [Framework, RegExp][] = [
  ["tensorflow", /^(?:EagerExecute|ExecutorState::|SessionRun|TFE_)/],
  ["jax", /^(?:PjitFunction|JaxCompiledFunction|\$jaxlib|\$xla_bridge\.py|\$pjit\.py|jit_\w{1,200}:XLA)/],
];

/** The column for each id of a stat. */
type StatColumns = (number | undefined)[];

/** Pulls the memory events out of a serialized `XSpace`, and steps over everything else. */
export function readMemoryEvents(bytes: Uint8Array): MemoryEvents {
  const reader = new SpaceReader(bytes);
  reader.readSpace({ start: 0, end: bytes.length });
  return reader.events;
}

class SpaceReader {
  readonly events = new MemoryEvents();
  private readonly bytes: Uint8Array;
  private readonly cursor: WireMessages;
  /** Timestamps are too large for numbers until the first is taken off. */
  private originNs: bigint | null = null;
  private lastStep = { at: -1, label: 0 };
  // What the ids of the present plane stand for.
  private readonly isFreeByEventId = new Map<number, boolean>();
  private readonly activitiesByEventId = new Map<number, ActivityKind>();
  private readonly statNames = new Map<number, string>();
  private readonly labelsByReference = new Map<number, number>();
  private allocationColumns: StatColumns = [];
  private freeColumns: StatColumns = [];
  /** Whichever of those two the present event needs. */
  private statColumns: StatColumns = [];

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
    this.cursor = new WireMessages(bytes, (position, detail) =>
      badInput(`byte ${position}: the profile is cut off or damaged${detail ? `; ${detail}` : ""}`),
    );
  }

  readSpace(space: Span): void {
    const { cursor } = this;
    // Only a profile with programs needs more than its memory events, so those are sought first.
    cursor.forEach(space, field.SPACE_PLANE, (plane) => {
      if (cursor.seek(plane, field.PLANE_NAME) && cursor.string() === "/host:metadata")
        this.readPrograms(plane);
    });
    cursor.forEach(space, field.SPACE_PLANE, (plane) => this.readPlane(plane));
  }

  /** Each is an event's metadata, named like `jit_step(22)`, whose only stat of bytes is its HloProto. */
  private readPrograms(plane: Span): void {
    const { cursor } = this;
    this.forEachName(plane, field.PLANE_EVENT_METADATA, (_, name, metadata) => {
      for (const stat of cursor.list(metadata, field.METADATA_STATS)) {
        const { start, end } = cursor.child(stat, field.STAT_BYTES);
        if (end > start)
          this.events.compiled.push(
            new Compiled(programName(name.replace(/\(\d{1,20}\)$/, "")), this.bytes.subarray(start, end)),
          );
      }
    });
  }

  private readPlane(plane: Span): void {
    this.isFreeByEventId.clear();
    this.activitiesByEventId.clear();
    this.statNames.clear();
    this.labelsByReference.clear();
    [this.allocationColumns, this.freeColumns] = [[], []];
    this.forEachName(plane, field.PLANE_EVENT_METADATA, (id, name) => {
      for (const [framework, sign] of FRAMEWORK_EVENTS)
        if (sign.test(name)) this.events.frameworks.add(framework);
      const activity = this.events.compiled.length > 0 && activityNamed(name);
      if (activity) this.activitiesByEventId.set(id, activity);
      if (name === "MemoryAllocation") this.isFreeByEventId.set(id, false);
      if (name === "MemoryDeallocation") this.isFreeByEventId.set(id, true);
    });
    this.forEachName(plane, field.PLANE_STAT_METADATA, (id, name) => {
      this.statNames.set(id, name);
      const target = STAT_COLUMNS.get(name);
      if (target === undefined) return;
      this.allocationColumns[id] = target;
      if (!ALLOCATION_COLUMNS.includes(target)) this.freeColumns[id] = target;
    });
    this.readFacts(plane);
    if (this.isFreeByEventId.size > 0)
      this.cursor.forEach(plane, field.PLANE_LINE, (line) => this.readLine(line));
  }

  private readFacts(plane: Span): void {
    const { cursor, events } = this;
    const [, gpu] =
      /^\/device:GPU:(\d{1,4})$/.exec(this.cursor.seek(plane, field.PLANE_NAME) ? cursor.string() : "") ?? [];
    this.cursor.forEach(plane, field.PLANE_STAT, (stat) => {
      const name = this.statNames.get(this.cursor.seek(stat, field.ID) ? cursor.varint() : 0);
      const tag = [field.STAT_STRING, field.STAT_REFERENCE, field.STAT_UINT64, field.STAT_INT64].find(
        (each) => this.cursor.seek(stat, each),
      );
      const value = tag === undefined ? "" : this.readText(tag);
      if (name === "jax_version") events.release = /^\d{1,4}\.\d{1,4}\.\d{1,4}/.exec(value)?.[0];
      if (name === "memory_size" && gpu && Number(value) > 0 && isCount(Number(value)))
        events.deviceBytes.set(Number(gpu), Number(value));
    });
  }

  private readLine(line: Span): void {
    const timestampNs = this.cursor.seek(line, field.LINE_TIMESTAMP_NS) ? this.cursor.bigVarint() : 0n;
    const [activities, firstRow]: [Activity[], number] = [[], this.events.length];
    let lineNs: number | undefined;
    this.cursor.forEach(line, field.LINE_EVENT, (event) => {
      const id = this.cursor.seek(event, field.ID) ? this.cursor.varint() : 0;
      const [isFree, activity] = [this.isFreeByEventId.get(id), this.activitiesByEventId.get(id)];
      if (isFree === undefined && !activity) return;
      this.originNs ??= timestampNs;
      lineNs ??= Number(timestampNs - this.originNs);
      if (activity) {
        const offsetPs = this.cursor.seek(event, field.EVENT_OFFSET_PS) ? this.cursor.signedVarint() : 0;
        const endPs = offsetPs + this.cursor.number(event, field.EVENT_DURATION_PS);
        activities.push({ ...activity, start: lineNs + offsetPs / 1000, end: lineNs + endPs / 1000 });
        return;
      }
      this.statColumns = isFree ? this.freeColumns : this.allocationColumns;
      const row = this.events.addRow();
      const offsetPs = this.readEvent(event, row);
      this.events.set(row, column.IS_FREE, isFree ? 1 : 0);
      this.events.set(row, column.TIME, lineNs + offsetPs / 1000);
    });
    if (activities.length > 0) this.events.threads.push({ activities, firstRow, endRow: this.events.length });
  }

  /** Fills a row with an event's stats, and returns the event's offset. */
  private readEvent({ start, end }: Span, row: number): number {
    const { cursor } = this;
    let offsetPs = 0;
    for (cursor.position = start; cursor.isBefore(end); ) {
      const tag = cursor.varint();
      if (tag === field.EVENT_STAT) this.readStat(cursor.enter(), row);
      else if (tag === field.EVENT_OFFSET_PS) offsetPs = cursor.signedVarint();
      else cursor.skip(tag);
    }
    return offsetPs;
  }

  private readStat(end: number, row: number): void {
    const { cursor } = this;
    // Nearly every stat has its id and then its value, and is read in one pass.
    const start = cursor.position;
    if (start < end && cursor.varint() === field.ID) {
      const target = this.statColumns[cursor.varint()];
      const tag = cursor.isBefore(end) ? cursor.varint() : field.ID;
      if (tag !== field.ID) {
        if (target === undefined) cursor.skip(tag);
        else this.events.set(row, target, this.readValue(tag, target));
        if (cursor.position === end) return;
      }
    }
    cursor.position = start;
    this.readStatInAnyOrder(end, row);
  }

  private readStatInAnyOrder(end: number, row: number): void {
    const { cursor } = this;
    let id = 0;
    let valueAt = -1;
    while (cursor.isBefore(end)) {
      const fieldAt = cursor.position;
      const tag = cursor.varint();
      if (tag === field.ID) {
        id = cursor.varint();
      } else {
        valueAt = fieldAt;
        cursor.skip(tag);
      }
    }
    const target = this.statColumns[id];
    if (target === undefined || valueAt < 0) return;
    cursor.position = valueAt;
    this.events.set(row, target, this.readValue(cursor.varint(), target));
    cursor.position = end;
  }

  /** The profiler guesses each value's type from its text, so any stat may come as any type. */
  private readValue(tag: number, target: number): number {
    const { cursor } = this;
    const { labels } = this.events;
    const isInteger = tag === field.STAT_UINT64 || tag === field.STAT_INT64;
    if (target === column.STEP) {
      if (isInteger) return this.readStepId();
      const text = this.readText(tag);
      return /^-?\d{1,20}$/.test(text) ? labels.internStep(BigInt(text)) : 0;
    }
    if (target < column.STEP)
      return tag === field.STAT_REFERENCE ? this.readReference() : this.labelOf(this.readText(tag));
    if (isInteger) return cursor.signedVarint();
    if (tag === field.STAT_DOUBLE) return cursor.double();
    return Number(this.readText(tag) || Number.NaN);
  }

  private readReference(): number {
    const id = this.cursor.varint();
    let label = this.labelsByReference.get(id);
    if (label === undefined) {
      label = this.labelOf(this.statNames.get(id) ?? "");
      this.labelsByReference.set(id, label);
    }
    return label;
  }

  private labelOf(text: string): number {
    return text === "(null)" ? 0 : this.events.labels.internText(text);
  }

  /** Events come in long runs of one step, and a bigint is slow to make. */
  private readStepId(): number {
    const { cursor } = this;
    if (!cursor.repeats(this.lastStep.at))
      this.lastStep = { at: cursor.position, label: this.events.labels.internStep(cursor.bigVarint()) };
    return this.lastStep.label;
  }

  private readText(tag: number): string {
    const { cursor } = this;
    if (tag === field.STAT_REFERENCE) return this.statNames.get(cursor.varint()) ?? "";
    if (tag === field.STAT_STRING) return cursor.string();
    if (tag === field.STAT_DOUBLE) return String(cursor.double());
    return tag === field.STAT_UINT64 || tag === field.STAT_INT64 ? String(cursor.bigVarint()) : "";
  }

  private forEachName(
    plane: Span,
    mapTag: number,
    visit: (id: number, name: string, metadata: Span) => void,
  ): void {
    this.cursor.forEach(plane, mapTag, (entry) => {
      const id = this.cursor.seek(entry, field.ID) ? this.cursor.varint() : 0;
      this.cursor.forEach(entry, field.MAP_VALUE, (metadata) => {
        if (this.cursor.seek(metadata, field.METADATA_NAME)) visit(id, this.cursor.string(), metadata);
      });
    });
  }
}
