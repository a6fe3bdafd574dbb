import { isCount } from "../../base/checks.js";
import { badInput, quote } from "../../base/errors.js";
import { figuresOf, type Program, type Request, type Value } from "../../model/program.js";
import type { Trace, TraceFacts } from "../../model/trace.js";

type Kind = "count" | "text" | "maybe" | "flag";

/** Each key's value is a JSON list of these fields. A `donatable` and a `value` belong to the latest `program`. */
const FIELDS = {
  program: {
    name: "text",
    argumentBytes: "count",
    outputBytes: "count",
    donatedBytes: "count",
    temporaryBytes: "count",
    isRematerialized: "flag",
  },
  donatable: { argument: "text", bytes: "count" },
  value: {
    op: "maybe",
    scope: "maybe",
    pass: "maybe",
    source: "maybe",
    shape: "text",
    count: "count",
    bytes: "count",
  },
  to_come: { after: "count", op: "text", bytes: "count", shape: "maybe" },
} satisfies Record<string, Record<string, Kind>>;
export type ProgramKey = keyof typeof FIELDS;

const CHECKS: Record<Kind, (value: unknown) => boolean> = {
  count: (value) => typeof value === "number" && isCount(value),
  text: (value) => typeof value === "string",
  maybe: (value) => value === null || typeof value === "string",
  flag: (value) => typeof value === "boolean",
};

export function isProgramKey(key: string): key is ProgramKey {
  return Object.hasOwn(FIELDS, key);
}

/** A trace's programs, and the rest of a step that died. They are many, so they follow the events. */
export function* programLines({ programs, stillToCome, events }: Trace): Generator<[ProgramKey, string]> {
  const line = (key: ProgramKey, from: object): [ProgramKey, string] => [
    key,
    JSON.stringify(Object.keys(FIELDS[key]).map((name) => from[name as keyof object])),
  ];
  for (const program of programs) {
    yield line("program", figuresOf(program));
    for (const each of program.donatable) yield line("donatable", each);
    for (const each of program.values) yield line("value", each);
  }
  for (const request of stillToCome && stillToCome.after <= events ? stillToCome.requests : [])
    yield line("to_come", { ...request, after: stillToCome?.after });
}

/** Reads those lines back. */
export class ProgramLines {
  private readonly programs: (Program & { values: Value[] })[] = [];
  private readonly toCome: (Request & { after: number })[] = [];

  add(key: ProgramKey, text: string): void {
    const [fields, latest] = [fieldsIn(key, text), this.programs.at(-1)];
    if (key === "program") this.programs.push({ ...(fields as Program), donatable: [], values: [] });
    else if (key === "to_come") this.toCome.push(fields as never);
    else if (!latest) throw badInput(`a ${key} line must follow a program line`);
    else (key === "value" ? latest.values : latest.donatable).push(fields as never);
  }

  get facts(): Pick<TraceFacts, "programs" | "stillToCome"> {
    const { programs, toCome } = this;
    const requests = toCome.map(({ after, ...request }) => request);
    return { programs, ...(toCome.length > 0 && { stillToCome: { after: toCome[0].after, requests } }) };
  }
}

function fieldsIn(key: ProgramKey, text: string): object {
  const kinds = Object.entries(FIELDS[key]) as [string, Kind][];
  let list: unknown;
  try {
    list = JSON.parse(text);
  } catch {
    list = null;
  }
  if (!Array.isArray(list) || !kinds.every(([, kind], at) => CHECKS[kind](list[at])))
    throw badInput(`${key} ${quote(text)} is not a JSON list of its ${kinds.length} fields`);
  return Object.fromEntries(kinds.map(([name], at) => [name, list[at]]));
}
