import type { JSX } from "preact";
import { LESSONS } from "../../teach/lessons.js";
import { setView, view } from "../shell/fragment.js";
import { Swatch } from "../shell/widgets.js";
import { LessonView } from "./lesson-view.js";
import { Playground } from "./playground.js";

export function LearnTab(): JSX.Element {
  const name = view.value.lesson ?? (view.value.ops ? "playground" : LESSONS[0].name);
  const lesson = LESSONS.find((candidate) => candidate.name === name);
  const entry = (target: string, title: string): JSX.Element => (
    <button
      key={target}
      type="button"
      aria-current={target === (lesson?.name ?? "playground")}
      onClick={() => setView({ lesson: target, decision: null })}
    >
      {title}
    </button>
  );
  return (
    <div class="learn">
      <nav aria-label="Lessons">
        {LESSONS.map((each, index) => entry(each.name, `${index + 1}. ${each.title}`))}
        {entry("playground", "Playground")}
      </nav>
      <div>
        {lesson ? <LessonView key={name} lesson={lesson} /> : <Playground />}
        <ul class="legend">
          <Swatch kind="used">requested</Swatch>
          <Swatch kind="padded">padding</Swatch>
          <Swatch kind="free">free</Swatch>
          <li class="note">Sizes and @addresses are in bytes. Small chunks are drawn wider than they are.</li>
        </ul>
      </div>
    </div>
  );
}
