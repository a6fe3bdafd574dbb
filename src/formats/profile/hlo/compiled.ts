import { groupBy, present, sumOf } from "../../../base/arrays.js";
import { BfcError, badInput } from "../../../base/errors.js";
import { opName } from "../../../model/origin.js";
import { type Program, type Request, temporariesOf, type Value } from "../../../model/program.js";
import { WireMessages } from "../wire-messages.js";
import { type Allocation, Buffers, type Definition } from "./buffers.js";
import { type Instruction, Module } from "./module.js";
import { argumentOf, twinsOf } from "./twins.js";
import { makerOf, userLine, valuesIn } from "./values.js";

const HLO = { module: 1, assignment: 3 };
const JAX_PREFIX = /^(?:jit|pmap)_/;
const REQUESTED: Allocation["role"][] = ["output", "table", "temporary"];
/** A path into a pytree as far as it names a whole argument, or a part such as `state.params` or `state[0].mu`. */
const PYTREE_ROOT = /^\w{1,100}(?:(?:\[\d{1,9}\])?\.\w{1,100}){0,2}/;
/** So many instructions are asked where the program was called. */
const CALLERS_ASKED = 200;
/** No value is passed on more often, unless the program is damaged. */
const MAX_HOPS = 1000;

export interface NamedRequest extends Request {
  type: string;
  lengths: string;
}

interface Decoded {
  program: Program;
  requests: NamedRequest[];
}

/** One list of requests that a run of a program may make. */
export interface Plan {
  sizes: number[];
  /** Null for a program that is damaged. */
  decode(): Decoded | null;
}

/** A program as a profile holds it. Each part is decoded when it is first needed, and one that is damaged is left out. */
export class Compiled {
  readonly name: string;
  private readonly bytes: Uint8Array;
  private knownPlans: Plan[] | undefined;
  private decoded: Decoded | null | undefined;

  constructor(name: string, bytes: Uint8Array) {
    [this.name, this.bytes] = [name, bytes];
  }

  get plans(): Plan[] {
    this.knownPlans ??= unlessDamaged(() => this.readPlans()) ?? [];
    return this.knownPlans;
  }

  private readPlans(): Plan[] {
    const requested = requestedIn(open(this.bytes).buffers);
    const planOf = (isMade: (at: number) => boolean): Plan => ({
      sizes: requested.filter((_, at) => isMade(at)).map(({ bytes }) => bytes),
      decode: () => {
        // A copy, so that a trace does not keep its whole profile alive.
        if (this.decoded === undefined)
          this.decoded = unlessDamaged(() => decode(this.name, new Uint8Array(this.bytes)));
        return (
          this.decoded && { ...this.decoded, requests: this.decoded.requests.filter((_, at) => isMade(at)) }
        );
      },
    });
    // Some releases of TensorFlow keep a tuple's table on the host.
    const mayLackTable = !JAX_PREFIX.test(this.name) && requested.some(({ role }) => role === "table");
    return present([planOf(() => true), mayLackTable && planOf((at) => requested[at].role !== "table")]);
  }
}

function unlessDamaged<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    if (error instanceof BfcError) return null;
    throw error;
  }
}

function open(bytes: Uint8Array): { buffers: Buffers; moduleOf(): Module } {
  const [wire, whole] = [
    new WireMessages(bytes, () => badInput("the program is damaged")),
    { start: 0, end: bytes.length },
  ];
  return {
    buffers: new Buffers(wire, wire.child(whole, HLO.assignment)),
    moduleOf: () => new Module(wire, wire.child(whole, HLO.module)),
  };
}

function requestedIn({ allocations }: Buffers): Allocation[] {
  return allocations.filter(({ role, bytes }) => bytes > 0 && REQUESTED.includes(role));
}

function decode(name: string, bytes: Uint8Array): Decoded {
  const { buffers, moduleOf } = open(bytes);
  const module = moduleOf();
  const outputs = outputsOf(module, buffers);
  const caller = callerOf(module, name);
  const requests = requestedIn(buffers).map((allocation): NamedRequest => {
    const { bytes: size, role } = allocation;
    if (role === "temporary")
      return { op: opName(temporariesOf(name), caller), bytes: size, type: "", lengths: "" };
    const { twin, definition, type = "", lengths = "" } = outputs.get(allocation) ?? {};
    const maker = caller === null && definition && makerOf(module, definition);
    const guess = PYTREE_ROOT.exec(twin ?? "")?.[0];
    // A lone result is seldom the next state of an argument.
    const path = `${name}/output${guess && outputs.size > 1 ? `: ${guess}?` : ""}`;
    return { op: opName(path, maker ? userLine(module, maker) : caller), bytes: size, type, lengths };
  });
  const twins = groupBy(
    [...outputs].filter(([, { twin }]) => twin),
    ([, { twin }]) => argumentOf(twin ?? ""),
  );
  const temporaries = buffers.allocations.filter(({ role }) => role === "temporary");
  let values: Value[] | undefined;
  const program: Program = {
    name,
    argumentBytes: buffers.bytesOf("argument", "donated"),
    outputBytes: buffers.bytesOf("output", "table", "donated"),
    donatedBytes: buffers.bytesOf("donated"),
    temporaryBytes: buffers.bytesOf("temporary"),
    // An eager op is JAX's own function, whose arguments the user cannot donate.
    donatable: Array.from(caller === null && isEager(module) ? [] : twins, ([argument, own]) => ({
      argument,
      bytes: sumOf(own, ([each]) => each.bytes),
    })).sort((a, b) => b.bytes - a.bytes),
    isRematerialized: module.isRematerialized,
    get values() {
      values ??= unlessDamaged(() => valuesIn(module, buffers, temporaries)) ?? [];
      return values;
    },
  };
  return { program, requests };
}

interface Output {
  definition: Definition;
  type: string;
  lengths: string;
  /** The path of an argument of its shape that was not donated. */
  twin: string | undefined;
}

/** The outputs that a run asks memory for. The plan sorts them by size, so each is traced back from the program's result. */
function outputsOf(module: Module, buffers: Buffers): Map<Allocation, Output> {
  const keyOf = ({ instruction, index }: Definition): string => `${instruction} ${index}`;
  const holders = new Map(
    buffers.allocations.flatMap((allocation) =>
      allocation.role === "output"
        ? present(buffers.buffersIn(allocation).map((buffer) => buffers.definitionOf(buffer))).map(
            (each) => [keyOf(each), allocation] as const,
          )
        : [],
    ),
  );
  const shapeText = (instruction: Instruction, index?: number[]): string =>
    Object.values(module.shapeOf(instruction, index)).join("");
  const kept = new Set(
    buffers.allocations.flatMap(({ role, parameter }) => (role === "argument" ? parameter : [])),
  );
  const { root: rootId, ids = [] } = module.entry ?? {};
  const parameters = present(ids.map((id) => module.at(id)))
    .filter((each) => each.opcode === "parameter" && kept.has(module.parameterNumber(each)))
    .sort((a, b) => module.parameterNumber(a) - module.parameterNumber(b))
    .map((each) => ({ path: each.op, shape: shapeText(each) }));
  const outputs = new Map<Allocation, Output>();
  const root = module.at(rootId);
  for (const index of root ? module.leavesOf(root) : []) {
    const definition = [...sourcesOf(module, root, index)].find((each) => holders.has(keyOf(each)));
    const allocation = definition && holders.get(keyOf(definition));
    if (root && allocation && !outputs.has(allocation))
      outputs.set(allocation, { definition, ...module.shapeOf(root, index), twin: undefined });
  }
  const twins = twinsOf(
    Array.from(outputs.values(), ({ type, lengths }) => type + lengths),
    parameters,
  );
  return new Map(
    [...outputs].map(([allocation, output], at) => [allocation, { ...output, twin: twins[at] }]),
  );
}

/** The same value at each instruction that passed it on, back to the one that made it. */
function* sourcesOf(module: Module, last: Instruction | undefined, path: number[]): Generator<Definition> {
  for (let [at, index, hops] = [last, path, 0]; at && hops < MAX_HOPS; hops++) {
    yield { instruction: at.id, index };
    const { opcode, operands } = at;
    if (opcode === "tuple") [at, index] = [module.at(operands[index[0]]), index.slice(1)];
    else if (opcode === "get-tuple-element")
      [at, index] = [module.at(operands[0]), [module.tupleIndex(at), ...index]];
    else at = ["bitcast", "while", "opt-barrier"].includes(opcode) ? module.at(operands[0]) : undefined;
  }
}

/** An eager op is one operation, which no function of the user's encloses. */
function isEager(module: Module): boolean {
  const instructions = present(module.entry?.ids.map((id) => module.at(id)) ?? []);
  return (
    new Set(
      instructions
        .filter(({ opcode }) => opcode !== "parameter")
        .map((each) => userLine(module, each))
        .filter(Boolean),
    ).size <= 1
  );
}

/** The user's line that called the function when it was traced: the first outside the function's own frame. */
function callerOf(module: Module, program: string): string | null {
  const bare = (name: string): string => name.replace(/[\W_]/g, "");
  const own = bare(program.replace(JAX_PREFIX, ""));
  for (const instruction of present(
    module.entry?.ids.slice(-CALLERS_ASKED).map((id) => module.at(id)) ?? [],
  )) {
    const frames = module.framesOf(instruction);
    const at = frames.findLastIndex((frame) => bare(frame.function.split(".").at(-1) ?? "") === own);
    const caller = at >= 0 && frames.slice(at + 1).find(({ isUsers }) => isUsers);
    if (caller) return caller.source;
  }
  return null;
}
