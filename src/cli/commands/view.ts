import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { gzipSync } from "node:zlib";
import type { Command } from "commander";
import { badOption } from "../../base/errors.js";
import { formatBytes, MiB } from "../../base/units.js";
import { resolveSettings } from "../../families/families.js";
import { isGzip } from "../../formats/byte-stream.js";
import { packContents, packSnapshot } from "../../formats/packed-contents.js";
import {
  checkPageLength,
  EMBEDDED_ID,
  type Embedded,
  type Source,
  type SourceFile,
} from "../../formats/page-source.js";
import { checkGiven } from "../../questions/run/evidence.js";
import { checkOutputs, nameOf, PACKAGE, STANDARD_STREAM, writeTo } from "../files.js";
import { addSettingFlags, pathFlag, refuseFlags, settingChoices, sizeFlag, withExamples } from "../flags.js";
import { addInputFlags, type FileWatcher, type InputFlags, loadRun, namesWorkload } from "../load-run.js";
import { withLabel } from "../progress.js";
import { asText, print } from "../terminal.js";
import { givenOptions } from "../workload-flags.js";

const MAX_EMBEDDED_BYTES = 300 * MiB;
/** Reports shrink by far more than this, so a log that cannot fit is refused before it is all held. */
const LEAST_COMPRESSION = 4;

interface ViewFlags extends InputFlags {
  output: string;
}

export function addViewCommand(program: Command): void {
  const command = program
    .command("view")
    .description("write a page that shows the memory, and works offline")
    .argument(
      "[files...]",
      "a run's traces, dumps and logs, or a workload; without any, a page with examples that takes dropped files",
    )
    .option("-o, --output <page>", "the HTML file to write", pathFlag, "bfc-sim.html")
    .option("--request <size>", "for a dump: the request that failed", sizeFlag)
    .action(view);
  withExamples(
    addSettingFlags(addInputFlags(command)),
    "view examples/unet-oom.xplane.pb.gz examples/unet-oom.log -o page.html",
    "view -o page.html",
  );
}

async function view(files: string[], flags: ViewFlags, command: Command): Promise<void> {
  if (files.length === 0)
    refuseFlags(command, (option) => option.name() !== "output", "needs a file to apply to");
  const embedded: Embedded =
    files.length === 0
      ? { source: null, examples: examples() }
      : { source: await sourceOf(files, flags), examples: [] };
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

/** The page reads what the command has read and found sound, and makes the same diagnosis of it. */
async function sourceOf(paths: string[], flags: ViewFlags): Promise<Source> {
  const files: SourceFile[] = [];
  const isMade = paths.length === 1 && namesWorkload(paths[0]);
  const evidence = await loadRun(paths, flags, {
    watch: isMade ? undefined : (path, format) => embedder(basename(nameOf(path)), format, files),
  });
  checkOutputs(flags.output);
  for (const { trace } of evidence.traces) resolveSettings(checkPageLength(trace), settingChoices(flags));
  checkGiven(evidence);
  const name = paths.map((path) => basename(nameOf(path))).join(" and ");
  return { name, files, given: evidence.given, workload: isMade ? givenOptions(flags) : undefined };
}

/** Only a dump goes in as it is, since the page offers it for download. Of all else, what was read goes in. */
function embedder(name: string, format: string | undefined, files: SourceFile[]): FileWatcher {
  const pieces: Uint8Array[] = [];
  const snapshots: Uint8Array[] = [];
  let [fileLength, packedLength, isDump] = [0, 0, false];
  return {
    onPiece(piece) {
      fileLength += piece.length;
      if (fileLength <= MAX_EMBEDDED_BYTES) pieces.push(piece);
    },
    onSnapshot(snapshot, part) {
      isDump = snapshot.dump !== undefined;
      if (isDump) return;
      packedLength += snapshots[snapshots.push(packSnapshot(snapshot, part)) - 1].length;
      checkEmbeddable(name, packedLength / LEAST_COMPRESSION);
    },
    onEnd(contents) {
      if (isDump) checkEmbeddable(name, fileLength);
      contents.traces.forEach(checkPageLength);
      const content = isDump ? Buffer.concat(pieces) : packContents(contents, snapshots);
      files.push({ name, format, isPacked: !isDump, bytes: packed(name, content) });
    },
  };
}

function packed(name: string, content: Uint8Array): string {
  const bytes = isGzip(content)
    ? Buffer.from(content)
    : withLabel("Packing", content.length > 10 * MiB, () => gzipSync(content, { level: 3 }));
  checkEmbeddable(name, bytes.length);
  return bytes.toString("base64");
}

function checkEmbeddable(name: string, bytes: number): void {
  if (bytes > MAX_EMBEDDED_BYTES) {
    throw badOption(
      `${name}: a page can embed ${formatBytes(MAX_EMBEDDED_BYTES)} at most; drop the file on the empty page instead`,
    );
  }
}

function example(name: string): SourceFile {
  return { name, bytes: packed(name, readFileSync(new URL(`examples/${name}`, PACKAGE))) };
}

function examples(): Embedded["examples"] {
  const files = (title: string, about: string, ...names: string[]): Embedded["examples"][number] => ({
    title,
    about,
    name: names.join(" and "),
    files: names.map(example),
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
      given: { allowGrowth: true },
    }),
    made("A model server", "Synthetic requests whose caches grow.", "serving", {
      workload: { events: 20_000 },
      given: { limit: 1536 * MiB },
    }),
    made("A leak", "One tensor is kept from every step.", "leak", {
      workload: { events: 4000 },
      given: { limit: 1024 * MiB },
    }),
    {
      title: "A PyTorch job that fragments",
      about: "A real snapshot, with the error that ended the job.",
      name: "torch-oom",
      files: ["stderr.log.gz", "progress.txt", "profiles/pytorch-29067/end.pickle.gz"].map((path) => ({
        ...example(`torch-oom/${path}`),
        folder: "torch-oom",
      })),
    },
  ];
}
