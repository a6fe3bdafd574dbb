import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { formatBytes, formatCount, formatLimit } from "../../base/units.js";
import type { Settings } from "../../families/settings.js";
import type { SettingChoices } from "../../model/family.js";
import type { FitAdvice } from "../../questions/fit/advice.js";
import type { Fit } from "../../questions/fit/fit.js";
import type { Figures } from "../../questions/run/run.js";
import type { PageSource } from "../shell/inputs.js";
import { Swatch } from "../shell/widgets.js";
import { Client, showProblem } from "../shell/worker-client.js";
import { Notes, RecipeDetails } from "./verdict-card.js";

/** Longer traces take seconds to search, so there the user asks. */
const SEARCHED_UNASKED = 30_000;

/** A trace of an opened source. */
export interface TraceHandle {
  source: PageSource;
  figures: Figures | null;
  index: number;
}

interface LimitsProps {
  trace: TraceHandle;
  events: number;
  choices: SettingChoices;
  limit: number;
  onPick(changes: Partial<Settings>): void;
}

/** The answer of `fit`. The search has a worker of its own, so that it holds nothing up and can be cancelled. */
export function LimitSearch({
  trace: { source, figures, index },
  events,
  choices,
  limit,
  onPick,
}: LimitsProps): JSX.Element {
  const [isAsked, setAsked] = useState(events <= SEARCHED_UNASKED);
  // The last answer keeps its place while the next is sought, so that nothing moves under the mouse.
  const [answer, setAnswer] = useState<{ fit: Fit & FitAdvice; question: string } | null>(null);
  const question = JSON.stringify(choices);
  const [fit, isStale] = [answer?.fit, answer?.question !== question];
  useEffect(() => {
    if (!isAsked) return;
    const own = new Client();
    let isCurrent = true;
    const search = async (): Promise<void> => {
      await own.call("open", source);
      await own.call("examine", figures);
      const found = await own.call("limits", index, choices);
      if (isCurrent) setAnswer({ fit: found, question });
    };
    search()
      .catch((error) => {
        setAsked(false);
        showProblem(error);
      })
      .finally(() => own.close());
    return () => {
      isCurrent = false;
      own.close();
    };
  }, [isAsked, question]);
  return (
    <>
      <button type="button" onClick={() => setAsked(!isAsked)}>
        {isAsked ? (isStale ? "Cancel the search" : "Hide the limits") : "Plot the limits that fit and fail"}
      </button>
      {isAsked && fit && (
        <div aria-busy={isStale}>
          <LimitPlot fit={fit} limit={limit} onPick={onPick} />
          <p>{isStale ? "These limits are for the earlier settings." : fit.headline.replace(/\.?$/, ".")}</p>
          {fit.recommendation && <RecipeDetails recipe={fit.recommendation} />}
          <Notes notes={fit.cautions} />
        </div>
      )}
    </>
  );
}

function LimitPlot({
  fit,
  limit,
  onPick,
}: {
  fit: Fit & FitAdvice;
  limit: number;
  onPick(changes: Partial<Settings>): void;
}): JSX.Element {
  const { lowerBound } = fit[fit.modes[0].name];
  const top = Math.max(lowerBound + 256, ...fit.modes.map(({ name }) => fit[name].safeLimit ?? 0));
  const [from, to] = [lowerBound, top + (top - lowerBound) * 0.25];
  const percent = (bytes: number): number => Math.max(0, Math.min(100, (100 * (bytes - from)) / (to - from)));
  const stretch = (start: number, end: number): JSX.Element => (
    <i
      key={start}
      class="fails"
      style={{ left: `${percent(start)}%`, width: `${percent(end) - percent(start)}%` }}
    />
  );
  return (
    <>
      {fit.modes
        .map((mode) => ({ ...mode, ...fit[mode.name] }))
        .map(({ title, smallestLimit, failingRanges, isSafeExact, safeSettings, obstacle }) => (
          <div key={title} class="measure limits">
            <span>{title}</span>
            <span
              role="img"
              aria-label={`Fails below ${formatCount(smallestLimit ?? to)} bytes, and in ${failingRanges.length} ranges above`}
            >
              {stretch(from, smallestLimit ?? to)}
              {failingRanges.map(([start, end]) => stretch(start, end))}
              {limit >= from && limit <= to && <b style={{ left: `${percent(limit)}%` }} />}
            </span>
            {safeSettings ? (
              <button type="button" onClick={() => onPick(safeSettings)}>
                {fit.leaks.length > 0 ? "So far" : isSafeExact && !fit.estimate ? "Safe from" : "About"}{" "}
                {formatLimit(safeSettings.limit ?? 0)}
              </button>
            ) : (
              <small>{obstacle}</small>
            )}
          </div>
        ))}
      <div class="measure limits scale">
        <span>Limit</span>
        <span>
          {[0, 0.5, 1].map((share) => (
            <small key={share}>{formatBytes(Math.round(from + (to - from) * share))}</small>
          ))}
        </span>
      </div>
      <Notes
        notes={
          fit.modes.some(({ name }) => fit[name].checkedUpTo !== null)
            ? ["Not every limit below the safe one was tried, so more may fail than the plot shows."]
            : []
        }
      />
      <ul class="legend">
        <Swatch kind="fails">fails</Swatch>
        <Swatch kind="fits">{fit.peakBeforeTrace ? "the recorded part fits" : "fits"}</Swatch>
        <Swatch kind="edge">the what-if's limit</Swatch>
        {fit.traces.length > 1 && (
          <li class="note">A limit fails if it does on any of the {fit.traces.length} GPUs.</li>
        )}
        <li class="note">The plot starts at the lower bound, below which nothing can fit.</li>
      </ul>
    </>
  );
}
