import type { JSX } from "preact";
import { firstIndexWhere } from "../../base/arrays.js";
import { formatCount } from "../../base/units.js";
import type { Plot, Span } from "../draw/axes.js";
import { xOf, yOf } from "../draw/axes.js";
import { InsideTable } from "../shell/table.js";
import { type Client, useAnswer } from "../shell/worker-client.js";
import type { RunPicture } from "../worker/run-picture.js";
import type { RunName } from "../worker/session.js";
import { ChunkFacts, Stack } from "./chunk-facts.js";
import { panned } from "./spans.js";

/** The allocation after or before the chosen one, among those that a search found or else all. With none chosen, it starts at the moment on show. */
export function neighbourOf(
  run: RunPicture,
  matches: Int32Array | null,
  chosen: number,
  at: number,
  way: 1 | -1,
): number {
  const count = (matches ?? run.start).length;
  const placement = (index: number): number => matches?.[index] ?? index;
  const firstAfter = firstIndexWhere(count, (index) =>
    chosen < 0 ? run.start[placement(index)] >= at : placement(index) >= chosen + Number(way > 0),
  );
  return count === 0 ? -1 : placement((firstAfter - Number(way < 0) + count) % count);
}

/** A span that has a point in it: itself, or else one as long with the point in its middle. */
export function showing(span: Span, point: number): Span {
  return point >= span[0] && point <= span[1]
    ? span
    : panned(span, (point - span[0]) / (span[1] - span[0]) - 0.5);
}

export function AllocationFacts({
  client,
  name,
  run,
  placement,
}: {
  client: Client;
  name: RunName;
  run: RunPicture;
  placement: number;
}): JSX.Element | null {
  const chunk = useAnswer(() => client.call("allocation", name, placement), [run, placement]);
  const [start, end] = [run.start[placement], run.end[placement]];
  const lifetime = `${start < 0 ? "before the trace" : `event ${formatCount(start)}`} to ${end === run.events ? "the end" : formatCount(end)}`;
  return chunk && <ChunkFacts chunk={chunk} lifetime={lifetime} />;
}

/** Opens a program's temporary buffer, or a stack. */
export function AllocationInside({
  client,
  name,
  run,
  placement,
}: Parameters<typeof AllocationFacts>[0]): JSX.Element | null {
  const holder = useAnswer(() => client.call("inside", name, placement), [run, placement]);
  const chunk = useAnswer(() => client.call("allocation", name, placement), [run, placement]);
  return holder ? <InsideTable holder={holder} /> : chunk && <Stack chunk={chunk} />;
}

export function Outline({
  plot,
  run,
  placement,
}: {
  plot: Plot;
  run: RunPicture;
  placement: number;
}): JSX.Element | null {
  const left = Math.max(plot.left, xOf(plot, run.start[placement] + 1));
  const right = Math.min(plot.left + plot.width, xOf(plot, run.end[placement] + 1));
  const top = Math.max(plot.top, yOf(plot, run.offset[placement] + run.size[placement]));
  const bottom = Math.min(plot.top + plot.height, yOf(plot, run.offset[placement]));
  if (right < left || bottom < top) return null;
  return (
    <div
      class="outline"
      style={{ left: `${left}px`, top: `${top}px`, width: `${right - left}px`, height: `${bottom - top}px` }}
    />
  );
}
