import { groupBy } from "../../../base/arrays.js";

interface Leaf {
  /** Its path in the function's arguments, such as `state.params['w']`. */
  path: string;
  shape: string;
}

/** The argument that a leaf belongs to. Those that `*args` gathers are told apart by their places. */
export function argumentOf(path: string): string {
  return /^(?:args\[\d{1,9}\]|\w{0,100})/.exec(path)?.[0] ?? "";
}

/**
 * For each output, the path of an input that it may be the next state of. A whole argument whose shapes recur among
 * the outputs is the likeliest, and the largest first, so that a frozen copy of a model does not take the model's place.
 */
export function twinsOf(outputs: readonly string[], inputs: readonly Leaf[]): (string | undefined)[] {
  const twins = new Array<string | undefined>(outputs.length).fill(undefined);
  const placesByShape = groupBy(outputs.keys(), (at) => outputs[at]);
  const left: Leaf[] = [];
  for (const leaves of [...groupBy(inputs, ({ path }) => argumentOf(path)).values()].sort(
    (a, b) => b.length - a.length,
  )) {
    const start = placesByShape
      .get(leaves[0].shape)
      ?.find((first) =>
        leaves.every(({ shape }, at) => outputs[first + at] === shape && twins[first + at] === undefined),
      );
    leaves.forEach((leaf, at) => {
      if (start === undefined) left.push(leaf);
      else twins[start + at] = leaf.path;
    });
  }
  const spare = groupBy(left.reverse(), ({ shape }) => shape);
  return twins.map((twin, at) => twin ?? spare.get(outputs[at])?.pop()?.path);
}
