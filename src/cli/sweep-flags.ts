import { InvalidArgumentError } from "commander";
import { checkGridSize } from "../questions/sweep/sweep.js";

const DEFAULT_STEPS = 10;

/** Reads `A,B,C`, where an item may be a range: `FROM..TO:STEP`, `FROM:TO:STEP`, or `FROM..TO` in ten steps. */
export function listFlag(
  parse: (text: string) => number,
  tidy: (value: number) => number,
): (text: string, earlier?: number[]) => number[] {
  const valuesOf = (item: string): number[] => {
    const [from, to, given, extra] = item.split(/\.\.|:/).map(parse);
    if (to === undefined || to === from) return [from];
    const step = given ?? (to - from) / DEFAULT_STEPS;
    if (to < from || step === 0 || extra !== undefined)
      throw new InvalidArgumentError("Write a range as FROM..TO:STEP, going up.");
    const length = Math.floor((to - from) / step + 1e-9) + 1;
    checkGridSize([{ length }]);
    return Array.from({ length }, (_, index) => tidy(from + index * step));
  };
  return (text, earlier = []) => {
    if (
      /^\d{1,3}(,\d{3})+$/.test(text) &&
      text.split(",").some((part) => !["256", "512", "768"].includes(part))
    )
      throw new InvalidArgumentError("Commas part the values of a list; write a number without them.");
    return [...new Set([...earlier, ...text.split(",").flatMap(valuesOf)])];
  };
}

/** Reads `on`, `off`, `on,off` and `both`. Null if the text is none of these. */
export function switchList(text: string | boolean): boolean[] | null {
  const words = String(text).toLowerCase().replace("both", "off,on").split(",");
  if (!words.every((word) => ["on", "off", "true", "false"].includes(word))) return null;
  return [...new Set(words.map((word) => word === "on" || word === "true"))];
}
