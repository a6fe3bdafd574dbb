import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { formatBytes, formatCount } from "../../base/units.js";
import { placementAt } from "../draw/address-map.js";
import { type Plot, plotOf, type Span, xOf } from "../draw/axes.js";
import { CURVES, drawCurves, extremes } from "../draw/curves.js";
import { palette } from "../shell/theme.js";
import { Action, type Size, Swatch, useCanvas } from "../shell/widgets.js";
import { type Client, useAnswer } from "../shell/worker-client.js";
import type { ColourMode } from "../worker/colouring.js";
import type { RunPicture } from "../worker/run-picture.js";
import type { RunName } from "../worker/session.js";
import { Tooltip } from "./chunk-facts.js";
import { AllocationFacts, AllocationInside, neighbourOf, Outline, showing } from "./selection.js";
import { panned, zoomed } from "./spans.js";
import { useAddressMap } from "./use-address-map.js";

export interface ChartsProps {
  client: Client;
  name: RunName;
  run: RunPicture;
  colour: ColourMode;
  search: string;
  time: Span;
  space: Span;
  /** The top of the curves' axis, which two runs side by side share. */
  ceiling: number;
  /** Null if the moment on show is the other run's. */
  at: number | null;
  onWindow(time: Span, space: Span): void;
  onMoment(at: number): void;
}

const DRAG_THRESHOLD = 4;

/** A pool that is far larger than what is used would press the other curves flat, and is left above the chart. */
export function ceilingOf({ curves }: RunPicture): number {
  const [inUse, pool] = [curves.inUse, curves.pool ?? curves.inUse].map((values) => extremes(values)[1]);
  return Math.max(256, pool <= 2.5 * inUse ? pool : 1.1 * inUse) * 1.04;
}

/** Address against time, and the curves under it. */
export function Charts(props: ChartsProps): JSX.Element {
  const { client, name, run, colour, search, time, space, ceiling, at } = props;
  const answer = useAnswer(
    async () => ({ run, ...(await client.call("colours", name, colour, search)) }),
    [run, colour, search],
  );
  const colouring = answer?.run === run ? answer : null;
  const plotFor = (context: CanvasRenderingContext2D, size: Size, bytes: Span): Plot =>
    plotOf(context, size, { palette: palette.value, time, space: bytes });
  const [mapCanvas, mapSize] = useAddressMap(run, colouring, time, space);
  const [curveCanvas] = useCanvas(
    (context, size) => drawCurves(plotFor(context, size, [0, ceiling]), run),
    [run, palette.value, ceiling, ...time],
  );
  const plot = plotFor(null as never, mapSize, space);

  const [hover, setHover] = useState<{ x: number; y: number; placement: number } | null>(null);
  const [selected, setSelected] = useState<{ run: RunPicture; placement: number } | null>(null);
  const chosen = selected?.run === run ? selected.placement : -1;
  const drag = useRef<{ x: number; y: number; time: Span; space: Span; hasMoved: boolean } | null>(null);
  const shares = ({ offsetX, offsetY }: MouseEvent): [number, number] => [
    (offsetX - plot.left) / plot.width,
    1 - (offsetY - plot.top) / plot.height,
  ];
  const along = ([from, to]: Span, share: number): number => from + (to - from) * share;
  const under = (event: MouseEvent): number =>
    placementAt(plot, run, along(time, shares(event)[0]), along(space, shares(event)[1]));

  const gestures = (isMap: boolean): JSX.IntrinsicElements["canvas"] => ({
    onWheel(event) {
      // The wheel alone scrolls the page. A pinch on a touchpad comes with Ctrl.
      if (!(event.ctrlKey || event.metaKey || event.shiftKey)) return;
      event.preventDefault();
      const [across, up] = shares(event);
      const factor =
        2 **
        (-Math.max(-200, Math.min(200, (event.deltaY || event.deltaX) * (event.deltaMode ? 30 : 1))) / 200);
      const isVertical = isMap && (event.shiftKey || across < 0);
      setHover(null);
      props.onWindow(
        isVertical ? time : zoomed(time, "time", factor, across),
        isVertical ? zoomed(space, "space", factor, up) : space,
      );
    },
    onPointerDown(event) {
      event.currentTarget.setPointerCapture(event.pointerId);
      drag.current = { x: event.clientX, y: event.clientY, time, space, hasMoved: false };
    },
    onPointerMove(event) {
      const from = drag.current;
      if (!from)
        return setHover(isMap ? { x: event.offsetX, y: event.offsetY, placement: under(event) } : null);
      const [dx, dy] = [event.clientX - from.x, event.clientY - from.y];
      from.hasMoved ||= Math.hypot(dx, dy) > DRAG_THRESHOLD;
      setHover(null);
      if (from.hasMoved)
        props.onWindow(panned(from.time, -dx / plot.width), panned(from.space, isMap ? dy / plot.height : 0));
    },
    onPointerUp(event) {
      if (drag.current?.hasMoved === false) {
        props.onMoment(Math.floor(along(time, shares(event)[0])));
        if (isMap) setSelected({ run, placement: under(event) });
      }
      drag.current = null;
    },
    onPointerCancel: () => {
      drag.current = null;
    },
    onPointerLeave: () => setHover(null),
  });

  const matches = colouring?.matches ?? null;
  const select = (way: 1 | -1): void => {
    const placement = neighbourOf(run, matches, chosen, at ?? 0, way);
    if (placement < 0) return;
    const moment = Math.max(0, run.start[placement] + 1);
    setSelected({ run, placement });
    props.onMoment(moment);
    props.onWindow(
      showing(time, moment),
      Number.isNaN(run.offset[placement])
        ? space
        : showing(space, run.offset[placement] + run.size[placement] / 2),
    );
  };

  const cursor = at !== null && at >= time[0] && at <= time[1] && (
    <div class="cursor" style={{ left: `${xOf(plot, at)}px` }} />
  );
  return (
    <>
      <div class="chart">
        <canvas
          ref={mapCanvas}
          class="map"
          role="img"
          aria-label="Each allocation, by address and time"
          data-drawn={Boolean(colouring)}
          {...gestures(true)}
        />
        {cursor}
        {chosen >= 0 && <Outline plot={plot} run={run} placement={chosen} />}
        {hover && hover.placement >= 0 && (
          <Tooltip x={hover.x} y={hover.y} width={mapSize.width}>
            <AllocationFacts client={client} name={name} run={run} placement={hover.placement} />
          </Tooltip>
        )}
      </div>
      <ul class="legend">
        {colouring?.legend.map(({ colour: index, label }) => (
          <Swatch key={label} colour={palette.value.fills[index]}>
            {label}
          </Swatch>
        ))}
        <Swatch kind="hatched">padding</Swatch>
        {run.isSimulated && <Swatch kind="free">free</Swatch>}
        <Swatch kind="unmapped">{run.isSimulated ? "not mapped" : "free or unknown"}</Swatch>
        <Swatch kind="flag">peak in use</Swatch>
        {run.failuresAt.length > 0 && <Swatch kind="flag failed">failure</Swatch>}
      </ul>
      <div class="controls stepper">
        <Action isOff={matches?.length === 0} onClick={() => select(-1)}>
          Previous {matches ? "match" : "allocation"}
        </Action>
        <Action isOff={matches?.length === 0} onClick={() => select(1)}>
          Next {matches ? "match" : "allocation"}
        </Action>
        {matches && (
          <span role="status">
            {matches.includes(chosen) && `${formatCount(matches.indexOf(chosen) + 1)} of `}
            {formatCount(matches.length)} found
          </span>
        )}
      </div>
      {chosen >= 0 && (
        <section class="selection" aria-label="Selected allocation" aria-live="polite">
          <AllocationFacts client={client} name={name} run={run} placement={chosen} />
          <AllocationInside client={client} name={name} run={run} placement={chosen} />
        </section>
      )}
      <div class="chart">
        <canvas
          ref={curveCanvas}
          class="curves"
          role="img"
          aria-label="Bytes requested, in use, in the pool and in the largest free chunk, by time"
          {...gestures(false)}
        />
        {cursor}
      </div>
      <ul class="legend">
        {CURVES.toReversed().map(({ name: curve, colour: fill, label }) => {
          const most = run.curves[curve] && extremes(run.curves[curve])[1];
          return (
            most !== null && (
              <Swatch key={curve} kind="line" colour={palette.value.fills[fill]}>
                {label(run.terms)}
                {most > ceiling && ` (up to ${formatBytes(most)}, above the chart)`}
              </Swatch>
            )
          );
        })}
      </ul>
    </>
  );
}
