import { signatureOf } from "../../analysis/report.js";
import { restoreFailures } from "../../analysis/restore-failures.js";
import { badInput, located } from "../../base/errors.js";
import type { Snapshot } from "../../dump/snapshot.js";
import { unpackTraces } from "../../formats/packed-traces.js";
import { checkPageLength, type Source } from "../../formats/page-source.js";
import { readContents } from "../../formats/read.js";
import { inMemory } from "../../trace/edit.js";
import type { Trace } from "../../trace/trace.js";
import { workload } from "../../workloads/workloads.js";

const MAX_REPORTS = 200;

export interface Opened {
  traces: Trace[];
  /** Without repeats. */
  snapshots: Snapshot[];
}

export async function readSource(
  source: Source<Blob | string>,
  onProgress: (share: number) => void,
): Promise<Opened> {
  if (source.workload)
    return { traces: [inMemory(checkPageLength(workload(source.name, source.workload)))], snapshots: [] };
  if (source.traces) {
    const unpacked = new Response(
      blobOf(source.traces).stream().pipeThrough(new DecompressionStream("gzip")),
    );
    return { traces: unpackTraces(new Uint8Array(await unpacked.arrayBuffer())), snapshots: [] };
  }
  const all: Opened[] = [];
  for (const [index, { name, bytes }] of source.files.entries()) {
    try {
      const blob = typeof bytes === "string" ? blobOf(bytes) : bytes;
      all.push(await readFile(blob, index === 0 ? source.format : undefined, onProgress));
    } catch (error) {
      throw located(error, name);
    }
  }
  const traces = all.flatMap((one) => one.traces).map(checkPageLength);
  const snapshots = all.flatMap((one) => (one.traces.length > 0 ? [] : one.snapshots));
  if (traces.length > 0)
    return { traces: snapshots.length > 0 ? restoreFailures(traces, snapshots) : traces, snapshots: [] };
  return {
    traces,
    snapshots: [...new Map(snapshots.map((snapshot) => [signatureOf(snapshot), snapshot])).values()],
  };
}

async function readFile(
  blob: Blob,
  format: string | undefined,
  onProgress: (share: number) => void,
): Promise<Opened> {
  async function* pieces(): AsyncGenerator<Uint8Array> {
    let done = 0;
    for await (const piece of blob.stream()) {
      yield piece;
      done += piece.length;
      onProgress(done / blob.size);
    }
  }
  const snapshots: Snapshot[] = [];
  const onSnapshot = (snapshot: Snapshot): unknown =>
    snapshots.length < MAX_REPORTS && snapshots.push(snapshot);
  const { traces, remark } = await readContents(pieces(), { format, onSnapshot });
  if (remark) throw badInput(remark);
  return { traces, snapshots };
}

function blobOf(base64: string): Blob {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Blob([bytes]);
}
