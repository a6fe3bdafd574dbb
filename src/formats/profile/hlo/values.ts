import { groupBy, present, sumOf } from "../../../base/arrays.js";
import type { Pass, Value } from "../../../model/program.js";
import type { Allocation, Buffers, Definition } from "./buffers.js";
import type { Instruction, Module } from "./module.js";

/** How many instructions are searched for a name, around one that has none. */
const REACH = 40;
/** The instructions that only pass a value on. */
const CARRIERS = ["tuple", "get-tuple-element", "bitcast", "copy", "opt-barrier"];
/** Parts of a name that come from how JAX stages a function, and not from the user's code. */
const STAGING =
  /^(?:|body|closed_call|checkpoint|remat2?|rematted_computation|custom_[jv]{2}p_call(?:_jaxpr)?|jit|pjit)$/;

/** The values in a program's temporary buffers at their peak, one for each op and line. */
export function valuesIn(module: Module, buffers: Buffers, temporaries: readonly Allocation[]): Value[] {
  // Forward-mode differentiation has `jvp` too, and keeps nothing for later.
  const hasGradient = module.hasOp((op) => op.includes("transpose("));
  const values = temporaries
    .flatMap((allocation) => buffers.slotsAtPeak(allocation))
    .map(({ bytes, buffers: names }): Value => {
      const definitions = present(names.map((buffer) => buffers.definitionOf(buffer)));
      const makers = present(definitions.map((definition) => makerOf(module, definition)));
      const maker = makers.find((each) => userLine(module, each)) ?? makers.find(({ op }) => op);
      const defined = module.at(definitions[0]?.instruction);
      const { type = "", lengths = "" } = defined ? module.shapeOf(defined, definitions[0].index) : {};
      return {
        ...namesOf(maker?.op ?? "", hasGradient),
        source: maker ? userLine(module, maker) : null,
        shape: type + lengths,
        count: 1,
        bytes,
      };
    })
    .sort((a, b) => b.bytes - a.bytes);
  return Array.from(groupBy(values, ({ op, source }) => `${op} ${source}`).values(), (alike) => ({
    ...alike[0],
    count: alike.length,
    bytes: sumOf(alike, ({ bytes }) => bytes),
  })).sort((a, b) => b.bytes - a.bytes);
}

export function userLine(module: Module, instruction: Instruction): string | null {
  return module.framesOf(instruction).find(({ isUsers }) => isUsers)?.source ?? null;
}

/** The instruction whose name and line say best what a value is. */
export function makerOf(module: Module, { instruction, index }: Definition): Instruction | undefined {
  const own = module.at(instruction);
  if (!own) return undefined;
  // A fusion with several results has the name of only one of them.
  const root = own.opcode === "fusion" ? module.fusedRoot(own) : undefined;
  const part = root?.opcode === "tuple" ? module.at(root.operands[index[0]]) : root;
  const hasLine = (each: Instruction): boolean =>
    each.opcode !== "parameter" && userLine(module, each) !== null;
  const near = (from: Instruction | undefined, next: (each: Instruction) => number[]): Instruction[] => {
    const found = new Set(present([from]));
    for (const each of found)
      for (const id of found.size < REACH ? next(each) : []) found.add(module.at(id) ?? each);
    return [...found];
  };
  // What a loop saves starts as a blank array, which the loop then fills.
  const isBlank = own.operands.every((id) => module.at(id)?.opcode === "constant");
  const loop =
    isBlank &&
    near(own, (each) => (each === own || CARRIERS.includes(each.opcode) ? module.usersOf(each) : [])).find(
      ({ opcode }) => opcode === "while",
    );
  const candidates = present([loop, index.length > 0 && part, own, part]);
  const inputs = (): Instruction[] => [part, own].flatMap((from) => near(from, ({ operands }) => operands));
  const users = (): Instruction[] => near(own, (each) => module.usersOf(each));
  const hasOp = ({ op }: Instruction): boolean => op !== "";
  return (
    candidates.find(hasLine) ??
    inputs().find(hasLine) ??
    candidates.find(hasOp) ??
    users().find(hasLine) ??
    inputs().find(hasOp) ??
    users().find(hasOp)
  );
}

/** JAX names an op like `jit(step)/transpose(jvp(head))/dot_general`, where `jvp` marks the forward pass of a gradient. */
function namesOf(stated: string, hasGradient: boolean): Pick<Value, "op" | "scope" | "pass"> {
  const op = stated
    .split(";")[0]
    .split("[")[0]
    .replace(/^(?:p?jit\([^()]{0,200}\)\/)(?:jit\(main\)\/)?/, "");
  if (op === "") return { op: null, scope: null, pass: null };
  const pass: Pass | null = /\btranspose\(|^gradient(?:s|_tape)\//.test(op)
    ? "backward"
    : hasGradient && op.includes("jvp(")
      ? "forward"
      : null;
  const scopes = op
    .replace(/\b\w{1,40}\(|\)/g, "")
    .split("/")
    .filter((part) => !STAGING.test(part));
  return { op, scope: present([pass, ...scopes]).join("/") || null, pass };
}
