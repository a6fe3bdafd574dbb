import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { gzipSync } from "node:zlib";
import { type Command, Option } from "commander";
import { FRAMEWORK_NAMES } from "../../analysis/advice.js";
import { BfcError, badInput } from "../../base/errors.js";
import { formatBytes, MiB } from "../../base/units.js";
import type { Framework } from "../../dump/snapshot.js";
import { checkPageLength, EMBEDDED_ID, type Embedded, type Source } from "../../formats/page-source.js";
import { writeTrace } from "../../formats/write.js";
import { resolveSettings } from "../../replay/settings.js";
import type { Trace } from "../../trace/trace.js";
import { checkOutputs, nameOf, PACKAGE, STANDARD_STREAM, writeTo } from "../files.js";
import {
  addSettingFlags,
  pathFlag,
  type SettingFlags,
  settingChoices,
  sizeFlag,
  withExamples,
} from "../flags.js";
import { addTraceFlags, chooseTrace, loadContents, namesWorkload, type TraceFlags } from "../load-trace.js";
import { asText, print } from "../terminal.js";
import { givenOptions } from "../workload-flags.js";

const MAX_EMBEDDED_BYTES = 300 * MiB;

interface ViewFlags extends SettingFlags, TraceFlags {
  output: string;
  request?: number;
  framework?: Framework;
}

export function addViewCommand(program: Command): void {
  const command = program
    .command("view")
    .description("write a page that shows the memory, and works offline")
    .argument(
      "[file]",
      "a trace, a workload, a dump or a log; without one, a page with examples that takes dropped files",
    )
    .option("-o, --output <page>", "the HTML file to write", pathFlag, "bfc-sim.html")
    .option("--request <size>", "for a dump: the request that failed", sizeFlag)
    .addOption(
      new Option("--framework <name>", "whose settings to advise").choices(Object.keys(FRAMEWORK_NAMES)),
    )
    .action(view);
  withExamples(
    addSettingFlags(addTraceFlags(command)),
    "view examples/unet-oom.xplane.pb.gz --oom examples/unet-oom.log -o page.html",
    "view -o page.html",
  );
}

async function view(file: string | undefined, flags: ViewFlags): Promise<void> {
  const embedded: Embedded =
    file === undefined
      ? { source: null, examples: examples() }
      : { source: await sourceOf(file, flags), examples: [] };
  const template = readFileSync(new URL("dist/viewer/index.html", PACKAGE), "utf8");
  const slot = template.indexOf("</script>", template.lastIndexOf(`id="${EMBEDDED_ID}"`));
  // With no "<" in it, no name can end the script element.
  const page = [
    template.slice(0, slot),
    JSON.stringify(embedded).replaceAll("<", "\\u003c"),
    template.slice(slot),
  ];
  await writeTo(flags.output, page);
  if (flags.output !== STANDARD_STREAM) await print([asText(`Wrote ${flags.output}. Open it in a browser.`)]);
}

/** The page gets the file itself, and reads it with the same code. It is read here first, so that a bad one is refused here. */
async function sourceOf(file: string, flags: ViewFlags): Promise<Source> {
  const pieces = new Map<string, Uint8Array[]>();
  const keep = (path: string, piece: Uint8Array): unknown =>
    pieces.get(path)?.push(piece) ?? pieces.set(path, [piece]);
  const { traces, remark } = await loadContents(file, flags, {}, keep);
  checkOutputs(flags.output);
  if (remark) throw badInput(`${nameOf(file)}: ${remark}`);
  const choices = JSON.parse(JSON.stringify(settingChoices(flags)));
  const trace = traces.length > 0 ? checkPageLength(chooseTrace(traces, file, flags)) : null;
  if (trace) resolveSettings(trace, choices);

  const { format, allocator, request, framework } = flags;
  const source = { name: basename(nameOf(file)), files: [], format, allocator, choices, request, framework };
  if (namesWorkload(file)) return { ...source, workload: givenOptions(flags) };
  if (!pieces.has(file)) return { ...source, format: undefined, files: traces.map(asCsv) };
  return {
    ...source,
    files: Array.from(pieces, ([path, parts]) => packed(basename(nameOf(path)), Buffer.concat(parts))),
  };
}

function asCsv(trace: Trace): Source["files"][number] {
  return packed(
    trace.allocator ?? "trace",
    Buffer.concat(Array.from(writeTrace(trace, "csv"), (text) => Buffer.from(text))),
  );
}

function packed(name: string, content: Buffer): Source["files"][number] {
  const bytes = content[0] === 0x1f && content[1] === 0x8b ? content : gzipSync(content, { level: 3 });
  if (bytes.length > MAX_EMBEDDED_BYTES) {
    throw new BfcError(
      "limit-exceeded",
      `${name}: a page can embed ${formatBytes(MAX_EMBEDDED_BYTES)} at most, gzipped; drop it on the empty page instead`,
    );
  }
  return { name, bytes: bytes.toString("base64") };
}

function examples(): Embedded["examples"] {
  const files = (title: string, about: string, ...names: string[]): Embedded["examples"][number] => ({
    title,
    about,
    name: names.join(" and "),
    files: names.map((name) => packed(name, readFileSync(new URL(`examples/${name}`, PACKAGE)))),
  });
  const made = (
    title: string,
    about: string,
    name: string,
    more: Partial<Source>,
  ): Embedded["examples"][number] => ({ title, about, name, files: [], workload: {}, ...more });
  // Links name an example by its place, so new ones go last.
  return [
    files(
      "A U-Net that ran out",
      "A real profile, with the failures from its log.",
      "unet-oom.xplane.pb.gz",
      "unet-oom.log",
    ),
    files("Its log alone", "What most people have when a job dies.", "unet-oom.log"),
    files("Its MemoryDump", "One moment, as TensorFlow wrote it.", "unet-oom.dump.pb"),
    made("A transformer", "Synthetic training on sequences of varying length.", "transformer", {
      choices: { allowGrowth: true },
    }),
    made("A model server", "Synthetic requests whose caches grow.", "serving", {
      workload: { events: 20_000 },
      choices: { limit: 1536 * MiB },
    }),
    made("A leak", "One tensor is kept from every step.", "leak", {
      workload: { events: 4000 },
      choices: { limit: 1024 * MiB },
    }),
  ];
}
