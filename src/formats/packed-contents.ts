import { joined } from "../base/arrays.js";
import { COLUMN_NAMES, COLUMNS, type Column, EventBatch } from "../model/events.js";
import { withOrigins } from "../model/origin.js";
import type { Snapshot } from "../model/snapshot.js";
import type { Trace } from "../model/trace.js";
import type { Contents, ReaderOptions } from "./format.js";

// What was read from a file, as the page embeds it. No other line of a log goes in, since jobs print
// secrets. A page carries the code that reads this, so it is not a stored format, and may change freely.

interface Header extends Omit<Trace, "labels" | "batches"> {
  texts: Record<number, string | undefined>;
  steps: Record<number, string | undefined>;
  batches: { length: number; slotCount: number; columns: Column[] }[];
}

function lineOf(value: unknown): Uint8Array {
  const json = JSON.stringify(value, (_, item) => (typeof item === "bigint" ? String(item) : item));
  return new TextEncoder().encode(`${json}\n`);
}

/** Snapshots are packed as they are read, so that a long log is never held as objects. */
export function packSnapshot(snapshot: Snapshot, part?: string): Uint8Array {
  return lineOf([snapshot, part]);
}

/** A line of JSON, a line for each snapshot, and then the bytes of every column that the first lists. */
export function packContents({ traces, ...rest }: Contents, snapshots: readonly Uint8Array[]): Uint8Array {
  const parts: Uint8Array[] = [];
  const headers = traces.map(({ labels, batches, ...facts }): Header => {
    const header: Header = { ...facts, texts: {}, steps: {}, batches: [] };
    for (const whole of batches()) {
      const batch = whole.slice(0, whole.length);
      // The page counts in events, and times would be most of its size.
      const columns = COLUMN_NAMES.filter((name) => batch[name] !== null && name !== "time");
      header.batches.push({ length: batch.length, slotCount: batch.slotCount, columns });
      for (const values of columns.flatMap((name) => [batch[name] as ArrayBufferView])) {
        parts.push(new Uint8Array(values.buffer, values.byteOffset, values.byteLength));
      }
      for (const label of new Set(
        [batch.op, batch.shape ?? [], batch.dataType ?? []].flatMap((column) => [...column]),
      )) {
        header.texts[label] = labels.text(label);
      }
      for (const label of new Set(batch.step)) header.steps[label] = labels.step(label)?.toString();
    }
    return header;
  });
  // A reason may quote the file.
  const passedOver = rest.passedOver?.map(({ file }) => ({ file, reason: "nothing could be read from it" }));
  return joined([
    lineOf({ ...rest, headers, passedOver, snapshots: snapshots.length }),
    ...snapshots,
    ...parts,
  ]);
}

export async function unpackContents(gzipped: Blob, { onSnapshot }: ReaderOptions): Promise<Contents> {
  const bytes = new Uint8Array(
    await new Response(gzipped.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer(),
  );
  let position = 0;
  const nextLine = <T>(): T => {
    const start = position;
    position = bytes.indexOf(0x0a, start) + 1;
    return JSON.parse(new TextDecoder().decode(bytes.subarray(start, position)), (key, value) =>
      key === "step" && value !== null ? BigInt(value) : value,
    );
  };
  const { headers, ...rest } = nextLine<{ headers: Header[]; snapshots: number }>();
  for (let at = 0; at < rest.snapshots; at++) {
    const [snapshot, part] = nextLine<[Snapshot, string | null]>();
    onSnapshot?.(snapshot, part ?? undefined);
  }
  const take = (name: Column, length: number): ArrayBufferView => {
    const start = position;
    position += length * COLUMNS[name].type.BYTES_PER_ELEMENT;
    return new COLUMNS[name].type(bytes.slice(start, position).buffer);
  };
  const traces = headers.map(({ texts, steps, batches: listed, ...facts }): Trace => {
    const batches = listed.map(({ columns, ...sizes }) =>
      Object.assign(
        new EventBatch(0),
        sizes,
        Object.fromEntries(columns.map((name) => [name, take(name, sizes.length)])),
      ),
    );
    const stepIds = Object.fromEntries(
      Object.entries(steps).map(([label, step]) => [label, BigInt(step ?? 0)]),
    );
    return {
      ...facts,
      labels: withOrigins({ text: (label) => texts[label], step: (label) => stepIds[label] }),
      batches: () => batches,
    };
  });
  return { ...rest, traces };
}
