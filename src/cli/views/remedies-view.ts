import { present } from "../../base/arrays.js";
import { plural } from "../../base/units.js";
import { blocksOf, type Recipe } from "../../model/family.js";
import type { Remedies } from "../../questions/inspect/remedies.js";
import { LEAK_HEADLINE } from "../../questions/leaks/wording.js";
import { colour, section, wrapped } from "../terminal.js";
import { holderTable } from "./chunk-tables.js";

/** The lines are neither wrapped nor indented, so that they run as they are copied. */
export function recipeView(recipe: Recipe, noted = new Set<string>()): string[] {
  const notes = recipe.notes.filter((note) => !noted.has(note) && noted.add(note));
  return [...blocksOf(recipe).flat(), ...notes.flatMap((note) => wrapped(note, "- ")).map(colour.dim)];
}

export function remediesView({
  events,
  atSameLimit,
  higherLimit,
  inCode,
  holders,
  leaks,
  obstacle,
  notes,
}: Remedies): Iterable<string> {
  const noted = new Set<string>();
  const parts = present([
    obstacle !== null && wrapped(obstacle),
    inCode.length > 0 && inCode.flatMap(({ text }) => wrapped(text, "- ")),
    holders.length > 0 && ["These hold most at the peak of demand:", ...holderTable(holders, null)],
    ...present([...atSameLimit, higherLimit]).map((remedy) => [
      `${remedy.title}:`,
      ...recipeView(remedy, noted),
    ]),
    ...notes.map((note) => wrapped(note)),
  ]);
  const title =
    leaks.length > 0
      ? LEAK_HEADLINE
      : events === 0
        ? "Not simulated"
        : `Simulated, over the first ${plural(events, "event")}`;
  return section(title, parts.flatMap((part) => ["", ...part]).slice(1));
}
