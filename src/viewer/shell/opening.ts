import { batch, computed, signal } from "@preact/signals";
import { EMBEDDED_ID, type Embedded, type Source } from "../../formats/page-source.js";
import type { Inspection } from "../../questions/inspect/inspection.js";
import { learningPart, navigate, type View, view } from "./fragment.js";
import { Client, problem, progress, showProblem } from "./worker-client.js";

export const embedded: Embedded = JSON.parse(
  document.getElementById(EMBEDDED_ID)?.textContent || '{"source":null,"examples":[]}',
);

export type PageSource = Source<Blob | string>;

export interface Open {
  id: number;
  client: Client;
  source: PageSource;
  diagnosis: Inspection & { files: string[] };
}

/** What has been dropped on this page, by the `file` key of its views. */
const dropped = signal(new Map<string, PageSource>());
const loaded = signal<Open | null>(null);

/** The view of a link whose file has yet to be dropped. */
export const awaited = signal<View | null>(null);

/** The view names its source, so no figure of one file is ever shown on another. */
export const wanted = computed((): PageSource | null => {
  const { file, example } = view.value;
  return dropped.value.get(file ?? "") ?? embedded.examples[Number(example)] ?? embedded.source;
});

export const current = computed(() => (loaded.value?.source === wanted.value ? loaded.value : null));

let reading: Client | null = null;
let count = 0;

/** From now on, whatever the view names is opened. */
export function followView(): void {
  // Links from before there was a `file` key fit whatever is dropped first.
  if (wanted.peek() === null && Object.keys(view.peek()).length > Object.keys(learningPart()).length)
    awaited.value = view.peek();
  view.subscribe((linked) => {
    if (linked.file === undefined || dropped.peek().has(linked.file)) return;
    awaited.value = linked;
    view.value = learningPart(linked);
  });
  wanted.subscribe((source) => {
    stopReading();
    if (source !== null && source !== loaded.peek()?.source) void open(source);
  });
}

/** Opens what the user gave. `viewFor` may choose what to show first. */
export async function openDropped(
  source: Source<Blob>,
  viewFor: (diagnosis: Inspection) => View = () => ({}),
): Promise<void> {
  const file = await fingerprintOf(source.files.map(({ bytes }) => bytes)).catch(showProblem);
  if (file === undefined) return;
  await open(source, (diagnosis) => {
    const linked = awaited.peek();
    const isAwaited = linked !== null && (linked.file ?? file) === file;
    if (isAwaited) awaited.value = null;
    dropped.value = new Map(dropped.peek()).set(file, source);
    navigate({ file, tab: null }, { ...(isAwaited ? linked : viewFor(diagnosis)), ...learningPart() });
  });
}

function stopReading(): void {
  reading?.close();
  reading = null;
}

/** A source gets a worker of its own, so a bad file leaves what was open untouched. */
async function open(source: PageSource, onOpened?: (diagnosis: Inspection) => void): Promise<void> {
  stopReading();
  const client = new Client();
  reading = client;
  problem.value = null;
  progress.value = { label: "Reading", share: null };
  try {
    const diagnosis = await client.call("open", source);
    reading = null;
    loaded.peek()?.client.close();
    batch(() => {
      loaded.value = { id: ++count, client, source, diagnosis };
      onOpened?.(diagnosis);
    });
  } catch (error) {
    stopReading();
    showProblem(error);
  }
}

const SAMPLE_BYTES = 2 ** 16;

/** The same for the same contents, whatever the files' names and order. It reads only the two ends of each. */
async function fingerprintOf(files: Blob[]): Promise<string> {
  let sum = 0;
  for (const file of files) {
    const ends = new Blob([file.slice(0, SAMPLE_BYTES), file.slice(-SAMPLE_BYTES)]);
    sum +=
      new Uint8Array(await ends.arrayBuffer()).reduce(
        (hash, byte) => Math.imul(hash ^ byte, 0x01000193),
        file.size,
      ) >>> 0;
  }
  return sum.toString(36);
}
