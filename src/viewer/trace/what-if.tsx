import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { SETTINGS, type Settings } from "../../families/settings.js";
import type { WhatIfForm } from "../../model/family.js";
import { Prose, SettingField } from "../shell/widgets.js";
import type { RunOutcome } from "../worker/session.js";
import { LimitSearch, type TraceHandle } from "./limit-plot.js";

interface WhatIfProps {
  trace: TraceHandle;
  events: number;
  form: WhatIfForm;
  isChanged: boolean;
  /** What comes of the user's changes. */
  outcome: RunOutcome | null;
  onChange(changes: Partial<Settings> | null): void;
}

export function WhatIf({ trace, events, form, isChanged, outcome, onChange }: WhatIfProps): JSX.Element {
  // Text that was typed and refused must go whenever the settings are replaced as a whole.
  const [replacements, setReplacements] = useState(0);
  const replace = (more: Partial<Settings> | null): void => {
    setReplacements(replacements + 1);
    onChange(more && form.changed(more));
  };
  return (
    <section class="card" aria-label="What if">
      <header>
        <h2>What if</h2>
        <div class="controls">
          {form.controls.map((name) => (
            <SettingField
              key={name}
              name={name}
              settings={form.settings}
              edition={`${replacements} ${SETTINGS[name].kind === "fraction" && isChanged}`}
              onChange={(more) => onChange(form.changed(more))}
            />
          ))}
          <button type="button" onClick={() => replace(null)}>
            Reset
          </button>
        </div>
      </header>
      {outcome && (
        <p role="status" class={outcome.state === "fails" ? "failed" : ""}>
          <b>{outcome.headline}.</b> <Prose text={outcome.explanation} /> <b>{outcome.cautions.join(" ")}</b>
        </p>
      )}
      <LimitSearch
        trace={trace}
        events={events}
        choices={form.searchChoices}
        limit={form.settings.limit}
        onPick={replace}
      />
    </section>
  );
}
