import { badInput } from "../../base/errors.js";
import { plural } from "../../base/units.js";
import type { Format } from "../format.js";
import { textPieces } from "../text-stream.js";
import { OomReports } from "./oom-reports.js";
import { Scanner } from "./scanner.js";

/** Any text: a job's log, a pasted fragment or a notebook. */
export const log: Format = {
  name: "log",
  detect: () => true,
  async read({ head, body }, { onSnapshot = () => {} }) {
    const reports = new OomReports(onSnapshot);
    const scanner = new Scanner(reports.phrases());
    for await (const piece of textPieces(body, false)) scanner.add(piece);
    scanner.end();
    reports.end();

    const { warnings, open } = reports;
    if (open.count > 0) return { traces: [], snapshots: open.count };
    if (warnings === 0) throw badInput(nothingFound(head.text));
    const remark =
      `No out-of-memory report: only ${plural(warnings, "warning")} that TensorFlow marks as "not a failure". ` +
      "An op was refused optional scratch memory, and went on by a slower method.";
    return { traces: [], snapshots: 0, remark };
  },
};

function nothingFound(start: string): string {
  const oddCharacters = start.length - start.replace(/[\0\ufffd]/g, "").length;
  if (oddCharacters > start.length / 20) return "it is binary data, but neither a MemoryDump nor a profile";
  return "the text has no out-of-memory report, and is not a dump or a trace (such as a CSV with the columns event, id and bytes)";
}
