import { options, render } from "preact";
import { App } from "./shell/app.js";
import "./controls.css";
import "./page.css";
import "./charts.css";
import "./learn.css";

// Effects ask the worker for what a scrub needs, and should not wait a frame to do it.
options.requestAnimationFrame = (effects) => queueMicrotask(effects);
render(<App />, document.getElementById("app") as HTMLElement);
