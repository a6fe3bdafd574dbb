import { Command, CommanderError } from "commander";
import { BfcError, badOption } from "../base/errors.js";
import { OperationError } from "../teach/operations.js";
import { addBatchCommand } from "./commands/batch.js";
import { addConvertCommand } from "./commands/convert.js";
import { addDiffCommand } from "./commands/diff.js";
import { addExplainCommand } from "./commands/explain.js";
import { addFitCommand } from "./commands/fit.js";
import { addFixturesCommand } from "./commands/fixtures.js";
import { addInspectCommand } from "./commands/inspect.js";
import { addQuizCommand } from "./commands/quiz.js";
import { addRecordCommand } from "./commands/record.js";
import { addReplayCommands } from "./commands/replay.js";
import { addSweepCommand } from "./commands/sweep.js";
import { addViewCommand } from "./commands/view.js";
import { STANDARD_STREAM, statOf } from "./files.js";
import { withPlainSwitches } from "./listing-flags.js";
import { asText } from "./terminal.js";

const BAD_USAGE_OR_INPUT = 2;

function buildProgram(version: string): Command {
  const program = new Command("bfc-sim")
    .description("Simulate the GPU memory allocators of TensorFlow and JAX (BFC), and of PyTorch.")
    .version(version)
    .exitOverride()
    .configureOutput({ outputError: (message, write) => write(message.split("\n").map(asText).join("\n")) })
    .addHelpText(
      "after",
      "\nFiles with no command are inspected. docs/glossary.md defines the words that the output uses.\n\nExamples:\n  bfc-sim examples/unet-oom.log\n  bfc-sim run fragmenter --stop-on-oom --dump oom.pb",
    );
  addInspectCommand(program);
  addRecordCommand(program);
  addReplayCommands(program);
  addFitCommand(program);
  addSweepCommand(program);
  addViewCommand(program);
  addDiffCommand(program);
  addBatchCommand(program);
  addConvertCommand(program);
  addFixturesCommand(program);
  addExplainCommand(program);
  addQuizCommand(program);
  return program;
}

export async function runProgram(version: string): Promise<void> {
  try {
    const program = buildProgram(version);
    await program.parseAsync(withPlainSwitches(withCommand(program, process.argv.slice(2))), {
      from: "user",
    });
  } catch (error) {
    if (error instanceof BfcError) console.error(`bfc-sim: ${asText(error.message)}`);
    else if (!(error instanceof CommanderError)) throw error;
    if (error instanceof OperationError) console.error(pointerAt(error));
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : BAD_USAGE_OR_INPUT;
  }
}

/** Files with no command are inspected. A bare word that names no file is more likely a misspelt command. */
function withCommand(program: Command, args: string[]): string[] {
  const [first = "help"] = args;
  const isCommand = (word: string): boolean => program.commands.some((command) => command.name() === word);
  if (["help", "-h", "--help", "-V"].includes(first) || isCommand(first)) return args;
  if (!first.startsWith("-")) return /[./\\]/.test(first) || statOf(first) ? ["inspect", ...args] : args;
  const late = args.find((word) => isCommand(word) && !statOf(word));
  if (late && first !== STANDARD_STREAM)
    throw badOption(`the command comes first: bfc-sim ${late} ${first} …`);
  return ["inspect", ...args];
}

function pointerAt({ text, start, end }: OperationError): string {
  const plain = (from: number, to: number): string =>
    asText(text.slice(Math.max(0, from), to).replace(/\s/g, " "));
  const [before, fault] = [plain(start - 40, start), plain(start, Math.min(end, start + 40))];
  return `  ${before}${fault}${plain(end, end + 20)}\n  ${" ".repeat(before.length)}${"^".repeat(fault.length)}`;
}
