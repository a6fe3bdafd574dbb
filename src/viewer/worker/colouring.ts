import { groupBy, largestOf } from "../../base/arrays.js";
import { formatBytes, formatCount, KiB } from "../../base/units.js";
import { stepText } from "../../model/chunks.js";
import { type Origin, type TraceLabels, UNKNOWN_STRETCH_LABEL } from "../../model/origin.js";
import { BEFORE_TRACE, type Placements } from "../../questions/replay/placements.js";
import { CATEGORY_COUNT, DIMMED, OTHER, SIZE_RAMP, UNKNOWN } from "../draw/palette.js";

export const COLOUR_MODES = ["op", "step", "size"] as const;
export type ColourMode = (typeof COLOUR_MODES)[number];

/** An index into the palette for each placement. */
export interface Colouring {
  colours: Uint8Array;
  legend: { colour: number; label: string }[];
  /** The placements that the search found, in order; null without one. */
  matches: Int32Array | null;
}

/** What each colour means. */
export interface Scheme extends Pick<Colouring, "legend"> {
  colourAt(placements: Placements, at: number): number;
}

/** Beyond this many events a lifetime adds no weight, or the weights would take every colour. */
const LONG_LIFE = 2000;
/** A step that covers less than this share of what the largest does is not worth a colour. */
const LEAST_STEP_SHARE = 0.01;
const STEPS_NAMED = 3;
const SIZE_BOUNDS = [4, 64, KiB, 16 * KiB, 256 * KiB].map((kibibytes) => kibibytes * KiB);

export function schemeOf(placements: Placements, labels: TraceLabels, mode: ColourMode): Scheme {
  return { op: byOp, step: byStep, size: bySize }[mode](placements, labels);
}

export function colouringOf(
  placements: Placements,
  labels: TraceLabels,
  scheme: Scheme,
  search: string,
): Colouring {
  const colours = new Uint8Array(placements.length);
  for (let at = 0; at < placements.length; at++) colours[at] = scheme.colourAt(placements, at);
  const unknown = placements.liveAfter(0).filter((at) => placements.op[at] === UNKNOWN_STRETCH_LABEL);
  for (const at of unknown) colours[at] = UNKNOWN;
  const legend =
    unknown.length > 0 ? [...scheme.legend, { colour: UNKNOWN, label: "unknown" }] : scheme.legend;
  const sought = search.trim().toLowerCase();
  if (sought === "") return { colours, legend, matches: null };
  const isMatch = cached((op) => labels.text(op)?.toLowerCase().includes(sought) ?? false);
  const matches: number[] = [];
  for (let at = 0; at < placements.length; at++) {
    if (isMatch(placements.op[at])) matches.push(at);
    else colours[at] = DIMMED;
  }
  return { colours, legend, matches: Int32Array.from(matches) };
}

function areaOf({ size, start, end }: Placements, at: number): number {
  return size[at] * Math.min(end[at] - start[at], LONG_LIFE);
}

function cached<T>(compute: (label: number) => T): (label: number) => T {
  const values: T[] = [];
  return (label) => {
    values[label] ??= compute(label);
    return values[label];
  };
}

/** A model has hundreds of ops, but few kinds: `conv2d_3/Relu_1` is a Relu, and `gradients/layer_7` a layer. */
function kindOf(origin: Origin | null): string {
  return origin?.name.replace(/(?:[_.:]\d{1,20}){1,10}$/, "") ?? "";
}

/** The kinds that cover most of the picture get colours of their own. */
function byOp(placements: Placements, labels: TraceLabels): Scheme {
  const areas = new Map<string, { area: number; colour: number }>();
  const entryOf = cached((label) => {
    const kind = kindOf(labels.origin(label));
    const entry = areas.get(kind) ?? { area: 0, colour: OTHER };
    areas.set(kind, entry);
    return entry;
  });
  for (let at = 0; at < placements.length; at++) entryOf(placements.op[at]).area += areaOf(placements, at);
  const named = [...areas]
    .filter(([kind]) => kind !== "")
    .sort((a, b) => b[1].area - a[1].area)
    .slice(0, CATEGORY_COUNT);
  const legend = named.map(([label, entry], colour) => {
    entry.colour = colour;
    return { colour, label };
  });
  if (areas.size > named.length)
    legend.push({ colour: OTHER, label: named.length > 0 ? "other ops" : "no op name" });
  return { legend, colourAt: ({ op }, at) => entryOf(op[at]).colour };
}

/** The steps that can be seen take the colours in turn, and the legend names the steps of each. */
function byStep(placements: Placements, labels: TraceLabels): Scheme {
  const areas = new Map<number, number>();
  for (let at = 0; at < placements.length; at++) {
    const step = placements.start[at] === BEFORE_TRACE ? 0 : placements.step[at];
    areas.set(step, (areas.get(step) ?? 0) + areaOf(placements, at));
  }
  const steps = [...areas].filter(([step]) => labels.step(step) !== undefined);
  const least = LEAST_STEP_SHARE * largestOf(steps, ([, area]) => area);
  const colourOf = new Map(
    steps.filter(([, area]) => area >= least).map(([step], turn) => [step, turn % CATEGORY_COUNT]),
  );
  const legend = Array.from(
    groupBy(colourOf, ([, colour]) => colour),
    ([colour, own]) => {
      const names = own
        .slice(0, STEPS_NAMED)
        .map(([step]) => stepText({ step: labels.step(step) ?? null, stepOrder: step }));
      const more = own.length > STEPS_NAMED ? ` and ${formatCount(own.length - STEPS_NAMED)} more` : "";
      return { colour, label: `${own.length > 1 ? "steps" : "step"} ${names.join(", ")}${more}` };
    },
  );
  if (areas.size > colourOf.size)
    legend.push({ colour: OTHER, label: steps.length > colourOf.size ? "small steps, or none" : "no step" });
  return {
    legend,
    colourAt: ({ step, start }, at) =>
      start[at] === BEFORE_TRACE ? OTHER : (colourOf.get(step[at]) ?? OTHER),
  };
}

function bySize(): Scheme {
  const labels = [
    `under ${formatBytes(SIZE_BOUNDS[0])}`,
    ...SIZE_BOUNDS.map((bound) => `from ${formatBytes(bound)}`),
  ];
  return {
    legend: labels.map((label, index) => ({ colour: SIZE_RAMP + index, label })),
    colourAt: ({ size }, at) => SIZE_RAMP + 1 + SIZE_BOUNDS.findLastIndex((bound) => size[at] >= bound),
  };
}
