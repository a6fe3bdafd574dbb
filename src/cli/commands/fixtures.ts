import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Command, Option } from "commander";
import { badOption } from "../../base/errors.js";
import { plural } from "../../base/units.js";
import { catalogue, cataloguePaths, isManifest, MANIFEST } from "../../fixtures/catalogue.js";
import type { FixtureOptions } from "../../fixtures/fixtures.js";
import { VERDICTS } from "../../fixtures/to-order.js";
import { checkOutputs, fileError, STANDARD_STREAM, statOf, writeTo } from "../files.js";
import { countFlag, seedFlag, withExamples } from "../flags.js";
import { withProgress } from "../progress.js";
import { asText, print } from "../terminal.js";

/** Marks a kit that has no manifest yet, so that one whose writing was stopped can be written again. */
const UNFINISHED = ".unfinished-kit";

export function addFixturesCommand(program: Command): void {
  const command = program
    .command("fixtures")
    .description("write dumps, traces, profiles, snapshots and logs to test a tool on")
    .argument("<dir>", "where to write them")
    .option("--seed <s>", "the random seed (default: 1)", seedFlag)
    .option(
      "--chunks <n>",
      "add a scenario made to order, whose dump has this many chunks (default: 100)",
      countFlag,
    )
    .option("--regions <n>", "the regions of that dump (default: 1)", countFlag)
    .addOption(new Option("--verdict <cause>", "make it that of a failure").choices(VERDICTS))
    .action(writeFixtures);
  withExamples(command, "fixtures fixtures --chunks 1000 --regions 4 --verdict fragmentation");
}

async function writeFixtures(directory: string, options: FixtureOptions): Promise<void> {
  if (directory === STANDARD_STREAM) throw badOption("fixtures writes many files, so it needs a directory");
  checkIsOurs(directory, options);
  let written = 0;
  await withProgress("Writing files:", async (progress) => {
    for (const [name, content] of catalogue(options)) {
      const path = join(directory, name);
      try {
        mkdirSync(dirname(path), { recursive: true });
      } catch (error) {
        throw fileError(error, dirname(path));
      }
      if (written === 0) await writeTo(join(directory, UNFINISHED), []);
      await writeTo(path, content);
      progress(++written, undefined, options.chunks !== undefined);
    }
  });
  rmSync(join(directory, UNFINISHED));
  await print([asText(`Wrote ${plural(written, "file")}. ${join(directory, MANIFEST)} describes them.`)]);
}

/** A kit may be written over an earlier one, but over no other file. */
function checkIsOurs(directory: string, options: FixtureOptions): void {
  const manifest = join(directory, MANIFEST);
  const isKit = statOf(manifest)?.isFile()
    ? isManifest(readFileSync(manifest, "utf8"))
    : statOf(join(directory, UNFINISHED));
  const present = cataloguePaths(options).filter((name) => statOf(join(directory, name)));
  if (present.length > 0 && !isKit)
    throw badOption(
      `${join(directory, present[0])} is not part of an earlier kit, and will not be written over; choose an empty directory`,
    );
  checkOutputs(...present.map((name) => join(directory, name)));
}
