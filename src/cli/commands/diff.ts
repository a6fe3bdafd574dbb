import type { Command } from "commander";
import {
  type Change,
  COMPARED,
  checkComparable,
  compareSnapshots,
  type Difference,
} from "../../analysis/diff.js";
import { located } from "../../base/errors.js";
import { formatBytes, formatCount, formatPercent, plural } from "../../base/units.js";
import type { Snapshot } from "../../dump/snapshot.js";
import { nameOf } from "../files.js";
import { countFlag, withExamples } from "../flags.js";
import { loadContents, SnapshotPicker } from "../load-trace.js";
import { jsonLines, print, section, table } from "../terminal.js";

const CHANGES_SHOWN = 15;
const LABELS = {
  bytesInUse: "In use",
  poolBytes: "Pool",
  freeBytes: "Free",
  largestFreeChunk: "Largest free chunk",
  fragmentation: "Fragmentation",
};

export function addDiffCommand(program: Command): void {
  const command = program
    .command("diff")
    .description("compare two dumps or reports")
    .argument("<a>", "the earlier dump or log")
    .argument("<b>", "the later one")
    .option("--report-a <n>", "which report of the first file (default: its first)", countFlag)
    .option("--report-b <n>", "which report of the second", countFlag)
    .option("--json", "print the result as JSON")
    .action(async (a: string, b: string, flags: { reportA?: number; reportB?: number; json?: boolean }) => {
      const difference = compareSnapshots(await load(a, flags.reportA), await load(b, flags.reportB));
      await print(flags.json ? jsonLines(difference) : diffView(difference));
    });
  withExamples(command, "diff examples/unet-oom.dump.pb examples/unet-oom.log --report-b 2");
}

async function load(path: string, report: number | undefined): Promise<Snapshot> {
  const picker = new SnapshotPicker(report);
  await loadContents(path, {}, { onSnapshot: picker.add });
  const snapshot = picker.chosen(path);
  try {
    return checkComparable(snapshot);
  } catch (error) {
    throw located(error, nameOf(path));
  }
}

const signed = (change: number, format: (value: number) => string): string =>
  change === 0 ? "none" : `${change > 0 ? "+" : "-"}${format(Math.abs(change))}`;

function* diffView({ before, after, appeared, went, byOp, bySize }: Difference): Generator<string> {
  const format = (name: string): ((value: number) => string) =>
    name === "fragmentation" ? formatPercent : formatBytes;
  const shown = (name: string, value: number | null): string => (value === null ? "-" : format(name)(value));
  yield* table(COMPARED, [
    { title: "", left: true, cell: (name) => LABELS[name] },
    { title: "Before", cell: (name) => shown(name, before[name]) },
    { title: "After", cell: (name) => shown(name, after[name]) },
    {
      title: "Change",
      cell: (name) =>
        before[name] === null || after[name] === null
          ? "-"
          : signed(after[name] - before[name], format(name)),
    },
  ]);
  if (appeared && went) {
    yield "";
    yield `${plural(appeared.chunks, "live chunk")} appeared (${formatBytes(appeared.bytes)}), and ${formatCount(went.chunks)} went (${formatBytes(went.bytes)}).`;
  }
  if (byOp) yield* section("By op", changeTable(byOp, "Op"));
  yield* section("By size", changeTable(bySize, "Bytes each"));
}

function* changeTable(changes: Change[], title: string): Generator<string> {
  if (changes.length === 0) {
    yield "No change.";
    return;
  }
  yield* table(changes.slice(0, CHANGES_SHOWN), [
    { title: "", left: true, cell: (row) => row.change },
    { title: "Change", cell: (row) => signed(row.bytesAfter - row.bytesBefore, formatBytes) },
    { title: "Now", cell: (row) => formatBytes(row.bytesAfter) },
    { title: "Chunks", cell: (row) => `${formatCount(row.chunksBefore)} -> ${formatCount(row.chunksAfter)}` },
    {
      title,
      left: title === "Op",
      cell: ({ op, size }) => (size === null ? (op ?? "(no name)") : formatCount(size)),
    },
  ]);
  if (changes.length > CHANGES_SHOWN)
    yield `and ${formatCount(changes.length - CHANGES_SHOWN)} more, which --json lists`;
}
