import { Command, CommanderError } from "commander";
import { BfcError } from "../base/errors.js";
import { addConvertCommand } from "./commands/convert.js";
import { addDiffCommand } from "./commands/diff.js";
import { addFitCommand } from "./commands/fit.js";
import { addFixturesCommand } from "./commands/fixtures.js";
import { addInspectCommand } from "./commands/inspect.js";
import { addReplayCommands } from "./commands/replay.js";
import { addSweepCommand } from "./commands/sweep.js";
import { withPlainSwitches } from "./listing-flags.js";
import { asText } from "./terminal.js";

const BAD_USAGE_OR_INPUT = 2;

export function buildProgram(version: string): Command {
  const program = new Command("bfc-sim")
    .description("Simulate the BFC allocator behind TensorFlow's and JAX's GPU memory.")
    .version(version)
    .exitOverride()
    .configureOutput({ outputError: (message, write) => write(message.split("\n").map(asText).join("\n")) })
    .addHelpText("after", "\nExample:\n  bfc-sim run fragmenter --stop-on-oom --dump oom.pb");
  addInspectCommand(program);
  addReplayCommands(program);
  addFitCommand(program);
  addSweepCommand(program);
  addDiffCommand(program);
  addConvertCommand(program);
  addFixturesCommand(program);
  return program;
}

export async function runProgram(version: string): Promise<void> {
  try {
    await buildProgram(version).parseAsync(withPlainSwitches(process.argv));
  } catch (error) {
    if (error instanceof BfcError) console.error(`bfc-sim: ${asText(error.message)}`);
    else if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : BAD_USAGE_OR_INPUT;
  }
}
