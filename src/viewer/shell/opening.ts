import { batch, computed, signal } from "@preact/signals";
import { EMBEDDED_ID, type Embedded, type SourceFile } from "../../formats/page-source.js";
import type { Opening } from "../worker/session.js";
import { FIGURE_KEYS, learningPart, navigate, only, type View, view } from "./fragment.js";
import {
  contentsIn,
  fingerprintOf,
  inputsOf,
  NO_INPUTS,
  type PageSource,
  withFiles,
  withoutInput,
} from "./inputs.js";
import { itemOf, renumbered } from "./items.js";
import { Client, problem, progress, showProblem } from "./worker-client.js";

export const embedded: Embedded = JSON.parse(
  document.getElementById(EMBEDDED_ID)?.textContent || '{"source":null,"examples":[]}',
);

/** What the page starts with. */
const own = embedded.source ? withFiles({ ...embedded.source, files: [] }, embedded.source.files) : NO_INPUTS;

export interface Open {
  id: number;
  client: Client;
  source: PageSource;
  diagnosis: Opening;
}

/** Each list of inputs that this page has had, by the `file` key of its views. */
const dropped = signal(new Map<string, PageSource>());
const loaded = signal<Open | null>(null);

/** The view of a link whose file has yet to be dropped. */
export const awaited = signal<View | null>(null);

/** The view names its source, so no figure of one file is ever shown on another. */
export const wanted = computed((): PageSource | null => {
  const { file, example } = view.value;
  const source = dropped.value.get(file ?? "") ?? embedded.examples[Number(example)] ?? own;
  return inputsOf(source).length > 0 ? source : null;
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

/** The user's inputs so far. An example is none of them. */
function inputsSoFar(): PageSource {
  return dropped.peek().get(view.peek().file ?? "") ?? own;
}

let lastChange = Promise.resolve();

/** Changes take turns, so that a paste loses nothing to a large file that is still being read. */
function inTurn(change: () => Promise<void>): void {
  lastChange = lastChange.then(change).catch(showProblem);
}

/** Adds inputs to those so far, and shows what the new ones tell. If they cannot be read, nothing changes. */
export function addInputs(filesFor: (earlier: string[]) => SourceFile<Blob>[]): void {
  inTurn(async () => {
    const before = inputsSoFar();
    const files = filesFor(inputsOf(before)).map((file) => ({ ...file, isAdded: true }));
    const [linked, alone] = [awaited.peek(), withFiles(own, files)];
    const isLinked = (key: string): boolean => contentsIn(linked?.file ?? "") === contentsIn(key);
    const source = isLinked(await fingerprintOf(alone, own)) ? alone : withFiles(before, files);
    const file = await fingerprintOf(source, own);
    const kept = before === wanted.peek() && view.peek().of !== undefined ? only(FIGURE_KEYS) : {};
    await open(source, files.length, (diagnosis) => {
      const isAwaited = linked !== null && (linked.file === undefined || isLinked(file));
      if (isAwaited) awaited.value = null;
      const isReordered =
        linked?.file?.includes("-") && linked.file !== file && (linked.item ?? linked.of) !== undefined;
      const item = itemOf(diagnosis, diagnosis.newest);
      const isUsual = item === null || item === itemOf(diagnosis, diagnosis.main);
      show(
        file,
        source,
        isAwaited && !isReordered ? linked : { ...kept, ...(!isUsual && { item: String(item) }) },
      );
    });
  });
}

/** Typed figures stay with their report, whose number falls if an earlier input goes. */
export function removeInput(input: string): void {
  inTurn(async () => {
    const source = withoutInput(inputsSoFar(), input);
    const [file, before] = [await fingerprintOf(source, own), current.peek()?.diagnosis];
    const figures = only(FIGURE_KEYS);
    if (!before || figures.of === undefined || inputsOf(source).length === 0) return show(file, source, {});
    await open(source, 0, (after) => {
      const number = renumbered(Number(figures.of), before, after);
      show(file, source, number === null ? {} : { ...figures, of: String(number) });
    });
  });
}

function show(file: string, source: PageSource, shown: View): void {
  batch(() => {
    dropped.value = new Map(dropped.peek()).set(file, source);
    navigate({ file: file === "0" ? null : file, tab: null }, { ...shown, ...learningPart() });
  });
}

function stopReading(): void {
  reading?.close();
  reading = null;
}

/** A source gets a worker of its own, so a bad file leaves what was open untouched. */
async function open(
  source: PageSource,
  newFiles = 0,
  onOpened?: (diagnosis: Opening) => void,
): Promise<void> {
  stopReading();
  const client = new Client();
  reading = client;
  problem.value = null;
  progress.value = { label: "Reading", share: null };
  try {
    const diagnosis = await Promise.race([client.call("open", source, newFiles), client.closed]);
    if (!diagnosis) return;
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
