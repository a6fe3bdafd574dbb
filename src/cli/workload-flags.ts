import { type Command, Option } from "commander";
import { badOption } from "../base/errors.js";
import { formatBytes } from "../base/units.js";
import type { Trace } from "../model/trace.js";
import type { Parameter } from "../workloads/definition.js";
import { DEFAULT_EVENTS, WORKLOADS, workload } from "../workloads/workloads.js";
import { statOf } from "./files.js";
import { countFlag, seedFlag, sizeFlag } from "./flags.js";
import { colour, fields, wrapped } from "./terminal.js";

const PARAMETERS = new Map(Object.values(WORKLOADS).flatMap(({ parameters }) => Object.entries(parameters)));
const PARSERS = { size: sizeFlag, count: countFlag, choice: String, flag: () => true };
const PLACEHOLDERS = { size: " <size>", count: " <n>", choice: " <name>", flag: "" };

function flagOf(option: string): string {
  return `--${option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** The options of single workloads stay out of `--help`; `run --list` has them. */
export function addWorkloadFlags(command: Command): Command {
  const group = "Workloads (`bfc-sim run --list` has each one's own options):";
  command
    .addOption(new Option("--seed <s>", "the random seed (default: 1)").argParser(seedFlag).helpGroup(group))
    .addOption(
      new Option("--events <n>", `how many events (default: ${DEFAULT_EVENTS}, or those of --steps)`)
        .argParser(countFlag)
        .helpGroup(group),
    );
  for (const [option, { kind }] of PARAMETERS) {
    const parse: (text: string) => number | string | boolean = PARSERS[kind];
    command.addOption(new Option(`${flagOf(option)}${PLACEHOLDERS[kind]}`).argParser(parse).hideHelp());
  }
  return command;
}

export function givenOptions(flags: object): Record<string, Parameter["initial"]> {
  return Object.fromEntries(
    Object.entries(flags).filter(([option]) => ["seed", "events"].includes(option) || PARAMETERS.has(option)),
  );
}

export function isWorkload(name: string): boolean {
  return Object.hasOwn(WORKLOADS, name);
}

export function workloadFromFlags(name: string, flags: object): Trace {
  const options = givenOptions(flags);
  const foreign = Object.keys(options).find(
    (option) => isWorkload(name) && PARAMETERS.has(option) && !(option in WORKLOADS[name].parameters),
  );
  if (foreign) throw badOption(`the workload ${name} has no ${flagOf(foreign)}; see bfc-sim run --list`);
  if (!isWorkload(name) && statOf(name)) throw badOption(`${name} is not a workload; for a file, use replay`);
  const zero = Object.keys(options).find((option) => PARAMETERS.has(option) && options[option] === 0);
  if (zero) throw badOption(`${flagOf(zero)} must be at least 1`);
  return workload(name, options);
}

export function refuseWorkloadFlags(flags: object): void {
  const [option] = Object.keys(givenOptions(flags));
  const hint = option === "events" ? "; --until stops a trace early" : "";
  if (option) throw badOption(`${flagOf(option)} is for workloads, not files${hint}`);
}

export function workloadList(): string[] {
  return Object.entries(WORKLOADS).flatMap(([name, { about, parameters }]) => [
    colour.bold(name),
    ...wrapped(about, "  "),
    ...fields(
      Object.entries(parameters).map(([option, parameter]) => [
        `  ${flagOf(option)}${PLACEHOLDERS[parameter.kind]}`,
        describe(parameter),
      ]),
    ),
    "",
  ]);
}

function describe(parameter: Parameter): string {
  if (!parameter.initial) return parameter.about;
  const choices = parameter.kind === "choice" ? `: ${parameter.choices.join(", ")}` : "";
  const initial =
    parameter.kind === "size" ? formatBytes(parameter.initial).replace(" ", "") : parameter.initial;
  return `${parameter.about}${choices} (default: ${initial})`;
}
