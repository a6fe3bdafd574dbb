import { compareRanks } from "../../../base/arrays.js";
import type { TraceFacts } from "../../../model/trace.js";

/** The first release of JAX whose allocator has each feature. */
const FIRST_WITH = { alignment: "0.10.1", wholeGrains: "0.10.2", ends: "0.11.0" };

const numbersOf = (release: string): number[] => [...release.split(".").map(Number), 0, 0].slice(0, 3);

/** Whether the recorded release has a feature; null if no release is stated. */
export function releaseHas(
  { release, framework }: Pick<TraceFacts, "release" | "framework">,
  feature: keyof typeof FIRST_WITH,
): boolean | null {
  if (framework === "tensorflow") return false;
  return release === undefined ? null : compareRanks(numbersOf(release), numbersOf(FIRST_WITH[feature])) >= 0;
}
