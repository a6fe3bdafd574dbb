import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { NO_INPUTS, withFiles } from "../../src/viewer/shell/inputs.js";
import { Session } from "../../src/viewer/worker/session.js";
import { cli } from "./files.js";

/** The page's worker, with some files dropped on it: paths, or pairs of a name and a text. */
export async function dropped(files, given?) {
  const entries = files.map((file) => (Array.isArray(file) ? file : [file, readFileSync(file)]));
  return opened({
    name: "",
    given,
    files: entries.map(([name, content]) => ({ name, bytes: new Blob([content]) })),
  });
}

/** What `bfc-sim view` puts in its page. */
export function embeddedBy(args) {
  const { stdout } = cli(["view", ...args, "-o", "-"]);
  return JSON.parse(stdout.slice(stdout.lastIndexOf('{"source":')).split("</script>")[0]);
}

/** The worker of that page. */
export const viewed = (args) => opened(embeddedBy(args).source);

/** Adds each input to a page in turn, as a paste or a drop does. Gives what the last one opens. */
export async function added(inputs, source = NO_INPUTS) {
  const session = new Session(() => {});
  let opening = null;
  for (const input of inputs) {
    const [name, content] = Array.isArray(input) ? input : [basename(input), readFileSync(input)];
    source = withFiles(source, [{ name, bytes: new Blob([content]), isAdded: true }]);
    opening = await session.open(source, 1);
  }
  const newest = opening.reports.find(({ number }) => number === opening.newest?.report);
  return { session, source, opening, newest };
}

export async function opened(source) {
  const session = new Session(() => {});
  await session.open(source);
  const { figures, refusal, ...diagnosis } = session.diagnosis();
  if (diagnosis.main?.trace !== undefined) session.chooseTrace(diagnosis.main.trace);
  return { session, diagnosis, main: diagnosis.traces[diagnosis.main?.trace] };
}
