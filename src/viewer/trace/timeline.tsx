import type { JSX } from "preact";
import { formatBytes, formatCount, plural } from "../../base/units.js";
import type { Span } from "../draw/axes.js";
import { setView, view } from "../shell/fragment.js";
import { Action, Choice } from "../shell/widgets.js";
import type { Client } from "../shell/worker-client.js";
import { COLOUR_MODES } from "../worker/colouring.js";
import type { RunPicture } from "../worker/run-picture.js";
import type { Addresses, RunName, RunOutcome } from "../worker/session.js";
import { Charts, ceilingOf } from "./charts.js";
import { showing } from "./selection.js";
import { panned, spanOfText, spanText, zoomed } from "./spans.js";

interface TimelineProps {
  client: Client;
  runs: [RunName, RunPicture][];
  outcomes: Record<RunName, RunOutcome | null>;
  active: RunName;
  at: number;
  peakDemandAt: number;
  /** Null where there is no choice. */
  addresses: Addresses | null;
}

const TITLES = { original: "Original", whatIf: "What if" };
const ZOOM_STEP = 2;

/** The charts of one run or two, and the controls that move through them. */
export function Timeline({
  client,
  runs,
  outcomes,
  active,
  at,
  peakDemandAt,
  addresses,
}: TimelineProps): JSX.Element {
  const run = new Map(runs).get(active) ?? runs[0][1];
  const totals = { time: run.events + 1, space: Math.max(256, ...runs.map(([, { height }]) => height)) };
  const time = spanOfText(view.value.time, "time", totals.time, [runs[0][1].busyFrom, totals.time]);
  const [low, high] = [
    Math.min(...runs.map(([, each]) => each.usedFrom)),
    Math.max(...runs.map(([, each]) => each.usedHeight)),
  ];
  const margin = (high - low) / 10;
  const usedSpan: Span = [Math.max(0, low - margin), Math.min(totals.space, high + margin)];
  const space = spanOfText(
    view.value.space,
    "space",
    totals.space,
    high - low < totals.space / 2 ? usedSpan : [0, totals.space],
  );
  const colour = COLOUR_MODES.find((mode) => mode === view.value.colour) ?? "op";
  const search = view.value.find ?? "";

  const setWindow = (across: Span, up: Span): void =>
    setView({
      time: spanText(across, "time", totals.time),
      space: up === space ? (view.peek().space ?? null) : spanText(up, "space", totals.space),
    });
  const goTo = (moment: number): void => {
    const target = Math.max(0, Math.min(run.events, moment));
    setView({ at: target });
    if (showing(time, target) !== time) setWindow(showing(time, target), space);
  };
  const cursorShare = at >= time[0] && at <= time[1] ? (at - time[0]) / (time[1] - time[0]) : 0.5;
  const zoomTime = (factor: number): void => setWindow(zoomed(time, "time", factor, cursorShare), space);
  const zoomSpace = (factor: number): void =>
    setWindow(time, zoomed(space, "space", factor, space[0] === 0 ? 0 : 0.5));
  const reset = (): void => setWindow([0, totals.time], [0, totals.space]);
  const nextFailure = run.failuresAt.find((moment) => moment > at);

  const onKeyDown = (event: KeyboardEvent): void => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const stride = event.shiftKey ? Math.ceil((time[1] - time[0]) / 50) : 1;
    const actions: Record<string, () => void> = {
      ArrowLeft: () => goTo(at - stride),
      ArrowRight: () => goTo(at + stride),
      ArrowUp: () => setWindow(time, panned(space, 0.2)),
      ArrowDown: () => setWindow(time, panned(space, -0.2)),
      "+": () => zoomTime(ZOOM_STEP),
      "=": () => zoomTime(ZOOM_STEP),
      "-": () => zoomTime(1 / ZOOM_STEP),
      "]": () => zoomSpace(ZOOM_STEP),
      "[": () => zoomSpace(1 / ZOOM_STEP),
      "0": reset,
      p: () => goTo(run.peakAt),
      d: () => goTo(peakDemandAt),
      f: () => goTo(nextFailure ?? run.failuresAt[0] ?? at),
    };
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, key)) return;
    event.preventDefault();
    actions[key]();
  };
  const zoomButtons = (axis: string, zoom: (factor: number) => void): JSX.Element => (
    <span class="pair">
      {axis}
      <button
        type="button"
        aria-label={`Zoom out of ${axis.toLowerCase()}`}
        onClick={() => zoom(1 / ZOOM_STEP)}
      >
        −
      </button>
      <button type="button" aria-label={`Zoom in on ${axis.toLowerCase()}`} onClick={() => zoom(ZOOM_STEP)}>
        +
      </button>
    </span>
  );

  return (
    <>
      <section class="card" aria-label="Timeline">
        <header>
          <h2>
            Address against time{" "}
            {(time[1] - time[0] < totals.time || space[1] - space[0] < totals.space) && (
              <span class="note">zoomed in</span>
            )}
          </h2>
          <div class="controls">
            {addresses && (
              <Choice
                label="Addresses"
                value={addresses}
                options={[
                  ["recorded", "Recorded"],
                  ["simulated", "Simulated"],
                ]}
                onChange={(value) => setView({ addresses: value, space: null })}
              />
            )}
            <Choice
              label="Colour"
              value={colour}
              options={[
                ["op", "Op"],
                ["step", "Step"],
                ["size", "Size"],
              ]}
              onChange={(value) => setView({ colour: value })}
            />
            <input
              type="search"
              placeholder="Find an op"
              aria-label="Find an op"
              value={search}
              onInput={(event) => setView({ find: event.currentTarget.value })}
            />
            {zoomButtons("Time", zoomTime)}
            {zoomButtons("Address", zoomSpace)}
            <button type="button" onClick={reset}>
              Show all
            </button>
          </div>
        </header>
        <div class="runs">
          {runs.map(([name, own]) => (
            <div key={name} data-run={name}>
              {runs.length > 1 && (
                <>
                  <h3>
                    {TITLES[name]}
                    {outcomes[name] && `: ${outcomes[name].headline}`}
                  </h3>
                  <p class="note">
                    {own.failuresAt.length > 0 && `${plural(own.failuresAt.length, "failure")}. `}
                    Peak in use {formatBytes(own.curves.inUse[own.peakAt])}, with {own.settingsLine}
                  </p>
                </>
              )}
              <Charts
                {...{ client, name, colour, search, time, space }}
                run={own}
                ceiling={Math.max(...runs.map(([, each]) => ceilingOf(each)))}
                at={name === active ? at : null}
                onWindow={setWindow}
                onMoment={(moment) => setView({ at: Math.max(0, Math.min(own.events, moment)), run: name })}
              />
            </div>
          ))}
        </div>
        <p class="note keys">
          Scroll with Ctrl to zoom time, and with Shift for addresses; drag to pan; click to pick a moment. On
          the slider: ← → step (faster with Shift), + − zoom time, ] [ zoom addresses, ↑ ↓ pan, D peak of
          demand, P peak in use, F failure, 0 show all.
        </p>
      </section>
      <div class="card controls scrubber">
        <input
          type="range"
          aria-label="Moment, in events"
          aria-valuetext={`after ${plural(at, "event")}`}
          min={0}
          max={run.events}
          value={at}
          onInput={(event) => goTo(Number(event.currentTarget.value))}
          onKeyDown={onKeyDown}
        />
        {runs.length > 1 && (
          <Choice
            label="Moment of"
            value={active}
            options={runs.map(([name]) => [name, TITLES[name]])}
            onChange={(name) => setView({ run: name })}
          />
        )}
        <button type="button" onClick={() => goTo(peakDemandAt)}>
          Peak of demand
        </button>
        <button type="button" onClick={() => goTo(run.peakAt)}>
          Peak in use
        </button>
        <Action isOff={run.failuresAt.length === 0} onClick={() => goTo(run.failuresAt[0])}>
          First failure
        </Action>
        {run.failuresAt.length > 1 && (
          <Action isOff={nextFailure === undefined} onClick={() => goTo(nextFailure ?? at)}>
            Next of {formatCount(run.failuresAt.length)}
          </Action>
        )}
      </div>
    </>
  );
}
