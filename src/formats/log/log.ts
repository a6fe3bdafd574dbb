import { badInput } from "../../base/errors.js";
import { plural } from "../../base/units.js";
import type { Format } from "../format.js";
import { textPieces } from "../text-stream.js";
import { OomReports } from "./oom-reports.js";
import { Scanner } from "./scanner.js";
import { VerboseLog } from "./verbose-log.js";

/** Any text: a job's log, a pasted fragment or a notebook. It may hold reports, verbose lines or both. */
export const log: Format = {
  name: "log",
  detect: () => true,
  async read({ head, body }, { onSnapshot }) {
    if (isBinary(head.text)) throw badInput("it is binary data, but neither a MemoryDump nor a profile");
    const verbose = new VerboseLog();
    const reports = new OomReports(
      (snapshot) => {
        verbose.noteReport(snapshot);
        onSnapshot?.(snapshot);
      },
      (header) => verbose.noteHeader(header),
    );
    const scanner = new Scanner([...verbose.phrases(), ...reports.phrases()]);
    for await (const piece of textPieces(body, false)) scanner.add(piece);
    scanner.end();
    reports.end();

    const contents = { traces: verbose.traces(), snapshots: reports.open.count };
    if (contents.traces.length + contents.snapshots > 0) return contents;
    if (reports.warnings > 0) {
      const remark =
        `No out-of-memory report: only ${plural(reports.warnings, "warning")} that TensorFlow marks as "not a failure". ` +
        "An op was refused optional scratch memory, and went on by a slower method.";
      return { ...contents, remark };
    }
    throw badInput(
      verbose.isVerbose
        ? "the log has no out-of-memory report and no allocations; record with TF_CPP_VMODULE=bfc_allocator=4"
        : "the text has no out-of-memory report, and is not a dump or a trace (such as a CSV with the columns event, id and bytes)",
    );
  },
};

/** A log may have stray bytes in it, so the mention of an allocator outweighs them. */
function isBinary(start: string): boolean {
  return start.replace(/[^\0\ufffd]+/g, "").length > start.length / 10 && !/allocator/i.test(start);
}
