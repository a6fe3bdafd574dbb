import type { JSX } from "preact";
import { useState } from "preact/hooks";
import {
  CUDA_GRAIN,
  growsAtOneEnd,
  reconciledChanges,
  underRules,
} from "../../families/bfc/settings/reconcile.js";
import type { SettingChoices } from "../../families/bfc/settings/resolve.js";
import type { Settings } from "../../families/bfc/settings/table.js";
import type { Outcome } from "../../questions/inspect/outcome.js";
import { Check, Choice, RulesField, SizeField } from "../shell/widgets.js";
import type { TraceHandle } from "./limit-plot.js";
import { LimitSearch } from "./limit-plot.js";

interface WhatIfProps {
  trace: TraceHandle;
  /** What the page was opened with, and the user's changes to that. */
  choices: SettingChoices;
  changes: Partial<Settings> | null;
  settings: Settings;
  /** What comes of those changes. */
  outcome: Outcome | null;
  onChange(changes: Partial<Settings> | null): void;
}

export function WhatIf({ trace, choices, changes, settings, outcome, onChange }: WhatIfProps): JSX.Element {
  const { limit, allowGrowth, garbageCollection, fragmentationFraction, regions, rules } = underRules({
    ...settings,
    ...changes,
  });
  // The page has no control for the grain. A pool that it makes grow does so as JAX's does.
  const grain = growsAtOneEnd(settings) ? settings.grain : CUDA_GRAIN;
  const change = (more: Partial<Settings>): void => {
    const next = { ...changes, ...more };
    onChange(
      reconciledChanges(settings, growsAtOneEnd({ ...settings, ...next }) ? { ...next, grain } : next),
    );
  };
  // Text that was typed and refused must go whenever the settings are replaced as a whole.
  const [replacements, setReplacements] = useState(0);
  const replace = (more: Partial<Settings> | null): void => {
    setReplacements(replacements + 1);
    if (more) change(more);
    else onChange(null);
  };
  return (
    <section class="card" aria-label="What if">
      <header>
        <h2>What if</h2>
        <div class="controls">
          <SizeField
            key={replacements}
            label="Limit"
            value={limit}
            onChange={(bytes) => change({ limit: bytes })}
          />
          <RulesField value={rules} onChange={change} />
          <Check
            label="Growth"
            checked={allowGrowth}
            onChange={(checked) => change({ allowGrowth: checked })}
          />
          {rules === "classic" && (
            <Check
              label="Garbage collection"
              checked={garbageCollection}
              onChange={(checked) => change({ garbageCollection: checked })}
            />
          )}
          {allowGrowth && rules === "classic" && (
            <Choice
              label="Regions"
              value={regions}
              options={[
                ["up", "Up"],
                ["down", "Down"],
              ]}
              onChange={(value) => change({ regions: value })}
            />
          )}
          <label>
            Fraction
            <input
              type="number"
              min={0}
              max={1}
              step="any"
              defaultValue={fragmentationFraction}
              key={`${replacements} ${changes === null}`}
              onChange={({ currentTarget: input }) =>
                input.reportValidity() && change({ fragmentationFraction: Number(input.value) })
              }
            />
          </label>
          <button type="button" onClick={() => replace(null)}>
            Reset
          </button>
        </div>
      </header>
      {outcome && (
        <p role="status" class={outcome.state === "fails" ? "failed" : ""}>
          <b>{outcome.headline}.</b> {outcome.explanation}
        </p>
      )}
      <LimitSearch
        trace={trace}
        choices={{
          ...choices,
          rules,
          allowGrowth: rules === "two-ended" ? false : undefined,
          ...(rules === "two-ended-swapped"
            ? { allowGrowth: true, grain }
            : { initialSize: undefined, grain: undefined }),
          garbageCollection,
          fragmentationFraction,
        }}
        limit={limit}
        onPick={replace}
      />
    </section>
  );
}
