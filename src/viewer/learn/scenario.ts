import { signal } from "@preact/signals";
import { navigate, only, setView, type View, view } from "../shell/fragment.js";

/** Each edit, latest last. Back and links change the scenario too, so an edit counts only while its result is on show. */
const edits = signal<{ before: View; after: string }[]>([]);

const scenarioOnShow = (): string => JSON.stringify([view.value.ops, view.value.with]);
const latestEdit = (): number => edits.value.findLastIndex(({ after }) => after === scenarioOnShow());

/** Edits the playground's scenario. Undo brings back the one before. */
export function editScenario(
  changes: { ops?: string; with?: string; decision?: number | null },
  move = setView,
): void {
  const before = only(["ops", "with"]);
  move({ lesson: "playground", decision: null, ...changes });
  edits.value = [...edits.peek(), { before, after: scenarioOnShow() }];
}

/** An edit that loses the whole scenario, so that Back undoes it too. */
export function replaceScenario(ops: string, settings: string): void {
  editScenario({ ops, with: settings }, navigate);
}

export function canUndo(operations: string[]): boolean {
  return latestEdit() >= 0 || operations.length > 0;
}

/** A scenario that came in a link has no edits to undo, and loses its last operation instead. */
export function undo(operations: string[]): void {
  const at = latestEdit();
  const { ops = "", with: settings = "" } = edits.peek()[at]?.before ?? {
    ...view.peek(),
    ops: operations.slice(0, -1).join(" "),
  };
  edits.value = edits.peek().filter((_, index) => index !== at);
  setView({ ops, with: settings, decision: null });
}
