import { Command, CommanderError } from "commander";
import { BfcError } from "../base/errors.js";
import { OperationError } from "../teach/operations.js";
import { addConvertCommand } from "./commands/convert.js";
import { addDiffCommand } from "./commands/diff.js";
import { addExplainCommand } from "./commands/explain.js";
import { addFitCommand } from "./commands/fit.js";
import { addFixturesCommand } from "./commands/fixtures.js";
import { addInspectCommand } from "./commands/inspect.js";
import { addQuizCommand } from "./commands/quiz.js";
import { addReplayCommands } from "./commands/replay.js";
import { addSweepCommand } from "./commands/sweep.js";
import { addViewCommand } from "./commands/view.js";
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
  addViewCommand(program);
  addDiffCommand(program);
  addConvertCommand(program);
  addFixturesCommand(program);
  addExplainCommand(program);
  addQuizCommand(program);
  return program;
}

export async function runProgram(version: string): Promise<void> {
  try {
    await buildProgram(version).parseAsync(withPlainSwitches(process.argv));
  } catch (error) {
    if (error instanceof BfcError) console.error(`bfc-sim: ${asText(error.message)}`);
    else if (!(error instanceof CommanderError)) throw error;
    if (error instanceof OperationError) console.error(pointerAt(error));
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : BAD_USAGE_OR_INPUT;
  }
}

function pointerAt({ text, start, end }: OperationError): string {
  const plain = (from: number, to: number): string =>
    asText(text.slice(Math.max(0, from), to).replace(/\s/g, " "));
  const [before, fault] = [plain(start - 40, start), plain(start, Math.min(end, start + 40))];
  return `  ${before}${fault}${plain(end, end + 20)}\n  ${" ".repeat(before.length)}${"^".repeat(fault.length)}`;
}
